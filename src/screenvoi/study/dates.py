"""Put round numbers or dates in order."""

import numpy as np

from screenvoi.arrays import Indices
from screenvoi.errors import InputError
from screenvoi.study.text import quantity


def in_time_order(labels: list[str]) -> Indices:
    """0 for the earliest round or day, 1 for the next, and so on."""
    if all(numbers := [quantity(label) for label in labels]):
        return np.unique([number[0] for number in numbers if number], return_inverse=True)[1]
    import pandas as pd

    orders = []
    for day_first in (True, False):
        dates = pd.to_datetime(labels, format="ISO8601", errors="coerce")
        if dates.hasnans:
            dates = pd.to_datetime(labels, format="mixed", dayfirst=day_first, errors="coerce")
        if dates.hasnans:
            raise InputError(
                f"The round column holds '{labels[dates.isna().argmax()]}', which is neither a "
                "number nor a date. Give every result one, such as 2 or 2026-03-01."
            )
        orders.append(np.unique(dates.normalize(), return_inverse=True)[1])
    if (orders[0] != orders[1]).any():
        raise InputError(
            f"The order of dates such as '{labels[(orders[0] != orders[1]).argmax()]}' depends on "
            "whether the day or the month comes first. Write them like 2026-03-01."
        )
    return orders[0]
