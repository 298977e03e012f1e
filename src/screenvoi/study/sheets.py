"""A CSV, TSV or xlsx file as rows of text."""

import csv
import hashlib
import io
import warnings
import zipfile
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import chardet

from screenvoi.errors import InputError, Question, listing, unknown
from screenvoi.study import limits
from screenvoi.study.text import fold, from_cell

ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252", "gb18030"]
SEPARATORS = "\t;|,"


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

    @property
    def name(self) -> str:
        return f"{self.path.name}, sheet '{self.tab}'" if self.tab else self.path.name

    def place(self, row: Row, column: int) -> str:
        letters = ""
        while column >= 0:
            letters, column = chr(ord("A") + column % 26) + letters, column // 26 - 1
        return f"{self.name}, row {row.line} (cell {letters}{row.line})"


def read_bytes(path: Path) -> bytes:
    try:
        if (size := path.stat().st_size) > limits.FILE_BYTES:
            raise InputError(
                f"{path} is {size / 1e6:,.0f} MB, and the limit is {limits.FILE_BYTES // 10**6} "
                "MB. Save only the columns and rows that the study needs."
            )
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Check the path.") from None


def hashes(files: Iterable[Path]) -> dict[Path, str]:
    return {file.resolve(): hashlib.sha256(read_bytes(file)).hexdigest() for file in files}


def read_text(path: Path) -> str:
    content = read_bytes(path)
    found = chardet.detect(content, include_encodings=ENCODINGS, max_bytes=limits.FILE_BYTES)
    if found["encoding"] is None:
        raise InputError(f"{path} is not text. Save it as CSV (UTF-8) or as xlsx.")
    return content.decode(found["encoding"], "replace")


def read_sheets(path: Path, tab: str | None = None, most: int = limits.RESULT_LINES) -> list[Sheet]:
    """The sheets of a file that hold anything: the one named, or all of them."""
    if path.suffix.lower() in (".xls", ".ods", ".numbers"):
        raise InputError(f"{path} is in a format that is not read. Save it as xlsx or CSV.")
    if path.suffix.lower() in (".xlsx", ".xlsm"):
        sheets = _workbook(path, tab, most)
    else:
        sheets = [_delimited(path, most)]
    if filled := [sheet for sheet in sheets if sheet.rows]:
        return filled
    raise InputError(f"{path} is empty. It needs a header row and one row for each reaction.")


def ask_which(sheets: Sequence[Sheet]) -> Question:
    tabs = [str(sheet.tab) for sheet in sheets]
    problem = f"{sheets[0].path.name} has several sheets that could be the one: {listing(tabs)}."
    return Question(problem, "sheet", tabs)


def _rows(lines: Iterable[Sequence[str]], path: Path, most: int) -> list[Row]:
    rows = []
    for line, cells in enumerate(lines, 1):
        if len(cells) > limits.COLUMNS:
            raise InputError(f"{path} has more than {limits.COLUMNS:,} columns, the limit.")
        if "".join(cells).strip():
            rows.append(Row(line, [from_cell(cell.strip()) for cell in cells]))
            if len(rows) > most:
                raise InputError(f"{path} has more than {most:,} rows, the limit. Split the study.")
    return rows


def _delimited(path: Path, most: int) -> Sheet:
    text = read_text(path)

    def split(separator: str) -> Iterable[list[str]]:
        return csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)

    def regular_rows(separator: str) -> int:
        widths = Counter(len(cells) for cells in islice(split(separator), 200) if len(cells) > 1)
        return max(widths.values(), default=0)

    try:
        # Commas come last because they also turn up in names and decimals.
        counts = {separator: regular_rows(separator) for separator in SEPARATORS}
        separator = next(s for s in SEPARATORS if counts[s] >= 0.75 * max(counts.values()))
        return Sheet(path, _rows(split(separator), path, most))
    except csv.Error as error:
        raise InputError(f"{path} is not a table: {error}. Look for an unclosed quote.") from None


def _workbook(path: Path, tab: str | None, most: int) -> list[Sheet]:
    import openpyxl

    content = io.BytesIO(read_bytes(path))
    try:
        if sum(f.file_size for f in zipfile.ZipFile(content).infolist()) > limits.UNPACKED_BYTES:
            raise InputError(f"{path} unpacks to more than the limit. Save the one sheet as CSV.")
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions
            pages = openpyxl.load_workbook(content, read_only=True, data_only=True).worksheets
            chosen = [page for page in pages if tab is None or fold(page.title) == fold(tab)]
            if tab is not None and not chosen:
                names = [page.title for page in pages]
                raise InputError(f"{path} has no sheet '{tab}'. {unknown(tab, names)}")
            return [Sheet(path, _rows(_cells(page), path, most), page.title) for page in chosen]
    except (zipfile.BadZipFile, KeyError, OSError, SyntaxError, ValueError) as error:
        raise InputError(f"{path} is not a readable workbook ({error}). Save it again.") from None


def _cells(page: Any) -> Iterable[list[str]]:
    page.reset_dimensions()  # some instruments write wrong ones
    return ([_shown(cell) for cell in row] for row in page.iter_rows())


def _shown(cell: Any) -> str:
    if cell.value is None:
        return ""
    if isinstance(cell.value, bool) or not isinstance(cell.value, int | float):
        return str(cell.value)
    # A percent format multiplies by 100, unless its sign is quoted or escaped.
    scaled = "%" in cell.number_format.replace('"%"', "").replace('" %"', "").replace("\\%", "")
    return f"{cell.value * 100:.15g}%" if scaled else f"{cell.value:.15g}"
