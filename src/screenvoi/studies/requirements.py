"""Limits that a condition must meet to go to the plant."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from screenvoi.arrays import Floats, Indices, Mask
from screenvoi.phrases import shortened
from screenvoi.reading.yields import ABOVE
from screenvoi.studies.response import BEST, Response
from screenvoi.studies.screen import Screen

ROUNDING = 1e-4  # draws are in single precision


@dataclass(frozen=True)
class Requirement:
    """On another response, or on the objective itself."""

    response: Response
    at_least: float | None  # in the response's own unit
    at_most: float | None
    screen: Screen

    @property
    def name(self) -> str:
        return self.response.name

    @property
    def marks(self) -> list[float]:
        return [limit for limit in (self.at_least, self.at_most) if limit is not None]

    @property
    def bounds(self) -> tuple[float, float]:
        """On the standard scale, the lower first."""
        way = self.response.direction
        low, high = (
            way * open_end if limit is None else float(self.response.standard(limit))
            for limit, open_end in ((self.at_least, -math.inf), (self.at_most, math.inf))
        )
        return min(low, high), max(low, high)

    def met_by(self, values: Any) -> Any:
        return (values >= self.bounds[0] - ROUNDING) & (values <= self.bounds[1] + ROUNDING)

    def measured(self, conditions: Indices) -> Floats:
        """The mean result of each on the standard scale, and NaN where it has none."""
        return self._means(self.screen.assured, conditions)

    def known_to_meet(self, conditions: Indices) -> Mask:
        at_best = np.where(self.screen.side == ABOVE, BEST, self.screen.value)
        return self.met_by(self.measured(conditions)) & self.met_by(
            self._means(at_best, conditions)
        )

    def _means(self, values: Floats, conditions: Indices) -> Floats:
        size = conditions.max(initial=0) + 1
        runs = np.bincount(self.screen.condition, minlength=size)[conditions]
        totals = np.bincount(self.screen.condition, values, minlength=size)[conditions]
        return np.where(runs, totals / np.maximum(runs, 1), np.nan)

    @property
    def rule(self) -> str:
        """Such as `at most 2%`."""
        low, high, unit = self.at_least, self.at_most, self.response.unit
        if low is not None and high is not None:
            return f"{low:g} to {high:g}{unit}"
        return f"at most {high:g}{unit}" if low is None else f"at least {low:g}{unit}"

    def __str__(self) -> str:
        hand = " in either hand" if self.response.either_hand else ""
        return f"{shortened(self.response.quantity, 24)} of {self.rule}{hand}"
