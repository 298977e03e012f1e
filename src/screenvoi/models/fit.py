"""Fit a model to a study, trying harder until the fit can be trusted."""

import hashlib
import json
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from screenvoi import __version__
from screenvoi.arrays import NO_CONDITIONS, Floats
from screenvoi.engine.cmdstan import Arrays, Chains
from screenvoi.engine.diagnostics import Diagnostics, inside_90, rhat_and_ess
from screenvoi.engine.program import SHIPPED, load_program
from screenvoi.engine.sampling import sample_checked
from screenvoi.engine.settings import SamplerSettings
from screenvoi.models.contract import check_contract
from screenvoi.models.forecast import (
    Forecast,
    Request,
    draw,
    pricing_request,
    survey_request,
)
from screenvoi.models.model import Model, chosen_model, configure
from screenvoi.models.parameters import Parameter, parameters, scalars
from screenvoi.models.shortlist import CONTENDERS, USUAL_SIZE, by_expected_improvement, shortlist
from screenvoi.models.stan_data import StanData
from screenvoi.progress import log
from screenvoi.studies.response import DetectionLimits
from screenvoi.studies.study import Study


@dataclass(frozen=True)
class Posterior:
    """Draws of a model's parameters, given some or all of the screen."""

    data: StanData
    chains: Chains
    settings: SamplerSettings  # those of the attempt that was kept
    diagnostics: Diagnostics

    @property
    def approximate(self) -> bool:
        return self.diagnostics.laplace or len(self.data.blocks) > 1

    def draw(self, request: Request, stream: int = 0) -> Forecast:
        """Fresh joint draws. Different streams are independent."""
        if self.approximate:  # R-hat is no check of such a fit
            request = replace(request, watched=0)
        seed = np.random.SeedSequence([self.settings.seed, stream]).generate_state(1)[0]
        return draw(self.data, self.chains, request, int(seed))


@dataclass(frozen=True)
class Fit:
    posterior: Posterior
    survey: Forecast  # every untried condition and, if yields are noisy, the others too
    shortlist: Forecast  # the most promising of them, with more draws
    prior_screens: Floats | None = None  # simulated for a memo, and then saved with the fit
    independent_chains: bool = True  # false if saved when their forecasts shared random numbers

    @property
    def study(self) -> Study:
        return self.posterior.data.study

    @property
    def model(self) -> Model:
        return self.posterior.data.model

    @property
    def diagnostics(self) -> Diagnostics:
        return self.posterior.diagnostics

    def for_study(self, study: Study) -> "Fit":
        """The same draws under a study that differs only in what the model never sees."""
        data = replace(self.posterior.data, study=study)
        return replace(self, posterior=replace(self.posterior, data=data))

    @property
    def scoring_limits(self) -> DetectionLimits:
        """Every model is scored on one reading of the truth, even one that censors nothing."""
        return self.model.limits.or_else(self.study.response.limits)

    @cached_property
    def parameters(self) -> dict[str, Parameter]:
        return parameters(self.posterior.data, self.posterior.chains)

    @cached_property
    def scalars(self) -> Arrays:
        return scalars(self.posterior.data, self.posterior.chains)

    def summary(self, convergence: bool = True) -> pd.DataFrame:
        """One row a parameter, with its 90% interval and convergence."""
        names, draws = list(self.scalars), np.dstack(list(self.scalars.values()))
        low, high = np.quantile(draws, [0.05, 0.95], axis=(0, 1))
        columns = {"mean": draws.mean((0, 1)), "sd": draws.std((0, 1)), "q05": low, "q95": high}
        if convergence:
            columns["rhat"], columns["ess"] = rhat_and_ess(draws)
        return pd.DataFrame(columns, pd.Index(names, name="parameter"))

    def __repr__(self) -> str:
        table = self.summary().round({"rhat": 3}).astype({"ess": int})
        table[["mean", "sd", "q05", "q95"]] = table[["mean", "sd", "q05", "q95"]].round(2)
        heading = f"{self.model.name}: {self.model.program.header.about}"
        size = (
            f"{len(self.study.screen):,} reactions, {len(self.study.untried):,} conditions forecast"
        )
        return f"{heading}\n{size}\n\n{table.to_string(max_rows=80)}\n\n{self.diagnostics}"


