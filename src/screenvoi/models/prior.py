"""What a model expects before it has seen any result."""

from dataclasses import replace

import numpy as np

from screenvoi.engine.chains import Chains
from screenvoi.engine.cmdstan import densities_at_start
from screenvoi.engine.nuts import sample
from screenvoi.engine.settings import SamplerSettings
from screenvoi.errors import InputError, SamplerError
from screenvoi.models.contract import check_contract
from screenvoi.models.fit import Fit
from screenvoi.models.forecast import Forecast, Request, draw
from screenvoi.models.model import Model
from screenvoi.models.parameters import Parameter, parameters, scalars
from screenvoi.models.stan_data import StanData
from screenvoi.progress import log
from screenvoi.studies.study import Study
from screenvoi.validation import changed

PROBED_ROWS = 6
IMPROPER = 1e5  # a parameter with no prior wanders beyond any sensible size


def from_prior(
    study: Study, model: Model, settings: SamplerSettings, request: Request
) -> tuple[dict[str, Parameter], Forecast]:
    """With no fitted runs: the parameters, and the draws made from each of them."""
    data = StanData(study, model, np.zeros(len(study.screen), bool))
    check_contract(data)
    try:
        chains = sample(model.program, data.for_sampling(), settings)
        _refuse_improper(data, chains)
        draws = draw(data, chains, request, settings.seed)
    except (SamplerError, InputError) as error:
        raise InputError(
            f"{model.name} cannot be simulated from its priors. For that it must run with N = 0, "
            f"and give every parameter a proper prior. {error}"
        ) from None
    return parameters(data, chains.only(draws.taken)), draws


def _refuse_improper(data: StanData, chains: Chains) -> None:
    columns = chains.columns_of(data.model.program.declared.parameters)
    typical = np.median(np.abs(chains.values[..., columns]), axis=1).max(0)
    if typical.max() > IMPROPER:
        raise InputError(f"`{chains.columns[columns[typical.argmax()]]}` seems to have none.")


def screen_request(study: Study, count: int) -> Request:
    """For `count` screens like the study's own."""
    return Request(study.screen.condition, count, count, rows=np.arange(len(study.screen)))


def with_prior_screens(fit: Fit) -> Fit:
    """The fit, with screens like its own simulated from the priors alone, if they can be."""
    if fit.prior_screens is not None:
        return fit
    count = int(np.clip(2e8 / len(fit.study.screen) ** 2, 24, 400))
    settings = changed(fit.posterior.data.sampler, chains=2, draws=count)
    try:
        found, simulated = from_prior(
            fit.study, fit.model, settings, screen_request(fit.study, count)
        )
    except InputError as error:
        log.info("Leaving out the prior check. %s", error)
        return replace(fit, prior_screens=np.zeros((0, len(fit.study.screen))))
    main = scalars({name: each for name, each in found.items() if not each.is_detail})
    medians = {name: float(np.median(draws)) for name, draws in main.items()}
    return replace(fit, prior_screens=simulated.yields, prior_medians=medians)


def priors_in_use(fit: Fit) -> dict[str, float | list[float]]:
    """Those whose change moves the density. A study may lack a prior's parameter."""
    few = np.arange(len(fit.study.screen)) < PROBED_ROWS
    inputs, priors = replace(fit.posterior.data, training=few).for_sampling(), fit.model.priors
    changes = [{f"prior_{name}": 1.1 * np.array(prior) + 0.1} for name, prior in priors.items()]
    if not changes:
        return {}
    own, *others = densities_at_start(fit.model.program, [inputs | x for x in [{}, *changes]])
    return {name: priors[name] for name, other in zip(priors, others, strict=True) if other != own}
