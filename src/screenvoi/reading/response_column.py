"""Which column is the percent yield. No other kind of response is taken for one."""

import numpy as np

from screenvoi.errors import InputError, listing
from screenvoi.reading.columns import Column
from screenvoi.reading.doubts import Doubt
from screenvoi.reading.headers import Header

ONLY_YIELDS = "Only a percent yield that is to be maximised can be priced."
MOST_OFFERED = 8


def refuse_other_response(header: Header) -> None:
    if reason := header.why_never_a_yield:
        raise InputError(
            f"'{header.text}' is not a percent yield: {reason}. {ONLY_YIELDS} Name the yield "
            "as the response, or add a column of it."
        )


def likely_response(columns: list[Column], where: str) -> tuple[Column, Doubt | None]:
    """The best guess, and a question unless exactly one column is plainly the yield."""
    numeric = [c for c in columns if c.name and c.holds_readings]
    plain = [column for column in numeric if column.header.is_plain_yield]
    plain = [column for column in plain if column.header.names_a_yield] or plain
    if len(plain) == 1:
        return plain[0], doubt_of_scale(plain[0])

    results = [c for c in numeric if not (c.header.is_plain_setting or c.header.is_bookkeeping)]
    offered = plain or sorted(filter(_could_be_a_yield, results), key=_unlikeliness)
    if not offered:
        reasons = [f"'{c.name}' is not one: {_why_not(c)}." for c in results[:4]]
        names = listing([column.name for column in columns if column.name])
        found = " ".join(reasons) or f"Its columns are {names}; name the yield with --response."
        raise InputError(f"{where} has no percent yield. {found} {ONLY_YIELDS}")
    answers = {
        column.name: {"response": column.name} | ({"unit": "percent"} if _is_vague(column) else {})
        for column in offered[:MOST_OFFERED]
    }
    question = f"Which column of {where} is the percent yield of the product you want?"
    return offered[0], Doubt(question, answers, f"If none is, stop here. {ONLY_YIELDS}")


def doubt_of_scale(column: Column) -> Doubt | None:
    """For a column that has been chosen, but that is not plainly a percentage."""
    readings = column.readings[np.isfinite(column.readings)]
    too_high = len(readings) and np.mean(readings > 105) > 0.15
    if not (len(readings) and (too_high or _is_vague(column))):
        return None
    return Doubt(
        f"'{column.name}' runs from {readings.min():g} to {readings.max():g}, and is not plainly a "
        "percent yield. Is it one, with 100 as the most and higher better?",
        {"Yes": {"unit": "percent"}}
        | ({"Yes, as fractions": {"unit": "fraction"}} if readings.max() <= 1.2 else {}),
        f"If not, stop here. {ONLY_YIELDS}",
    )


def _is_vague(column: Column) -> bool:
    """A signal or a ratio can be called `Product` too, but seldom spans the percentages."""
    header = column.header
    if header.names_a_yield or header.is_plain_yield:
        return False
    return not (header.names_the_product and np.nanmax(column.readings, initial=0) > 20)


def _why_not(column: Column) -> str:
    low, high = np.nanmin(column.readings), np.nanmax(column.readings)
    return column.header.why_never_a_yield or f"it runs from {low:g} to {high:g}"


def _could_be_a_yield(column: Column) -> bool:
    low, high = np.nanquantile(column.readings, [0.1, 0.9])
    return not column.header.why_never_a_yield and -10 <= low <= high <= 120


def _unlikeliness(column: Column) -> tuple[bool, ...]:
    header = column.header
    signs = header.names_the_product, header.names_a_result, column.is_scattered
    return tuple(not sign for sign in signs)
