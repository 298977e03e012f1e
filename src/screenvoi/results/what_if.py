"""The decision under slightly different assumptions, priced on a short list of conditions."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from screenvoi.models.fit import Fit, Posterior, sample_posterior
from screenvoi.models.forecast import CONTENDERS, Request
from screenvoi.results.outlook import Outlook
from screenvoi.results.recommendation import Recommendation
from screenvoi.results.storage import IF_NOISY, saved_fit
from screenvoi.results.worth import Joint, Worth

POSTERIOR_DRAWS = 800
CANDIDATES = 64
MOST_NUMBERS = 3e6  # conditions times draws
SUPPOSED_ERROR = 5  # points


def repriced(advice: Recommendation, posterior: Posterior) -> Recommendation:
    """Every such variation uses one random stream, so that their differences are not noise."""
    pricing, study = advice.pricing, posterior.data.study
    near = advice.conditions_of(min(2 * pricing.best_round + 16, len(pricing.sizes) - 1))
    wanted = [advice.joint.draws.conditions[:CANDIDATES], study.under_way, near]
    conditions = np.unique(np.concatenate([*wanted, advice.one_round.first]))
    conditions = np.setdiff1d(conditions, study.run)
    if posterior.data.noisy:
        conditions = np.concatenate([conditions, study.run])
    count = int(np.clip(MOST_NUMBERS / max(1, len(conditions)), 600, 6 * POSTERIOR_DRAWS))
    draws = posterior.draw(Request(conditions, count, POSTERIOR_DRAWS), stream=6)
    return _priced_on(advice, Fit(posterior, draws, draws))


def _priced_on(advice: Recommendation, fit: Fit) -> Recommendation:
    study, draws, conditions = fit.study, fit.shortlist, fit.shortlist.conditions
    worth = Worth(fit, advice.worth.value_per_point)
    kept = np.isin(conditions, [*worth.leaders[:CONTENDERS], *study.under_way])
    joint = Joint(draws.only(kept | (study.runs[conditions] == 0)), advice.joint.second)
    return Recommendation(fit, advice.second_fit, worth, joint, Outlook(worth, joint, joint))


def if_noisy(advice: Recommendation, out: Path) -> Recommendation | None:
    """With a modest assay error, where yields were taken as exact for want of replicates."""
    study = replace(advice.study, assay_error=SUPPOSED_ERROR)
    data = replace(advice.fit.posterior.data, study=study)
    assumed = not advice.worth.noisy and advice.study.assay_error is None
    best = advice.incumbent
    unconfirmed = best and best.mean and best.runs == 1 and not best.censored
    if not (assumed and unconfirmed and data.noisy and advice.priced):
        return None
    saved = saved_fit([out / IF_NOISY], study, data.model)
    needed = np.append(advice.one_round.first, study.under_way)
    if saved and np.isin(needed, saved.shortlist.conditions).all():
        return _priced_on(advice, saved)
    return repriced(advice, saved.posterior if saved else sample_posterior(data))
