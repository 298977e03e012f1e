"""Score a forecast, and the round it proposed, against yields that it had not seen."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from screenvoi.arrays import Floats, Indices, Mask
from screenvoi.models.diagnostics import inside_90
from screenvoi.models.model import Limits, Model
from screenvoi.results.recommendation import Recommendation

USUAL_LIMITS = Limits(1, 99.5)
GOOD_YIELD = 80
TIE = 1e-4  # draws are in single precision


def truth_limits(model: Model) -> Limits:
    """Every model is scored on the same reading of the truth, even one that censors nothing."""
    own, usual = model.limits, USUAL_LIMITS
    return Limits(own.below or usual.below, own.above or usual.above)


def crps(draws: Floats, truth: Floats) -> Floats:
    """For each column of (draw, item), in the unbiased form."""
    ordered, n = np.sort(np.ascontiguousarray(draws.T), axis=1), len(draws)
    spread = ordered @ (2 * np.arange(1, n + 1) - n - 1) / (n * (n - 1))
    return np.abs(ordered - truth[:, None]).mean(1) - spread


def randomised_pit(draws: Floats, truth: Floats, rng: np.random.Generator) -> Floats:
    """The share of draws below the truth, with ties split at random."""
    below, up_to = (draws < truth - TIE).mean(0), (draws <= truth + TIE).mean(0)
    return below + rng.random(len(truth)) * (up_to - below)


def forecast_scores(
    advice: Recommendation, conditions: Indices, yields: Floats
) -> dict[str, float]:
    """Over measurements of conditions that were not in the screen."""
    model, survey = advice.fit.model, advice.fit.survey
    draws = model.limits.read(survey.yields[:, survey.columns(conditions)])
    truth = truth_limits(model).read(yields)
    low, high = np.quantile(draws, [0.05, 0.95], axis=0)
    covered = (low <= truth) & (truth <= high)
    pit = randomised_pit(draws, truth, np.random.default_rng(0))

    def coverage(among: Mask) -> float:
        return float(covered[among].mean()) if among.any() else np.nan

    return {
        "crps": float(crps(draws, truth).mean()),
        "rmse": float(np.sqrt(np.mean((draws.mean(0) - truth) ** 2))),
        "coverage": float(covered.mean()),
        "coverage_failures": coverage(truth == 0),
        "coverage_good": coverage(truth >= GOOD_YIELD),
        "pit_inside": float(inside_90(pit).mean()),
    }


@dataclass(frozen=True)
class Outcome:
    """What the conditions turned out to be worth, in points; NaN where not measured."""

    advice: Recommendation
    worth: Floats

    @cached_property
    def to_beat(self) -> float:
        worth = self.advice.worth
        incumbent = worth.of_run(worth.expected).max(initial=0)
        return float(self.worth[self.advice.study.under_way].max(initial=incumbent))

    def gain(self, conditions: Indices) -> float:
        """NaN unless every reaction that bears on it was measured."""
        return float(self.worth[conditions].max(initial=self.to_beat) - self.to_beat)

    def rounds(self, seed: int = 0) -> pd.DataFrame:
        """Promised beside realised, for each round size."""
        advice, pricing = self.advice, self.advice.pricing
        gain = np.array([self.gain(advice.conditions_of(i)) for i in range(len(pricing.sizes))])
        pit = randomised_pit(pricing.gains.T, gain, np.random.default_rng(seed))
        return advice.value_table[["k", "expected_gain", "expected_net", "p_pays"]].assign(
            realised_gain=gain,
            realised_net=pricing.value_per_point * gain - pricing.costs,
            gain_pit=np.where(np.isnan(gain), np.nan, pit),
        )
