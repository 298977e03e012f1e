"""How the last forecast did, once its round has been fed back."""

import hashlib
import json
from collections import Counter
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
    except (OSError, ValueError, KeyError, TypeError, InputError):  # no earlier outputs, or edited
        return None
    return found and {"format_version": FORMAT_VERSION, "key": key, **found}


def _results(study: Study) -> list[Result]:
    screen = study.screen
    levels = [_levels(study.space.condition(condition)) for condition in screen.condition]
    return list(zip(levels, screen.value.tolist(), screen.side.tolist(), strict=True))


def _levels(condition: dict[str, Any]) -> Levels:
    return tuple(level_text(condition[name]) for name in sorted(condition))


def _scored(
    study: Study, tried: Tried, old: Fit, promise: dict[str, Any], results: list[Result]
) -> dict[str, Any] | None:
    earlier = Counter(_results(old.study))
    if (earlier - Counter(results)).total() > earlier.total() / 10:
        return None  # another screen, not this one with a round added
    added = Counter(r[0] for r in results) - Counter(r[0] for r in earlier.elements())
    new = [result for result in (Counter(results) - earlier).elements() if result[0] in added]
    started = [_levels(old.study.space.condition(each)) for each in old.study.lab.under_way]
    if not (added := added - Counter(started)):
        return None

    values, size = study.response.units_per_hundredth * tried.values.clip(0), added.total()
    before = promise["incumbent"] and _levels(promise["incumbent"]["condition"])
    stood = [_levels(study.space.condition(each)) in [before, *started] for each in study.tried]
    proposed = Counter(map(_levels, promise["batch"][:size])) == added
    priced = [row for row in promise["value_table"] if proposed and row["k"] == size]
    if (plan := promise["plan"]) and Counter(map(_levels, plan["first"])) == added:
        priced = [plan["first_alone"] | {"first_of_two": True}]
    inside = _inside(old, new)
    return {
        "reactions": size,
        "forecast": len(inside),
        "inside": int(inside.sum()),
        "gain": round(float(values.max() - values[stood].max(initial=0)), 2),
        "value_per_point": promise["economics"]["value_per_point"],
        "promised": priced[0] if priced else None,
    }


def _inside(old: Fit, new: list[Result]) -> Mask:
    """For each new result that was forecast, whether it fell in its 90% range."""
    names, read = [factor.name for factor in old.study.factors], old.model.limits.read
    order = [sorted(names).index(name) for name in names]
    place = old.study.space.find([[levels[i] for i in order] for levels, *_ in new])
    forecast = np.isin(place, old.survey.conditions)
    draws = read(old.survey.yields[:, old.survey.columns(place[forecast])])
    low, high = np.quantile(draws, [0.05, 0.95], axis=0)
    value, side = (np.array([result[i] for result in new])[forecast] for i in (1, 2))
    return ((read(value) >= low) | (side == ABOVE)) & ((read(value) <= high) | (side == BELOW))
