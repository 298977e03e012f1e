"""Split units into equal groups whose covariates match (Bertsimas, Johnson and Kallus, 2015).

Covariates are (units, covariates) arrays, and a split gives each unit's group. Leading axes hold
separate problems, so that a bootstrap's resamples are solved together.
"""

from functools import lru_cache, reduce
from itertools import combinations
from math import comb, factorial

import numpy as np
from numpy.typing import NDArray

from screenvoi.arrays import Floats

type Splits = NDArray[np.int8]

MOST_COMPARISONS = 1_500_000  # splits times pairs of groups, up to which all are tried
BLOCK = {2: 6, 3: 3, 4: 2, 5: 1, 6: 1}  # by number of groups: units of each that a search frees
SEARCH_STEPS = 100
_GRID = 2.0**36
_SPLITS_AT_ONCE, _PROBLEMS_AT_ONCE = 1024, 32  # what stays in the processor's cache


def moments(covariates: Floats, rho: float) -> Floats:
    """Each unit's standardised covariates, then rho times their squares."""
    scores = (covariates - covariates.mean(axis=0)) / covariates.std(axis=0, ddof=1)
    # Sums on a binary grid are exact, so the order of adding cannot decide a tie.
    return np.round(np.hstack([scores, rho * scores**2]) * _GRID) / _GRID


def group_means(values: Floats, splits: Splits, groups: int) -> Floats:
    """From (..., units, columns) to (..., groups, columns)."""
    members = splits[..., None, :] == np.arange(groups)[:, None]
    return members @ values * (groups / splits.shape[-1])


def discrepancy(features: Floats, splits: Splits, groups: int) -> Floats:
    """The largest, over pairs of groups, of the summed differences in their mean `moments`."""
    means = group_means(features, splits, groups)
    return np.abs(means[..., None, :, :] - means[..., None, :]).sum(axis=-1).max(axis=(-2, -1))


def is_enumerated(units: int, groups: int, repeats: int = 1) -> bool:
    splits = factorial(units) // factorial(units // groups) ** groups // factorial(groups)
    return repeats * splits * comb(groups, 2) <= MOST_COMPARISONS


def optimality_gap(features: Floats, split: Splits, groups: int) -> float:
    """How far, at most, the discrepancy of one of `best_splits` lies above the least possible."""
    units, size = len(split), len(split) // groups
    if is_enumerated(units, groups):
        return 0.0
    # The group with the most extreme unit can at best offset it with the opposite extremes.
    ordered = np.sort(np.hstack([features, -features]), axis=0)
    excess = (ordered[-1] + ordered[: size - 1].sum(axis=0)) / size - ordered.mean(axis=0)
    bound = max(0.0, excess.max() * units / (units - size))
    return max(0.0, round(float(discrepancy(features, split, groups) - bound), 9))


def random_splits(count: int, units: int, groups: int, rng: np.random.Generator) -> Splits:
    return rng.permuted(np.tile(np.arange(units, dtype=np.int8) % groups, (count, 1)), axis=1)


def best_splits(
    features: Floats, groups: int, rng: np.random.Generator, repeats: int = 1
) -> Splits:
    """For (problems, units, moments). Ties, and which group gets which number, fall at random.

    A caller that `repeats` the work several times turns to the quicker search sooner.
    """
    problems, units, _ = features.shape
    rows = np.arange(problems)[:, None]
    if is_enumerated(units, groups, repeats):
        order = rng.random((problems, units)).argsort(axis=1)
        splits = np.empty((problems, units), np.int8)
        splits[rows, order] = _best_of(_all_splits(units, groups), features[rows, order], groups)
    else:
        splits = _search(features, groups, rng)
    return random_splits(problems, groups, groups, rng)[rows, splits]


def _search(features: Floats, groups: int, rng: np.random.Generator) -> Splits:
    """Again and again, free a few units of each group and try every way to put them back."""
    problems, units, _ = features.shape
    rows, free = np.arange(problems)[:, None], BLOCK[groups] * groups
    refills = _all_splits(free, groups, numbered=True)
    # What stays in a group counts as one more unit, which never moves.
    options = np.hstack([refills, np.tile(np.arange(groups, dtype=np.int8), (len(refills), 1))])
    splits = random_splits(problems, units, groups, rng)
    for _ in range(SEARCH_STEPS):
        members = (splits + rng.random(splits.shape)).argsort(axis=1).reshape(problems, groups, -1)
        freed = members[..., : BLOCK[groups]].reshape(problems, free)
        kept = features[rows[..., None], members[..., BLOCK[groups] :]].sum(axis=2)
        block = np.concatenate([features[rows, freed], kept], axis=1)
        splits[rows, freed] = _best_of(options, block, groups)[:, :free]
    return splits


@lru_cache(maxsize=16)
def _all_splits(units: int, groups: int, numbered: bool = False) -> Splits:
    """Unless `numbered`, splits that differ only in the groups' numbers count as one."""
    if groups == 1:
        return np.zeros((1, units), np.int8)
    size, fixed = units // groups, int(not numbered)
    chosen = combinations(range(fixed, units), size - fixed)
    companions = np.fromiter(chosen, np.dtype((np.int8, (size - fixed,))))
    outside = np.tile(np.arange(units) >= fixed, (len(companions), 1))
    np.put_along_axis(outside, companions, False, axis=1)
    rest = _all_splits(units - size, groups - 1, numbered) + 1
    splits = np.zeros((len(rest), *outside.shape), np.int8)
    splits[:, outside] = np.tile(rest, len(outside))
    return splits.reshape(-1, units)


def _best_of(options: Splits, features: Floats, groups: int) -> Splits:
    """For each problem, the first option of least `discrepancy`, by matrix products for speed."""
    least, best = np.full(len(features), np.inf), np.zeros(len(features), np.intp)
    by_moment = np.ascontiguousarray(features.transpose(2, 0, 1))
    for start in range(0, len(options), _SPLITS_AT_ONCE):
        some = np.ascontiguousarray(options[start : start + _SPLITS_AT_ONCE].T)
        signs = [(some == a) * 1.0 - (some == b) for a, b in combinations(range(groups), 2)]
        for first in range(0, len(features), _PROBLEMS_AT_ONCE):
            these = slice(first, first + _PROBLEMS_AT_ONCE)
            apart = (np.sum([np.abs(m[these] @ sign) for m in by_moment], 0) for sign in signs)
            worst: Floats = reduce(np.maximum, apart)
            lowest = worst.min(axis=1)
            better = np.flatnonzero(lowest < least[these])
            least[first + better] = lowest[better]
            best[first + better] = start + worst[better].argmin(axis=1)
    return options[best]
