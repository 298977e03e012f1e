"""The one rule for which rows under a header are data.

When in doubt a row is data, so that a reaction with a bad cell is reported and never dropped.
"""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property

from screenvoi.reading.sheets import Row
from screenvoi.reading.text import fold, quantity
from screenvoi.reading.units import is_room_temperature
from screenvoi.reading.yields import is_missing, is_result

LABELS = "a row of units or labels"
SAMPLE = 200  # rows that show what a column usually holds
_SUMMARY = re.compile(
    r"(?:(?P<plain>(?:grand |sub-?)?total|sum|average|avg|mean|median|std\.? ?dev|summe|mittelwert)"
    r"|(?:max|min)(?:imum)?|best|sd|count)(?: [^\d]+)?[:.]?"
)


def data_rows(header: Row, rows: Sequence[Row]) -> tuple[list[Row], list[tuple[int, str]]]:
    """The rows that are data, and the line of each other row with what it is."""
    body, data, left_out = _Body(header, rows), list[Row](), []
    for position, row in enumerate(rows):
        if body.repeats_header(row):
            left_out.append((row.line, "a repeated header"))
        elif position < 2 and not data and body.holds_labels(row):
            left_out.append((row.line, LABELS))
        elif body.is_summary(position) or body.is_note(row):
            left_out.append((row.line, "a note or total"))
        else:
            data.append(row)
    return data, left_out


class _Body:
    """What the rows of a table are usually like, to judge each one against."""

    def __init__(self, header: Row, rows: Sequence[Row]) -> None:
        self.header, self.rows = [fold(cell) for cell in header.cells], rows
        sample = rows[:SAMPLE]
        self.columns = [[row[place] for row in sample] for place in range(len(self.header))]
        counts = sorted(sum(map(bool, row.cells)) for row in sample)
        self.usually_filled = counts[len(counts) // 2] if counts else 0

    @cached_property
    def numeric(self) -> set[int]:
        return {
            place
            for place, cells in enumerate(self.columns)
            if 2 * sum(map(_is_value, cells)) >= sum(not is_missing(cell) for cell in cells) > 0
        }

    @cached_property
    def _counts(self) -> list[Counter[str]]:
        return [Counter(map(fold, cells)) for cells in self.columns]

    @cached_property
    def _shapes(self) -> list[Counter[str]]:
        return [Counter(map(_shape, cells)) for cells in self.columns]

    def _filled(self, row: Row) -> dict[int, str]:
        return {place: cell for place, cell in enumerate(row.cells[: len(self.header)]) if cell}

    def _recurs(self, place: int, cell: str) -> bool:
        return self._counts[place][fold(cell)] > 1

    def repeats_header(self, row: Row) -> bool:
        filled = ((place, cell) for place, cell in enumerate(row.cells) if cell)
        same = (place < len(self.header) and fold(x) == self.header[place] for place, x in filled)
        return all(same) and sum(map(bool, row.cells)) >= min(2, len(self.header))

    def holds_labels(self, row: Row) -> bool:
        """Words where numbers belong, and nothing that the rows of data have."""
        filled = {place: cell for place, cell in self._filled(row).items() if not is_missing(cell)}
        if not filled.keys() & self.numeric or any(map(_is_value, filled.values())):
            return False
        names = [(place, cell) for place, cell in filled.items() if place not in self.numeric]
        return not any(self._recurs(*name) or re.search(r"\d", name[1]) for name in names)

    def is_summary(self, position: int) -> bool:
        """`max` or `best` can be a level, so such a word counts only with other signs."""
        row = self.rows[position]
        if not (label := _summary_label(row)):
            return False
        cells = self._filled(row).items()
        names = [cell for place, cell in cells if place not in self.numeric and cell != "-"]
        if len(names) > 1:
            return False
        if label["plain"] or len(self._filled(row)) < self.usually_filled:
            return True
        nearby = map(_summary_label, self.rows[max(0, position - 3) : position + 4])
        return any(other and other["plain"] for other in nearby)

    def is_note(self, row: Row) -> bool:
        """A few cells that are unlike the rest of their columns, or a lone number."""
        if 2 * (len(row.cells) - row.cells.count("")) > self.usually_filled:
            return False
        filled = self._filled(row)
        if len(filled) == 1 and 0 not in filled and filled.keys() <= self.numeric:
            return self.usually_filled > 2
        return not any(self._belongs(place, cell) for place, cell in filled.items())

    def _belongs(self, place: int, cell: str) -> bool:
        if place in self.numeric:
            return _is_value(cell)
        return self._recurs(place, cell) or self._shapes[place][_shape(cell)] > 1


def _summary_label(row: Row) -> re.Match[str] | None:
    return _SUMMARY.fullmatch(next(filter(None, row.cells), "").lower())


def _is_value(cell: str) -> bool:
    return bool(quantity(cell)) or is_result(cell) or is_room_temperature(cell)


def _shape(cell: str) -> str:
    """What `R-7` and `R-12` have in common."""
    return re.sub(r"\d+", "9", re.sub(r"[^\W\d]+", "a", cell))
