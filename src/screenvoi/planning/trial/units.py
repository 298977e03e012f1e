"""Read a trial's units, one to a row, before or after they have treatments and yields."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import pandas as pd

from screenvoi.arrays import Floats
from screenvoi.errors import InputError, Question, listing
from screenvoi.reading.columns import Column
from screenvoi.reading.files import read_sheets
from screenvoi.reading.numbers import numbers_in
from screenvoi.reading.tables import Table, likely_table, refuse, table_with
from screenvoi.reading.text import quantity

FEWEST_UNITS, MOST_UNITS = 4, 60
MOST_COVARIATES = 8
_IDENTIFIER = re.compile(r"(unit|reactor|vessel|flask|drum|subject)( ?(id|no|nr|number|#))?")


@dataclass(frozen=True)
class Units:
    table: Table
    notes: list[str]

    def column(self, name: str) -> Column:
        return self._column(self.table.index(name))

    def _column(self, index: int) -> Column:
        name = self.table.header[index] or f"unnamed {index + 1}"
        return Column(name, [row[index] for row in self.table.rows])

    @property
    def filled(self) -> list[Column]:
        columns = map(self._column, range(max(len(row.cells) for row in self.table.rows)))
        return [column for column in columns if any(column.cells)]

    def has(self, name: str) -> bool:
        return self.table.column(name) is not None and any(self.column(name).cells)

    def setting(self, name: str) -> str:
        """What a column says of the whole trial."""
        if len(said := sorted(set(self.column(name).cells) - {""})) > 1:
            raise InputError(
                f"{self.table.sheet.name}: '{name}' must be the same in every row, but holds "
                f"{listing(said, 4)}. Restore what `trial assign` wrote."
            )
        return said[0]

    def covariates(self, names: Sequence[str] | None) -> pd.DataFrame:
        """Those named, or else every column of measurements."""
        where = self.table.sheet.name
        names = names or [c.name for i, c in enumerate(self.filled) if _is_measured(c, first=not i)]
        frame = pd.DataFrame({self.column(name).name: self.numbers(name) for name in names})
        if not 1 <= frame.shape[1] <= MOST_COVARIATES:
            raise InputError(
                f"{where} has {frame.shape[1]} columns of numbers to balance, and a trial takes 1 "
                f"to {MOST_COVARIATES}. Name them with --covariates."
            )
        if constant := [name for name in frame if frame[name].nunique() == 1]:
            raise InputError(
                f"{where}: '{constant[0]}' is {frame[constant[0]][0]:g} for every unit, so there "
                "is nothing to balance. Leave it out of --covariates."
            )
        return frame

    def numbers(self, name: str) -> Floats:
        needed = f"Every unit needs one for {name} (for a category, write 0 or 1)"
        return numbers_in(self.table.sheet, self.table.rows, self.table.index(name), needed)


def read_units(path: Path, tab: str | None, names: Sequence[str] | None) -> Units:
    """`names` are columns by which to find the header."""
    try:
        sheets = read_sheets(path, tab)
        table = table_with(sheets, names) if names else likely_table(sheets)
    except Question as question:
        raise InputError(f"{question.problem} Name one with --sheet.") from None
    rows = table.rows
    refuse([problem for row in rows for problem in table.overflow(row)])
    if not FEWEST_UNITS <= len(rows) <= MOST_UNITS:
        raise InputError(
            f"{table.sheet.name} lists {len(rows):,} units under its header in row "
            f"{table.header.line}. Give {FEWEST_UNITS} to {MOST_UNITS}, one to a row."
        )
    others = [line for line, _ in table.left_out]
    notes = [f"Rows left out as headings, notes or totals: {listing(others)}."] if others else []
    return Units(table, notes)


def _is_measured(column: Column, first: bool) -> bool:
    numbers = [reading[0] for cell in column.cells if (reading := quantity(cell))]
    counts_up = first and all(b - a == 1 for a, b in pairwise(numbers))
    header = column.header
    numbered = header.names_a_number and column.is_unique
    named = _IDENTIFIER.fullmatch(" ".join(header.words)) or header.is_bookkeeping or numbered
    counts_up |= column.is_serial and len(numbers) > 7 and min(numbers) <= 1
    varies = 2 * len(numbers) >= len(column.cells) and len(set(numbers)) > 1
    return varies and not (counts_up or named)
