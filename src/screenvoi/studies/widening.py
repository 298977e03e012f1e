"""Add to a study the conditions that bring in levels which nobody has listed.

Each is one of the best conditions so far with one or more levels replaced. A new name is a place
for the chemist to fill, and the model treats it as one more draw from its factor.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations, count, islice

import numpy as np
import pandas as pd

from screenvoi import limits
from screenvoi.arrays import Codes, Indices, Mask
from screenvoi.reading.headers import Header
from screenvoi.reading.text import Level, fold, number_text
from screenvoi.studies.factors import Factor
from screenvoi.studies.knowledge import Knowledge
from screenvoi.studies.naming import plain_name
from screenvoi.studies.study import Study

# A factor gets as many new names as it has already, within these. Few listed, few to be had.
FEWEST_NEW_NAMES, MOST_NEW_NAMES = 3, 8
MOST_CONSTANTS = 3
STARTING_POINTS = 3
MOST_ALONE, MOST_IN_PAIRS = 120, 60  # conditions that change one factor, and two
PAIRED_LEVELS = 3
FINE_GRID = 6  # settings; a factor with more has no room worth trying between them
TEMPERATURE_STEP = 20  # from a constant one; any other constant is doubled and halved
SWITCHES = {"yes", "no", "on", "off", "true", "false", "with", "without", "low", "medium", "high"}


def widened(study: Study) -> Study:
    """The study itself, if it is not to be widened or already has been."""
    space, asked = study.space, study.lab.rules.widen
    if asked is None:
        asked = not len(np.setdiff1d(study.untried, study.lab.under_way))
    if not asked or space.listed_count is not None or not len(study.screen):
        return study
    starts = _starting_points(study)

    def grown(factor: Factor, best: Level, held: bool = False) -> Factor:
        wanted = factor.name in asked if isinstance(asked, list) else _is_open(factor, held)
        wanted = wanted and factor.name != study.plant.across
        return replace(factor, new=_new_levels(factor, best), held=held) if wanted else factor

    factors = list(map(grown, space.factors, space.condition(starts[0]).values(), strict=True))
    constants = [grown(constant, constant.declared[0], held=True) for constant in space.constants]
    constants = [constant for constant in constants if constant.new]
    factors += constants if isinstance(asked, list) else constants[:MOST_CONSTANTS]
    listed = np.pad(space.conditions, [(0, 0), (0, len(factors) - len(space.factors))])
    if not (added := list(dict.fromkeys(_new_conditions(factors, listed[starts], starts)))):
        return study
    sources, codes = np.array([x[0] for x in added]), np.array([x[1] for x in added], np.int16)
    on_each = study.plant.on_every_substrate(tuple(factors), codes)
    sources, codes = sources.repeat(on_each.shape[1]), on_each.reshape(-1, len(factors))
    kept = np.sort(np.unique(codes, axis=0, return_index=True)[1])
    sources, codes = sources[kept], codes[kept]
    wider = replace(
        space,
        factors=tuple(factors),
        conditions=np.vstack([listed, codes]),
        allowed=np.append(space.allowed, np.ones(len(codes), bool)),
        listed_count=len(listed),
    )
    known = _extended(study.modelling.knowledge, factors, sources, codes != listed[sources])
    return replace(study, space=wider).with_modelling(knowledge=known)


def _starting_points(study: Study) -> Indices:
    means, count = study.condition_means(study.screen.assured), STARTING_POINTS
    if study.plant.across:  # against the other results on each substrate, and over all of them
        substrate = study.conditions[study.tried, study.plant.column(study.factors)]
        margins = means - pd.Series(means).groupby(substrate).transform("mean")
        means, count = margins.groupby(study.group[study.tried]).transform("mean").to_numpy(), 1
    qualified = np.all([x.known_to_meet(study.tried) for x in study.requirements], axis=0)
    ranked = study.tried[np.lexsort((-means, ~np.broadcast_to(qualified, means.shape)))]
    return ranked[study.space.allowed[ranked]][:count]


def _is_open(factor: Factor, held: bool) -> bool:
    """Could a chemist choose another level of it?"""
    header = Header(factor.name)
    if header.names_a_substrate and not factor.numeric:
        return False
    if {fold(label) for label in factor.labels} <= SWITCHES:
        return False
    settable = header.is_plain_setting if factor.numeric else header.names_a_reagent
    return settable or not held


def _new_levels(factor: Factor, best: Level) -> tuple[Level, ...]:
    room = limits.LEVELS - len(factor.levels)
    if not factor.numeric:
        names = (f"new {plain_name(factor)} {number}" for number in count(1))
        unused = (name for name in names if name not in factor.labels)
        return tuple(
            islice(unused, min(room, MOST_NEW_NAMES, max(FEWEST_NEW_NAMES, len(factor.levels))))
        )
    values = sorted(map(float, factor.levels))
    low, high, signed = values[0], values[-1], factor.is_temperature or values[0] < 0
    if low < high:
        up, down = (max(gap, (high - low) / 4) for gap in (high - values[-2], values[1] - low))
    else:
        up, down = (TEMPERATURE_STEP, TEMPERATURE_STEP) if signed else (high, low)
    found = [high + up, low - down if signed or low > down else low / 2]
    if len(values) <= FINE_GRID:
        place = values.index(float(best))
        found += [(values[place] + other) / 2 for other in values[max(place - 1, 0) : place + 2]]
    rounded = (float(number_text(float(f"{value:.3g}"))) for value in found)
    fresh = [value for value in dict.fromkeys(rounded) if value not in values]
    return tuple(int(value) if value.is_integer() else value for value in fresh[:room])


def _new_conditions(
    factors: Sequence[Factor], starts: Codes, sources: Indices
) -> Iterator[tuple[int, tuple[int, ...]]]:
    """Each with the condition that it was made from."""
    open_codes = {column: factor.new_codes for column, factor in enumerate(factors) if factor.new}

    def changed(start: int, columns: Sequence[int], turn: int) -> tuple[int, tuple[int, ...]]:
        codes = starts[start].tolist()
        for column in columns:
            codes[column] = open_codes[column][turn % len(open_codes[column])]
        return int(sources[start]), tuple(codes)

    alone = [([column], turn) for column, codes in open_codes.items() for turn in range(len(codes))]
    for start in range(min(len(starts), max(1, MOST_ALONE // max(1, len(alone))))):
        yield from (changed(start, *each) for each in alone)
    # The factors with most levels come first, since the chemist thought that they mattered.
    ordered = sorted(open_codes, key=lambda column: -len(factors[column].declared))
    pairs = [(pair, turn) for turn in range(PAIRED_LEVELS) for pair in combinations(ordered, 2)]
    yield from (changed(0, *each) for each in pairs[:MOST_IN_PAIRS])
    # After a poor screen, the best chance lies far from all of it.
    named = [column for column in open_codes if not factors[column].numeric]
    for columns in filter(None, (named, list(open_codes))):
        yield from (changed(0, columns, turn) for turn in range(MOST_NEW_NAMES))


def _extended(
    known: Knowledge, factors: Sequence[Factor], sources: Indices, changes: Mask
) -> Knowledge:
    """A new name is like no other, and has an average prediction."""
    added = {factor.name: len(factor.new) for factor in factors}
    renamed = changes[:, [not factor.numeric and not factor.held for factor in factors]].any(1)
    return Knowledge(
        {
            name: replace(x, values=np.pad(x.values, (0, added[name])))
            for name, x in known.likeness.items()
        },
        {
            name: replace(x, values=np.append(x.values, np.where(renamed, 0, x.values[sources])))
            for name, x in known.predictors.items()
        },
    )
