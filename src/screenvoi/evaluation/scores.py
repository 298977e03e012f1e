"""Score a forecast, and the round it proposed, against yields that it had not seen."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from screenvoi.analysis import Analysis
from screenvoi.arrays import Floats, Indices, Mask
from screenvoi.engine.diagnostics import inside_90
from screenvoi.models.fit import Fit
from screenvoi.studies.response import GOOD, WORST

TIE = 1e-4  # draws are in single precision


def crps(draws: Floats, truth: Floats) -> Floats:
    """For each column of (draw, item), in the unbiased form."""
    ordered, n = np.sort(np.ascontiguousarray(draws.T), axis=1), len(draws)
    spread = ordered @ (2 * np.arange(1, n + 1) - n - 1) / (n * (n - 1))
    return np.abs(ordered - truth[:, None]).mean(1) - spread


def randomised_pit(draws: Floats, truth: Floats, rng: np.random.Generator) -> Floats:
    """The share of draws below the truth, with ties split at random."""
    below, up_to = (draws < truth - TIE).mean(0), (draws <= truth + TIE).mean(0)
    return below + rng.random(len(truth)) * (up_to - below)


def forecast_scores(fit: Fit, conditions: Indices, yields: Floats) -> dict[str, float]:
    """Over measurements of conditions that were not in the screen. Errors are in their unit."""
    model, survey = fit.model, fit.survey
    draws = model.limits.read(survey.yields[:, survey.columns(conditions)])
    truth = fit.scoring_limits.read(yields)
    low, high = np.quantile(draws, [0.05, 0.95], axis=0)
    covered = (low <= truth) & (truth <= high)
    pit = randomised_pit(draws, truth, np.random.default_rng(0))

    in_units = fit.study.response.units_per_hundredth

    def coverage(among: Mask) -> float:
        return float(covered[among].mean()) if among.any() else np.nan

    return {
        "crps": in_units * float(crps(draws, truth).mean()),
        "rmse": in_units * float(np.sqrt(np.mean((draws.mean(0) - truth) ** 2))),
        "coverage": float(covered.mean()),
        "coverage_failures": coverage(truth == WORST),
        "coverage_good": coverage(truth >= GOOD),
        "pit_inside": float(inside_90(pit).mean()),
    }


@dataclass(frozen=True)
class Outcome:
    """What the conditions turned out to be worth, in points; NaN where not measured."""

    analysis: Analysis
    values: Floats

    @cached_property
    def to_beat(self) -> float:
        incumbent = self.analysis.decision.tried.values.max(initial=0)
        return float(self.values[self.analysis.study.lab.under_way].max(initial=incumbent))

    def gain(self, conditions: Indices) -> float:
        """NaN unless every reaction that bears on it was measured."""
        return float(self.values[conditions].max(initial=self.to_beat) - self.to_beat)

    def rounds(self, seed: int = 0) -> pd.DataFrame:
        """Promised beside realised, for each round size."""
        pricing = self.analysis.appraisal.pricing
        gain = np.array([self.gain(each.conditions) for each in self.analysis.decision.rounds])
        pit = randomised_pit(pricing.gains.T, gain, np.random.default_rng(seed))
        in_units = self.analysis.study.response.units_per_hundredth
        columns = {
            "k": pricing.sizes,
            "expected_gain": in_units * pricing.expected_gain,
            "expected_net": pricing.expected_net,
            "p_pays": pricing.p_pays,
            "realised_gain": in_units * gain,
            "realised_net": pricing.value_per_hundredth * gain - pricing.costs,
            "gain_pit": np.where(np.isnan(gain), np.nan, pit),
        }
        return pd.DataFrame(columns)
