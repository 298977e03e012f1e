"""A column of plain numbers in any unit, such as a descriptor or a prediction."""

import re
from collections.abc import Sequence

import numpy as np

from screenvoi.arrays import Floats
from screenvoi.reading.sheets import Row, Sheet
from screenvoi.reading.tables import refuse
from screenvoi.reading.text import fold, quantity
from screenvoi.reading.yields import LARGEST_FRACTION

MISSING = ("", "na", "n/a", "nan", "#n/a", "-")
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}(?!\d)")


def commas_are_unclear(cells: Sequence[str]) -> bool:
    """Could they all separate thousands, as in a column of 500 and 1,000?"""
    commas = [cell for cell in cells if "," in cell]
    return 0 < len(commas) < len(cells) and all(map(_THOUSANDS.match, commas))


def could_be_thousands(cells: Sequence[str]) -> bool:
    """The same for results with no known top, which may all be in the thousands."""
    commas = [re.sub(r"^[^\d+-]*", "", cell) for cell in cells if "," in cell]
    return bool(commas) and all(map(_THOUSANDS.match, commas))


def numbers_in(sheet: Sheet, rows: Sequence[Row], column: int, needed: str = "") -> Floats:
    """NaN where a value is missing, unless `needed` says what to do about one."""
    cells = [row[column] for row in rows]
    read = {cell: quantity(cell) for cell in dict.fromkeys(cells)}
    unit = next((reading[1] for reading in read.values() if reading and reading[1]), "")
    unclear = commas_are_unclear(cells)

    def fault(cell: str, reading: tuple[float, str] | None) -> str:
        if not reading:
            problem = f"is not a number. {needed or 'Correct it, or leave it blank'}"
            return problem if needed or fold(cell) not in MISSING else ""
        if unclear and "," in cell:
            return "could hold thousands or decimals. Write it without the comma"
        fraction = unit == "%" and not reading[1] and 0 < reading[0] <= LARGEST_FRACTION
        if fraction or reading[1] not in ("", unit):
            return f"is not in {unit}, as others are. Use one unit for the column"
        return ""

    faults = {cell: fault(cell, reading) for cell, reading in read.items()}
    bad = [(row, cell) for row, cell in zip(rows, cells, strict=True) if faults[cell]]
    refuse([f"{sheet.place(row, column)}: '{cell}' {faults[cell]}." for row, cell in bad])
    return np.array([(read[cell] or [np.nan])[0] for cell in cells], float)
