"""Which column is the response. Only a plain percent yield is taken for one without asking."""

import numpy as np

from screenvoi.errors import InputError, listing
from screenvoi.reading.columns import Column
from screenvoi.reading.doubts import Doubt, Options
from screenvoi.reading.headers import Header

MOST_OFFERED = 8


def likely_response(columns: list[Column], where: str) -> tuple[Column, Doubt | None]:
    """The best guess, and a question unless one column is plainly the yield or the only result."""
    numeric = [c for c in columns if c.name and c.holds_readings]
    plain = [column for column in numeric if column.header.is_plain_yield]
    plain = [column for column in plain if column.header.names_a_yield] or plain
    if len(plain) == 1:
        return plain[0], doubt_of_scale(plain[0])

    results = [c for c in numeric if not (c.header.is_plain_setting or c.header.is_bookkeeping)]
    # A lone ratio or cost is a result even where its header could be a setting's.
    results = results or [c for c in numeric if c.header.has_no_top and c.is_scattered][-1:]
    if not (offered := plain or sorted(results, key=_unlikeliness)):
        names = listing([column.name for column in columns if column.name])
        raise InputError(
            f"{where} has no column of results. Its columns are {names}; name the one to optimise "
            "with --response."
        )
    if len(offered) == 1 and _says_what_it_is(offered[0].header):
        return offered[0], None
    answers = {
        column.name: {"response": column.name}
        | ({"unit": "percent"} if _is_vague(column) and _could_be_percent(column) else {})
        for column in offered[:MOST_OFFERED]
    }
    question = f"Which column of {where} is the result to optimise, such as the percent yield?"
    return offered[0], Doubt(question, answers)


def doubt_of_goal(column: Column) -> Doubt | None:
    if not column.header.has_no_top or column.header.says_which_way_is_good:
        return None
    answers = {"More": {"goal": "maximise"}, "Less": {"goal": "minimise"}}
    return Doubt(f"Is more of '{column.name}' better, or less?", answers)


def doubt_of_scale(column: Column) -> Doubt | None:
    """For a column that has been chosen, but whose range and good direction are not plain."""
    readings = column.readings[np.isfinite(column.readings)]
    too_high = len(readings) and np.mean(readings > 105) > 0.15
    if _says_what_it_is(column.header) or not (len(readings) and (too_high or _is_vague(column))):
        return None
    lowest = "0" if readings.min() >= 0 else "-inf"
    answers: dict[str, Options] = {"Yes": {"unit": "percent"}}
    if readings.max() <= 1.2:
        answers["Yes, as fractions"] = {"unit": "fraction"}
    answers["No: more is better, and it has no known top"] = {"range": f"{lowest},inf"}
    answers["No: less is better"] = {"range": f"{lowest},inf", "goal": "minimise"}
    return Doubt(
        f"'{column.name}' runs from {readings.min():g} to {readings.max():g}, and is not plainly a "
        "percent yield. Is it one, with 100 as the most and higher better?",
        answers,
    )


def _says_what_it_is(header: Header) -> bool:
    return bool(header.excess) or header.is_never_a_yield


def _is_vague(column: Column) -> bool:
    """A signal or a ratio can be called `Product` too, but seldom spans the percentages."""
    header = column.header
    if header.names_a_yield or header.is_plain_yield or _says_what_it_is(header):
        return False
    return not (header.names_the_product and np.nanmax(column.readings, initial=0) > 20)


def _could_be_percent(column: Column) -> bool:
    low, high = np.nanquantile(column.readings, [0.1, 0.9])
    return bool(-10 <= low <= high <= 120 and (high > 20 or "%" in column.name))


def _unlikeliness(column: Column) -> tuple[bool, ...]:
    header = column.header
    signs = (
        not header.names_something_unwanted,
        _could_be_percent(column) and not header.is_never_a_yield,
        header.names_the_product,
        header.names_a_result,
        column.is_scattered,
    )
    return tuple(not sign for sign in signs)
