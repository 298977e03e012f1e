"""Does the decision survive other priors, another censoring limit, or the loss of one reaction?"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from screenvoi.evaluation.reweighting import Reweighter
from screenvoi.models.fit import Fit, sample_posterior
from screenvoi.models.model import Limits
from screenvoi.models.stan_data import StanData
from screenvoi.progress import progress_bar
from screenvoi.results.phrases import condition_text, percent
from screenvoi.results.recommendation import Recommendation
from screenvoi.results.what_if import POSTERIOR_DRAWS, repriced

MOST_LEFT_OUT = 100


@dataclass(frozen=True)
class Change:
    kind: str  # prior, limit, incumbent or reaction
    text: str
    data: StanData
    refit: bool = False
    dropped: int | None = None


def sensitivity(advice: Recommendation) -> pd.DataFrame:
    """One row a change, with the decision that follows. `flips` marks a clear opposite verdict."""
    changes = [*_priors(advice.fit), *_limits(advice.fit), *_reactions(advice)]
    reweighter, rows = Reweighter(advice.fit.posterior, POSTERIOR_DRAWS), []
    for change in progress_bar("Testing sensitivity", over=changes):
        moved = None if change.refit else reweighter.moved(change.data, change.dropped)
        other = repriced(advice, moved or sample_posterior(change.data))
        outcome = other.verdict, other.recommended_k, other.one_round.expected_net
        rows.append((change.kind, change.text, "reweighted" if moved else "refitted", *outcome))
    table = pd.DataFrame(rows, columns=["kind", "change", "method", "verdict", "k", "net"])
    return table.assign(flips=table.verdict == ("lock_in" if advice.pricing.best else "buy"))


def _priors(fit: Fit) -> Iterator[Change]:
    """A lone number is halved and doubled. A centre with a spread is moved by one spread."""
    data, model = fit.posterior.data, fit.model
    for name, prior in fit.priors_in_use.items():
        if isinstance(prior, list) and len(prior) == 2:
            others: list = [[round(prior[0] + way * prior[1], 6), prior[1]] for way in (-1, 1)]
        else:
            others = [(np.array(prior) * times).tolist() for times in (0.5, 2)]
        for other, way in zip(others, ("lower", "higher"), strict=True):
            changed = replace(model, priors=model.priors | {name: other})
            text = f"a {way} prior for {name.replace('_', ' ')}"
            yield Change("prior", text, replace(data, model=changed))


def _limits(fit: Fit) -> Iterator[Change]:
    limits = fit.model.limits
    for below in (limits.below / 2, limits.below * 2) if limits.below else ():
        if below < (limits.above or 100):
            model = replace(fit.model, limits=Limits(below, limits.above))
            text = f"a detection limit of {below:g}%"
            yield Change("limit", text, replace(fit.posterior.data, model=model), refit=True)


def _reactions(advice: Recommendation) -> Iterator[Change]:
    """Every reaction of a small screen; of a large one, the best and the most surprising."""
    fit, study, screen = advice.fit, advice.study, advice.study.screen
    best = screen.condition == (advice.incumbent.condition if advice.incumbent else -1)
    rows = np.arange(len(screen))
    if len(rows) > MOST_LEFT_OUT:
        surprise = np.abs(fit.shortlist.rows["pit"].mean((0, 1)) - 0.5)
        count = 2 if fit.posterior.approximate else 10
        rows = np.unique([*np.argsort(-screen.value)[:count], *np.argsort(-surprise)[:count]])

    def without(kept: np.ndarray) -> StanData:
        fewer = replace(study, screen=screen.only(kept))
        return replace(fit.posterior.data, study=fewer, fitted=np.ones(kept.sum(), bool))

    if best.any() and not best.all():
        yield Change("incumbent", "the best result left out", without(~best), refit=True)
    for row in rows[~best[rows] | (best.sum() > 1)]:
        where = condition_text(study, screen.condition[row], 40)
        text = f"the {percent(screen.value[row])} result left out ({where})"
        # The highest yield can bound a parameter, and an approximate fit is quicker to redo.
        refit = fit.posterior.approximate or np.delete(screen.value, row).max() < screen.value[row]
        yield Change("reaction", text, without(np.arange(len(screen)) != row), refit, int(row))
