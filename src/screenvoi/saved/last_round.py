"""How the last forecast did, once its round has been fed back."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from screenvoi.arrays import Mask
from screenvoi.decision.decision import Tried
from screenvoi.errors import InputError
from screenvoi.models.fit import Fit
from screenvoi.reading.yields import ABOVE, BELOW
from screenvoi.saved.fits import load_fit
from screenvoi.saved.names import DECISION, LAST_ROUND, PLAN
from screenvoi.studies.factors import level_text
from screenvoi.studies.study import Study

FORMAT_VERSION = 1
type Levels = tuple[str, ...]  # in the order of the factors' names
type Result = tuple[Levels, float, int]  # with the value and the side


def look_back(study: Study, tried: Tried, out: Path) -> dict[str, Any] | None:
    """From the outputs about to be replaced. It is saved, for later runs on the same screen."""
    results = _results(study)
    key = hashlib.sha256(repr(sorted(results)).encode()).hexdigest()

    def read(name: str) -> Any:
        return json.loads((out / name).read_bytes()) if (out / name).exists() else None

    try:
        if (saved := read(LAST_ROUND)) and saved["key"] == key:
            return saved
        promise = read(DECISION)
        if promise["screened"] >= len(results) or promise["verdict"] == "checks_failed":
            return None
        found = _scored(study, tried, load_fit(out), promise | {"plan": read(PLAN)}, results)
    except OSError, ValueError, KeyError, TypeError, InputError:  # no earlier outputs, or edited
        return None
    return found and {"format_version": FORMAT_VERSION, "key": key, **found}


def _results(study: Study) -> list[Result]:
    screen = study.screen
    levels = [_levels(study.space.whole_condition(condition)) for condition in screen.condition]
    response = study.response  # a further round can move its span, so results are in its own unit
    values = [
        float(f"{round(x, response.digits(6)):.6g}")
        for x in response.natural(screen.value).tolist()
    ]
    return list(zip(levels, values, screen.side.tolist(), strict=True))


def _levels(condition: dict[str, Any]) -> Levels:
    return tuple(level_text(condition[name]) for name in sorted(condition))


def _scored(
    study: Study, tried: Tried, old: Fit, promise: dict[str, Any], results: list[Result]
) -> dict[str, Any] | None:
    earlier = Counter(_results(old.study))
    if (earlier - Counter(results)).total() > earlier.total() / 10:
        return None  # another screen, not this one with a round added
    held = {constant.name: constant.declared[0] for constant in old.study.space.constants}
    added = Counter(r[0] for r in results) - Counter(r[0] for r in earlier.elements())
    new = [result for result in (Counter(results) - earlier).elements() if result[0] in added]
    started = [_levels(old.study.space.whole_condition(each)) for each in old.study.lab.under_way]
    if not (added := added - Counter(started)):
        return None
    total = added.total()
    if old.study.lab.rules.reference_wells:  # they were no part of the round that was priced
        added = Counter({x: n for x, n in added.items() if all(x != r[0] for r in earlier)})
    listed = {x.name: x.labels for x in (*old.study.listed.factors, *old.study.space.constants)}

    def as_proposed(rounds: Iterable[Levels]) -> Counter[Levels]:
        """A new level had no name then, so any will do."""
        known = [listed[name] for name in sorted(listed)]
        return Counter(
            tuple(x if x in labels else "" for x, labels in zip(levels, known, strict=True))
            for levels in rounds
        )

    def matches(conditions: list[dict[str, Any]]) -> bool:
        return as_proposed(_levels(held | x) for x in conditions) == as_proposed(added.elements())

    values, size = study.response.units_per_hundredth * tried.values.clip(0), added.total()
    before = promise["incumbent"] and _levels(held | promise["incumbent"]["condition"])
    wholes = list(map(study.space.whole_condition, study.tried))
    stood = [
        _levels(whole) in started
        or _levels({name: x for name, x in whole.items() if name != study.plant.across}) == before
        for whole in wholes
    ]
    proposed = matches(promise["batch"][:size])
    priced = [row for row in promise["value_table"] if proposed and row["k"] == size]
    if (plan := promise["plan"]) and matches(plan["first"]):
        priced = [plan["first_alone"] | {"first_of_two": True}]
    inside = _inside(old, new)
    return {
        "reactions": total,
        "forecast": len(inside),
        "inside": int(inside.sum()),
        "gain": round(float(values.max() - values[stood].max(initial=0)), study.response.digits(2)),
        "value_per_point": promise["economics"]["value_per_point"],
        "promised": priced[0] if priced else None,
    }


def _inside(old: Fit, new: list[Result]) -> Mask:
    """For each new result that was forecast, whether it fell in its 90% range."""
    space, read = old.study.space.listed, old.model.limits.read
    names = sorted(each.name for each in (*space.factors, *space.constants))
    order = [names.index(factor.name) for factor in space.factors]
    place = space.find([[levels[i] for i in order] for levels, *_ in new])
    place[
        [_levels(space.whole_condition(at)) != x[0] for at, x in zip(place, new, strict=True)]
    ] = -1
    forecast = np.isin(place, old.survey.conditions)
    draws = read(old.survey.yields[:, old.survey.columns(place[forecast])])
    low, high = np.quantile(draws, [0.05, 0.95], axis=0)
    value, side = (np.array([result[i] for result in new])[forecast] for i in (1, 2))
    value = old.study.response.standard(value)
    return ((read(value) >= low) | (side == ABOVE)) & ((read(value) <= high) | (side == BELOW))
