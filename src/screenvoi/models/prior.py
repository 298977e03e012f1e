"""What a model expects before it has seen any result."""

from dataclasses import replace

import numpy as np

from screenvoi.arrays import NO_CONDITIONS
from screenvoi.engine.cmdstan import Arrays, sample
from screenvoi.engine.compiler import parameter_names
from screenvoi.engine.settings import SamplerSettings
from screenvoi.models.contract import check_contract
from screenvoi.models.fit import Fit
from screenvoi.models.forecast import Forecast, Request, draw
from screenvoi.models.model import Model
from screenvoi.models.parameters import scalars
from screenvoi.models.stan_data import StanData
from screenvoi.studies.response import BEST
from screenvoi.studies.screen import exact_screen
from screenvoi.studies.study import Study


def from_prior(
    study: Study, model: Model, settings: SamplerSettings, request: Request
) -> tuple[Arrays, Forecast]:
    """With the likelihood off: the scalar parameters, and the draws made from each of them."""
    if not len(study.screen):  # the data block needs a row, though it stays out of the likelihood
        study = replace(study, screen=exact_screen(np.zeros(1, np.intp), np.full(1, BEST / 2)))
    data = StanData(study, model, np.zeros(len(study.screen), bool))
    inputs = data.for_sampling()
    check_contract(model.program, inputs)
    chains = sample(model.program, inputs, settings)
    draws = draw(data, chains, request, settings.seed)
    return scalars(data, chains.only(draws.taken)), draws


def with_prior_screens(fit: Fit) -> Fit:
    """The fit, with screens like its own simulated from the priors alone."""
    if fit.prior_screens is not None:
        return fit
    count = int(np.clip(2e8 / len(fit.study.screen) ** 2, 24, 400))
    request = Request(NO_CONDITIONS, count, count)
    simulated = from_prior(fit.study, fit.model, fit.study.modelling.sampler, request)[1]
    return replace(fit, prior_screens=simulated.per_draw("y_rep"))


def priors_in_use(fit: Fit) -> dict[str, float | list[float]]:
    """Without those of parameters that this study has none of."""
    absent = parameter_names(fit.model.program) - fit.posterior.chains.variables().keys()
    idle = {name.removesuffix("_free") for name in absent}
    if not fit.model.pairs(fit.study):
        idle.add("pair_scale")
    if not fit.posterior.data.noisy or fit.study.modelling.assay_error:
        idle.add("repeat_noise")
    return {name: prior for name, prior in fit.model.priors.items() if name not in idle}
