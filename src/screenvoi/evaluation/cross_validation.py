"""Score models on reactions that they did not see: by PSIS-LOO where it holds, else by refits."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import logsumexp

from screenvoi.arrays import NO_CONDITIONS, Indices
from screenvoi.engine.diagnostics import HIGHEST_K
from screenvoi.engine.importance import pareto_smoothed
from screenvoi.evaluation.scores import crps
from screenvoi.evaluation.splits import Fold
from screenvoi.models.fit import Fit, Posterior, sample_posterior
from screenvoi.models.forecast import Request
from screenvoi.models.model import Model
from screenvoi.models.stan_data import StanData, censor
from screenvoi.progress import progress_bar
from screenvoi.reading.yields import BELOW, EXACT
from screenvoi.studies.response import WORST, DetectionLimits
from screenvoi.studies.study import Study

SCORING_DRAWS = 1200


@dataclass(frozen=True)
class HeldOut:
    rows: pd.DataFrame  # by reaction tested: log_density, crps, pit
    posteriors: list[Posterior]  # one for each fold


def k_fold(study: Study, model: Model, folds: Sequence[Fold], scoring: DetectionLimits) -> HeldOut:
    """Held-out rows are censored at `scoring`, so every model is scored on the same events."""
    parts, posteriors = [], []
    value, side = censor(study.screen.value, study.screen.side, scoring)
    lots = np.random.default_rng(study.modelling.sampler.seed).random(len(value))
    # A yield known only to pass a limit of its own has no CRPS.
    failed = (side == BELOW) & (value <= scoring.lowest)
    truth = np.where(study.screen.side == EXACT, scoring.read(study.screen.value), np.nan)
    truth[failed] = WORST
    for fold in progress_bar(f"Cross-validating {model.name}", over=folds):
        posteriors.append(sample_posterior(StanData(study, model, fold.train, scoring)))
        draws = posteriors[-1].draw(Request(NO_CONDITIONS, SCORING_DRAWS, SCORING_DRAWS))
        log_lik, forecast = draws.per_draw("log_lik"), draws.per_draw("y_rep")
        log_density = logsumexp(log_lik.astype(float), axis=0) - np.log(len(log_lik))
        within_tail = lots * np.exp(np.minimum(log_density, 0))
        pit = np.where(side == BELOW, within_tail, 1 - within_tail)
        scores = {
            "log_density": log_density,
            "crps": crps(model.limits.read(forecast), truth),
            "pit": np.where(side == EXACT, draws.per_draw("pit").mean(0), pit),
        }
        parts.append(pd.DataFrame(scores)[fold.test])
    return HeldOut(pd.concat(parts).sort_index(), posteriors)


def psis_loo(fit: Fit) -> pd.DataFrame:
    """By reaction: `log_density` given all the others, and Pareto `k`."""
    log_lik = fit.shortlist.rows["log_lik"].astype(float).reshape(-1, len(fit.study.screen)).T
    weights, k = pareto_smoothed(-log_lik)
    return pd.DataFrame({"log_density": logsumexp(log_lik, axis=1, b=weights), "k": k})


def why_not_loo(
    fits: Sequence[Fit], loo: Sequence[pd.DataFrame], scoring: DetectionLimits
) -> str | None:
    """What makes leave-one-out unfit to compare these models, if anything does."""
    study = fits[0].study
    if (study.run_counts > 1).any():
        return "replicates must be held out together"
    if any(fit.posterior.approximate for fit in fits):
        return "the fit is approximate"
    for fit, rows in zip(fits, loo, strict=True):
        if unreliable := int((rows.k > HIGHEST_K).sum()):
            return (
                f"PSIS-LOO is unreliable for {unreliable} of the reactions under {fit.model.name}"
            )
        if not np.array_equal(
            fit.posterior.data.censored, censor(study.screen.value, study.screen.side, scoring)
        ):
            return f"{fit.model.name} censors other rows, so its densities do not compare"
    return None


def paired(scores: dict[str, pd.Series], conditions: Indices) -> pd.DataFrame:
    """Each model's total, and its difference from the first with a paired standard error."""
    table = pd.DataFrame(scores).dropna()
    gaps = table.sub(table.iloc[:, 0], axis=0).groupby(conditions[table.index]).sum()
    error = gaps.std().fillna(np.inf) * np.sqrt(len(gaps))
    return pd.DataFrame({"total": table.sum(), "gap": gaps.sum(), "se": error, "rows": len(table)})
