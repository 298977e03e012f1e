"""Fit a model to a study, trying harder until the fit can be trusted."""

import hashlib
import json
from dataclasses import dataclass, field, replace
from functools import cached_property
from html import escape
from pathlib import Path

import numpy as np
import pandas as pd

from screenvoi import __version__
from screenvoi.arguments import checked
from screenvoi.arrays import NO_CONDITIONS, Floats, Indices
from screenvoi.engine.chains import Arrays, Chains
from screenvoi.engine.diagnostics import Diagnostics, inside_90, rhat_and_ess
from screenvoi.engine.loading import load_program
from screenvoi.engine.program import SHIPPED
from screenvoi.engine.sampling import lengthened, sample_checked
from screenvoi.engine.settings import SamplerSettings
from screenvoi.errors import InputError, listing
from screenvoi.models.at_plant import draw_with_overall
from screenvoi.models.contract import check_contract, check_that_it_reads_the_screen
from screenvoi.models.forecast import (
    Forecast,
    Request,
    draw,
    pricing_request,
    survey_request,
)
from screenvoi.models.model import Model, Priors, chosen_model
from screenvoi.models.parameters import Parameter, parameters, scalars, summary_of
from screenvoi.models.replicates import mismatch
from screenvoi.models.shortlist import (
    CONTENDERS,
    by_expected_improvement,
    shortlist,
    spaced,
    usual_size,
)
from screenvoi.models.stan_data import StanData
from screenvoi.progress import log
from screenvoi.studies.response import DetectionLimits
from screenvoi.studies.study import Study
from screenvoi.studies.widening import widened

WATCHED = 50  # of the most promising conditions, whose forecasts must have converged


@dataclass(frozen=True)
class Posterior:
    """Draws of a model's parameters, given some or all of the screen."""

    data: StanData
    chains: Chains
    settings: SamplerSettings  # those of the attempt that was kept
    diagnostics: Diagnostics

    @property
    def approximate(self) -> bool:
        return self.diagnostics.laplace or len(self.data.parts) > 1

    def for_study(self, study: Study) -> Posterior:
        """The same draws under a study that differs only in what the model never sees."""
        return replace(self, data=replace(self.data, study=study))

    def draw(self, request: Request, stream: int = 0) -> Forecast:
        """Fresh joint draws. Different streams are independent."""
        seed = np.random.SeedSequence([self.settings.seed, stream]).generate_state(1)[0]
        overall = self.data.study.plant.varies and request.rows is None and len(request.conditions)
        return (draw_with_overall if overall else draw)(self.data, self.chains, request, int(seed))


@dataclass(frozen=True)
class Fit:
    posterior: Posterior
    survey: Forecast  # every untried condition and, if results settle nothing, the rest
    shortlist: Forecast  # the most promising of them, with more draws
    # These two are simulated for a memo, and then saved with the fit.
    prior_screens: Floats | None = None
    prior_medians: dict[str, float] = field(default_factory=dict)
    # Saved before version 0.3: its program cannot be run, and its chains shared random numbers.
    outdated: bool = False

    @property
    def study(self) -> Study:
        return self.posterior.data.study

    @property
    def model(self) -> Model:
        return self.posterior.data.model

    @property
    def diagnostics(self) -> Diagnostics:
        return self.posterior.diagnostics

    def for_study(self, study: Study) -> Fit:
        return replace(self, posterior=self.posterior.for_study(study))

    @property
    def scoring_limits(self) -> DetectionLimits:
        """Every model is scored on one reading of the truth, even one that censors nothing."""
        return self.model.limits.or_else(self.study.response.limits)

    @cached_property
    def parameters(self) -> dict[str, Parameter]:
        return parameters(self.posterior.data, self.posterior.chains)

    @cached_property
    def scalars(self) -> Arrays:
        return scalars(self.parameters)

    def summary(self, convergence: bool = True) -> pd.DataFrame:
        """One row a parameter, with its 90% interval and convergence."""
        return summary_of(self.scalars, convergence)

    def _printed(self) -> tuple[str, pd.DataFrame, str]:
        shown = {name: each for name, each in self.parameters.items() if not each.is_detail}
        table = summary_of(scalars(shown or self.parameters)).astype({"ess": int})
        table = table.round(dict.fromkeys(["mean", "sd", "q05", "q95"], 2) | {"rhat": 3})
        study, more = self.study, [name for name in self.parameters if shown and name not in shown]
        above = (
            f"{self.model.name}: {self.model.program.header.about}\n"
            f"{len(study.screen):,} reactions, {len(study.listed.untried):,} conditions forecast"
        )
        rest = f"summary() also has {listing(more, 4)}.\n" if more else ""
        return above, table, f"{rest}{self.diagnostics}"

    def __repr__(self) -> str:
        above, table, below = self._printed()
        return f"{above}\n\n{table.to_string(max_rows=80)}\n\n{below}"

    def _repr_html_(self) -> str:
        above, table, below = self._printed()
        return f"<pre>{escape(above)}</pre>{table.to_html(max_rows=80)}<pre>{escape(below)}</pre>"


