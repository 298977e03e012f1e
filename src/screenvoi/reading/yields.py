"""What a cell in the response column says."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from screenvoi.errors import Question
from screenvoi.reading.text import Unreadable, fold, quantity, without_unit

type Unit = Literal["percent", "fraction"]
BELOW, EXACT, ABOVE = -1, 0, 1
LARGEST_FRACTION = 1.2
DETECTION_LIMIT = 1.0  # what `trace` lies under, unless the model has a limit of its own

_NOT_RUN = {"", "pending", "na", "n/a", "#n/a", "nan", "tbd", "not run", "not measured"}
_UNDETECTED = {
    "trace",
    "traces",
    "tr",
    "nd",
    "not detected",
    "<lod",
    "<loq",
    "bdl",
    "no reaction",
    "nr",
}
_LIMIT = re.compile(r"(<=?|≤|>=?|≥)? ?(.*)")
_RATIO = re.compile(r"(\d+(?:[.,]\d+)?) ?: ?(\d+(?:[.,]\d+)?)")


@dataclass(frozen=True)
class Measurement:
    value: float
    side: int = EXACT
    in_percent: bool = False  # said so itself


@dataclass(frozen=True)
class Response:
    name: str
    low: float = 0
    high: float = 100
    is_yield: bool = True
    unit: Unit | None = None  # its own; by default a yield has that of its file
    optional: bool = False  # a file without the column has no results

    @property
    def is_excess(self) -> bool:
        """Is it an ee or a de, which may be written as a ratio?"""
        return without_unit(self.name).replace(".", "").strip("% ") in ("ee", "de")

    @property
    def accepted(self) -> tuple[float, float]:
        """Beyond these a value is a mistake, not assay error."""
        span = self.high - self.low
        return self.low - 0.1 * span, self.high + 0.2 * span


def is_missing(text: str) -> bool:
    return fold(text).replace(".", "") in _NOT_RUN and text != "."


def excess(text: str) -> float | None:
    """The ee or de of a ratio: 56 for 78:22."""
    if not (found := _RATIO.fullmatch(fold(text))):
        return None
    first, second = (float(part.replace(",", ".")) for part in found.groups())
    return round(100 * (first - second) / (first + second), 10) if first + second else None


def read_value(text: str, response: Response) -> Measurement | None:
    """None where there is no result."""
    folded = fold(text)
    word = folded.replace(".", "").replace("< ", "<").replace("n d", "nd")
    if is_missing(text):
        return None
    if not response.is_yield and (word in _UNDETECTED or word == "-"):
        return None  # nothing formed, so it has no purity or ee
    if word in _UNDETECTED:
        return Measurement(0, BELOW, in_percent=True)
    sign, rest = _LIMIT.findall(folded)[0]
    found = quantity(rest)
    if response.is_excess and (from_ratio := excess(rest)) is not None:
        found = from_ratio, "%"
    if not found or found[1] not in ("", "%"):
        raise Unreadable(
            f"'{text}' is not a number. Write a value such as 85 or 85%, a limit such as <5, "
            "`trace` or `n.d.`, or leave it blank if it was not measured."
        )
    side = EXACT if not sign else BELOW if sign[0] in "<≤" else ABOVE
    return Measurement(found[0], side, in_percent=bool(found[1]))


def is_result(text: str) -> bool:
    try:
        return read_value(text, Response("")) is not None
    except Unreadable:
        return False


def multiplier(found: Sequence[Measurement], unit: Unit | None, header: str, where: str) -> int:
    """What turns this file's bare numbers into percent."""
    if unit:
        return 100 if unit == "fraction" else 1
    exact = [m for m in found if m.side == EXACT and m.value]
    bare = [abs(m.value) for m in exact if not m.in_percent]
    small = [value for value in bare if value <= LARGEST_FRACTION]
    if "fraction" in fold(header) and len(small) == len(bare):
        return 100
    # Percent, if the numbers that could not be fractions are more than a stray or two.
    plainly_percent = len(exact) - len(small)
    if not small or plainly_percent > 2 or (plainly_percent and sum(x > 0.3 for x in small) < 4):
        return 1
    # Nobody has yields over half written as limits in %, and gets under 1.2% in all the others.
    marked = max((m.value for m in found if m.in_percent and m.side == ABOVE), default=0)
    if not plainly_percent and marked >= 50 and max(small) >= 0.5 and len(small) >= 10:
        return 100
    raise Question(
        f"The unit of '{header}' in {where} is ambiguous: a plain number such as {max(small):g} "
        f"could be {max(small):g}% or, as a fraction, {max(small) * 100:g}%.",
        "unit",
        ["percent", "fraction"],
    )


def in_percent(measured: Measurement, multiply_by: int, text: str, response: Response) -> float:
    value = measured.value if measured.in_percent else round(measured.value * multiply_by, 10)
    lowest, highest = response.accepted
    if not lowest <= value <= highest:
        reading = f", as a fraction, is {value:g}%, which" if value != measured.value else ""
        raise Unreadable(
            f"'{text}'{reading} is impossible ({lowest:g} to {highest:g} is accepted). "
            + ("Give this file its own `unit`." if reading else "Correct it, or leave it blank.")
        )
    return value
