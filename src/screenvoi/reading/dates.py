"""Put round numbers or dates in order."""

import re
import warnings
from datetime import date, datetime

import numpy as np
import pandas as pd

from screenvoi.arrays import Indices
from screenvoi.errors import InputError
from screenvoi.reading.text import quantity

_MONTH_AND_YEAR = re.compile(r"([A-Za-z]{3})[a-z]*[-/ ']+(\d\d)")  # as Excel shows a month
_LONGEST_CAMPAIGN = 5 * 365  # days; dates further apart were misread
_CURE = "Write them like 2026-03-01."


def in_time_order(labels: list[str]) -> Indices:
    """0 for the earliest round or day, 1 for the next, and so on."""
    if all(numbers := [quantity(label) for label in labels]):
        return np.unique([number[0] for number in numbers if number], return_inverse=True)[1]
    orders = []
    for day_first in (True, False):
        days = {label: _day(label, day_first).toordinal() for label in dict.fromkeys(labels)}
        orders.append(np.unique([days[label] for label in labels], return_inverse=True)[1])
    if (orders[0] != orders[1]).any():
        raise InputError(
            f"The order of dates such as '{labels[(orders[0] != orders[1]).argmax()]}' depends on "
            f"whether the day or the month comes first. {_CURE}"
        )
    _require_years(days)
    return orders[0]


def _day(label: str, day_first: bool) -> date:
    """The day on the writer's own clock, whatever its offset from UTC."""
    try:
        if month := _MONTH_AND_YEAR.fullmatch(label):
            return datetime.strptime(f"{month[1]} {month[2]}", "%b %y").date()
        year_first = bool(re.match(r"\d{4}", label))
        with warnings.catch_warnings(action="ignore"):  # that 13/02 cannot have the month first
            stamp = pd.to_datetime(label, format="mixed", dayfirst=day_first and not year_first)
        return date(stamp.year, stamp.month, stamp.day)
    except ValueError, TypeError, OverflowError:
        raise InputError(
            f"The round column holds '{label}', which is neither a number nor a date. Give every "
            "result one, such as 2 or 2026-03-01."
        ) from None


def _require_years(days: dict[str, int]) -> None:
    """`Dec-30` and `Jan-05` are not 25 years apart, and `3 Jan` may follow `20 Dec`."""
    first, last = min(days, key=days.__getitem__), max(days, key=days.__getitem__)
    span, no_year = days[last] - days[first], days[first] < date(1900, 1, 1).toordinal()
    if (no_year and span > 365 / 2) or (
        _MONTH_AND_YEAR.fullmatch(first) and span > _LONGEST_CAMPAIGN
    ):
        raise InputError(f"Without full years, '{first}' may be before or after '{last}'. {_CURE}")
