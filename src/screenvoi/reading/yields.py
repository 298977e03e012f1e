"""What a cell of results says, whatever it is a result of."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from screenvoi.errors import Question
from screenvoi.reading.text import Unreadable, fold, quantity

type Unit = Literal["percent", "fraction"]
BELOW, EXACT, ABOVE = -1, 0, 1
LARGEST_FRACTION = 1.2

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


def is_missing(text: str) -> bool:
    return fold(text).replace(".", "") in _NOT_RUN and text != "."


def excess(text: str) -> float | None:
    """The ee or de of a ratio: 56 for 78:22."""
    if not (found := _RATIO.fullmatch(fold(text))):
        return None
    first, second = (float(part.replace(",", ".")) for part in found.groups())
    return round(100 * (first - second) / (first + second), 10) if first + second else None


def is_undetected(text: str) -> bool:
    return fold(text).replace(".", "").replace("< ", "<").replace("n d", "nd") in _UNDETECTED


def without_currency(text: str) -> str:
    return re.sub(r"(?<![^<>≤≥= ])[$€£] ?(?=\d)|(?<=\d) ?[$€£]$", "", text)


def is_no_reaction(text: str) -> bool:
    return fold(text).replace(".", "") in ("no reaction", "nr")


def read_value(text: str, ratio_as_excess: bool = False) -> Measurement | None:
    """None where there is no result."""
    if is_missing(text):
        return None
    if is_undetected(text):
        return Measurement(0, BELOW, in_percent=True)
    sign, rest = _LIMIT.findall(fold(text))[0]
    found = quantity(rest)
    if ratio_as_excess and (from_ratio := excess(rest)) is not None:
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
        return read_value(text) is not None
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
