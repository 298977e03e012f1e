"""Compare models on held-out reactions: by PSIS-LOO where it holds, else by refits."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import logsumexp

from screenvoi.arguments import checked
from screenvoi.arrays import Indices
from screenvoi.engine.diagnostics import HIGHEST_K
from screenvoi.engine.importance import pareto_smoothed
from screenvoi.errors import InputError
from screenvoi.evaluation.cross_validation import HeldOut, k_fold
from screenvoi.evaluation.splits import folds_of
from screenvoi.models.fit import Fit, up_to_date
from screenvoi.models.stan_data import censor
from screenvoi.phrases import counted
from screenvoi.studies.response import DetectionLimits


@dataclass(frozen=True)
class Comparison:
    table: pd.DataFrame  # a row for each model, with its differences from the first
    method: str  # where the log densities came from, and why
    held_out: list[HeldOut]
    densities: dict[str, pd.Series]  # by reaction


@checked
def compare(fit: Fit, *others: Fit, split: str = "random", folds: int = 5) -> pd.DataFrame:
    """Cross-validate fits of one screen. No economics are needed.

    One row a model, best first. `elpd` is the held-out log density, and `elpd_diff` its paired
    difference from the best, with `se_diff`. Within two of those the `verdict` is a tie. `crps` is
    in points, and lower is better.
    """
    fits = [up_to_date(each) for each in (fit, *others)]
    if any(not each.study.to_frame().equals(fit.study.to_frame()) for each in others):
        raise InputError("These fits are of different screens. Fit each model to the same study.")
    found = cross_validated(fits, split, folds)
    ranked = found.table.log_density.sort_values(ascending=False).index
    gaps = paired({name: found.densities[name] for name in ranked}, fit.study.screen.condition)
    table = gaps[["total", "gap", "se"]].set_axis(["elpd", "elpd_diff", "se_diff"], axis=1)
    table["crps"] = found.table.crps
    failed = [sum(not p.diagnostics.passed for p in each.posteriors) for each in found.held_out]
    table["failed_folds"] = pd.Series(failed, found.table.index)
    table["verdict"] = np.where(table.elpd_diff < -2 * table.se_diff, "worse", "tie")
    table.loc[ranked[0], "verdict"] = "best"
    unsound = found.table.index[[not each.diagnostics.passed for each in fits]]
    table.loc[unsound, "verdict"] = "checks failed"
    table.attrs["method"] = found.method
    return table.rename_axis("model")


def cross_validated(fits: Sequence[Fit], split: str, folds: int) -> Comparison:
    study, scoring = fits[0].study, fits[0].scoring_limits
    chosen, names = folds_of(study, split, folds), _names(fits)
    held_out = [k_fold(fit.study, fit.model, chosen, scoring) for fit in fits]

    loo = [psis_loo(fit) for fit in fits]
    objection = why_not_loo(fits, loo, scoring)
    method = f"Log densities are from refits on {counted(len(chosen), 'fold')} (split: {split})"
    scores = [found.rows for found in held_out]
    if split == "random" and not objection:
        method = "Log densities are from PSIS-LOO, which is reliable here; CRPS is from refits"
        scores = loo
    elif split == "random":
        method += f", because {objection}"

    conditions = study.screen.condition
    densities = {name: rows.log_density for name, rows in zip(names, scores, strict=True)}
    table = paired(densities, conditions).rename(columns={"total": "log_density"})
    crps = paired({name: x.rows.crps for name, x in zip(names, held_out, strict=True)}, conditions)
    table[["crps", "crps_gap", "crps_se"]] = crps[["total", "gap", "se"]].div(crps.rows, axis=0)
    table["high_pareto_k"] = [int((rows.k > HIGHEST_K).sum()) for rows in loo]
    return Comparison(table.rename_axis("model"), f"{method}.", held_out, densities)


def _names(fits: Sequence[Fit]) -> list[str]:
    """Two fits of one program, as under other priors, are told apart by their places."""
    names = [fit.model.name for fit in fits]
    return [f"{name} ({n})" if names.count(name) > 1 else name for n, name in enumerate(names, 1)]


def psis_loo(fit: Fit) -> pd.DataFrame:
    """By reaction: `log_density` given all the others, and Pareto `k`. Empty with no log_lik."""
    if "log_lik" not in fit.shortlist.rows:
        return pd.DataFrame({"log_density": [], "k": []})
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
        if not fit.model.program.is_shipped():  # a density on another scale would win unfairly
            return f"nothing vouches for the log_lik of {fit.model.name}"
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
