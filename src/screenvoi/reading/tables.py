"""Find a table's header and named columns within a sheet."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from screenvoi import limits
from screenvoi.errors import InputError, listing, nearest
from screenvoi.reading.files import read_sheets
from screenvoi.reading.rows import LABELS, data_rows
from screenvoi.reading.sheets import Row, Sheet, ask_which
from screenvoi.reading.text import fold, quantity, unit_named, without_unit

HEADER_DEPTH = 60  # rows of titles and notes that may come before a header


@dataclass(frozen=True)
class Table:
    sheet: Sheet
    header: Row
    rows: list[Row]  # those that are data
    left_out: list[tuple[int, str]]  # the line of each other row, and what it is

    def column(self, name: str) -> int | None:
        found = _columns_named(self.header, name)
        if len(found) > 1:
            places = " and ".join(f"'{self.header[c]}' (column {c + 1})" for c in found)
            raise InputError(
                f"{self.sheet.name} has several columns that could be '{name}': {places}. "
                "Rename all but one."
            )
        return found[0] if found else None

    def unit_below(self, column: int) -> str:
        """The unit that a row under the header gives this column, if any."""
        lines = [line for line, what in self.left_out[:2] if what == LABELS]
        cells = [row[column] for row in self.sheet.rows[: HEADER_DEPTH + 2] if row.line in lines]
        return next(filter(None, (unit_named(cell.strip("()[]/ ")) for cell in cells)), "")

    def index(self, name: str) -> int:
        return self.columns([name])[0]

    def columns(self, names: Sequence[str]) -> list[int]:
        found = {name: self.column(name) for name in names}
        if missing := [name for name, column in found.items() if column is None]:
            headers = [cell for cell in self.header.cells if cell]
            guess = nearest(missing[0], set(headers) - set(names))
            advice = f"Did you mean '{guess}'?" if guess else "Use its names in the study file."
            quoted = listing([f"'{name}'" for name in missing])
            raise InputError(
                f"{self.sheet.name} has no column {quoted}. Its header, in row {self.header.line}, "
                f"has: {listing(headers)}. {advice}"
            )
        columns = [column for column in found.values() if column is not None]
        self.sheet.require_values(columns)
        return columns

    def overflow(self, row: Row) -> list[str]:
        """A separator inside a cell shifts its neighbours, which could pass for other values."""
        width = len(self.header.cells)
        if self.sheet.tab or not any(row.cells[width:]):
            return []
        return [
            f"{self.sheet.name}, row {row.line} has {len(row.cells)} cells under {width} headings. "
            "Put quotes around names and decimals that hold the separator."
        ]


def _columns_named(header: Row, name: str) -> list[int]:
    spellings: list[tuple[Callable[[str], str], str]] = [
        (str, name),
        (fold, fold(name)),
        (without_unit, fold(name).replace("_", " ")),
    ]
    for spell, wanted in spellings:
        if found := [column for column, cell in enumerate(header.cells) if spell(cell) == wanted]:
            return found
    return []


def is_named(header: str, name: str) -> bool:
    return bool(_columns_named(Row(0, [header]), name))


def table_with(sheets: Sequence[Sheet], names: Sequence[str]) -> Table:
    """The table whose header has most of these names."""

    def matches(row: Row) -> int:
        return sum(bool(_columns_named(row, name)) for name in names)

    headers = [(sheet, max(sheet.rows[:HEADER_DEPTH], key=matches)) for sheet in sheets]
    if len(complete := [sheet for sheet, header in headers if matches(header) == len(names)]) > 1:
        raise ask_which(complete)
    sheet, header = max(headers, key=lambda found: matches(found[1]))
    return _table_under(sheet, header) if matches(header) else likely_table([sheet])


def read_table(path: Path, names: Sequence[str], tab: str | None = None) -> Table:
    return table_with(read_sheets(path, tab, limits.TABLE_LINES), names)


def has_columns(sheet: Sheet, names: Sequence[str]) -> bool:
    return any(all(_columns_named(row, n) for n in names) for row in sheet.rows[:HEADER_DEPTH])


def likely_table(sheets: Sequence[Sheet]) -> Table:
    """The table of a file whose column names are not known: under its first wide row of words."""
    if len(sheets) > 1:
        raise ask_which(sheets)
    top = sheets[0].rows[:HEADER_DEPTH]
    widest = max(sum(map(bool, row.cells)) for row in top)
    words = [sum(bool(cell) and not quantity(cell) for cell in row.cells) for row in top]
    wide = (row for row, count in zip(top, words, strict=True) if count > 0.7 * widest)
    return _table_under(sheets[0], next(wide, top[words.index(max(words))]))


def _table_under(sheet: Sheet, header: Row) -> Table:
    below = [row for row in sheet.rows if row.line > header.line]
    return Table(sheet, header, *data_rows(header, below))


def refuse(problems: Sequence[str]) -> None:
    """Report every bad cell at once, so that one round of edits mends the file."""
    if len(problems) == 1:
        raise InputError(problems[0])
    if problems:
        more = f"\n... and {len(problems) - 8:,} more." if len(problems) > 8 else ""
        lines = "".join(f"\n- {problem}" for problem in problems[:8])
        raise InputError(f"{len(problems):,} cells cannot be read:{lines}{more}")
