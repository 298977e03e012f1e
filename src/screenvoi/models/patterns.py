"""The distinct ways in which levels and runs differ, so that Stan works out each only once."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from screenvoi.arrays import Codes, Floats, Indices, distinct
from screenvoi.studies.continuous import LOG_SPACING_RATIO
from screenvoi.studies.factors import Factor
from screenvoi.studies.knowledge import Knowledge

# Settings are placed to a thousandth of their range, which bounds the number of distinct distances.
POSITIONS = 1000
SIMILARITY_DIGITS = 10  # equal but for rounding is one kind of pair


@dataclass(frozen=True)
class LevelPairs:
    kinds: list[tuple[int, int, int, float, float]]  # `level_pairs` in stan/functions/kernel.stan
    tables: list[Indices]  # for each factor, the kind of every two of its levels
    among_runs: int  # how many of the kinds the fitted runs need


def scaled_settings(factor: Factor, own: int) -> Floats:
    """From 0 to 1 over the declared range, and 0 for names.

    Only the first `own` levels set the scale: the others were added after the fit.
    """
    if not factor.numeric or own == 1:
        return np.zeros(len(factor.levels))
    values = np.array(factor.levels, float)
    # The declared range sets the scale, so that one more off-grid setting moves no other.
    spanning = slice(len(factor.declared) if len(factor.declared) > 1 else own)
    lowest, ratio = values[:own].min(), LOG_SPACING_RATIO
    if lowest > 0 and values[spanning].max() >= ratio * values[spanning].min():
        values = np.log(np.maximum(values, lowest / ratio))  # an added zero has no logarithm
    return (values - values[spanning].min()) / np.ptp(values[spanning])


def level_pairs(
    factors: Sequence[Factor], own: Sequence[int], known: Knowledge, runs: Codes
) -> LevelPairs:
    """The kinds of pair that the `runs` make come first, since sampling needs no others."""
    numeric = [factor for factor in factors if factor.numeric]
    related = [factor for factor in factors if factor.name in known.likeness]
    pairs = LevelPairs([], [], 0)
    for number, factor in enumerate(factors):
        distance = _distances(factor, own[number])
        given = known.likeness.get(factor.name)
        similarity = given.values.round(SIMILARITY_DIGITS) * (distance > 0) if given else 0
        found, table = np.unique(distance + 1j * similarity, return_inverse=True)
        places = [among.index(factor) + 1 if factor in among else 0 for among in (numeric, related)]
        pairs.tables.append(table + len(pairs.kinds))
        pairs.kinds.extend((number + 1, places[0], places[1], x.real, x.imag) for x in found)
    needed = np.zeros(len(pairs.kinds), bool)
    for table, codes in zip(pairs.tables, map(np.unique, runs.T), strict=True):
        needed[table[0, 0]] = needed[table[np.ix_(codes, codes)]] = True
    order = np.argsort(~needed, kind="stable")
    tables = [order.argsort()[table] for table in pairs.tables]
    return LevelPairs([pairs.kinds[n] for n in order], tables, int(needed.sum()))


def _distances(factor: Factor, own: int) -> Floats:
    different = 1 - np.eye(len(factor.levels))
    if not factor.numeric or own == 1:
        return different
    position = np.round(POSITIONS * scaled_settings(factor, own))
    return np.maximum(np.abs(position[:, None] - position) / POSITIONS, 1e-6 * different)


def pattern_data(pairs: LevelPairs, parts: Sequence[Codes]) -> dict[str, Any]:
    """`parts` has the levels of each part's runs."""
    entries = [
        np.column_stack(
            [table[np.ix_(c, c)].ravel() for table, c in zip(pairs.tables, levels.T, strict=True)]
        )
        for levels in parts
    ]
    run_pairs = np.vstack([np.zeros((0, len(pairs.tables)), int), *entries])
    first, pattern = distinct(run_pairs)
    kinds = run_pairs[first].T
    same_level = kinds == np.array([[table[0, 0]] for table in pairs.tables])
    return {
        "n_level_pairs": len(pairs.kinds),
        "level_pairs": pairs.kinds,
        "n_patterns": len(first),
        "patterns": (kinds + 1, same_level.all(0)),
        "same_level": same_level,
        "n_parts": len(parts),
        "n_run_pairs": len(pattern),
        "run_patterns": ([len(levels) for levels in parts], pattern + 1),
    }
