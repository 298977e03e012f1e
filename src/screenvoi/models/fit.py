"""Fit a model to a study, trying harder until the fit can be trusted."""

import hashlib
import json
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from screenvoi import __version__
from screenvoi.models.cmdstan import Arrays, Chains, sample
from screenvoi.models.contract import check_contract, parameter_names
from screenvoi.models.diagnostics import (
    Diagnostics,
    diagnose,
    load_diagnostics_meanwhile,
    rhat_and_ess,
)
from screenvoi.models.forecast import (
    SHORTLIST,
    Draws,
    Request,
    by_promise,
    draw,
    pricing_request,
    survey_request,
)
from screenvoi.models.model import Model, chosen_model
from screenvoi.models.parameters import Parameter, parameters, scalars
from screenvoi.models.stan_data import StanData
from screenvoi.progress import log
from screenvoi.study.settings import SamplerSettings
from screenvoi.study.study import Study

if TYPE_CHECKING:  # pandas loads while Stan samples
    import pandas as pd


@dataclass(frozen=True)
class Posterior:
    """Draws of a model's parameters, given some or all of the screen."""

    data: StanData
    chains: Chains
    settings: SamplerSettings  # those of the attempt that was kept
    diagnostics: Diagnostics

    def draw(self, request: Request, stream: int = 0) -> Draws:
        """Fresh joint draws. Different streams are independent."""
        seed = np.random.SeedSequence([self.settings.seed, stream]).generate_state(1)[0]
        return draw(self.data, self.chains, request, int(seed))


@dataclass(frozen=True)
class Fit:
    posterior: Posterior
    survey: Draws  # every condition not yet run
    shortlist: Draws  # the most promising of them, with more draws
    prior_screens: NDArray[np.float32] | None = None  # screens simulated from the priors alone

    @property
    def study(self) -> Study:
        return self.posterior.data.study

    @property
    def model(self) -> Model:
        return self.posterior.data.model

    @property
    def diagnostics(self) -> Diagnostics:
        return self.posterior.diagnostics

    @property
    def in_blocks(self) -> bool:
        return self.posterior.data.in_blocks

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

    A large screen is fitted in blocks unless `exact` is set.
    """
    study = study.with_seed(seed)
    model = model if isinstance(model, Model) else chosen_model(study, model)
    data = StanData(study, model, np.ones(len(study.screen), bool), exact=exact)
    posterior = sample_posterior(data)
    while True:
        result = _forecast(posterior)
        if result.diagnostics.passed or posterior.diagnostics.attempts > study.sampler.retries:
            return result
        posterior = sample_posterior(data, after=result.diagnostics)


def sample_posterior(data: StanData, after: Diagnostics | None = None) -> Posterior:
    """Sample until the parameters pass their checks or the retries run out."""
    program, usual = data.model.program, data.study.sampler
    inputs = data.for_sampling()
    check_contract(program, inputs)
    load_diagnostics_meanwhile()
    while True:
        if after:
            log.info("Sampling again with more effort: %s", "; ".join(after.faults))
        settings = _with_effort(usual, after)
        chains = sample(program, inputs, settings)
        attempts = after.attempts + 1 if after else 1
        after = replace(diagnose(chains, parameter_names(program)), attempts=attempts)
        if after.passed or attempts > usual.retries:
            return Posterior(data, chains, settings, after)


def _with_effort(usual: SamplerSettings, failed: Diagnostics | None) -> SamplerSettings:
    if not failed:
        return usual
    effort = 2**failed.attempts
    # Smaller steps cost time and cure only divergences, so the first retry does without them.
    cautious = failed.divergences > 0 or failed.attempts > 1
    return usual.model_copy(
        update={
            "warmup": usual.warmup * effort,
            "draws": usual.draws * effort,
            "adapt_delta": 1 - (1 - usual.adapt_delta) / (effort**2 if cautious else 1),
        }
    )


def _forecast(posterior: Posterior) -> Fit:
    study, limits = posterior.data.study, posterior.data.model.limits
    survey = posterior.draw(survey_request(study.open), stream=1)
    best = np.float32(study.condition_means(study.screen.value).max())
    ranked = by_promise(study.open, lambda part: limits.read(survey.yields[:, part]) - best)
    shortlist = posterior.draw(pricing_request(ranked[:SHORTLIST]), stream=2)

    checked = posterior.diagnostics
    if posterior.data.in_blocks:
        inside = np.abs(shortlist.rows["pit"] - 0.5) < 0.45
        checked = replace(checked, coverage=float(inside.mean()))
    elif shortlist.watched.size:
        rhat, ess = rhat_and_ess(shortlist.watched)
        checked = replace(
            checked,
            max_rhat=max(checked.max_rhat, float(rhat.max())),
            min_ess=min(checked.min_ess, float(ess.min())),
        )
    return Fit(replace(posterior, diagnostics=checked), survey, shortlist)


def with_prior_screens(fitted: Fit) -> Fit:
    """Add screens simulated with the likelihood off."""
    if fitted.prior_screens is not None:
        return fitted
    data = StanData(fitted.study, fitted.model, np.zeros(len(fitted.study.screen), bool))
    settings = fitted.study.sampler
    chains = sample(fitted.model.program, data.for_sampling(), settings)
    count = int(np.clip(2e8 / len(data.order) ** 2, 24, 400))
    screens = draw(data, chains, Request(np.zeros(0, np.intp), count, count), settings.seed)
    return replace(fitted, prior_screens=screens.per_draw("y_rep"))


def fit_key(study: Study, model: Model) -> str:
    """Equal for two fits exactly when they would come out the same."""
    described = [__version__, model.name, model.fingerprint, study.sampler.model_dump()]
    digest = hashlib.sha256(json.dumps([described, repr(study.factors)]).encode())
    screen = study.screen
    for array in (study.conditions, screen.condition, screen.value, screen.side):
        digest.update(np.ascontiguousarray(array))
    return digest.hexdigest()
