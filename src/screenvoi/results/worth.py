"""What each condition would be worth at the plant, in points of yield, draw by draw."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from screenvoi.arrays import Floats, Indices, Mask
from screenvoi.decision.noisy import NoisyRound
from screenvoi.decision.prospects import ExactRound, Prospects
from screenvoi.models.fit import Fit
from screenvoi.models.forecast import Draws
from screenvoi.reading.yields import BELOW, EXACT
from screenvoi.study.study import Study

UNUSABLE = -1e30  # the worth of a condition that may not go to the plant


@dataclass(frozen=True)
class Incumbent:
    condition: int
    mean: float  # over its runs, each censored one at its posterior mean
    runs: int
    censored: bool
    expected: float  # at the plant: the same, or with noisy yields its posterior mean


@dataclass(frozen=True)
class Joint:
    """Draws of some conditions' yields and, under a requirement, of the second response."""

    draws: Draws
    second: Draws | None = None

    def qualifies(self, study: Study, part: slice) -> Mask | None:
        if not self.second or not study.requirement:
            return None
        conditions, least = self.draws.conditions[part], study.requirement.least
        drawn = np.isin(conditions, self.second.conditions)  # the others count as they were run
        # The two responses are independent, so any draw of one goes with any draw of the other.
        rows = np.arange(len(self.draws.yields)) % len(self.second.yields)
        found = np.zeros((len(rows), len(conditions)), bool)
        second = self.second.yields[:, self.second.columns(conditions[drawn])]
        found[:, drawn] = second[rows] >= least
        return found


@dataclass(frozen=True)
class Worth:
    fit: Fit
    value_per_point: float

    @property
    def study(self) -> Study:
        return self.fit.study

    @property
    def noisy(self) -> bool:
        return self.fit.survey.truth is not None

    def measured(self, draws: Draws) -> Floats:
        """The yield of each condition run, by draw. It varies only where a row is censored."""
        screen, filled = self.study.screen, draws.per_draw("y_filled")
        drawn = np.clip(self.fit.model.limits.read(filled), 0, 100)
        return self.study.condition_means(np.where(screen.side == EXACT, screen.value, drawn))

    @cached_property
    def measured_mean(self) -> Floats:
        censored = self.study.condition_means(np.abs(self.study.screen.side).astype(float)) > 0
        exact = self.study.condition_means(self.study.screen.value)
        if not censored.any():
            return exact
        return np.where(censored, self.measured(self.fit.shortlist).mean(0), exact)

    @cached_property
    def expected(self) -> Floats:
        """What each condition run would yield at the plant."""
        if not self.noisy:
            return self.measured_mean
        survey = self.fit.survey
        truth = survey.at_plant[:, survey.columns(self.study.run)]
        return self.fit.model.limits.read(truth).mean(0, dtype=float)

    @cached_property
    def run_usable(self) -> Mask:
        """Which conditions run could go to the plant as they stand."""
        study, second = self.study, self.study.of_second_response()
        usable = study.allowed.copy()
        if second and study.requirement:
            known = np.where(second.screen.side == BELOW, 0, second.screen.value)
            meets = second.condition_means(known) >= study.requirement.least - 1e-9
            usable &= np.isin(np.arange(len(usable)), second.run[meets])
        # Having no process is worth zero, so one that loses money is no incumbent.
        margin = self.expected - self.handicap(study.run)
        return usable[study.run] & ((margin > 0) | ((margin == 0) & ~self.measured_mean.any()))

    def handicap(self, conditions: Indices) -> Floats:
        return self.study.level_cost("plant", conditions) / self.value_per_point

    def of_run(self, yields: Floats) -> Floats:
        return np.where(self.run_usable, yields - self.handicap(self.study.run), UNUSABLE)

    def usable(self, joint: Joint, part: slice = slice(None)) -> Mask:
        """By draw and condition: could it go to the plant? One already run counts as it stands."""
        study, conditions = self.study, joint.draws.conditions[part]
        qualifies = joint.qualifies(study, part)
        usable = study.allowed[conditions] & (True if qualifies is None else qualifies)
        run = study.runs[conditions] > 0
        usable[..., run] = self.run_usable[np.searchsorted(study.run, conditions[run])]
        return np.broadcast_to(usable, (len(joint.draws.yields), len(conditions)))

    def _if_usable(self, draws: Draws, part: slice = slice(None)) -> Floats:
        handicap = self.handicap(draws.conditions[part]).astype(np.float32)
        return self.fit.model.limits.read(draws.at_plant[:, part]) - handicap

    def of_drawn(self, joint: Joint, part: slice = slice(None)) -> Floats:
        unusable = np.float32(UNUSABLE)
        return np.where(self.usable(joint, part), self._if_usable(joint.draws, part), unusable)

    @cached_property
    def leaders(self) -> Indices:
        """The usable conditions run, most valuable first."""
        order = np.argsort(-self.of_run(self.expected), kind="stable")
        return self.study.run[order[self.run_usable[order]]]

    @cached_property
    def incumbent(self) -> Incumbent | None:
        """The most valuable condition run, by its mean and never by its luckiest run."""
        if not len(self.leaders):
            return None
        best = np.searchsorted(self.study.run, condition := int(self.leaders[0]))
        sides = self.study.screen.side[self.study.screen.condition == condition]
        mean, expected = float(self.measured_mean[best]), float(self.expected[best])
        return Incumbent(condition, mean, len(sides), bool(sides.any()), expected)

    def of_incumbent(self, draws: Draws) -> Floats:
        """By draw. With no usable condition the plant has no process, which is worth nothing."""
        if not self.incumbent:
            return np.zeros(len(draws.yields), np.float32)
        column = np.searchsorted(self.study.run, self.incumbent.condition)
        if self.incumbent.censored and not self.noisy:
            return self.of_run(self.measured(draws))[:, column].astype(np.float32)
        for drawn in np.flatnonzero(draws.conditions == self.incumbent.condition):
            return self._if_usable(draws, slice(drawn, drawn + 1))[:, 0].astype(np.float32)
        return np.full(len(draws.yields), self.of_run(self.expected)[column], np.float32)

    def to_beat(self, joint: Joint) -> Floats:
        """By draw: the incumbent, or a reaction already under way that turns out better."""
        best = self.of_incumbent(joint.draws)
        for column in np.flatnonzero(np.isin(joint.draws.conditions, self.study.under_way)):
            best = np.maximum(best, self.of_drawn(joint, slice(column, column + 1))[:, 0])
        return best

    def prospects(self, joint: Joint, under_way: Indices) -> Prospects:
        """Of the drawn conditions. Those `under_way` will be seen anyway, and are no candidates."""
        draws, incumbent = joint.draws, self.of_incumbent(joint.draws)
        started, choosing = np.isin(draws.conditions, under_way), len(draws.yields) // 3
        if not self.noisy:
            worth = self.of_drawn(joint)
            to_beat = np.maximum(incumbent, worth[:, started].max(1, initial=UNUSABLE))
            return ExactRound(np.maximum(worth[:, ~started] - to_beat[:, None], 0), choosing)
        measured, run = self.fit.model.limits.read(draws.yields), self.study.runs[draws.conditions]
        worth, usable = self._if_usable(draws), self.usable(joint)
        return NoisyRound(worth, measured, usable, run > 0, started, incumbent, choosing)
