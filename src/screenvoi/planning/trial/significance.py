"""P-values for the differences between balanced groups. Pairs run 0-1, 0-2, ..., 1-2, ..."""

from itertools import combinations

import numpy as np
from numpy.typing import NDArray
from scipy.special import fdtrc

from screenvoi.arrays import Floats, Indices
from screenvoi.planning.trial.balance import Splits, best_splits, group_means

UNITS_PER_COVARIATE = 10
type Resamples = tuple[Indices, Splits]


def differences(yields: Floats, splits: Splits, groups: int) -> Floats:
    """Each pair's first mean less its second."""
    means = group_means(yields[..., None], splits, groups)[..., 0]
    first, second = np.triu_indices(groups, 1)
    return means[..., first] - means[..., second]


def resample(features: Floats, groups: int, count: int, rng: np.random.Generator) -> Resamples:
    """Units drawn with replacement, and the best split of each draw."""
    drawn = rng.integers(len(features), size=(count, len(features)))
    return drawn, best_splits(features[drawn], groups, rng)


def bootstrap_p(observed: Floats, resampled: Floats) -> Floats:
    as_large = np.abs(resampled) >= np.abs(observed) - 1e-9 * np.abs(resampled).max()
    return (1 + as_large.sum(axis=0)) / (1 + len(resampled))


def tested(
    yields: Floats, split: Splits, resamples: Resamples, covariates: Floats, doubted: bool = False
) -> dict[str, Floats]:
    """By pair: the difference, the p-values that bear on it, and `p`, the one to go by."""
    groups, (drawn, splits) = int(split.max()) + 1, resamples
    observed = differences(yields, split, groups)
    resampled = differences(yields[drawn], splits, groups)
    each = {"bootstrap_p": bootstrap_p(observed, resampled)}
    if doubted or is_small(covariates):
        each["regression_p"] = regression_p(yields, covariates, split, groups)
    sizes = {"difference": observed, "bootstrap_sd": resampled.std(axis=0, ddof=1)}
    return sizes | each | {"p": holm(np.max(list(each.values()), axis=0))}


def is_small(covariates: Floats) -> bool:
    """Too few units for the bootstrap alone, which then rejects too often.

    A resample repeats units, and a good split sets the copies against each other, so that their
    noise cancels.
    """
    return len(covariates) < UNITS_PER_COVARIATE * covariates.shape[1]


def regression_p(yields: Floats, covariates: Floats, split: Splits, groups: int) -> Floats:
    """Analysis of covariance: is the fit worse when a pair shares one mean? 1 if it cannot tell."""
    centred = yields - yields.mean()
    scores = (covariates - covariates.mean(axis=0)) / covariates.std(axis=0)

    def fit(labels: NDArray[np.integer]) -> tuple[float, int]:
        design = np.hstack([labels[:, None] == np.arange(groups), scores])
        slopes, _, rank, _ = np.linalg.lstsq(design, centred, rcond=1e-10)
        # The floor keeps rounding error from passing for evidence when a fit is perfect.
        return np.sum((centred - design @ slopes) ** 2) + 1e-12 * centred @ centred, int(rank)

    error, rank = fit(split)
    spare, pairs = len(yields) - rank, list(combinations(range(groups), 2))
    if not spare or not np.ptp(yields):
        return np.ones(len(pairs))
    merged = np.array([fit(np.where(split == a, b, split))[0] for a, b in pairs])
    return fdtrc(1, spare, np.maximum(merged / error - 1, 0) * spare)


def holm(p: Floats) -> Floats:
    """Adjusted for looking at every pair."""
    order = p.argsort()
    adjusted = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return np.minimum(adjusted, 1)[order.argsort()]
