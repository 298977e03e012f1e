"""What is measured: its range, its good direction, its detection limits, and how it is written.

The rest of the package works on one standard scale, from WORST to BEST, on which a percent yield is
itself. A Response puts a result on that scale, and takes it off again for a reader.

A `Reaction` and a study's `value_per_point` are in the response's own unit. A `Screen`, a forecast
and a `Decision` are on the standard scale, where a step of one is a hundredth of the range.
A study file can ask only for a percent yield so far: see `ScreenSettings.as_response`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from screenvoi.arrays import Floats
from screenvoi.reading.text import Unreadable, without_unit
from screenvoi.reading.yields import Measurement, Unit, is_undetected, multiplier, read_value

WORST, BEST = 0.0, 100.0
GOOD = 80  # on the standard scale


@dataclass(frozen=True)
class DetectionLimits:
    """On the standard scale. Results beyond them are censored, and read as WORST or BEST."""

    below: float | None
    above: float | None

    def read(self, values: Floats) -> Floats:
        if self.below is not None:
            values = np.where(values < self.below, WORST, values)
        if self.above is not None:
            values = np.where(values > self.above, BEST, values)
        return values

    @property
    def lowest(self) -> float:
        return self.below or WORST

    @property
    def highest(self) -> float:
        return self.above or BEST

    def or_else(self, usual: "DetectionLimits") -> "DetectionLimits":
        return DetectionLimits(self.below or usual.below, self.above or usual.above)


USUAL_LIMITS = DetectionLimits(1.0, 99.5)


@dataclass(frozen=True)
class Response:
    name: str = "yield"  # of its column
    low: float = 0
    high: float = 100
    goal: Literal["maximise", "minimise"] = "maximise"
    unit: str = "%"  # as printed after a number
    quantity: str = "yield"  # what a sentence calls it
    limits: DetectionLimits = USUAL_LIMITS
    written_as: Unit | None = None  # by default, a yield is written as its file says
    needs_product: bool = False  # a purity or an ee, which a failed reaction does not have

    @classmethod
    def of_the_product(
        cls, name: str, ends: Sequence[float] | None = None, written_as: Unit | None = None
    ) -> "Response":
        low, high = ends or ((-100, 100) if _is_excess(name) else (0, 100))
        return cls(name, low, high, written_as=written_as, needs_product=True)

    # Reading a column.

    def read(self, cell: str) -> Measurement | None:
        """None where there is no result."""
        if self.needs_product and (is_undetected(cell) or cell == "-"):
            return None
        return read_value(cell, ratio_as_excess=_is_excess(self.name))

    def multiplier(
        self, found: Sequence[Measurement], file_unit: Unit | None, header: str, where: str
    ) -> int:
        """What puts a file's plain numbers in this response's unit."""
        if self.unit != "%":
            return 1
        written_as = self.written_as or (None if self.needs_product else file_unit)
        return multiplier(found, written_as, header, where)

    @property
    def accepted(self) -> tuple[float, float]:
        """Beyond these a value is a mistake, not assay error."""
        span = self.high - self.low
        return self.low - 0.1 * span, self.high + 0.2 * span

    def checked(self, measured: Measurement, multiply_by: int, cell: str) -> float:
        """Its value in this response's unit."""
        value = measured.value if measured.in_percent else round(measured.value * multiply_by, 10)
        lowest, highest = self.accepted
        if lowest <= value <= highest:
            return value
        reading, cure = "", "Correct it, or leave it blank."
        if value != measured.value:
            reading = f", as a fraction, is {value:g}{self.unit}, which"
            cure = "Give this file its own `unit`."
        raise Unreadable(
            f"'{cell}'{reading} is impossible ({lowest:g} to {highest:g} is accepted). {cure}"
        )

    # To the standard scale, and back.

    @property
    def direction(self) -> int:
        return 1 if self.goal == "maximise" else -1

    @property
    def units_per_hundredth(self) -> float:
        """What a step of one on the standard scale is in this response's unit."""
        return (self.high - self.low) / (BEST - WORST)

    @property
    def _worst(self) -> float:
        return self.low if self.goal == "maximise" else self.high

    def standard(self, values: Any) -> Any:
        """Assay error can take a result a little out of range, so it is clipped."""
        hundredths = (
            self.direction * (np.asarray(values, float) - self._worst) / self.units_per_hundredth
        )
        return np.clip(hundredths, WORST, BEST)

    def natural(self, values: Any) -> Any:
        return self._worst + self.direction * self.units_per_hundredth * values

    def natural_range(self, worse: Any, better: Any) -> tuple[Any, Any]:
        """The ends of an interval, the lower first."""
        low, high = (worse, better)[:: self.direction]
        return self.natural(low), self.natural(high)

    def formed(self, values: Any) -> Any:
        """Which of these, on the standard scale, show that anything happened."""
        return values >= self.limits.lowest

    # In words, from the standard scale.

    def text(self, value: float | np.floating) -> str:
        """To a tenth, but never rounded to the very end of the range."""
        natural = float(self.natural(value))
        if self.high - 0.05 <= natural < self.high:
            return f"over {self.high - 0.1:g}{self.unit}"
        if self.low < natural < self.low + 0.05:
            return f"under {self.low + 0.1:g}{self.unit}"
        return f"{natural:.1f}".removesuffix(".0").replace("-", "−") + self.unit

    def rounded(self, value: float | np.floating) -> str:
        return f"{self.natural(value):.0f}{self.unit}"

    def exactly(self, value: float) -> str:
        return f"{self.natural(value):g}{self.unit}"

    def range_text(self, worse: float | np.floating, better: float | np.floating) -> str:
        low, high = self.natural_range(worse, better)
        return f"{low:.0f}{self.unit} to {high:.0f}{self.unit}"

    def forecast_text(self, mean: float, worse: float, better: float) -> str:
        """With tenths where whole numbers would say too little."""
        low, high = self.natural_range(worse, better)
        digits = 1 if high < 10 else 0
        return f"{self.natural(mean):.{digits}f}{self.unit} ({low:.{digits}f}–{high:.{digits}f})"

    def gain_number(self, hundredths: float) -> str:
        size = hundredths * self.units_per_hundredth
        return "under 0.1" if size < 0.05 else f"{size:.1f}"

    @property
    def gain_unit(self) -> str:
        """Differences between percentages are called points."""
        return "points" if self.unit == "%" else self.unit.strip()

    @property
    def one_unit(self) -> str:
        return "point" if self.unit == "%" else self.unit.strip()

    @property
    def gain_heading(self) -> str:
        """To open a sentence or head a column."""
        return "Points" if self.unit == "%" else self.gain_unit

    def gain_text(self, hundredths: float) -> str:
        return f"{self.gain_number(hundredths)} {self.gain_unit}"

    def difference(self, hundredths: float) -> str:
        """A chosen amount, unrounded."""
        return f"{hundredths * self.units_per_hundredth:g} {self.gain_unit}"

    @property
    def what_is_priced(self) -> str:
        """What `value_per_point` is the worth of."""
        return f"{self.one_unit} of {self.quantity}"

    def labelled(self, what: str) -> str:
        return f"{what} ({self.unit.strip()})"


def _is_excess(name: str) -> bool:
    """An ee or a de, which has a sign and may be written as a ratio."""
    return without_unit(name).replace(".", "").strip("% ") in ("ee", "de")
