"""What each condition would be worth at the plant, in points of yield, draw by draw."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from screenvoi.models.fit import Fit
from screenvoi.models.forecast import Draws
from screenvoi.study.study import Study
from screenvoi.study.yields import BELOW, EXACT

UNUSABLE = -1e30  # the worth of a condition that may not go to the plant


@dataclass(frozen=True)
class Incumbent:
    condition: int
    mean: float  # over its runs, each censored one at its posterior mean
    runs: int
    censored: bool


@dataclass(frozen=True)
class Joint:
    """Draws of some conditions' yields and, under a requirement, of the second response."""

    draws: Draws
    second: Draws | None = None

    def qualifies(self, study: Study, part: slice) -> NDArray[np.bool_] | None:
        if not self.second or not study.requirement:
            return None
        order = np.argsort(self.second.conditions)
        found = np.searchsorted(self.second.conditions, self.draws.conditions[part], sorter=order)
        # The two responses are independent, so any draw of one goes with any draw of the other.
        rows = np.arange(len(self.draws.yields)) % len(self.second.yields)
        least = study.requirement.scaled(study.requirement.at_least)
        return self.second.yields[:, order[found]][rows] >= least


@dataclass(frozen=True)
class Worth:
    fit: Fit
    value_per_point: float

    @property
    def study(self) -> Study:
        return self.fit.study

    def measured(self, draws: Draws) -> NDArray[np.floating]:
        """The yield of each condition run, by draw. It varies only where a row is censored."""
        screen, filled = self.study.screen, draws.per_draw("y_filled")
        drawn = np.clip(self.fit.model.limits.read(filled), 0, 100)
        return self.study.condition_means(np.where(screen.side == EXACT, screen.value, drawn))

    @cached_property
    def measured_mean(self) -> NDArray[np.floating]:
        censored = self.study.condition_means(np.abs(self.study.screen.side).astype(float)) > 0
        exact = self.study.condition_means(self.study.screen.value)
        if not censored.any():
            return exact
        return np.where(censored, self.measured(self.fit.shortlist).mean(0), exact)

    @cached_property
    def run_usable(self) -> NDArray[np.bool_]:
        """Which conditions run could go to the plant as they stand."""
        study, second = self.study, self.study.of_second_response()
        usable = study.allowed.copy()
        if second and study.requirement:
            known = np.where(second.screen.side == BELOW, 0, second.screen.value)
            least = study.requirement.scaled(study.requirement.at_least) - 1e-9
            usable &= np.isin(
                np.arange(len(usable)), second.run[second.condition_means(known) >= least]
            )
        # Having no process is worth zero, so one that loses money is no incumbent.
        margin = self.measured_mean - self.handicap(study.run)
        return usable[study.run] & ((margin > 0) | ((margin == 0) & ~self.measured_mean.any()))

    def handicap(self, conditions: NDArray[np.intp]) -> NDArray[np.float64]:
        return self.study.level_cost("plant", conditions) / self.value_per_point

    def of_run(self, yields: NDArray[np.floating]) -> NDArray[np.floating]:
        return np.where(self.run_usable, yields - self.handicap(self.study.run), UNUSABLE)

    def of_open(self, joint: Joint, part: slice = slice(None)) -> NDArray[np.floating]:
        conditions = joint.draws.conditions[part]
        handicap = np.where(self.study.allowed[conditions], self.handicap(conditions), -UNUSABLE)
        worth = self.fit.model.limits.read(joint.draws.yields[:, part]) - handicap.astype("f4")
        qualifies = joint.qualifies(self.study, part)
        return worth if qualifies is None else np.where(qualifies, worth, np.float32(UNUSABLE))

    @cached_property
    def incumbent(self) -> Incumbent | None:
        """The most valuable condition run, by its mean and never by its luckiest run."""
        if not self.run_usable.any():
            return None
        best = int(self.of_run(self.measured_mean).argmax())
        condition = int(self.study.run[best])
        sides = self.study.screen.side[self.study.screen.condition == condition]
        return Incumbent(condition, float(self.measured_mean[best]), len(sides), bool(sides.any()))

    def of_incumbent(self, draws: Draws) -> NDArray[np.float32]:
        """By draw. With no usable condition the plant has no process, which is worth nothing."""
        if not self.incumbent:
            return np.zeros(len(draws.yields), np.float32)
        column = np.searchsorted(self.study.run, self.incumbent.condition)
        return self.of_run(self.measured(draws))[:, column].astype(np.float32)

    def to_beat(self, joint: Joint) -> NDArray[np.float32]:
        """By draw: the incumbent, or a reaction already under way that turns out better."""
        best = self.of_incumbent(joint.draws)
        for column in np.flatnonzero(np.isin(joint.draws.conditions, self.study.under_way)):
            best = np.maximum(best, self.of_open(joint, slice(column, column + 1))[:, 0])
        return best

    def gains(self, joint: Joint) -> NDArray[np.floating]:
        return np.maximum(self.of_open(joint) - self.to_beat(joint)[:, None], 0)
