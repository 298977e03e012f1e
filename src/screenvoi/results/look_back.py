"""How the last forecast did, once its round has been fed back."""

import hashlib
import json
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from screenvoi.arrays import Mask
from screenvoi.errors import InputError
from screenvoi.models.fit import Fit
from screenvoi.reading.yields import ABOVE, BELOW
from screenvoi.results.phrases import chance, counted, points
from screenvoi.results.recommendation import Recommendation
from screenvoi.results.record import DECISION, PLAN
from screenvoi.results.storage import load_fit
from screenvoi.study.factors import level_text
from screenvoi.study.study import Study, places_of

LAST_ROUND = "last_round.json"
FORMAT_VERSION = 1
type Levels = tuple[str, ...]  # in the order of the factors' names
type Result = tuple[Levels, float, int]  # with the value and the side


def look_back(advice: Recommendation, out: Path) -> dict[str, Any] | None:
    """From the outputs about to be replaced. It is saved, for later runs on the same screen."""
    results = _results(advice.study)
    key = hashlib.sha256(repr(sorted(results)).encode()).hexdigest()

    def read(name: str) -> Any:
        return json.loads((out / name).read_bytes()) if (out / name).exists() else None

    try:
        if (saved := read(LAST_ROUND)) and saved["key"] == key:
            return saved
        promise = read(DECISION)
        if promise["screened"] >= len(results) or promise["verdict"] == "checks_failed":
            return None
        found = _scored(advice, load_fit(out), promise | {"plan": read(PLAN)}, results)
    except (OSError, ValueError, KeyError, TypeError, InputError):  # no earlier outputs, or edited
        return None
    return found and {"format_version": FORMAT_VERSION, "key": key, **found}


def _results(study: Study) -> list[Result]:
    screen = study.screen
    levels = [_levels(study.condition(condition)) for condition in screen.condition]
    return list(zip(levels, screen.value.tolist(), screen.side.tolist(), strict=True))


def _levels(condition: dict[str, Any]) -> Levels:
    return tuple(level_text(condition[name]) for name in sorted(condition))


def _scored(
    advice: Recommendation, old: Fit, promise: dict[str, Any], results: list[Result]
) -> dict[str, Any] | None:
    study, earlier = advice.study, Counter(_results(old.study))
    if (earlier - Counter(results)).total() > earlier.total() / 10:
        return None  # another screen, not this one with a round added
    added = Counter(r[0] for r in results) - Counter(r[0] for r in earlier.elements())
    new = [result for result in (Counter(results) - earlier).elements() if result[0] in added]
    started = [_levels(old.study.condition(each)) for each in old.study.under_way]
    if not (added := added - Counter(started)):
        return None

    worth, size = advice.worth.of_run(advice.worth.expected).clip(0), added.total()
    before = promise["incumbent"] and _levels(promise["incumbent"]["condition"])
    stood = [_levels(study.condition(each)) in [before, *started] for each in study.run]
    proposed = Counter(map(_levels, promise["batch"][:size])) == added
    priced = [row for row in promise["value_table"] if proposed and row["k"] == size]
    if (plan := promise["plan"]) and Counter(map(_levels, plan["first"])) == added:
        priced = [plan["first_alone"] | {"first_of_two": True}]
    inside = _inside(old, new)
    return {
        "reactions": size,
        "forecast": len(inside),
        "inside": int(inside.sum()),
        "gain": round(float(worth.max() - worth[stood].max(initial=0)), 2),
        "value_per_point": promise["economics"]["value_per_point"],
        "promised": priced[0] if priced else None,
    }


def _inside(old: Fit, new: list[Result]) -> Mask:
    """For each new result that was forecast, whether it fell in its 90% range."""
    names, read = [factor.name for factor in old.study.factors], old.model.limits.read
    order = [sorted(names).index(name) for name in names]
    place = places_of(old.study, [[levels[i] for i in order] for levels, *_ in new])
    forecast = np.isin(place, old.survey.conditions)
    draws = read(old.survey.yields[:, old.survey.columns(place[forecast])])
    low, high = np.quantile(draws, [0.05, 0.95], axis=0)
    value, side = (np.array([result[i] for result in new])[forecast] for i in (1, 2))
    return ((read(value) >= low) | (side == ABOVE)) & ((read(value) <= high) | (side == BELOW))


def look_back_text(found: dict[str, Any], advice: Recommendation) -> str:
    reactions = counted(found["reactions"], "reaction")
    promised, gain = found["promised"], found["gain"]
    about = "an estimated " * advice.worth.noisy
    added = f"added {about}{points(gain)} points" if gain else "found nothing better"
    if promised:
        net = found["value_per_point"] * gain - promised["cost"]
        reactions += " and the first of a possible two" * promised.get("first_of_two", False)
        text = (
            f"The last round, {reactions}, was expected to add {points(promised['expected_gain'])} "
            f"points, and its chance of paying was {chance(promised['p_pays'])}. It {added}, for a "
            f"return of {advice.money(net, signed=True)} after cost."
        )
    else:
        text = f"The last round, {reactions}, differed from the one proposed. It {added}."
    if found["forecast"]:
        text += (
            f" Of {counted(found['forecast'], 'result')} forecast, {found['inside']} fell in the "
            "range expected 9 times in 10."
        )
    return text
