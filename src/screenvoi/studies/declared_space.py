"""The conditions of a study file: its candidates, and whatever has been run or started."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from screenvoi import limits
from screenvoi.arrays import Codes, Indices, Mask, distinct, positions
from screenvoi.errors import InputError
from screenvoi.reading.tables import read_table
from screenvoi.studies.candidates import excluded, full_grid, listed_conditions, on_grid
from screenvoi.studies.continuous import LARGEST_GRID, crossed_sample
from screenvoi.studies.factors import Factor
from screenvoi.studies.plant import Plant
from screenvoi.studies.results import Reaction
from screenvoi.studies.screen import codes_of, including
from screenvoi.studies.settings import StudyFile
from screenvoi.studies.space import Space

GOOD_RUNS = 3  # that a sample of candidates gathers around


def space_of(
    settings: StudyFile,
    path: Path,
    declared: tuple[Factor, ...],
    plant: Plant,
    reactions: Sequence[Reaction],
    others: Sequence[Reaction],
) -> Space:
    """The `others` have no result for the objective, but need a place among the conditions."""
    listed = settings.screen.candidates
    if listed:
        table = read_table(path.parent / listed, list(settings.factors))
        candidates = listed_conditions(table, declared)
    else:
        way = settings.screen.as_response.direction
        best = sorted(reactions, key=lambda r: (-way * r.value, repr(r.settings)))[:GOOD_RUNS]
        candidates = _grid_or_sample(declared, plant, best)
    on_each = plant.on_every_substrate(declared, candidates)
    barred = excluded(on_each.reshape(-1, len(declared)), declared, settings.exclude)
    candidates = candidates[~barred.reshape(on_each.shape[:2]).any(1)]
    factors, conditions = including(declared, candidates, [*reactions, *others])
    if plant.across:
        conditions = _whole_groups(plant, factors, conditions)
    tried = positions(conditions, codes_of(factors, reactions))
    allowed, group = (
        ~excluded(conditions, factors, settings.exclude),
        plant.groups(factors, conditions),
    )
    if plant.across:  # a condition must be allowed for every substrate
        allowed = ~np.isin(group, group[~allowed])
    if listed:
        allowed &= np.isin(group, group[_in_list(conditions, candidates, declared, tried)])
    if not (allowed[tried] if reactions else allowed).any():
        what = "reaction run" if reactions else "condition"
        raise InputError(f"The [[exclude]] rules in {path} exclude every {what}. Relax them.")
    return Space(factors, conditions, allowed, rules=settings.exclude)


def _grid_or_sample(factors: Sequence[Factor], plant: Plant, best: Sequence[Reaction]) -> Codes:
    sizes = [len(factor.declared) for factor in factors]
    continuous = sum(factor.continuous for factor in factors)
    if math.prod(sizes) <= (LARGEST_GRID if continuous > 2 else limits.CONDITIONS):
        return full_grid(factors)
    places = [
        list(map(_nearest_code, factors, reaction.settings, strict=True)) for reaction in best
    ]
    good = (np.reshape(places, (-1, len(factors))) + 0.5) / sizes
    # Every candidate is put on every substrate later.
    sizes = [1 if f.name == plant.across else len(f.declared) for f in factors]
    return crossed_sample(sizes, [factor.numeric for factor in factors], good)


def _nearest_code(factor: Factor, level: str | float) -> int:
    if not factor.numeric:
        return factor.code(level)
    return int(np.abs(np.array(factor.declared, float) - float(level)).argmin())


def _whole_groups(plant: Plant, factors: tuple[Factor, ...], conditions: Codes) -> Codes:
    substrate = factors[plant.column(factors)]
    if substrate.off_grid:
        raise InputError(
            f"{substrate.name} {substrate.labels[-1]} was run, but is not among the levels that a "
            "condition is judged across. Add it under [factors]."
        )
    one_of_each = conditions[np.unique(plant.groups(factors, conditions), return_index=True)[1]]
    whole = plant.on_every_substrate(factors, one_of_each).reshape(-1, len(factors))
    return whole[distinct(whole)[0]]


def _in_list(conditions: Codes, listed: Codes, declared: Sequence[Factor], run: Indices) -> Mask:
    """A list that names nothing already run is of new candidates only, and bars nothing."""
    named = positions(listed, conditions) >= 0
    return named | ~on_grid(declared, conditions) | ~named[run].any()
