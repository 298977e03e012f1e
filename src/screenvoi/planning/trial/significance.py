"""P-values for the differences between balanced groups. Pairs run 0-1, 0-2, ..., 1-2, ...

Each pair is tested on its own units. Another group's yields, far off or erratic, would pass for
noise and hide a difference; all alike, as when nothing forms, they would invent one.
"""

from itertools import combinations

import numpy as np
from numpy.typing import NDArray
from scipy.special import fdtrc

from screenvoi.arrays import Floats, Indices
from screenvoi.planning.trial.balance import Splits, best_splits, group_means

UNITS_PER_COVARIATE = 10
LARGEST_RESAMPLED = 5  # difference, in standard deviations within the two groups
type Resamples = tuple[Indices, Splits]


def pairs_of(split: Splits) -> list[tuple[Indices, Splits]]:
    """Each pair's units, and their split into its first group, 0, and its second, 1."""
    found = []
    for first, second in combinations(range(int(split.max()) + 1), 2):
        units = np.flatnonzero((split == first) | (split == second))
        found.append((units, (split[units] == second).astype(np.int8)))
    return found


def difference(yields: Floats, splits: Splits) -> Floats:
    """The mean of group 0 less that of group 1."""
    means = group_means(yields[..., None], splits, 2)[..., 0]
    return means[..., 0] - means[..., 1]


def resample(
    features: Floats, split: Splits, count: int, rng: np.random.Generator
) -> list[Resamples]:
    """For each pair, its units drawn with replacement, and the best split of each draw."""
    pairs, found = pairs_of(split), []
    for units, _ in pairs:
        drawn = units[rng.integers(len(units), size=(count, len(units)))]
        found.append((drawn, best_splits(features[drawn], 2, rng, repeats=len(pairs))))
    return found


def bootstrap_p(observed: Floats, resampled: Floats) -> Floats:
    as_large = np.abs(resampled) >= np.abs(observed) - 1e-9 * np.abs(resampled).max(axis=0)
    return (1 + as_large.sum(axis=0)) / (1 + len(resampled))


def tested(
    yields: Floats,
    split: Splits,
    resamples: list[Resamples],
    covariates: Floats,
    doubted: bool = False,
) -> dict[str, Floats]:
    """By pair: the difference, the p-values that bear on it, and `p`, the one to go by."""
    pairs, columns = pairs_of(split), []
    several = len(pairs) > 1
    for (units, halves), (drawn, splits) in zip(pairs, resamples, strict=True):
        pool = yields.astype(float)
        if several:
            pool[units] = _drawn_together(yields[units], halves)
        columns.append(difference(pool[drawn], splits))
    observed = np.array([difference(yields[units], halves) for units, halves in pairs])
    resampled = np.column_stack(columns)
    each = {"bootstrap_p": bootstrap_p(observed, resampled)}
    # The best split into several groups need not be the best for a pair, as the bootstrap assumes.
    if doubted or several or is_small(covariates):
        each["regression_p"] = np.array(
            [regression_p(yields[units], covariates[units], halves) for units, halves in pairs]
        )
    sizes = {"difference": observed, "bootstrap_sd": resampled.std(axis=0, ddof=1)}
    return sizes | each | {"p": holm(np.max(list(each.values()), axis=0))}


def _drawn_together(yields: Floats, split: Splits) -> Floats:
    """Two groups' yields, with any difference beyond `LARGEST_RESAMPLED` taken out.

    A few percent of a small pair's resamples repeat its split, and so its difference, however
    large: too many to pass Holm's adjustment. Taking all of it out would reject far too often.
    """
    apart, side = difference(yields, split), 0.5 - split
    largest = LARGEST_RESAMPLED * np.std(yields - apart * side, ddof=2)
    return yields - (apart - np.clip(apart, -largest, largest)) * side


def is_small(covariates: Floats) -> bool:
    """Too few units for the bootstrap alone, which then rejects too often.

    A resample repeats units, and a good split sets the copies against each other, so that their
    noise cancels.
    """
    return len(covariates) < UNITS_PER_COVARIATE * covariates.shape[1]


def regression_p(yields: Floats, covariates: Floats, split: Splits) -> float:
    """Analysis of covariance: is the fit worse with one mean than with two? 1 if it cannot tell."""
    centred = yields - yields.mean()
    varying = covariates[:, np.ptp(covariates, axis=0) > 0]
    scores = (varying - varying.mean(axis=0)) / varying.std(axis=0)

    def fit(labels: NDArray[np.integer]) -> tuple[float, int]:
        arms = labels[:, None] == np.arange(2)
        design = np.hstack([arms, scores])
        slopes, _, rank, _ = np.linalg.lstsq(design, centred, rcond=1e-10)
        # The floor keeps rounding error from passing for evidence when a fit is perfect.
        return np.sum((centred - design @ slopes) ** 2) + 1e-12 * centred @ centred, int(rank)

    error, rank = fit(split)
    spare = len(yields) - rank
    if not spare or not np.ptp(yields):
        return 1.0
    merged, _ = fit(np.zeros_like(split))
    return float(fdtrc(1, spare, max(merged / error - 1, 0) * spare))


def holm(p: Floats) -> Floats:
    """Adjusted for looking at every pair."""
    order = p.argsort()
    adjusted = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return np.minimum(adjusted, 1)[order.argsort()]
