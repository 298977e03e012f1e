"""What follows from forecasting the screen's own runs again."""

import numpy as np

from screenvoi.arrays import Floats, Sides
from screenvoi.studies.response import DetectionLimits

JUST_BEYOND = 1e-3  # points
SLACK = 1  # point, so that a screen of next to nothing is not judged by ratios of next to nothing


def filled_in(replicated: Floats, value: Floats, side: Sides, seed: int) -> Floats:
    """The screen, with each censored result taken from its replicates that pass the limit."""
    filled = np.broadcast_to(value, replicated.shape).astype(np.float32)
    rng = np.random.default_rng(seed)
    for row in np.flatnonzero(side):
        own = replicated[..., row]
        passes = side[row] * (own - value[row]) > 0
        others = own[passes] if passes.any() else [value[row] + side[row] * JUST_BEYOND]
        filled[..., row] = np.where(passes, own, rng.choice(others, own.shape))
    return filled


def share_below(replicated: Floats, value: Floats) -> Floats:
    """Averaged over the draws, each result's probability integral transform. It stays off 0 and 1
    by half a draw, since so few draws cannot tell more."""
    count = replicated[..., 0].size
    below = (np.sign(value - replicated) + 1) / 2
    return (0.5 / count + (1 - 1 / count) * below).astype(np.float32)


def mismatch(replicated: Floats, filled: Floats, limits: DetectionLimits) -> float:
    """How many times over the screen's mean or spread lies beyond nearly all of its replicates'."""
    real = limits.read(np.median(filled.reshape(-1, filled.shape[-1]), axis=0))
    screens, worst = limits.read(replicated.reshape(-1, len(real))), 1.0
    for statistic in (np.mean, np.std):
        low, high = np.quantile(statistic(screens, axis=1), [0.001, 0.999]).clip(0) + SLACK
        own = max(float(statistic(real)), 0) + SLACK
        worst = max(worst, low / own, own / high)
    return float(min(worst, 999))
