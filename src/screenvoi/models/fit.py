"""Fit a model to a study, trying harder until the fit can be trusted."""

import hashlib
import json
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from screenvoi import __version__
from screenvoi.arrays import NO_CONDITIONS, Floats
from screenvoi.models.cmdstan import Arrays, Chains, sample
from screenvoi.models.contract import check_contract, parameter_names
from screenvoi.models.diagnostics import Diagnostics, inside_90, rhat_and_ess
from screenvoi.models.forecast import (
    CONTENDERS,
    SHORTLIST,
    Draws,
    Request,
    by_promise,
    draw,
    pricing_request,
    survey_request,
)
from screenvoi.models.model import Model, chosen_model, configure
from screenvoi.models.parameters import Parameter, parameters, scalars
from screenvoi.models.program import SHIPPED, load_program
from screenvoi.models.sampling import sample_checked
from screenvoi.models.stan_data import StanData
from screenvoi.progress import log
from screenvoi.study.settings import SamplerSettings
from screenvoi.study.study import Study
from screenvoi.study.validation import changed

if TYPE_CHECKING:  # pandas loads while Stan samples
    import pandas as pd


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

    def draw(self, request: Request, stream: int = 0) -> Draws:
        """Fresh joint draws. Different streams are independent."""
        if self.approximate:  # R-hat is no check of such a fit
            request = replace(request, watched=0)
        seed = np.random.SeedSequence([self.settings.seed, stream]).generate_state(1)[0]
        return draw(self.data, self.chains, request, int(seed))


@dataclass(frozen=True)
class Fit:
    posterior: Posterior
    survey: Draws  # every condition not yet run and, if yields are noisy, the others too
    shortlist: Draws  # the most promising of them, with more draws
    simulated: Arrays = field(default_factory=dict)  # on request, and then saved with the fit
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

    def prior_screens(self) -> Floats:
        """Screens simulated from the priors alone."""
        if "prior_screens" not in self.simulated:
            count = int(np.clip(2e8 / len(self.study.screen) ** 2, 24, 400))
            request = Request(NO_CONDITIONS, count, count)
            screens = from_prior(self.study, self.model, self.study.sampler, request)[1]
            self.simulated["prior_screens"] = screens.per_draw("y_rep")
        return self.simulated["prior_screens"]

    def for_study(self, study: Study) -> "Fit":
        """The same draws under a study that differs only in what the model never sees."""
        data = replace(self.posterior.data, study=study)
        return replace(self, posterior=replace(self.posterior, data=data))

    @cached_property
    def parameters(self) -> dict[str, Parameter]:
        return parameters(self.posterior.data, self.posterior.chains)

    @cached_property
    def scalars(self) -> Arrays:
        return scalars(self.posterior.data, self.posterior.chains)

    @property
    def priors_in_use(self) -> dict[str, float | list[float]]:
        """Without those of parameters that this study has none of."""
        drawn, study = self.posterior.chains.variables(), self.study
        absent = parameter_names(self.model.program) - {*drawn}
        idle = {name.removesuffix("_free") for name in absent}
        idle |= {"pair_scale"} if not self.model.pairs(study) else set()
        idle |= {"repeat_noise"} if not self.posterior.data.noisy or study.assay_error else set()
        return {name: prior for name, prior in self.model.priors.items() if name not in idle}

    def summary(self, convergence: bool = True) -> "pd.DataFrame":
        """One row a parameter, with its 90% interval and convergence."""
        import pandas as pd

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
        size = f"{len(self.study.screen):,} reactions, {len(self.study.open):,} conditions forecast"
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
    study = study.with_seed(seed)
    if exact:
        study = replace(study, sampler=changed(study.sampler, exact=True))
    model = chosen_model(study, model)
    data = StanData(study, model, np.ones(len(study.screen), bool))
    posterior = sample_posterior(data)
    while True:
        result = _forecast(posterior)
        if result.diagnostics.passed or posterior.diagnostics.attempts > study.sampler.retries:
            return result
        posterior = sample_posterior(data, after=result.diagnostics)


def with_independent_chains(saved: Fit) -> Fit:
    """The fit itself or, if its forecasts shared their random numbers, a fresh one."""
    if saved.independent_chains:
        return saved
    model = saved.model
    log.info("Fitting %s again: the saved forecast is from before version 0.3", model.name)
    if model.name in SHIPPED:
        model = configure(load_program(model.name), saved.study.model)
        model = replace(model, limits=saved.model.limits)
    return fit(saved.study, model)


def sample_posterior(data: StanData, after: Diagnostics | None = None) -> Posterior:
    program, inputs = data.model.program, data.for_sampling()
    check_contract(program, inputs)
    return Posterior(data, *sample_checked(program, inputs, data.study.sampler, after))


def _forecast(posterior: Posterior) -> Fit:
    study, limits = posterior.data.study, posterior.data.model.limits
    noisy, contenders = posterior.data.noisy, NO_CONDITIONS
    surveyed = np.concatenate([study.open, study.run]) if noisy else study.open
    survey = posterior.draw(survey_request(surveyed), stream=1)
    untried, known = np.split(survey.at_plant, [len(study.open)], axis=1)
    means = known.mean(0) if noisy else study.condition_means(study.screen.value)
    best = np.float32(means.max())
    ranked = by_promise(study.open, lambda part: limits.read(untried[:, part]) - best)
    if noisy:
        contenders = study.run[np.argsort(-means)[:CONTENDERS]]
    wanted = np.concatenate([ranked[:SHORTLIST], contenders])
    shortlist = posterior.draw(pricing_request(wanted), stream=2)

    checked = posterior.diagnostics
    if posterior.approximate:
        checked = replace(checked, coverage=float(inside_90(shortlist.rows["pit"]).mean()))
    elif shortlist.watched.size:
        rhat, ess = rhat_and_ess(shortlist.watched)
        highest, lowest = rhat.max(initial=checked.max_rhat), ess.min(initial=checked.min_ess)
        checked = replace(checked, max_rhat=float(highest), min_ess=float(lowest))
    return Fit(replace(posterior, diagnostics=checked), survey, shortlist)


def from_prior(
    study: Study, model: Model, settings: SamplerSettings, request: Request
) -> tuple[Arrays, Draws]:
    """With the likelihood off: the scalar parameters, and the draws made from each of them."""
    data = StanData(study, model, np.zeros(len(study.screen), bool))
    inputs = data.for_sampling()
    check_contract(model.program, inputs)
    chains = sample(model.program, inputs, settings)
    draws = draw(data, chains, request, settings.seed)
    return scalars(data, chains.only(draws.taken)), draws


def fit_key(study: Study, model: Model) -> str:
    """Equal for two fits exactly when they would come out the same."""
    described: list = [__version__, model.name, model.fingerprint, study.sampler.model_dump()]
    knowledge, screen = model.knowledge(study), study.screen
    known = [*knowledge.likeness.items(), *knowledge.predictors.items()]
    described += [model.is_noisy(study) and [study.assay_error], model.cast(study)]
    described += [(name, each.top) for name, each in known]
    digest = hashlib.sha256(json.dumps([described, repr(study.factors)]).encode())
    arrays = [study.conditions, screen.condition, screen.value, screen.side]
    for array in [*arrays, *(each.values for _, each in known)]:
        digest.update(np.ascontiguousarray(array))
    return digest.hexdigest()
