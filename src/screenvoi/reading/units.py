"""Put the settings of a column into one unit, and onto the set points that they were logged at."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from functools import cache
from typing import Any

from screenvoi.reading.text import UNITS, Unreadable, fold, number_text, quantity, unit_named

ROOM_TEMPERATURE = 22  # °C
TEMPERATURES = ("°C", "K", "°F")
_ROOM = re.compile(r"r\.? ?t\.?|room temp(\.|erature)?|ambient( temp(\.|erature)?)?")
_UNIT_AT_END = re.compile(r"(?:^|[ _/(\[,])([^ _()\[\],/]+(?:/l|/min| %)?)[)\]]?$")

# How far a logged value may lie from its set point.
_SHARE_OF_GAP = 0.1  # to the next set point; a fifth of that for one or two stray values
_SHARE_OF_VALUE = 0.03
_DEGREES = 2.0


def is_room_temperature(cell: str) -> bool:
    return bool(_ROOM.fullmatch(fold(cell)))


def header_unit(header: str) -> str:
    """The unit in `Temp (°C)`, `ResT /min` or `time_h`, or nothing."""
    text = fold(header)
    if not (found := _UNIT_AT_END.search(text)):
        return ""
    bracketed = text[: found.start(1)].rstrip().endswith(("(", "[", "/"))
    # A lone letter may be a label, as in `Solvent C`.
    if len(found[1]) == 1 and found[1] not in "h%" and not bracketed and "temp" not in text:
        return ""
    return unit_named(found[1]) if found.start(1) or len(found[1]) > 2 else ""


def commonest_unit(cells: Iterable[str]) -> str:
    units = Counter(found[1] for cell in cells if (found := quantity(cell)) and found[1])
    return units.most_common(1)[0][0] if units else ""


def plain_number(cell: str, unit: str, written_in: str = "") -> str:
    """The cell as a number of `unit`. A bare number is `written_in` another, if that is given.

    A cell that is no number comes back as it is.
    """
    if is_room_temperature(cell):
        return number_text(round(_converted(ROOM_TEMPERATURE, "°C", unit or "°C", cell)))
    if not (found := quantity(cell)):
        return cell
    own = found[1] or written_in
    if not unit or own in ("", unit):
        return cell
    return f"{_converted(found[0], own, unit, cell):.4g}"


def _converted(value: float, source: str, target: str, cell: str) -> float:
    if source == target or {source, target} in ({"%", "mol%"}, {"%", "wt%"}, {"%", "vol%"}):
        return value
    names = UNITS[source].pint_name, UNITS[target].pint_name
    if not all(names) or not _registry().Quantity(value, names[0]).is_compatible_with(names[1]):
        raise Unreadable(f"'{cell}' cannot be put in {target}. Write the column in one unit.")
    return float(_registry().Quantity(value, names[0]).m_as(names[1]))


@cache
def _registry() -> Any:
    import pint  # 0.2 s at every start, for what only a column of mixed units needs

    return pint.UnitRegistry()


def onto_set_points(
    values: Collection[float], set_points: Sequence[float], is_temperature: bool
) -> dict[float, float]:
    """The set point of each value that is only a logged reading of it.

    There are none unless most values off the set points are that near, because in a screen with
    free settings a few fall near one by chance.
    """
    strays = set(values) - set(set_points)
    share_of_gap = _SHARE_OF_GAP if len(strays) > 2 else _SHARE_OF_GAP / 5
    found = {}
    for value in strays:
        point, *others = sorted(set_points, key=lambda each: abs(each - value))
        gap = min((abs(other - point) for other in others), default=float("inf"))
        reach = max(_SHARE_OF_VALUE * abs(point), _DEGREES if is_temperature else 0)
        if abs(value - point) <= min(share_of_gap * gap, reach) + 1e-12:
            found[value] = point
    return found if len(found) >= 0.75 * len(strays) else {}


def likely_set_points(values: Sequence[float], is_temperature: bool) -> dict[float, float]:
    """The same for a column whose set points are not known: the round numbers it clusters at."""
    counts, clusters = Counter(values), list[list[float]]()
    for value in sorted(counts):
        step = 1.5 if is_temperature else _SHARE_OF_VALUE * abs(value)
        if clusters and value - clusters[-1][-1] <= step:
            clusters[-1].append(value)
        else:
            clusters.append([value])
    crowded = [value for cluster in clusters if len(cluster) > 1 for value in cluster]
    # Close settings that were each run equally often were meant to differ.
    if not crowded or (len({counts[x] for x in crowded}) == 1 and counts[crowded[0]] > 2):
        return {}
    if 2 * len(clusters) > len(values):
        return {}
    set_points = [_set_point(cluster, counts, is_temperature) for cluster in clusters]
    found = onto_set_points(counts, set_points, is_temperature)
    return found if counts.keys() <= found.keys() | set(set_points) else {}


def _set_point(cluster: list[float], counts: Counter[float], is_temperature: bool) -> float:
    """The roundest number within it or just beside it, and failing that its commonest value."""
    middle = (cluster[0] + cluster[-1]) / 2
    slack = max((cluster[-1] - cluster[0]) / 2, 0.6 if is_temperature else 0.005 * abs(middle))
    if is_temperature:
        candidates = [5.0 * round(middle / 5)]
    else:
        candidates = [
            float(f"{middle:.1g}"),
            float(f"{middle:.2g}"),
            float(f"{2 * middle:.2g}") / 2,
        ]
    near = (each for each in candidates if abs(each - middle) <= slack + 1e-12)
    return next(near, max(cluster, key=counts.__getitem__))
