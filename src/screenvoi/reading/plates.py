"""Results given by well, joined to the layout that says what each well held."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from screenvoi.errors import InputError
from screenvoi.reading.sheets import Row, Sheet, ask_which
from screenvoi.reading.tables import HEADER_DEPTH, Table, table_with

_WELL = re.compile(r"([A-Z]{1,2})[ :-]?0*(\d{1,2})")

USUAL_PLATES = ((4, 6), (6, 8), (8, 12), (16, 24), (32, 48))  # rows and columns


@dataclass(frozen=True)
class Cell:
    sheet: Sheet
    row: Row
    column: int

    @property
    def text(self) -> str:
        """One result merged over several rows counts once."""
        return "" if (self.row.line, self.column) in self.sheet.merged else self.row[self.column]

    @property
    def place(self) -> str:
        return self.sheet.place(self.row, self.column)


def rows_by_well(table: Table) -> dict[str, Row]:
    column = table.index("well")
    cells = _by_well([(row[column], Cell(table.sheet, row, column)) for row in table.rows])
    return {well: cell.row for well, cell in cells.items()}


def results_by_well(sheets: Sequence[Sheet], response: str) -> dict[str, Cell]:
    """From a plate-shaped matrix, or from a table with a `well` column."""
    matrices = [(sheet, found) for sheet in sheets if (found := _matrix(sheet))]
    if len(matrices) > 1:
        raise ask_which([sheet for sheet, _ in matrices])
    if matrices:
        return matrices[0][1]
    table = table_with(sheets, ["well", response])
    _, column = table.columns(["well", response])
    return {well: Cell(table.sheet, row, column) for well, row in rows_by_well(table).items()}


def plate_size(cells: Sequence[str]) -> int | None:
    """The smallest usual plate that has all these wells, if they are wells."""
    found = [_WELL.fullmatch(cell.upper()) for cell in cells if cell]
    wells = [(26 * (len(x[1]) - 1) + ord(x[1][-1]) - ord("A") + 1, int(x[2])) for x in found if x]
    if len(wells) < max(1, 0.9 * len(found)):
        return None
    rows, columns = map(max, zip(*wells, strict=True))
    return next((r * c for r, c in USUAL_PLATES if rows <= r and columns <= c), None)


def is_matrix(sheet: Sheet) -> bool:
    return bool(_matrix(sheet))


def _matrix(sheet: Sheet) -> dict[str, Cell]:
    """Cells under a row that counts 1, 2, 3 and beside a column of letters."""
    for header in sheet.rows[:HEADER_DEPTH]:
        numbered = [column for column, cell in enumerate(header.cells) if cell.isdecimal()]
        counts = [int(header[column]) for column in numbered]
        if len(counts) > 1 and counts == list(range(1, len(counts) + 1)) and numbered[0] > 0:
            letter = numbered[0] - 1
            first = next((row for row in sheet.rows if row.line > header.line), header)
            if not re.fullmatch("[A-Pa-p]", first[letter]) or len(header[letter]) == 1:
                continue  # a row of data that happens to hold 1 and 2
            sheet.require_values(numbered)
            lettered = [
                (row[letter] + header[column], Cell(sheet, row, column))
                for row in sheet.rows
                if row.line > header.line and re.fullmatch("[A-Za-z]{1,2}", row[letter])
                for column in numbered
            ]
            return _by_well(lettered)
    return {}


def _by_well(entries: list[tuple[str, Cell]]) -> dict[str, Cell]:
    wells: dict[str, Cell] = {}
    for name, cell in entries:
        if not (found := _WELL.fullmatch(name.upper())):
            raise InputError(f"{cell.place}: '{name}' is not a well. Write it like A1 or H12.")
        if (well := found[1] + found[2]) in wells:
            raise InputError(f"{cell.place}: well {well} is there twice. Use one file a plate.")
        wells[well] = cell
    return wells
