"""Score models on reactions that they did not see: by refitting without them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from screenvoi.arrays import Floats
from screenvoi.evaluation.scores import crps
from screenvoi.evaluation.splits import Fold
from screenvoi.models.fit import Posterior, sample_posterior
from screenvoi.models.forecast import Request
from screenvoi.models.model import Model
from screenvoi.models.stan_data import StanData, censor
from screenvoi.progress import progress_bar
from screenvoi.reading.yields import ABOVE, BELOW, EXACT
from screenvoi.studies.response import WORST, DetectionLimits
from screenvoi.studies.study import Study

SCORING_DRAWS = (8000, 1200)  # in all, and of the posterior
NEIGHBOURS = 100  # draws around a result, from whose spread its density is estimated
NARROWEST = 0.01  # points; a result is not recorded more finely


@dataclass(frozen=True)
class HeldOut:
    rows: pd.DataFrame  # by reaction tested: log_density, crps, pit
    posteriors: list[Posterior]  # one for each fold


def k_fold(study: Study, model: Model, folds: Sequence[Fold], scoring: DetectionLimits) -> HeldOut:
    """Held-out reactions go to Stan as new runs, and are scored here on its draws alone.

    They are censored at `scoring`, so that every model is scored on the same events.
    """
    parts, posteriors, screen = [], [], study.screen
    value, side = censor(screen.value, screen.side, scoring)
    lots = np.random.default_rng(study.modelling.sampler.seed).random(len(value))
    # A yield known only to pass a limit of its own has no CRPS.
    truth = np.where(screen.side == EXACT, scoring.read(screen.value), np.nan)
    truth[(side == BELOW) & (value <= scoring.lowest)] = WORST
    for fold in progress_bar(f"Cross-validating {model.name}", over=folds):
        posteriors.append(sample_posterior(StanData(study, model, fold.train), brief=True))
        rows = np.flatnonzero(fold.test)
        draws = (
            posteriors[-1].draw(Request(screen.condition[rows], *SCORING_DRAWS, rows=rows)).yields
        )
        below, up_to = (draws < value[rows]).mean(0), (draws <= value[rows]).mean(0)
        low = np.select([side[rows] == BELOW, side[rows] == ABOVE], [0, up_to], below)
        high = np.select([side[rows] == BELOW, side[rows] == ABOVE], [below, 1], up_to)
        scored = zip(draws.T, value[rows], side[rows], strict=True)
        scores = {
            "log_density": [log_density_from(*each, scoring) for each in scored],
            "crps": crps(model.limits.read(draws), truth[rows]),
            "pit": low + lots[rows] * (high - low),
        }
        parts.append(pd.DataFrame(scores, rows))
    return HeldOut(pd.concat(parts).sort_index(), posteriors)


def log_density_from(draws: Floats, value: float, side: int, limits: DetectionLimits) -> float:
    """Of a result, from its nearest draws; of a censored one, the log share beyond its limit."""
    if side != EXACT:
        return float(np.log((np.sum(side * (draws - value) > 0) + 0.5) / (len(draws) + 1)))
    distances = np.sort(np.abs(draws[(limits.lowest <= draws) & (draws <= limits.highest)] - value))
    count, reach = len(distances), np.inf
    if count > NEIGHBOURS:
        count, reach = NEIGHBOURS, max(float(distances[NEIGHBOURS]), NARROWEST)
    width = min(value + reach, limits.highest) - max(value - reach, limits.lowest)
    return float(np.log((count + 0.5) / len(draws) / width))
