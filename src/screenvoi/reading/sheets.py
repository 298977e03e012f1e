"""A sheet of a file, as rows of text that know where they came from."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from screenvoi import limits
from screenvoi.errors import InputError, Question, listing
from screenvoi.reading.text import from_cell

type Place = tuple[int, int]  # the row's line, from 1, and the column, from 0


@dataclass(frozen=True)
class Row:
    line: int
    cells: list[str]

    def __getitem__(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


@dataclass(frozen=True)
class Sheet:
    path: Path
    rows: list[Row]  # empty rows are left out
    tab: str | None = None  # its name in a workbook
    hidden_lines: frozenset[int] = frozenset()
    uncalculated: frozenset[Place] = frozenset()  # formulas with no saved value
    merged: frozenset[Place] = frozenset()  # cells that only continue the one above

    @property
    def name(self) -> str:
        return f"{self.path.name}, sheet '{self.tab}'" if self.tab else self.path.name

    def place(self, row: Row, column: int) -> str:
        return f"{self.name}, row {row.line} (cell {_cell_name(row.line, column)})"

    def require_values(self, columns: Iterable[int]) -> None:
        """A formula that was never calculated would otherwise pass for a blank."""
        wanted = set(columns)
        if cells := [_cell_name(*at) for at in sorted(self.uncalculated) if at[1] in wanted]:
            raise InputError(
                f"{self.name} has formulas with no saved value, in {listing(cells)}. Open it in "
                "Excel or LibreOffice, let it calculate, and save it again."
            )


def _cell_name(line: int, column: int) -> str:
    letters = ""
    while column >= 0:
        letters, column = chr(ord("A") + column % 26) + letters, column // 26 - 1
    return f"{letters}{line}"


def filled_rows(lines: Iterable[Sequence[str]], path: Path, most: int) -> list[Row]:
    rows = []
    for line, cells in enumerate(lines, 1):
        if any(cells[limits.COLUMNS :]):
            raise InputError(f"{path} has more than {limits.COLUMNS:,} columns, the limit.")
        if "".join(cells).strip():
            rows.append(Row(line, [from_cell(cell.strip()) for cell in cells[: limits.COLUMNS]]))
            if len(rows) > most:
                raise InputError(f"{path} has more than {most:,} rows, the limit. Split the study.")
    return rows


def ask_which(sheets: Sequence[Sheet]) -> Question:
    tabs = [str(sheet.tab) for sheet in sheets]
    problem = f"{sheets[0].path.name} has several sheets that could be the one: {listing(tabs)}."
    return Question(problem, "sheet", tabs)
