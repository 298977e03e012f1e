"""Work out from a table's columns which is the response, which are factors, and their levels."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from screenvoi.errors import InputError, listing
from screenvoi.study.settings import Level
from screenvoi.study.sheets import Row
from screenvoi.study.tables import Table, Unreadable
from screenvoi.study.text import fold, quantity
from screenvoi.study.yields import Response, read_value

_RESPONSE_WORDS = (
    r"yield|\byld\b|ausbeute|rendement|产率|收率",
    r"product.*%",
    "conver",
    "area ?%",
)
_BOOKKEEPING = re.compile(
    r"(.* )?(date|file|barcode|notes?|comments?|remarks?|operator|analyst)"
    r"|((entry|index|row|col|column|well|vial|plate|location|position|run|round|order|rep|replicate"
    r"|sample|exp|experiment|reaction|rxn|batch|lot) ?)?(id|no|nr|number|#|name)?"
    r"|type|priority|chemist|status|unnamed.*"
)
_OUTCOMES = re.compile(
    rf"{'|'.join(_RESPONSE_WORDS)}|\b(ee|area\w*|purity|selectivity|impurity|lcap)\b"
    r"|^\W*(er|de|dr)\W*$"
)
_LESS_READABLE = re.compile(r"smiles|inchi|\bcas\b")


@dataclass(frozen=True)
class Column:
    name: str
    cells: list[str]

    @cached_property
    def words(self) -> str:
        return fold(self.name).replace("_", " ").rstrip(".")

    @cached_property
    def numbers(self) -> dict[str, float] | None:
        """What each cell is as a number, if all are numbers."""
        found = {cell: quantity(cell) for cell in set(self.cells) if cell}
        readings = {cell: reading[0] for cell, reading in found.items() if reading}
        return readings if readings and len(readings) == len(found) else None

    @cached_property
    def keys(self) -> list[str | float]:
        known: dict[str, str | float] = {cell: fold(cell) for cell in set(self.cells)}
        known |= self.numbers or {}
        return [known[cell] for cell in self.cells]

    @cached_property
    def levels(self) -> list[Level]:
        """Sorted, each name in its commonest spelling."""
        if self.numbers:
            return [int(x) if x.is_integer() else x for x in sorted(set(self.numbers.values()))]
        spellings = reversed(Counter(filter(None, self.cells)).most_common())
        return [*sorted({fold(cell): cell for cell, _ in spellings}.values())]

    @property
    def merged(self) -> list[str]:
        """Spellings that were taken for another."""
        spellings = {" ".join(cell.split()) for cell in self.cells if cell}
        kept = {" ".join(str(level).split()) for level in self.levels}
        return [] if self.numbers else sorted(spellings - kept)

    @property
    def is_bookkeeping(self) -> bool:
        return bool(_BOOKKEEPING.fullmatch(self.words))

    def decides(self, other: "Column") -> bool:
        return len(set(zip(self.keys, other.keys, strict=True))) == len(set(self.keys))


def columns_of(table: Table) -> list[Column]:
    rows = data_rows(table)
    return [Column(name, [row[c] for row in rows]) for c, name in enumerate(table.header.cells)]


def data_rows(table: Table) -> list[Row]:
    """No units row, repeated header, note or total."""
    width, header = len(table.header.cells), list(map(fold, table.header.cells))
    usual = Counter(sum(map(bool, row.cells)) for row in table.rows).most_common(1)
    rows = [
        row
        for row in table.rows
        if 2 * sum(map(bool, row.cells)) > usual[0][0] or len(row.cells) <= 2
        if list(map(fold, row.cells)) != header and fold(row[0]).rstrip(":") != "total"
    ]
    numeric = [c for c in range(width) if sum(bool(quantity(r[c])) for r in rows[1:9]) > 1]
    if numeric and not any(re.search(r"\d", rows[0][c]) for c in numeric):
        rows = rows[1:] if any(rows[0][c] for c in numeric) else rows
    return rows


def likely_response(columns: Sequence[Column], where: str) -> Column | None:
    for words in _RESPONSE_WORDS:
        named = [c for c in columns if re.search(words, c.words) and _holds_results(c)]
        if len(named) > 1:
            raise InputError(
                f"{where} has several columns that could be the yield: "
                f"{listing([column.name for column in named])}. Name one with --response."
            )
        if named:
            return named[0]
    return None


def _holds_results(column: Column) -> bool:
    readable = 0
    for cell in column.cells[:200]:
        try:
            read_value(cell, Response(column.name))
            readable += 1
        except Unreadable:
            continue
    return 2 * readable > len(column.cells[:200])


def likely_factors(columns: Sequence[Column]) -> tuple[list[Column], dict[str, list[str]]]:
    """The factors, and the names of the other columns under the reason for leaving each out."""
    reasons = {id(column): not_a_factor(column) for column in columns}
    remaining = [column for column in columns if not reasons[id(column)]]
    # Names before structures before numbers, so that the most readable of a set is the one kept.
    remaining.sort(key=lambda c: (bool(c.numbers), bool(_LESS_READABLE.search(c.words))))
    kept: list[Column] = []
    for column in remaining:
        if source := next((other for other in kept if _restates(column, other)), None):
            reasons[id(column)] = f"only restates {source.name}"
        else:
            kept.append(column)
    left_out: dict[str, list[str]] = {}
    for column in columns:
        if reason := reasons[id(column)]:
            left_out.setdefault(reason, []).append(column.name or "(unnamed)")
    left_out.pop("empty", None)
    return [column for column in columns if not reasons[id(column)]], left_out


def not_a_factor(column: Column) -> str | None:
    distinct, rows = len(set(column.keys)), len(column.cells)
    if not any(column.cells):
        return "empty"
    numbered = re.search(r" (id|no|nr|number|#)$", column.words) and distinct > rows / 2
    if numbered or column.is_bookkeeping:
        return "an identifier or a note"
    if _OUTCOMES.search(column.words) and _holds_results(column):
        return "another result"
    if distinct == 1:
        return "constant"
    counts_up = column.numbers and column.levels in (list(range(rows)), list(range(1, rows + 1)))
    if distinct == rows > 7 and (counts_up or (not column.numbers and rows > 30)):
        return "an identifier or a note"
    return "mostly blank" if 2 * column.cells.count("") > rows else None


def _restates(column: Column, source: Column) -> bool:
    """Does `source` decide `column` too often for chance? In a few rows anything can line up."""
    if not source.decides(column):
        return False
    same_stem = column.words.split()[0] == source.words.split()[0] and " " in column.words
    shares = [count / len(column.keys) for count in Counter(column.keys).values()]
    repeats = len(source.keys) - len(set(source.keys))
    by_chance = repeats * math.log(sum(share**2 for share in shares))
    if source.numbers and not column.decides(source):
        return False  # a finely set number decides much that is a factor in its own right
    return by_chance < math.log(1e-4) or (same_stem and bool(_LESS_READABLE.search(column.words)))
