"""What is measured: its range, its good direction, its detection limits, and how it is written.

The rest of the package works on one standard scale, from WORST to BEST, on which a percent yield is
itself. A Response puts a result on that scale, and takes it off again for a reader.

A `Reaction` and a study's `value_per_point` are in the response's own unit. A `Screen`, a forecast
and a `Decision` are on the standard scale, where a step of one is a hundredth of the span. The span
is the whole range, or the part of it that `studies.span` chooses from the results.
"""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from screenvoi.arrays import Floats
from screenvoi.reading.headers import Header
from screenvoi.reading.text import Unreadable, fold
from screenvoi.reading.yields import (
    BELOW,
    Measurement,
    Unit,
    excess,
    is_missing,
    is_no_reaction,
    is_undetected,
    multiplier,
    read_value,
    without_currency,
)

type Goal = Literal["maximise", "minimise"]

WORST, BEST = 0.0, 100.0
GOOD = 80  # on the standard scale
STANDARD_DIGITS = 9  # so that a change of unit leaves the standard values exactly as they were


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

    def or_else(self, usual: DetectionLimits) -> DetectionLimits:
        return DetectionLimits(self.below or usual.below, self.above or usual.above)


USUAL_LIMITS = DetectionLimits(1.0, 99.5)


@dataclass(frozen=True)
class Response:
    name: str = "yield"  # of its column
    low: float = 0  # what it can be; either end may be infinite
    high: float = 100
    goal: Goal = "maximise"
    unit: str = "%"  # as printed after a number
    quantity: str = "yield"  # what a sentence calls it
    limits: DetectionLimits = USUAL_LIMITS
    written_as: Unit | None = None  # by default, a yield is written as its file says
    is_limited: bool = False  # by a requirement, and so not the objective
    either_hand: bool = False  # an ee whose sign does not matter
    detection_limit: float | None = None  # as the study states it
    span: tuple[float, float] | None = None  # its values at WORST and BEST, if not the range's ends

    @classmethod
    def named(
        cls,
        name: str,
        goal: Goal = "maximise",
        ends: Sequence[float] | None = None,
        either_hand: bool = False,
        **settings: Any,
    ) -> Response:
        """With the range, unit and words that its header implies."""
        header = Header(name)
        usual = (0, math.inf) if header.has_no_top else (0, 100)
        low, high = ends or ((-100, 100) if header.excess and not either_hand else usual)
        in_percent = high == 100 and low in (0, -100) and not header.has_no_top
        if in_percent or "%" in name or (header.names_an_impurity and not header.has_no_top):
            unit = "%"
        else:
            unit = "%" if settings.get("written_as") else f" {header.written_unit}".rstrip()
        is_a_yield = unit == "%" and goal == "maximise" and header.is_plain_yield
        quantity = "yield" if is_a_yield else header.excess or header.subject
        return cls(name, low, high, goal, unit, quantity, either_hand=either_hand, **settings)

    @property
    def is_yield(self) -> bool:
        """Is it of the kind that the default model was made for, and replayed on?"""
        is_percent = (self.low, self.high, self.goal, self.unit) == (0, 100, "maximise", "%")
        return is_percent and (self.quantity == "yield" or Header(self.name).measures_product)

    @property
    def is_excess(self) -> bool:
        return bool(Header(self.name).excess)

    # Reading a column.

    def read(self, cell: str) -> Measurement | None:
        """None where there is no result."""
        if is_undetected(cell) or (cell == "-" and (self.is_limited or self.is_excess)):
            return self._undetected(cell)
        if self.unit.strip() not in ("%", ""):
            cell = cell.removesuffix(self.unit.strip()).strip()
        found = read_value(
            without_currency(cell) if self.unit != "%" else cell, ratio_as_excess=self.is_excess
        )
        if found and Header(self.name).names_a_ratio_of_hands and not _has_ratio(cell):
            raise Unreadable(f"'{cell}' is not a ratio. Write both parts, such as 95:5.")
        if found and self.either_hand and found.value < 0:
            return replace(found, value=-found.value, side=-found.side)
        return found

    def _undetected(self, cell: str) -> Measurement | None:
        nothing = Measurement(0, BELOW, in_percent=True)
        if self.goal == "minimise":
            is_trace = self.unit.strip() in ("%", "ppm") or Header(self.name).names_an_impurity
            if is_trace and not is_no_reaction(cell) and cell != "-":
                return nothing
            if self.is_limited:
                return None
            raise Unreadable(
                f"'{cell}' would count as zero, which is the best result possible. Write a limit, "
                "such as >200 for a failed reaction or <0.1 for none found, or leave it blank."
            )
        if self.is_limited:  # a failed reaction has no purity and no ee
            return nothing if self.is_yield and cell != "-" else None
        return Measurement(0, in_percent=True) if self.is_excess else nothing

    def multiplier(
        self, found: Sequence[Measurement], file_unit: Unit | None, header: str, where: str
    ) -> int:
        """What puts a file's plain numbers in this response's unit."""
        written_as = self.written_as or (None if self.is_limited else file_unit)
        often_small = Header(self.name).names_an_impurity or (
            self.is_limited and self.direction < 0
        )
        if self.unit != "%" or (often_small and not written_as):
            return 1
        return multiplier(found, written_as, header, where)

    @property
    def accepted(self) -> tuple[float, float]:
        """Beyond these a value is a mistake, not assay error."""
        if math.isinf(width := self.high - self.low):
            return self.low, self.high
        return self.low - 0.1 * width, self.high + 0.2 * width

    def checked(self, measured: Measurement, multiply_by: int, cell: str) -> float:
        """Its value in this response's unit."""
        value = measured.value
        if multiply_by != 1 and not measured.in_percent:
            value = round(value * multiply_by, 10)
        lowest, highest = self.accepted
        if lowest <= value <= highest:
            return value
        reading, cure = "", "Correct it, or leave it blank."
        if value != measured.value:
            reading = f", as a fraction, is {value:g}{self.unit}, which"
            cure = "Give this file its own `unit`."
        elif self.quantity != "yield":
            cure = "Correct it, or give this response a wider `range`, such as [0, inf]."
        raise Unreadable(
            f"'{cell}'{reading} is impossible ({lowest:g} to {highest:g} is accepted). {cure}"
        )

    # To the standard scale, and back.

    @property
    def direction(self) -> int:
        return 1 if self.goal == "maximise" else -1

    @property
    def ends(self) -> tuple[float, float]:
        """Its values at WORST and at BEST. An open range has none before there are results."""
        if not self.span and math.isinf(self.high - self.low):
            return (0, 1) if self.direction > 0 else (1, 0)
        return self.span or ((self.low, self.high) if self.direction > 0 else (self.high, self.low))

    @property
    def units_per_hundredth(self) -> float:
        """What a step of one on the standard scale is in this response's unit."""
        return abs(self.ends[1] - self.ends[0]) / (BEST - WORST)

    def standard(self, values: Any) -> Any:
        """Assay error can take a result a little out of range, so it is clipped to that."""
        possible = np.clip(np.asarray(values, float), self.low, self.high)
        hundredths = self.direction * (possible - self.ends[0]) / self.units_per_hundredth
        return hundredths.round(STANDARD_DIGITS) + 0.0

    def natural(self, values: Any) -> Any:
        return self.ends[0] + self.direction * self.units_per_hundredth * values

    def natural_range(self, worse: Any, better: Any) -> tuple[Any, Any]:
        """The ends of an interval, the lower first."""
        low, high = (worse, better)[:: self.direction]
        return self.natural(low), self.natural(high)

    def formed(self, values: Any) -> Any:
        """Which of these, on the standard scale, show that anything happened."""
        return values >= self.limits.lowest

    @property
    def no_process(self) -> float:
        """What having no process counts as, on the standard scale: for an ee, a racemate."""
        return max(WORST, float(self.standard(0))) if self.is_excess else WORST

    # In words, from the standard scale.

    def digits(self, for_a_yield: int) -> int:
        """The decimals that resolve as much of the span as these do of a percent yield."""
        return max(0, for_a_yield + math.ceil(-math.log10(self.units_per_hundredth) - 0.31))

    def number(self, natural: float, for_a_yield: int) -> str:
        text = f"{natural:z,.{self.digits(for_a_yield)}f}"
        return text.replace("-", "−")

    def text(self, value: float | np.floating) -> str:
        """To a thousandth of the span, but never rounded to the very end of the range."""
        natural, step = float(self.natural(value)), 10.0 ** -self.digits(1)
        if self.high - step / 2 <= natural < self.high:
            return f"over {self.high - step:g}{self.unit}"
        if self.low + step * 1e-6 < natural < self.low + step / 2:
            return f"under {self.low + step:g}{self.unit}"
        return re.sub(r"\.0+$|(?<=\.\d)0$|(?<=\.\d\d)0$", "", self.number(natural, 1)) + self.unit

    def rounded(self, value: float | np.floating) -> str:
        return self.number(self.natural(value), 0) + self.unit

    def exactly(self, value: float) -> str:
        """A chosen level. Within a span that the results set, it is no round number."""
        return self.text(value) if self.span else f"{self.natural(value):g}{self.unit}"

    def range_text(self, worse: float | np.floating, better: float | np.floating) -> str:
        low, high = (self.number(end, 0) for end in self.natural_range(worse, better))
        return f"{low}{self.unit if self.unit == '%' else ''} to {high}{self.unit}"

    def forecast_text(self, mean: float, worse: float, better: float) -> str:
        """With another decimal where whole hundredths would say too little."""
        low, high = self.natural_range(worse, better)
        digits = int(max(abs(low), abs(high)) < 10 * self.units_per_hundredth)
        middle, lower, upper = (self.number(x, digits) for x in (self.natural(mean), low, high))
        unit = self.unit if self.unit == "%" else ""
        if low == high:
            return middle + unit
        return f"{middle}{unit} ({lower}{' to ' if low < 0 else '–'}{upper})"

    def gain_number(self, hundredths: float) -> str:
        size, step = hundredths * self.units_per_hundredth, 10.0 ** -self.digits(1)
        return f"under {step:g}" if size < step / 2 else self.number(size, 1)

    @property
    def gain_unit(self) -> str:
        """Differences between percentages are called points."""
        return "points" if self.unit == "%" else self.unit.strip() or "units"

    @property
    def one_unit(self) -> str:
        return "point" if self.unit == "%" else self.unit.strip() or "unit"

    @property
    def gain_heading(self) -> str:
        """To open a sentence or head a column."""
        return self.unit.strip() if self.unit.strip() not in ("%", "") else self.gain_unit.title()

    def gain_text(self, hundredths: float) -> str:
        return f"{self.gain_number(hundredths)} {self.gain_unit}"

    def improvement(self, hundredths: float, only: bool = False) -> str:
        """What a round is expected to do: `add 3.1 points of yield`."""
        gain = "only " + self.gain_text(hundredths) if only else self.gain_text(hundredths)
        return (
            f"add {gain} of {self.quantity}"
            if self.direction > 0
            else f"cut {self.quantity} by {gain}"
        )

    def difference(self, hundredths: float) -> str:
        """A chosen amount."""
        if self.span:
            return self.gain_text(hundredths)
        return f"{hundredths * self.units_per_hundredth:g} {self.gain_unit}"

    @property
    def what_is_priced(self) -> str:
        """What `value_per_point` is the worth of."""
        return f"{self.one_unit} of {self.quantity}"

    @property
    def plural(self) -> str:
        return "yields" if self.quantity == "yield" else "results"

    @property
    def title(self) -> str:
        """To open a sentence. `ee` and `pH` keep their case."""
        return self.quantity.capitalize() if re.match("[a-z]{3}", self.quantity) else self.quantity

    @property
    def best_word(self) -> str:
        return "highest" if self.direction > 0 else "lowest"

    def labelled(self, what: str) -> str:
        return f"{what} ({self.unit.strip()})" if self.unit else what


def _has_ratio(cell: str) -> bool:
    return is_missing(cell) or excess(fold(cell).lstrip("<>=≤≥ ")) is not None
