"""A column of plain numbers in any unit, such as a descriptor or a prediction."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from screenvoi.study.sheets import Row, Sheet
from screenvoi.study.tables import refuse
from screenvoi.study.text import fold, quantity

MISSING = ("", "na", "n/a", "nan", "#n/a", "-")
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}(?!\d)")


def could_hold_thousands(cells: Sequence[str]) -> bool:
    """Do its only commas stand where either a decimal or a thousands separator could?"""
    commas = [cell for cell in cells if "," in cell]
    return len(commas) < len(cells) and all(map(_THOUSANDS.match, commas))


def numbers_in(sheet: Sheet, rows: Sequence[Row], column: int) -> NDArray[np.float64]:
    """NaN where a value is missing."""
    cells = [row[column] for row in rows]
    read, unclear = {cell: quantity(cell) for cell in set(cells)}, could_hold_thousands(cells)
    bad = {
        cell: "could hold thousands or decimals. Write it without the comma"
        if found
        else "is not a number. Correct it, or leave it blank"
        for cell, found in read.items()
        if (unclear and "," in cell) or not (found or fold(cell) in MISSING)
    }
    refuse(
        [
            f"{sheet.place(r, column)}: '{r[column]}' {bad[r[column]]}."
            for r in rows
            if r[column] in bad
        ]
    )
    return np.array([(read[cell] or [np.nan])[0] for cell in cells], float)
