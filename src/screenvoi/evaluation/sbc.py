"""Simulation-based calibration: does a program recover parameters drawn from its own prior?"""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import kstest

from screenvoi.analysis import SUPPOSED_ERROR
from screenvoi.arrays import NO_CONDITIONS, Floats
from screenvoi.engine.cmdstan import sample
from screenvoi.errors import InputError
from screenvoi.models.forecast import Request
from screenvoi.models.model import Model, chosen_model
from screenvoi.models.parameters import scalars
from screenvoi.models.prior import from_prior
from screenvoi.models.stan_data import StanData
from screenvoi.phrases import in_words
from screenvoi.progress import progress_bar
from screenvoi.studies.study import Study
from screenvoi.validation import changed

ROWS = 24  # of the study's design; a program's faults do not need more to show
FALSE_ALARMS = 0.01


@dataclass(frozen=True, repr=False)
class Calibration:
    title: str
    model: str
    ranks: pd.DataFrame  # by simulation and parameter: the share of draws below the truth
    divergent: float

    @property
    def p_values(self) -> pd.Series:
        """Of uniform ranks, each multiplied by the number of parameters tested."""
        found = self.ranks.apply(lambda ranks: kstest(ranks, "uniform").pvalue)
        return (found * len(found)).clip(upper=1).sort_values()

    @property
    def passed(self) -> bool:
        return bool(self.p_values.min() >= FALSE_ALARMS)

    @property
    def headline(self) -> str:
        return f"{self.model} {'passes' if self.passed else 'fails'} simulation-based calibration"

    def __str__(self) -> str:
        p_values = self.p_values
        text = (
            f"{len(self.ranks)} screens were simulated from the priors and refitted; "
            f"{self.divergent:.2%} of transitions diverged. Over {len(p_values)} parameters, the "
            f"smallest adjusted p-value for uniform ranks is {p_values.min():.2g}."
        )
        if self.passed:
            return text
        missed = in_words(list(p_values.index[p_values < FALSE_ALARMS]))
        return (
            f"{text} Not recovered: {missed}. Look for a missing Jacobian, a prior that depends "
            "on the data, or generated quantities that disagree with the likelihood."
        )

    def __repr__(self) -> str:
        return f"{self.headline}.\n{self}"


def sbc(
    study: Study, model: Model | str | Path | None = None, simulations: int = 100
) -> Calibration:
    if not 10 <= simulations <= 10_000:
        raise InputError(f"--sbc is {simulations}. Give from 10 to 10,000 simulations.")
    model = chosen_model(study, model)
    rng, seed = np.random.default_rng(study.modelling.sampler.seed), study.modelling.sampler.seed
    # Replicates stay together, and the noise is stated so that simulated yields cannot switch it.
    lots = np.repeat(rng.permutation(len(study.tried)).argsort(), study.run_counts[study.tried])
    screen = study.screen.only(np.sort(np.argsort(lots, kind="stable")[:ROWS]))
    screen = replace(screen, side=np.zeros(len(screen), np.int8))
    error = study.modelling.assay_error or (SUPPOSED_ERROR if study.noisy else 0)
    study = replace(study, screen=screen).with_modelling(assay_error=error)

    long = changed(
        study.modelling.sampler, chains=2, draws=min(20_000, 5 * simulations), adapt_delta=0.95
    )
    each = simulations + simulations % 2
    truths, simulated = from_prior(study, model, long, Request(NO_CONDITIONS, each, each))

    ranks, divergent = [], []
    screens = simulated.per_draw("y_rep")[:simulations]
    for number, yields in enumerate(progress_bar("Simulating and refitting", over=screens)):
        screen = replace(study.screen, value=yields.astype(float))
        data = StanData(replace(study, screen=screen), model)
        short = changed(
            study.modelling.sampler, chains=2, draws=200, seed=(seed + number + 1) % 2**32
        )
        fitted = sample(model.program, data.for_sampling(), short)
        found = scalars(data, fitted, by_row=False).items()
        ranks.append({n: _rank(truths[n].flat[number], x, rng) for n, x in found if np.ptp(x) > 0})
        divergent.append(fitted.variables()["divergent__"].mean())
    return Calibration(study.title, model.name, pd.DataFrame(ranks), float(np.mean(divergent)))


def _rank(truth: float, draws: Floats, rng: np.random.Generator) -> float:
    return float((draws < truth).sum() + rng.random()) / (draws.size + 1)
