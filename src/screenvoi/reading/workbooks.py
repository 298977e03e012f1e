"""The sheets of a workbook, with each cell as its user sees it."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook

from screenvoi import limits
from screenvoi.errors import InputError, unknown
from screenvoi.reading.sheets import Place, Row, Sheet, filled_rows
from screenvoi.reading.text import fold, quantity

# Parts of a number format: "text" and \x are shown as they are; _x, *x and [...] show nothing.
_FORMAT_PART = re.compile(r'"(?P<quoted>[^"]*)"|\\(?P<escaped>.)|[_*].|\[[^]]*\]|(?P<code>.)')
_LIMIT_SIGNS = "<>≤≥"
_SCRIPT_WRITTEN = 124519  # the `calcId` of libraries that write formulas but cannot calculate them


def _read_xlsx(path: Path, content: bytes, tab: str | None, most: int) -> list[Sheet]:
    """With openpyxl, which unlike calamine gives number formats, formulas and hidden rows."""
    import openpyxl  # 0.1 s at every start, which a CSV does not need

    try:
        _check_unpacked_size(path, content)
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions
            # Values are streamed first, so that a sheet past the limits is refused at once.
            values = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
            tabs = _chosen(path, [page.title for page in values.worksheets], tab)
            streamed = [_saved_values(path, values[name], most) for name in tabs]
            whole = openpyxl.load_workbook(io.BytesIO(content))
            return [_completed(sheet, blanks, whole[sheet.tab]) for sheet, blanks in streamed]
    except (zipfile.BadZipFile, KeyError, OSError, SyntaxError, ValueError) as error:
        raise _unreadable(path, error) from None


def _read_values_only(path: Path, content: bytes, tab: str | None, most: int) -> list[Sheet]:
    try:
        if zipfile.is_zipfile(io.BytesIO(content)):
            _check_unpacked_size(path, content)
        book, sheets = CalamineWorkbook.from_filelike(io.BytesIO(content)), []
        for name in _chosen(path, book.sheet_names, tab):
            page = book.get_sheet_by_name(name, load_merged_cells=False)
            lines = ([_shown(x) for x in row] for row in page.to_python(skip_empty_area=False))
            sheets.append(Sheet(path, filled_rows(lines, path, most), name))
        return sheets
    except (CalamineError, zipfile.BadZipFile) as error:
        raise _unreadable(path, error) from None


WORKBOOK_READERS = {
    ".xlsx": _read_xlsx,
    ".xlsm": _read_xlsx,
    ".xls": _read_values_only,
    ".ods": _read_values_only,
}


def _unreadable(path: Path, error: Exception) -> InputError:
    return InputError(f"{path} is not a readable workbook ({error}). Save it again as xlsx.")


def _check_unpacked_size(path: Path, content: bytes) -> None:
    parts = zipfile.ZipFile(io.BytesIO(content)).infolist()
    if sum(part.file_size for part in parts) > limits.UNPACKED_BYTES:
        raise InputError(f"{path} unpacks to more than the limit. Save the one sheet as CSV.")


def _chosen(path: Path, tabs: list[str], wanted: str | None) -> list[str]:
    chosen = [tab for tab in tabs if wanted is None or fold(tab) == fold(wanted)]
    if wanted is not None and not chosen:
        raise InputError(f"{path} has no sheet '{wanted}'. {unknown(wanted, tabs)}")
    return chosen


def _saved_values(path: Path, page: Any, most: int) -> tuple[Sheet, set[Place]]:
    """The sheet, and the cells in which a formula was calculated and gave empty text."""
    page.reset_dimensions()  # some instruments write wrong ones
    empty_texts = set[Place]()

    def lines() -> Iterator[list[str]]:
        for cells in page.iter_rows():
            valueless = [cell for cell in cells if cell.value is None and cell.data_type != "n"]
            empty_texts.update((cell.row, cell.column - 1) for cell in valueless)
            yield ["" if c.value is None else _shown(c.value, c.number_format) for c in cells]

    return Sheet(path, filled_rows(lines(), path, most), page.title), empty_texts


def _completed(sheet: Sheet, empty_texts: set[Place], page: Any) -> Sheet:
    """Add what streaming does not show: merged cells, formulas and hidden rows."""
    rows = {row.line: row for row in sheet.rows}
    merged = set()
    for block in page.merged_cells.ranges:
        column, top = block.min_col - 1, rows.get(block.min_row)
        for line in range(block.min_row + 1, block.max_row + 1):
            if top and top[column] and (row := rows.get(line)):
                cells = [row[place] for place in range(max(len(row.cells), column + 1))]
                cells[column] = top[column]
                rows[line] = Row(line, cells)
                merged.add((line, column))

    formulas = {
        (row.line, column): cell
        for row in sheet.rows
        for column, cell in enumerate(row.cells)
        if cell in ("", "0", "0%") and page.cell(row.line, column + 1).data_type == "f"
    }
    uncalculated = {place for place, cell in formulas.items() if not cell} - empty_texts
    if page.parent.calculation and page.parent.calculation.calcId == _SCRIPT_WRITTEN:
        uncalculated |= formulas.keys() - empty_texts  # such a library may save 0 for each
    hidden = {line for line, look in page.row_dimensions.items() if look.hidden}
    return replace(
        sheet,
        rows=list(rows.values()),
        hidden_lines=frozenset(hidden),
        uncalculated=frozenset(uncalculated),
        merged=frozenset(merged),
    )


def _shown(value: object, number_format: str = "General") -> str:
    """A number in full, with the percent, limit sign or unit that its format gives it."""
    if isinstance(value, bool) or not isinstance(value, int | float):
        return str(value)
    if number_format == "General":
        return f"{value:.15g}"
    literal, codes = "", ""
    for part in _FORMAT_PART.finditer(number_format):
        if part["code"] == ";":  # the sections for negative numbers, zero and text follow
            break
        literal += part["quoted"] or part["escaped"] or ""
        codes += part["code"] or ""
    number = f"{value * 100:.15g}%" if "%" in codes else f"{value:.15g}"
    if re.search(r"\[[<>=]", number_format):  # its text is for some values only
        return number
    sign = "".join(mark for mark in literal + codes if mark in _LIMIT_SIGNS)
    unit = literal.strip(f"{_LIMIT_SIGNS}= ")
    if unit and not unit[0].isdigit() and quantity(f"{number} {unit}"):
        number = f"{number} {unit}"
    return sign + number
