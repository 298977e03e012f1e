"""Simulation-based calibration: does a program recover the truth drawn from its own prior?"""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import kstest

from screenvoi.analysis import SUPPOSED_ERROR
from screenvoi.arguments import checked
from screenvoi.arrays import Floats, Mask
from screenvoi.engine.chains import Arrays, Chains
from screenvoi.engine.nuts import sample
from screenvoi.errors import InputError
from screenvoi.models.forecast import Request, draw
from screenvoi.models.model import Model, chosen_model
from screenvoi.models.parameters import Parameter, parameters, scalars
from screenvoi.models.prior import from_prior, screen_request
from screenvoi.models.stan_data import StanData
from screenvoi.phrases import in_words
from screenvoi.progress import progress_bar
from screenvoi.studies.study import Study

ROWS = 24  # of the study's design; a program's faults do not need more to show
HELD_OUT = 4
DRAWS = 400
FALSE_ALARMS = 0.01


@dataclass(frozen=True, repr=False)
class Calibration:
    title: str
    model: str
    ranks: pd.DataFrame  # by simulation and quantity: the share of draws below the truth
    divergent: float

    @property
    def p_values(self) -> pd.Series:
        """Of uniform ranks, each multiplied by the number of quantities tested."""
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
            f"{self.divergent:.2%} of transitions diverged. Over {len(p_values)} parameters and "
            "forecasts, the smallest adjusted p-value for uniform ranks is "
            f"{p_values.min():.2g}."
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


@checked
def sbc(
    study: Study, model: Model | str | Path | None = None, simulations: int = 100
) -> Calibration:
    """Simulate screens from the priors, refit each, and rank the truth among the draws.

    That covers the parameters, and the forecast of a few runs that each refit does not see.
    """
    if not 10 <= simulations <= 10_000:
        raise InputError(f"--sbc is {simulations}. Give from 10 to 10,000 simulations.")
    model, seed = chosen_model(study, model), study.modelling.sampler.seed
    rng = np.random.default_rng(seed)
    study, training = _design(study, rng)
    long = study.with_sampler(chains=2, draws=min(20_000, 5 * simulations), adapt_delta=0.95)
    request = screen_request(study, simulations + simulations % 2)
    drawn, simulated = from_prior(study, model, long.modelling.sampler, request)
    truths = _sampled_scalars(model, drawn)

    ranks, divergent = [], []
    screens = simulated.yields[:simulations].astype(float)
    for number, yields in enumerate(progress_bar("Simulating and refitting", over=screens)):
        screen = replace(study.screen, value=yields)
        short = study.with_sampler(chains=2, draws=DRAWS // 2, seed=(seed + number + 1) % 2**32)
        data = StanData(replace(short, screen=screen), model, training)
        fitted = sample(model.program, data.for_sampling(), data.sampler)
        found = _sampled_scalars(model, parameters(data, fitted))
        pairs = {name: (truths[name].flat[number], found[name]) for name in found if name in truths}
        pairs |= _forecast_checks(data, fitted)
        ranks.append({name: _rank(*pair, rng) for name, pair in pairs.items()})
        divergent.append(fitted.variables()["divergent__"].mean())
    return Calibration(study.title, model.name, pd.DataFrame(ranks), float(np.mean(divergent)))


def _design(study: Study, rng: np.random.Generator) -> tuple[Study, Mask]:
    """Part of the study's screen, and which of those runs are fitted."""
    # Replicates stay together, and the noise is stated so that simulated yields cannot switch it.
    lots = np.repeat(rng.permutation(len(study.tried)).argsort(), study.run_counts[study.tried])
    screen = study.screen.only(np.sort(np.argsort(lots, kind="stable")[: ROWS + HELD_OUT]))
    screen = replace(screen, side=np.zeros(len(screen), np.int8))
    error = study.modelling.assay_error or (SUPPOSED_ERROR if study.noisy else 0)
    training = rng.permutation(len(screen)) >= min(HELD_OUT, len(screen) // 3)
    return replace(study, screen=screen).with_modelling(assay_error=error), training


def _sampled_scalars(model: Model, found: dict[str, Parameter]) -> Arrays:
    """Generated quantities are drawn afresh for a forecast, so theirs are not the truth's."""
    program = model.program
    kept = {name: x for name, x in found.items() if not program.gives(x.variable)}
    return scalars({name: x for name, x in kept.items() if "reaction" not in x.axes})


def _forecast_checks(data: StanData, fitted: Chains) -> dict[str, tuple[float, Floats]]:
    """Each statistic of the held-out runs: its true value, and its draws.

    A forecast that ignored the screen would be calibrated too, so two of them involve the screen.
    """
    screen, read = data.study.screen, data.model.limits.read
    rows = np.setdiff1d(np.arange(len(screen)), data.order)
    request = Request(screen.condition[rows], DRAWS, DRAWS, rows=rows)
    forecast = draw(data, fitted, request, data.sampler.seed).yields
    # The truth is the first row. It too is in single precision, so that ties stay ties.
    new, seen = read(np.vstack([screen.value[rows], forecast])), read(screen.value[data.order])
    levels = data.study.conditions[screen.condition]
    nearest = (levels[rows, None] == levels[data.order]).sum(2).argmax(1)
    from_the_screen, from_near_runs = new.mean(1) - seen.mean(), new - seen[nearest]
    statistics: dict[str, Floats] = {
        "forecast of a run": new[:, 0],
        "forecast of the best": new.max(1),
        "forecast against the screen": np.abs(from_the_screen),
        "forecast against near runs": np.abs(from_near_runs).mean(1),
    }
    return {name: (values[0], values[1:]) for name, values in statistics.items()}


def _rank(truth: float, draws: Floats, rng: np.random.Generator) -> float:
    """Ties are split at random."""
    below, tied = (draws < truth).sum(), (draws == truth).sum()
    return float(below + rng.random() * (tied + 1)) / (draws.size + 1)
