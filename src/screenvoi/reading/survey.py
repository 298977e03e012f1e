"""Survey a results table: its response, its columns' roles, its blanks, and what is in doubt."""

from dataclasses import dataclass, replace

import numpy as np

from screenvoi.errors import InputError, listing, unknown
from screenvoi.reading import layout
from screenvoi.reading.columns import BlankMeaning, Column, columns_of, filled_in, is_no_amount
from screenvoi.reading.doubts import Answers, Doubt
from screenvoi.reading.roles import Judgement, judge_columns
from screenvoi.reading.tables import Table
from screenvoi.reading.text import fold
from screenvoi.reading.yields import is_missing


@dataclass(frozen=True)
class Survey:
    roles: dict[Column, Judgement]  # in the file's order, with blanks filled in
    blanks: dict[str, BlankMeaning]  # for the factors and constants that have any
    doubts: list[Doubt]

    def having(self, role: str) -> list[Column]:
        return [column for column, judged in self.roles.items() if judged.role == role]


def survey(table: Table, response: Column, answers: Answers) -> Survey:
    """`response` has a cell for each row of the table, and need not be one of its columns."""
    table.sheet.require_values(range(len(table.header.cells)))
    written = [column for column in columns_of(table) if column.name != response.name]
    blanks = dict(answers.blanks)
    for column in written:
        if column.name not in blanks and layout.is_written_once_a_block(column, written):
            blanks[column.name] = "above"
    columns = [_filled_in(column, blanks.get(column.name)) for column in written]
    rows = _rows_that_count(columns, response, answers.only)
    columns, response = [column.only(rows) for column in columns], response.only(rows)
    columns.insert(_place_of(response, table), response)

    given = dict.fromkeys(answers.factors or [], "factor") | answers.roles
    roles = judge_columns(columns, response, given, all_factors_given=bool(answers.factors))
    doubts = [judged.doubt for judged in roles.values() if judged.doubt]
    factors = [column for column, judged in roles.items() if judged.role == "factor"]
    settled = {}
    for column, judged in roles.items():
        if judged.role == "factor" and _has_blanks(column, response):
            blanks[column.name], doubt = _meaning_of_blanks(column, factors)
            doubts += [doubt] if doubt and not judged.doubt else []
            column = _filled_in(column, blanks[column.name])
        settled[column] = judged
    used = {column.name for column in factors}
    return Survey(settled, {name: x for name, x in blanks.items() if name in used}, doubts)


def _filled_in(column: Column, blank: BlankMeaning | None) -> Column:
    return replace(column, cells=filled_in(column.cells, blank, bool(column.logged)))


def _place_of(response: Column, table: Table) -> int:
    names = table.header.cells
    return names.index(response.name) if response.name in names else len(names)


def _rows_that_count(columns: list[Column], response: Column, only: dict[str, str]) -> list[int]:
    """Without other substrates' rows, controls, and rows that are neither run nor fully planned."""
    kept = np.ones(len(response.cells), bool)
    for column in (column for column in columns if column.name in only):
        if fold(level := only[column.name]) not in map(fold, column.names):
            raise InputError(f"'{column.name}' is never '{level}'. {unknown(level, column.names)}")
        kept &= [fold(cell) == fold(level) for cell in column.cells]
    settings = [c for c in columns if c.header.is_plain_setting and len(c.names) > 1]
    filled = np.array([[bool(cell) for cell in c.cells] for c in settings]).reshape(-1, len(kept))
    if len(settings) > 1:
        kept &= filled.any(0)
    run = np.array([not is_missing(cell) for cell in response.cells])
    always_filled = filled[filled[:, kept & run].all(1)]
    return np.flatnonzero(kept & (run | always_filled.all(0))).tolist()


def _has_blanks(column: Column, response: Column) -> bool:
    run = [cell for cell, x in zip(column.cells, response.cells, strict=True) if not is_missing(x)]
    return any(map(is_no_amount, run)) if column.numbers else "" in run


def _meaning_of_blanks(column: Column, factors: list[Column]) -> tuple[BlankMeaning, Doubt | None]:
    count = sum(map(is_no_amount, column.cells)) if column.numbers else column.cells.count("")
    can_be_absent = (
        not column.numbers or column.header.names_a_dose or column.header.names_a_reagent
    )
    ditto = layout.could_be_ditto(column)
    crosses = len(factors) > 1 and count > 1 and layout.is_full_grid(factors)
    optional = any(word.startswith("additi") for word in column.header.words) and count > 2
    if can_be_absent and (crosses or (optional and not ditto)):
        return "none", None
    none = {"None was used": {"blank": f"{column.name}=none"}} if can_be_absent else {}
    above = {"The same as the row above": {"blank": f"{column.name}=above"}}
    likelier: BlankMeaning = "none" if can_be_absent and (optional or not ditto) else "above"
    doubt = Doubt(
        f"'{column.name}' ({listing(column.names, 4)}) is blank for {count:,} of the reactions. "
        "What does a blank mean?",
        none | above if likelier == "none" else above | none,
        "If they were forgotten, fill them in.",
    )
    return likelier, doubt
