"""Search for runs that are balanced and leave little variance. Arrays only."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.linalg.blas import dsymv, dsyr

from screenvoi.arrays import Codes, Floats, Indices, Mask

type Likeness = Sequence[Floats]  # for each factor, the correlation of its levels

SHORTLIST = 2000
NOISE = 0.05  # a run's variance, as a share of the prior's
# What one more use of a level costs in each pass, in units of an average run's cut in variance.
# Balance comes in slowly, because an exactly balanced design has no single exchange left.
BALANCE = (0.02, 0.02, 0.1, 0.5)
PAIR_SHARE = 0.3  # what one more use of a pair of levels costs, beside that
LUCK = 0.02  # in the same units: enough for seeds to choose differently among near ties
MOVES_TRIED = 24  # towards one level, before it counts as beyond the budget
WORK = 1e10  # runs times passes times the square of the shortlist


class Variance:
    """A Gaussian process's covariance among the candidates, as runs come and go."""

    def __init__(self, levels: Codes, likeness: Likeness) -> None:
        self._cov = np.ones((len(levels), len(levels)))
        for table, column in zip(likeness, levels.T, strict=True):
            self._cov *= table[column].take(column, axis=1)
        self._squares = np.einsum("ij,ij->i", self._cov, self._cov)
        self._cov = self._cov.T  # BLAS works in place on this order, and keeps the upper triangle

    def cuts(self) -> Floats:
        """By how much a run at each candidate would lower the sum of the variances."""
        return self._squares / (self._cov.diagonal() + NOISE)

    def change(self, row: int | np.intp, runs: int) -> None:
        """Add a run (1) or take one back (-1)."""
        shift = np.concatenate([self._cov[:row, row], self._cov[row, row:]])
        shift /= np.sqrt(NOISE + runs * shift[row])
        self._squares += shift * (shift * (shift @ shift) - 2 * runs * dsymv(1, self._cov, shift))
        self._cov = dsyr(-runs, shift, a=self._cov, overwrite_a=True)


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

    Until its turn in the first pass, each only reserves a place, so the rules hold throughout.
    """
    chosen, variance = np.arange(runs), Variance(levels, likeness)
    crowding = np.zeros(len(levels))  # the uses so far of each candidate's levels and pairs
    luck = LUCK * rng.standard_normal(len(levels))

    def change(row: int | np.intp, by: int) -> None:
        variance.change(row, by)
        shared = (levels == levels[row]).sum(1)
        crowding[:] += by * (shared + PAIR_SHARE * shared * (shared - 1) / 2)

    passes = max(1, int(WORK / runs / len(levels) ** 2))
    for number, weight in enumerate(BALANCE[-passes:]):
        for slot in range(runs):
            if number:
                change(chosen[slot], -1)
            rest = np.delete(chosen, slot)
            allowed = may_join(rest) if may_join else np.ones(len(levels), bool)
            allowed[rest], allowed[chosen[slot]] = False, True
            cuts = variance.cuts()
            merit = cuts / cuts.mean() + luck - weight * crowding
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
        best = order[free[order]][:MOVES_TRIED]
        trials = (np.where(chosen == chosen[slots[i]], rows[i], chosen) for i in best)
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