@checked
def fit(
    study: Study,
    model: Model | str | Path | None = None,
    seed: int | None = None,
    exact: bool = False,
    priors: Priors | None = None,
) -> Fit:
    """Sample the model, forecast every condition, and check both.

    `model` is a shipped model's name or the path of a Stan program. `priors` replaces some of those
    in its header, as in `{"noise": [-1, 0.5]}`. A large screen gets a Laplace fit in place of
    sampling, unless `exact` is set or its yields are noisy.
    """
    if not len(study.screen):
        raise InputError("This study has no results to fit. Load it with its results.")
    study = widened(study).with_sampler(seed=seed, exact=exact or None)
    data = StanData(study, chosen_model(study, model, priors))
    posterior = sample_posterior(data)
    parameters(data, posterior.chains)  # a label of the wrong length is refused now
    while True:
        result = with_forecasts(posterior)
        sampled = replace(result.diagnostics, mismatch=None)  # more effort cannot mend a mismatch
        if sampled.passed or sampled.attempts > data.sampler.retries:
            return result
        so_far = posterior.settings, posterior.chains
        longer = lengthened(
            data.model.program, data.for_sampling(), *so_far, sampled, data.sampler.draws
        )
        posterior = Posterior(data, *longer) if longer else sample_posterior(data, after=sampled)


def up_to_date(saved: Fit) -> Fit:
    """The fit itself or, if it is outdated, a fresh one of the same study."""
    if not saved.outdated:
        return saved
    old = saved.model
    log.info("Fitting %s again: the saved forecast is from before version 0.3", old.name)
    program = load_program(old.name if old.name in SHIPPED else old.program.path)
    priors = {name: x for name, x in old.priors.items() if name in program.header.priors}
    model = replace(old, program=program, priors=program.header.priors | priors)
    return fit(saved.study, model if program.takes("pair") else replace(model, interactions="none"))


def sample_posterior(
    data: StanData, after: Diagnostics | None = None, brief: bool = False
) -> Posterior:
    check_contract(data)
    check_that_it_reads_the_screen(data)
    found = sample_checked(data.model.program, data.for_sampling(), data.sampler, after, brief)
    return Posterior(data, *found)


def with_forecasts(posterior: Posterior) -> Fit:
    study, limits = posterior.data.study, posterior.data.model.limits
    inferred, contenders, size = posterior.data.inferred, NO_CONDITIONS, usual_size(study)
    surveyed = np.concatenate([study.untried, study.tried]) if inferred else study.untried
    survey = posterior.draw(survey_request(study, surveyed), stream=1)
    means = study.condition_means(study.screen.value)
    if inferred:
        means = survey.at_plant[:, survey.columns(study.representatives)].mean(0)
        contenders = study.representatives[np.argsort(-means)[:CONTENDERS]]
    untried, best = survey.at_plant[:, : len(study.untried)], np.float32(means.max())
    ranked = by_expected_improvement(
        study.untried, lambda part: limits.read(untried[:, part]) - best
    )
    ranked = spaced(study, ranked, size)
    wanted = shortlist(ranked, size, np.flatnonzero(study.space.is_new), contenders=contenders)
    closer = posterior.draw(pricing_request(wanted, replicate=True), stream=2)
    checks = _with_forecast_checks(posterior, closer, shortlist(ranked, min(size, WATCHED)))
    return Fit(replace(posterior, diagnostics=checks), survey, closer)


def _with_forecast_checks(
    posterior: Posterior, forecast: Forecast, promising: Indices
) -> Diagnostics:
    model, rows = posterior.data.model, forecast.rows
    found = mismatch(rows["y_rep"], rows["y_filled"], model.limits)
    checks = replace(posterior.diagnostics, mismatch=found)
    if posterior.approximate:  # R-hat is no check of such a fit
        coverage = float(inside_90(rows["pit"]).mean()) if model.program.gives("pit") else None
        return replace(checks, coverage=coverage)
    watched = forecast.by_chain(len(posterior.chains.values))[..., forecast.columns(promising)]
    if not (varies := np.ptp(watched, axis=(0, 1)) > 0).any():
        return checks
    rhat, ess = rhat_and_ess(watched[..., varies])
    highest, lowest = rhat.max(initial=checks.max_rhat), ess.min(initial=checks.min_ess)
    return replace(checks, max_rhat=float(highest), min_ess=float(lowest))


def fit_key(study: Study, model: Model) -> str:
    """Equal for two fits exactly when they would come out the same."""
    described: list = [
        __version__,
        model.name,
        model.fingerprint,
        model.program.sampler(study.modelling.sampler).model_dump(),
    ]
    knowledge, screen = model.knowledge(study), study.screen
    known = [*knowledge.likeness.items(), *knowledge.predictors.items()]
    described += [model.is_noisy(study) and [study.modelling.assay_error], model.cast(study)]
    described += [repr(study.plant)]
    described += [(name, each.top) for name, each in known]
    digest = hashlib.sha256(json.dumps([described, repr(study.factors)]).encode())
    arrays = [study.conditions, screen.condition, screen.value, screen.side]
    arrays += [screen.round, screen.block, *screen.columns.values()]
    for array in [*arrays, *(each.values for _, each in known)]:
        digest.update(np.ascontiguousarray(array))
    return digest.hexdigest()
