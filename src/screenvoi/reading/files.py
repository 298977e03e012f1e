"""Open a user's file: as bytes, as text, or as sheets."""

import csv
import hashlib
import io
import json
from collections.abc import Iterable
from pathlib import Path

import clevercsv
from bs4 import UnicodeDammit

from screenvoi import limits
from screenvoi.errors import InputError
from screenvoi.reading.sheets import Sheet, filled_rows
from screenvoi.reading.workbooks import WORKBOOK_READERS

# Tried in order, after Unicode. GB2312 is the strict core of GB18030, and Western text is hardly
# ever valid in it; statistical detectors take a short Chinese file for Windows-1252.
LEGACY_ENCODINGS = ["gb2312", "cp1252", "gb18030"]
SEPARATORS = ",;\t|"
SAMPLE_LINES = 100  # enough to tell the separator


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
    encodings = [json.detect_encoding(content), *LEGACY_ENCODINGS]
    text = UnicodeDammit(content, user_encodings=encodings).unicode_markup
    if text is None or "\0" in text:
        raise InputError(f"{path} is not text. Save it as CSV (UTF-8) or as xlsx.")
    return text


def read_sheets(path: Path, tab: str | None = None, most: int = limits.RESULT_LINES) -> list[Sheet]:
    """The sheets of a file that hold anything: the one named, or all of them."""
    if read_workbook := WORKBOOK_READERS.get(path.suffix.lower()):
        sheets = read_workbook(path, read_bytes(path), tab, most)
    else:
        sheets = [_delimited(path, most)]
    if filled := [sheet for sheet in sheets if sheet.rows]:
        return filled
    raise InputError(f"{path} is empty. It needs a header row and one row for each reaction.")


def _delimited(path: Path, most: int) -> Sheet:
    text = read_text(path)
    sample = "\n".join(text[:50_000].splitlines()[:SAMPLE_LINES])
    try:
        dialect = clevercsv.Detector().detect(sample, delimiters=SEPARATORS)
        separator = dialect.delimiter if dialect and dialect.delimiter else ","
        # Only the separator is taken: a prime in 2,2'-bipy or a \ in a SMILES is no quoting.
        lines = csv.reader(
            io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True
        )
        return Sheet(path, filled_rows(lines, path, most))
    except (csv.Error, clevercsv.Error) as error:
        raise InputError(f"{path} is not a table: {error}. Look for an unclosed quote.") from None
