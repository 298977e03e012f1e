"""What each condition would be worth at the plant, in points, draw by draw."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from screenvoi.arrays import Floats, Indices, Mask
from screenvoi.decision.decision import UNUSABLE, Incumbent, Tried
from screenvoi.decision.gains import ExactGains, Gains
from screenvoi.decision.noisy import NoisyGains
from screenvoi.models.fit import Fit
from screenvoi.models.forecast import Forecast, in_slices
from screenvoi.reading.yields import EXACT
from screenvoi.studies.requirements import Requirement
from screenvoi.studies.response import BEST, WORST
from screenvoi.studies.settings import NO_ECONOMICS, GivenEconomics
from screenvoi.studies.study import Study
from screenvoi.studies.value import worked_out
from screenvoi.validation import changed, validated


@dataclass(frozen=True)
class JointForecast:
    """Of some conditions: of the objective and, by name, of each other response with a limit."""

    main: Forecast
    others: dict[str, Forecast] = field(default_factory=dict)

    @property
    def conditions(self) -> Indices:
        return self.main.conditions

    def only(self, kept: Mask) -> JointForecast:
        return JointForecast(self.main.only(kept), self.others)

    def meets(self, needed: Requirement, part: slice = slice(None)) -> Mask:
        """By draw and condition. One that was not drawn counts as it was measured."""
        conditions, own = self.conditions[part], self.others.get(needed.name, self.main)
        drawn = np.isin(conditions, own.conditions)
        values = needed.response.limits.read(own.at_plant[:, own.columns(conditions[drawn])])
        # The responses are independent, so any draw of one goes with any draw of another.
        rows = np.arange(len(self.main.yields)) % len(values)
        found = np.tile(needed.known_to_meet(conditions), (len(rows), 1))
        found[:, drawn] = needed.met_by(values)[rows]
        return found


@dataclass(frozen=True)
class Valuation:
    """A condition's value is its yield less its plant costs, or UNUSABLE."""

    fit: Fit
    value_per_hundredth: float  # money, for a hundredth of the response's range
    # By response: conditions that met a limit as run, but are unlikely to at the plant.
    fragile: dict[str, Indices] = field(default_factory=dict)

    @property
    def study(self) -> Study:
        return self.fit.study

    @property
    def noisy(self) -> bool:
        return self.fit.survey.truth is not None

    @property
    def inferred(self) -> bool:
        return self.fit.posterior.data.inferred

    def plant_cost(self, conditions: Indices) -> Floats:
        """In points, and counted from having no process."""
        extra = self.study.level_cost("plant", conditions) / self.value_per_hundredth
        return self.study.response.no_process + extra

    # The conditions that have been tried.

    def measured(self, forecast: Forecast) -> Floats:
        """The yield of each, by draw. It varies only where a result is censored."""
        screen, filled = self.study.screen, forecast.per_draw("y_filled")
        drawn = np.clip(self.fit.model.limits.read(filled), WORST, BEST)
        return self.study.condition_means(np.where(screen.side == EXACT, screen.value, drawn))

    @cached_property
    def tried(self) -> Tried:
        study, survey = self.study, self.fit.survey
        measured = study.condition_means(study.screen.value)
        censored = study.condition_means(np.abs(study.screen.side).astype(float)) > 0
        if censored.any():
            measured = np.where(censored, self.measured(self.fit.shortlist).mean(0), measured)
        expected = measured
        if self.inferred:
            truth = survey.at_plant[:, survey.columns(study.tried)]
            expected = self.fit.model.limits.read(truth).mean(0, dtype=float)
        plant_cost = self.plant_cost(study.tried)
        # Having no process is worth zero, so one that loses money is no incumbent.
        pays = (expected > plant_cost) | ((expected == plant_cost) & ~measured.any())
        return Tried(study.tried, measured, expected, plant_cost, self._qualified(expected) & pays)

    def _qualified(self, expected: Floats) -> Mask:
        """Which tried conditions are allowed, and known to meet every limit.

        Across substrates, one reaction stands for its condition, which must have met the limits on
        every substrate where they were measured.
        """
        study, group = self.study, self.study.group
        usable = study.space.allowed[study.tried] & np.isin(study.tried, study.representatives)
        for needed in study.requirements:
            if needed.name == study.response.name and self.inferred:
                usable &= needed.met_by(expected)
                continue
            measured = np.unique(needed.screen.condition)
            missed = group[measured[~needed.known_to_meet(measured)]]
            usable &= np.isin(group[study.tried], np.setdiff1d(group[measured], missed))
            usable &= ~np.isin(study.tried, self.fragile.get(needed.name, ()))
        return usable

    @cached_property
    def incumbent(self) -> Incumbent | None:
        """The most valuable of them, by its mean and never by its luckiest run."""
        tried, screen, survey = self.tried, self.study.screen, self.fit.survey
        if not len(tried.leaders):
            return None
        condition = int(tried.leaders[0])
        group = self.study.group
        sides = screen.side[group[screen.condition] == group[condition]]
        results = tried.measured[group[tried.conditions] == group[condition]]
        repeat_sd = 0.0
        if survey.truth is not None:
            column = survey.columns(tried.leaders[:1])
            repeat_sd = float(np.std(survey.yields[:, column] - survey.truth[:, column]))
        mean = float(results.min() if self.study.plant.summary == "worst" else results.mean())
        expected = float(tried.expected[tried.place(condition)])
        return Incumbent(condition, mean, len(sides), bool(sides.any()), expected, repeat_sd)

    # The conditions of a forecast. Each of these gives a row a draw.

    def usable(self, forecast: JointForecast, part: slice = slice(None)) -> Mask:
        """Could each go to the plant? One already tried counts as it stands."""
        study, conditions = self.study, forecast.conditions[part]
        usable = study.space.allowed[conditions]
        for needed in study.requirements:
            usable = usable & forecast.meets(needed, part)
        tried = study.run_counts[conditions] > 0
        usable[..., tried] = self.tried.usable[np.searchsorted(study.tried, conditions[tried])]
        return np.broadcast_to(usable, (len(forecast.main.yields), len(conditions)))

    def _values_if_usable(self, forecast: Forecast, part: slice = slice(None)) -> Floats:
        plant_cost = self.plant_cost(forecast.conditions[part]).astype(np.float32)
        return self.fit.model.limits.read(forecast.at_plant[:, part]) - plant_cost

    def values(self, forecast: JointForecast, part: slice = slice(None)) -> Floats:
        if_usable = self._values_if_usable(forecast.main, part)
        return np.where(self.usable(forecast, part), if_usable, np.float32(UNUSABLE))

    def incumbent_value(self, forecast: Forecast) -> Floats:
        """With no usable condition the plant has no process, which is worth nothing."""
        if not self.incumbent:
            return np.zeros(len(forecast.yields), np.float32)
        place = self.tried.place(self.incumbent.condition)
        if self.incumbent.censored and not self.inferred:
            return self.tried.values_at(self.measured(forecast))[:, place].astype(np.float32)
        if self.incumbent.condition in forecast.conditions:
            column = int(np.argmax(forecast.conditions == self.incumbent.condition))
            drawn = self._values_if_usable(forecast, slice(column, column + 1))
            return drawn[:, 0].astype(np.float32)
        return np.full(len(forecast.yields), self.tried.values[place], np.float32)

    def value_to_beat(self, forecast: JointForecast) -> Floats:
        """The incumbent's, or that of a reaction under way that turns out better."""
        best = self.incumbent_value(forecast.main)
        for column in np.flatnonzero(np.isin(forecast.conditions, self.study.lab.under_way)):
            best = np.maximum(best, self.values(forecast, slice(column, column + 1))[:, 0])
        return best

    def proposable(self, conditions: Indices, under_way: Indices) -> Mask:
        """An exact result is not worth repeating."""
        settled = (self.study.run_counts[conditions] > 0) & (self.inferred and not self.noisy)
        return ~np.isin(conditions, under_way) & ~settled

    def best_expected(self, survey: JointForecast) -> int | None:
        """The listed condition, tried or not, with the highest expected value."""
        parts = in_slices(len(survey.conditions))
        means = [np.maximum(self.values(survey, part), 0).mean(0) for part in parts]
        expected = np.concatenate([self.tried.values, *means])
        conditions = np.concatenate([self.study.tried, survey.conditions])
        expected[self.study.space.is_new[conditions]] = UNUSABLE
        return int(conditions[expected.argmax()]) if expected.max() > 0 else None

    def gains(self, forecast: JointForecast, under_way: Indices) -> Gains:
        """Conditions `under_way` will be seen anyway, and are no candidates."""
        main, incumbent = forecast.main, self.incumbent_value(forecast.main)
        started, choosing = ~self.proposable(main.conditions, under_way), len(main.yields) // 3
        if not self.inferred:
            # Left untyped, or mypy spends 40 s on NumPy's overloads in the next two lines.
            values = self.values(forecast)  # type: Any
            to_beat = np.maximum(incumbent, values[:, started].max(1, initial=UNUSABLE))
            return ExactGains(np.maximum(values[:, ~started] - to_beat[:, None], 0), choosing)
        return NoisyGains(
            value=self._values_if_usable(main),
            measured=self.fit.model.limits.read(main.yields),
            usable=self.usable(forecast),
            tried=self.study.run_counts[main.conditions] > 0,
            under_way=started,
            incumbent=incumbent,
            choosing=choosing,
        )


def valuation_of(fit: Fit, **economics: Any) -> Valuation:
    """Keywords such as `value_per_point=8000` replace the study's economics."""
    study = fit.study
    if study.economics is NO_ECONOMICS:
        given = validated(GivenEconomics, economics, "the economics given")
        study = replace(study, economics=worked_out(given, study))
    elif economics:
        unbounded = {"value_per_point_low": None, "value_per_point_high": None}
        stated = {"value_known": True, "value_sum": ""} if "value_per_point" in economics else {}
        study = replace(
            study, economics=changed(study.economics, **(unbounded | stated | economics))
        )
    value = study.economics.value_per_point * study.response.units_per_hundredth
    return Valuation(fit.for_study(study), value)
