"""Conformal intervals: the Bayesian ones, widened or narrowed by their misses on held-out rows.

The score is how far a yield falls outside its interval (conformalised quantile regression). One
fold gives split conformal, and all folds give CV+.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from screenvoi.arrays import Floats
from screenvoi.evaluation.splits import Fold
from screenvoi.models.fit import Posterior
from screenvoi.models.forecast import Request, in_slices
from screenvoi.reading.yields import ABOVE, BELOW
from screenvoi.studies.response import BEST, WORST

LARGEST_FOR_CV = 200
CAVEAT = (
    "Their guarantee is on average over conditions drawn like the screen's: it needs a random "
    "screen, and does not extend to a chosen batch."
)


@dataclass(frozen=True)
class Conformal:
    level: float
    method: str
    calibrated_on: int
    bounds: Floats | None  # by condition: low and high; None with too few reactions

    def __str__(self) -> str:
        if self.bounds is None:
            needed = math.ceil(self.level / (1 - self.level) - 1e-9)
            return (
                f"There are too few reactions for {self.level:.0%} conformal intervals: they need "
                f"{needed} held-out conditions, and there are {self.calibrated_on}."
            )
        method = "cross-validated" if self.method == "cv" else "split"
        width = np.diff(self.bounds).mean()
        return f"Conformal {self.level:.0%} intervals ({method}) average {width:.0f} points wide."


def conformal(
    posteriors: Sequence[Posterior], folds: Sequence[Fold], level: float, method: str | None = None
) -> Conformal:
    """From the posteriors of a random split."""
    study, model = posteriors[0].data.study, posteriors[0].data.model
    screen, everything = study.screen, np.arange(len(study.conditions))
    method = method or ("cv" if len(study.tried) <= LARGEST_FOR_CV else "split")
    # Replicates are not exchangeable with new conditions, so one run stands for each.
    lots = np.random.default_rng(study.modelling.sampler.seed).random(len(study.tried))
    first = np.searchsorted(screen.condition, study.tried)
    one_each = first + (lots * study.run_counts[study.tried]).astype(int)
    tested = [one_each[fold.test[one_each]] for fold in folds[: 1 if method == "split" else None]]
    count = sum(map(len, tested))
    rank = math.ceil(level * (count + 1) - 1e-9)
    if rank > count:
        return Conformal(level, method, count, None)

    # A censored yield is scored at whichever end of its range is worse.
    least = np.where(screen.side == BELOW, WORST, screen.value)
    most = np.where(
        screen.side == BELOW, np.maximum(screen.value, study.response.limits.lowest), screen.value
    )
    most[screen.side == ABOVE] = BEST
    draws = int(np.clip(8e6 // len(everything), 60, 400))
    ends, scores = [], []
    for posterior, rows in zip(posteriors, tested, strict=False):
        yields = posterior.draw(Request(everything, draws, draws), stream=7).yields
        ends.append(
            np.quantile(yields, [(1 - level) / 2, (1 + level) / 2], axis=0).clip(WORST, BEST)
        )
        low, high = ends[-1][:, screen.condition[rows]]
        scores.append(np.maximum(low - least[rows], most[rows] - high))
    fold = np.repeat(np.arange(len(tested)), list(map(len, tested)))
    stacked, score = np.array(ends), np.concatenate(scores)[:, None]
    bounds = np.empty((len(everything), 2))
    for part in in_slices(len(everything)):
        low, high = stacked[:, :, part][fold].transpose(1, 0, 2)
        bounds[part, 0] = np.partition(low - score, count - rank, axis=0)[count - rank]
        bounds[part, 1] = np.partition(high + score, rank - 1, axis=0)[rank - 1]
    # Widened to whole readings, so that they hold whether a trace is recorded as such or as 0.
    bounds, limits = np.sort(bounds).clip(WORST, BEST), model.limits.or_else(study.response.limits)
    bounds[bounds[:, 0] < limits.lowest, 0] = WORST
    bounds[bounds[:, 1] > limits.highest, 1] = BEST
    return Conformal(level, method, count, bounds)
