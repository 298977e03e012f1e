"""Read one results file into reactions, accounting for every row."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from screenvoi.errors import InputError, listing
from screenvoi.study import limits
from screenvoi.study.conditions import ConditionReader
from screenvoi.study.factors import Factor
from screenvoi.study.plates import Cell, is_matrix, results_by_well, rows_by_well
from screenvoi.study.settings import Level, ResultsFile
from screenvoi.study.sheets import Row, Sheet, read_sheets
from screenvoi.study.tables import Table, Unreadable, has_columns, refuse, table_with
from screenvoi.study.text import fold
from screenvoi.study.yields import (
    EXACT,
    Measurement,
    Response,
    in_percent,
    is_result,
    multiplier,
    read_value,
)

SUMMARY_ROW = re.compile(r"(total|sum|average|avg|mean|median|max|min|best|sd|std ?dev)(imum)?\b")


@dataclass(frozen=True)
class Reaction:
    settings: tuple[Level, ...]
    value: float  # percent, as recorded
    side: int
    line: int
    when: str = ""


@dataclass
class Results:
    """Everything that one file held."""

    name: str
    reactions: list[Reaction] = field(default_factory=list)
    not_run: list[tuple[tuple[Level, ...], list[str]]] = field(default_factory=list)  # with faults
    fractions: bool = False
    left_out: list[tuple[int, str]] = field(default_factory=list)  # row and reason

    def pending(self, value: float) -> list[Reaction]:
        """The rows with no result, given this one. Their conditions must now be readable."""
        refuse([fault for _, faults in self.not_run for fault in faults])
        return [Reaction(levels, value, EXACT, 0) for levels, _ in self.not_run]

    def account(self) -> str:
        censored = sum(reaction.side != EXACT for reaction in self.reactions)
        parts = [f"{len(self.reactions):,} used"]
        if censored:
            parts[0] += f" ({censored:,} of them censored, given only as a limit)"
        if self.not_run:
            parts.append(f"{len(self.not_run):,} not yet run")
        for reason in dict.fromkeys(reason for _, reason in self.left_out):
            lines = [line for line, why in self.left_out if why == reason]
            rows = f"row{'s' * (len(lines) > 1)} {listing(lines, 5)}"
            parts.append(f"{len(lines):,} left out as {reason} ({rows})")
        return f"{self.name}: {', '.join(parts)}.{' Read as fractions.' * self.fractions}"


def read_results(
    source: ResultsFile,
    folder: Path,
    factors: Sequence[Factor],
    response: Response,
    most: int = limits.RESULT_LINES,
) -> Results:
    sheets = read_sheets(folder / source.file, source.sheet, most)
    names = [factor.name for factor in factors if factor.name not in source.fixed]
    # A sheet that names its own conditions, as next_round.csv does, overrules any layout.
    if source.layout and not any(has_columns(sheet, names) for sheet in sheets):
        table = table_with(read_sheets(folder / source.layout), ["well", *names])
        if not response.is_yield and any(map(is_matrix, sheets)):
            raise InputError(
                f"{source.file} is a plate matrix, which has no room for {response.name}. Use a "
                "table with a `well` column and a column for each response."
            )
        entries = list(_wells(table, results_by_well(sheets, response.name)))
        name, header = sheets[0].path.name, response.name
    else:
        table = table_with(sheets, [*names, response.name])
        _require_conditions(table, names)
        if response.optional and table.column(response.name) is None:
            column = limits.COLUMNS  # past the end of every row
        else:
            column = table.columns([*names, response.name])[-1]
        entries = [(row, Cell(table.sheet, row, column)) for row in table.rows]
        name, header = table.sheet.name, table.header[column]

    timing = table.column(source.round) if source.round else None
    when = {cell.row.line: "" if timing is None else row[timing] for row, cell in entries}
    results = Results(name)
    reader = ConditionReader(table, factors, source.fixed)
    measured, problems = _sort_rows(reader, entries, response, results)
    reader.check_units([row for row, _ in entries])
    unit = response.unit or (source.unit if response.is_yield else None)
    factor = 1 if problems else multiplier([m for *_, m in measured], unit, header, name)
    results.fractions = factor != 1
    for settings, cell, measurement in measured:
        try:
            value = in_percent(measurement, factor, cell.text, response)
            line = cell.row.line
            results.reactions.append(Reaction(settings, value, measurement.side, line, when[line]))
        except Unreadable as error:
            problems.append(f"{cell.place}: {response.name} {error}")
    refuse(problems)
    return results


def _sort_rows(
    reader: ConditionReader, entries: list[tuple[Row, Cell]], response: Response, results: Results
) -> tuple[list[tuple[tuple[Level, ...], Cell, Measurement]], list[str]]:
    """Count rows that are no measurement in `results`; return the others, and the bad cells."""
    measured, problems = [], []
    for position, (row, cell) in enumerate(entries):
        settings, faults = reader.read(row)
        if faults and (reason := _not_a_reaction(reader, row, cell, position)):
            results.left_out.append((row.line, reason))
            continue
        problems += overflow(reader.table, row)
        try:
            if measurement := read_value(cell.text, response):
                measured.append((settings, cell, measurement))
                problems += faults
            else:
                results.not_run.append((settings, faults))
        except Unreadable as error:
            problems.append(f"{cell.place}: {response.name} {error}")
    return measured, problems


def _not_a_reaction(reader: ConditionReader, row: Row, cell: Cell, position: int) -> str | None:
    cells = reader.cells(row)
    if list(map(fold, cells)) == list(map(fold, reader.cells(reader.table.header))):
        return "a repeated header"
    if len(reader.read(row)[1]) < len(cells):
        return None
    note, labelled = "a note or total, with no conditions", sum(map(bool, cells))
    if is_result(cell.text):
        summary = any(SUMMARY_ROW.match(fold(text)) for text in cells)
        return note if summary or not labelled else None
    if position < 2:
        return "a row of units or labels"
    return note if labelled < min(2, len(cells)) else None


def overflow(table: Table, row: Row) -> list[str]:
    """A separator inside a cell shifts its neighbours, which could pass for other values."""
    width = len(table.header.cells)
    if table.sheet.tab or not any(row.cells[width:]):
        return []
    return [
        f"{table.sheet.name}, row {row.line} has {len(row.cells)} cells under {width} headings. "
        "Put quotes around names and decimals that hold the separator."
    ]


def _require_conditions(table: Table, names: Sequence[str]) -> None:
    absent = [name for name in names if table.column(name) is None]
    if absent == names and names and (is_matrix(table.sheet) or has_wells(table)):
        raise conditions_missing(table.sheet)


def has_wells(table: Table) -> bool:
    return any(fold(cell) in ("well", "location", "position") for cell in table.header.cells)


def conditions_missing(sheet: Sheet) -> InputError:
    return InputError(
        f"The conditions are missing from {sheet.name}: it has readings, but no columns that say "
        "what each reaction held. Add a column for each factor or, for a plate, name a file with "
        'a `well` column and the factors: `layout = "layout.csv"` under [screen], or --layout.'
    )


def _wells(layout: Table, results: dict[str, Cell]) -> Iterator[tuple[Row, Cell]]:
    held = rows_by_well(layout)
    for well, cell in results.items():
        if well not in held and cell.text:
            raise InputError(
                f"{cell.place}: well {well} has the result '{cell.text}' but is not in "
                f"{layout.sheet.name}. Add it there, with blank conditions if it is a control."
            )
    for well, row in held.items():
        yield row, results.get(well) or Cell(layout.sheet, row, limits.COLUMNS)
