"""Does the decision survive other priors, another censoring limit, or the loss of one reaction?"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from screenvoi.analysis import (
    SCENARIO_POSTERIOR_DRAWS,
    Analysis,
    Scenario,
    SensitivityKind,
    decided_again,
    forecast_briefly,
)
from screenvoi.evaluation.reweighting import Reweighter
from screenvoi.models.fit import Fit, sample_posterior
from screenvoi.models.prior import priors_in_use
from screenvoi.models.stan_data import StanData
from screenvoi.progress import progress_bar
from screenvoi.studies.naming import condition_text
from screenvoi.studies.response import DetectionLimits

MOST_LEFT_OUT = 100
FIRST_LOOK = 160  # posterior draws; most changes clearly leave the verdict as it is


@dataclass(frozen=True)
class Change:
    kind: SensitivityKind
    text: str
    data: StanData
    refit: bool = False
    dropped: int | None = None


def sensitivity(analysis: Analysis) -> pd.DataFrame:
    """One row a scenario, and how it was made. `flips` marks a clear opposite verdict."""
    rows = [
        {
            "kind": scenario.kind,
            "change": scenario.label,
            "method": method,
            "verdict": scenario.decision.verdict,
            "k": scenario.decision.recommended_k,
            "net": scenario.decision.best_round.expected_net,
            "flips": scenario.decision.opposes(analysis.decision),
        }
        for scenario, method in _scenarios(analysis)
    ]
    return pd.DataFrame(rows)


def _scenarios(analysis: Analysis) -> Iterator[tuple[Scenario, str]]:
    changes = [*_priors(analysis.fit), *_limits(analysis.fit), *_reactions(analysis)]
    reweighter = Reweighter(analysis.fit.posterior, SCENARIO_POSTERIOR_DRAWS)
    for change in progress_bar("Testing sensitivity", over=changes):
        moved = None if change.refit else reweighter.moved(change.data, change.dropped)
        posterior = moved or sample_posterior(change.data, brief=True)
        decision = decided_again(analysis, forecast_briefly(analysis, posterior, FIRST_LOOK))
        if decision.verdict != analysis.decision.verdict or decision.verdict == "too_close":
            decision = decided_again(analysis, forecast_briefly(analysis, posterior))
        yield Scenario(change.kind, change.text, decision), "reweighted" if moved else "refitted"


def _priors(fit: Fit) -> Iterator[Change]:
    """A lone number is halved and doubled. A centre with a spread is moved by one spread."""
    data, model = fit.posterior.data, fit.model
    for name, prior in priors_in_use(fit).items():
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
        if below < limits.highest:
            model = replace(fit.model, limits=DetectionLimits(below, limits.above))
            text = f"a detection limit of {fit.study.response.exactly(below)}"
            yield Change("limit", text, replace(fit.posterior.data, model=model), refit=True)


def _reactions(analysis: Analysis) -> Iterator[Change]:
    """Every reaction of a small screen; of a large one, the best and the most surprising."""
    fit, study, screen = analysis.fit, analysis.study, analysis.study.screen
    best = screen.condition == (
        analysis.decision.incumbent.condition if analysis.decision.incumbent else -1
    )
    rows = np.arange(len(screen))
    if len(rows) > MOST_LEFT_OUT:
        surprise = np.abs(fit.shortlist.rows["pit"].mean((0, 1)) - 0.5)
        count = 2 if fit.posterior.approximate else 10
        rows = np.unique([*np.argsort(-screen.value)[:count], *np.argsort(-surprise)[:count]])

    def without(kept: np.ndarray) -> StanData:
        fewer = replace(study, screen=screen.only(kept))
        return replace(fit.posterior.data, study=fewer, training=None)

    if best.any() and not best.all():
        yield Change("incumbent", "the best result left out", without(~best), refit=True)
    for row in rows[~best[rows] | (best.sum() > 1)]:
        where = condition_text(study, screen.condition[row], 40)
        text = f"the {study.response.text(screen.value[row])} result left out ({where})"
        # The highest yield can bound a parameter, and an approximate fit is quicker to redo.
        refit = fit.posterior.approximate or np.delete(screen.value, row).max() < screen.value[row]
        yield Change("reaction", text, without(np.arange(len(screen)) != row), refit, int(row))
