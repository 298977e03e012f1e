"""Search for runs that are balanced and spread over the candidates. Arrays only."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from screenvoi.arrays import Codes, Floats, Indices, Mask

type Likeness = Sequence[Floats]  # for each factor, the correlation of its levels

SHORTLIST = 2000
# What one more use of a level costs in each pass, in units of similarity.
# Balance comes in slowly, because an exactly balanced design has no single exchange left.
BALANCE = (0.002, 0.002, 0.01, 0.1)
PAIR_SHARE = 0.3  # what one more use of a pair of levels costs, beside that
LUCK = 0.002  # in the same units: enough for seeds to choose differently among near ties
MOVES_TRIED = 24  # towards one level, before it counts as beyond the budget


def similarities(levels: Codes, likeness: Likeness) -> Floats:
    """Between every two candidates: the share of one's variation that the other explains."""
    correlation = np.ones((len(levels), len(levels)), np.float32)
    for table, column in zip(likeness, levels.T, strict=True):
        correlation *= table.astype(np.float32)[column].take(column, axis=1)
    return correlation**2


def shortlist(levels: Codes, start: Indices, rng: np.random.Generator) -> Indices:
    """The start, and then a random sample of the other candidates."""
    others = np.setdiff1d(np.arange(len(levels)), start, assume_unique=True)
    return np.concatenate([start, rng.permutation(others)])[: max(SHORTLIST, 2 * len(start))]


def spread(
    levels: Codes,
    likeness: Likeness,
    runs: int,
    rng: np.random.Generator,
    may_join: Callable[[Indices], Mask] | None = None,
) -> Indices:
    """Exchange the first `runs` candidates for better ones, one at a time.

    The best is the one to which the other runs are least similar, against how similar they would
    be if spread evenly. Until its turn in the first pass, each only reserves a place, so the rules
    hold throughout.
    """
    chosen, similar = np.arange(runs), similarities(levels, likeness)
    typical = similar.mean(1)
    covered = np.zeros(len(levels))  # each candidate's summed similarity to the runs so far
    crowding = np.zeros(len(levels))  # the uses so far of each candidate's levels and pairs
    luck = LUCK * rng.standard_normal(len(levels))

    def change(row: int | np.intp, by: int) -> None:
        covered[:] += by * similar[row]
        shared = (levels == levels[row]).sum(1)
        crowding[:] += by * (shared + PAIR_SHARE * shared * (shared - 1) / 2)

    for number, weight in enumerate(BALANCE):
        for slot in range(runs):
            if number:
                change(chosen[slot], -1)
            rest = np.delete(chosen, slot)
            allowed = may_join(rest) if may_join else np.ones(len(levels), bool)
            allowed[rest], allowed[chosen[slot]] = False, True
            placed = runs - 1 if number else slot
            merit = placed * typical - covered + luck - weight * crowding
            chosen[slot] = np.where(allowed, merit, -np.inf).argmax()
            change(chosen[slot], 1)
    return chosen


def evened(
    levels: Codes, chosen: Indices, columns: Sequence[int], allows: Callable[[Indices], bool]
) -> Indices:
    """Move runs to levels that are used at least two times fewer, wherever the candidates allow.

    This looks at every candidate, which the search does not. `levels` must be sorted.
    """
    keys = _keys(levels)

    def moved(chosen: Indices, column: int, level: int) -> Indices | None:
        design = levels[chosen]
        uses = np.bincount(design[:, column], minlength=level + 1)
        slots = np.flatnonzero(uses[design[:, column]] > uses[level] + 1)
        wanted, present = design[slots], design[design[:, column] == level]
        wanted[:, column] = level
        rows = np.searchsorted(keys, _keys(wanted)) % len(keys)
        free = (keys[rows] == _keys(wanted)) & ~np.isin(rows, chosen)
        repeats = (wanted[:, None] == present).sum((1, 2))
        order = np.lexsort((repeats, -uses[design[slots, column]]))
        is_free = free[order]
        best = order[is_free][:MOVES_TRIED]
        swaps = zip(chosen[slots[best]].tolist(), rows[best].tolist(), strict=True)
        trials = (np.where(chosen == old, new, chosen) for old, new in swaps)
        return next(filter(allows, trials), None)

    for column in columns:
        available, before = np.unique(levels[:, column]).tolist(), None
        while chosen is not before:
            before = chosen
            for level in available:
                chosen = chosen if (better := moved(chosen, column, level)) is None else better
    return chosen


def _keys(levels: Codes) -> NDArray[np.bytes_]:
    """One string a row, which sorts as the rows do."""
    return np.ascontiguousarray(levels, ">i2").view(f"S{2 * levels.shape[1]}").ravel()