def fit(
    study: Study,
    model: Model | str | Path | None = None,
    seed: int | None = None,
    exact: bool = False,
) -> Fit:
    """Sample the model, forecast every condition, and check both.

    A large screen gets a Laplace fit in place of sampling, unless `exact` is set.
    """
    study = study.with_sampler(seed=seed, exact=exact or None)
    model = chosen_model(study, model)
    data = StanData(study, model)
    posterior = sample_posterior(data)
    while True:
        result = _forecast(posterior)
        if (
            result.diagnostics.passed
            or posterior.diagnostics.attempts > study.modelling.sampler.retries
        ):
            return result
        posterior = sample_posterior(data, after=result.diagnostics)


def with_independent_chains(saved: Fit) -> Fit:
    """The fit itself or, if its forecasts shared their random numbers, a fresh one."""
    if saved.independent_chains:
        return saved
    model = saved.model
    log.info("Fitting %s again: the saved forecast is from before version 0.3", model.name)
    if model.name in SHIPPED:
        model = configure(load_program(model.name), saved.study.modelling.model)
        model = replace(model, limits=saved.model.limits)
    return fit(saved.study, model)


def sample_posterior(data: StanData, after: Diagnostics | None = None) -> Posterior:
    program, inputs = data.model.program, data.for_sampling()
    check_contract(program, inputs)
    return Posterior(data, *sample_checked(program, inputs, data.study.modelling.sampler, after))


def _forecast(posterior: Posterior) -> Fit:
    study, limits = posterior.data.study, posterior.data.model.limits
    noisy, contenders = posterior.data.noisy, NO_CONDITIONS
    surveyed = np.concatenate([study.untried, study.tried]) if noisy else study.untried
    survey = posterior.draw(survey_request(surveyed), stream=1)
    untried, known = np.split(survey.at_plant, [len(study.untried)], axis=1)
    means = known.mean(0) if noisy else study.condition_means(study.screen.value)
    best = np.float32(means.max())
    ranked = by_expected_improvement(
        study.untried, lambda part: limits.read(untried[:, part]) - best
    )
    if noisy:
        contenders = study.tried[np.argsort(-means)[:CONTENDERS]]
    wanted = shortlist(ranked, USUAL_SIZE, contenders=contenders)
    closer = posterior.draw(pricing_request(wanted), stream=2)

    checked = posterior.diagnostics
    if posterior.approximate:
        checked = replace(checked, coverage=float(inside_90(closer.rows["pit"]).mean()))
    elif closer.watched.size:
        rhat, ess = rhat_and_ess(closer.watched)
        highest, lowest = rhat.max(initial=checked.max_rhat), ess.min(initial=checked.min_ess)
        checked = replace(checked, max_rhat=float(highest), min_ess=float(lowest))
    return Fit(replace(posterior, diagnostics=checked), survey, closer)


def fit_key(study: Study, model: Model) -> str:
    """Equal for two fits exactly when they would come out the same."""
    described: list = [
        __version__,
        model.name,
        model.fingerprint,
        study.modelling.sampler.model_dump(),
    ]
    knowledge, screen = model.knowledge(study), study.screen
    known = [*knowledge.likeness.items(), *knowledge.predictors.items()]
    described += [model.is_noisy(study) and [study.modelling.assay_error], model.cast(study)]
    described += [(name, each.top) for name, each in known]
    digest = hashlib.sha256(json.dumps([described, repr(study.factors)]).encode())
    arrays = [study.conditions, screen.condition, screen.value, screen.side]
    for array in [*arrays, *(each.values for _, each in known)]:
        digest.update(np.ascontiguousarray(array))
    return digest.hexdigest()
