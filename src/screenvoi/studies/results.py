"""Read one results file into reactions, accounting for every row."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from screenvoi import limits
from screenvoi.errors import InputError, listing
from screenvoi.reading.columns import filled_in
from screenvoi.reading.files import read_sheets
from screenvoi.reading.headers import Header
from screenvoi.reading.numbers import could_be_thousands
from screenvoi.reading.plates import Cell, is_matrix, results_by_well, rows_by_well
from screenvoi.reading.sheets import Row, Sheet
from screenvoi.reading.tables import Table, has_columns, refuse, table_with
from screenvoi.reading.text import Level, Unreadable, fold, quantity
from screenvoi.reading.yields import EXACT, Measurement
from screenvoi.studies.conditions import ConditionReader
from screenvoi.studies.factors import Factor
from screenvoi.studies.response import Response
from screenvoi.studies.settings import ResultsFile

WELL_WORDS = {"well", "location", "position", "id"}


@dataclass(frozen=True)
class Reaction:
    settings: tuple[Level, ...]
    value: float  # in the response's own unit, as recorded
    side: int
    line: int
    when: str = ""
    block: str = ""
    others: dict[str, str] = field(default_factory=dict)  # cells that the model takes as data


@dataclass
class Results:
    """Everything that one file held."""

    name: str
    reactions: list[Reaction] = field(default_factory=list)
    not_run: list[tuple[tuple[Level, ...], list[str]]] = field(default_factory=list)  # with faults
    fractions: bool = False
    left_out: list[tuple[int, str]] = field(default_factory=list)  # row and reason
    notes: list[str] = field(default_factory=list)  # what some cells were taken to mean
    columns: list[str] = field(default_factory=list)  # the header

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
            rows = f"{'rows' if len(lines) > 1 else 'row'} {listing(lines, 5)}"
            parts.append(f"{len(lines):,} left out as {reason} ({rows})")
        notes = ["Read as fractions."] if self.fractions else []
        return " ".join([f"{self.name}: {', '.join(parts)}.", *notes, *self.notes])


def read_results(
    source: ResultsFile,
    folder: Path,
    factors: Sequence[Factor],
    response: Response,
    most: int = limits.RESULT_LINES,
    constants: Sequence[Factor] = (),
    optional: bool = False,
    for_model: Mapping[str, str] | None = None,
) -> Results:
    """If the response is `optional`, a file without its column has no results.

    `for_model` has the header of each further column to read, by its name in Stan.
    """
    sheets = read_sheets(folder / source.file, source.sheet, most)
    names = [factor.name for factor in factors if factor.name not in source.fixed]
    # A sheet that names its own conditions, as next_round.csv does, overrules any layout.
    if source.layout and not any(has_columns(sheet, names) for sheet in sheets):
        table = table_with(read_sheets(folder / source.layout), ["well", *names])
        if response.is_limited and any(map(is_matrix, sheets)):
            raise InputError(
                f"{source.file} is a plate matrix, which has no room for {response.name}. Use a "
                "table with a `well` column and a column for each response."
            )
        entries = list(_wells(table, results_by_well(sheets, response.name)))
        name, header = sheets[0].path.name, response.name
    else:
        table = table_with(sheets, [*names, response.name])
        _require_conditions(table, names)
        if optional and table.column(response.name) is None:
            column = limits.COLUMNS  # past the end of every row
        else:
            column = table.columns([*names, response.name])[-1]
        entries = [(row, Cell(table.sheet, row, column)) for row in table.rows]
        name, header = table.sheet.name, table.header[column]

    timing = table.column(source.round) if source.round else None
    when = {cell.row.line: "" if timing is None else row[timing] for row, cell in entries}
    blocks = _block_labels(table, source.block, entries)
    reader = ConditionReader(table, factors, source.fixed, source.blanks)
    results = Results(name, left_out=[*table.left_out], notes=reader.notes)
    results.columns = [cell for cell in table.header.cells if cell]
    entries = _only_the_wanted(table, entries, source.only or {}, results)
    measured, problems = _sort_rows(reader, entries, response, results)
    used = {cell.row.line for _, cell, _ in measured}
    rows = [row for row, cell in entries if cell.row.line in used]
    if response.unit != "%" and could_be_thousands([cell.text for _, cell, _ in measured]):
        problems += [
            f"{cell.place}: '{cell.text}' could hold thousands or decimals. Write it without the "
            "comma."
            for _, cell, _ in measured
            if "," in cell.text
        ]
    problems += _changed_constants(table, constants, rows)
    places = {name: table.index(column) for name, column in (for_model or {}).items()}
    problems += _unusable_cells(table, places, rows)
    others = {
        cell.row.line: {name: row[at] for name, at in places.items()} for row, cell in entries
    }
    if hidden := [c.row.line for _, c, _ in measured if c.row.line in c.sheet.hidden_lines]:
        results.notes.append(
            f"Hidden rows are used too: {listing(hidden, 5)}. Delete any that should not be."
        )
    found = [measurement for *_, measurement in measured]
    factor = 1 if problems else response.multiplier(found, source.unit, header, name)
    results.fractions = factor != 1
    for settings, cell, measurement in measured:
        try:
            value = response.checked(measurement, factor, cell.text)
            line = cell.row.line
            results.reactions.append(
                Reaction(
                    settings, value, measurement.side, line, when[line], blocks[line], others[line]
                )
            )
        except Unreadable as error:
            problems.append(f"{cell.place}: {response.name} {error}")
    refuse(problems)
    return results


def _block_labels(
    table: Table, name: str | None, entries: list[tuple[Row, Cell]]
) -> dict[int, str]:
    """By line. A day or a plate is often written only on its first row."""
    column = table.column(name) if name else None
    cells = ["" if column is None else row[column] for row, _ in entries]
    labels = filled_in(cells, "above", numeric=False)
    return {cell.row.line: label for (_, cell), label in zip(entries, labels, strict=True)}


def _sort_rows(
    reader: ConditionReader, entries: list[tuple[Row, Cell]], response: Response, results: Results
) -> tuple[list[tuple[tuple[Level, ...], Cell, Measurement]], list[str]]:
    """Count rows that are no measurement in `results`; return the others, and the bad cells."""
    measured, problems = [], []
    for row, cell in entries:
        if reader.has_no_conditions(row):
            results.left_out.append((row.line, "having no conditions"))
            continue
        settings, faults = reader.read(row)
        problems += reader.table.overflow(row)
        try:
            if measurement := response.read(cell.text):
                measured.append((settings, cell, measurement))
                problems += faults
            else:
                results.not_run.append((settings, faults))
        except Unreadable as error:
            problems.append(f"{cell.place}: {response.name} {error}")
    return measured, problems


def _only_the_wanted(
    table: Table, entries: list[tuple[Row, Cell]], only: dict[str, str], results: Results
) -> list[tuple[Row, Cell]]:
    """A file without such a column, as a later round may be, is all of the wanted kind."""
    for name, level in only.items():
        if (place := table.column(name)) is not None:
            cells = filled_in([row[place] for row in table.rows], "above", numeric=False)
            pairs = zip(table.rows, cells, strict=True)
            others = {row.line for row, cell in pairs if cell and fold(cell) != fold(level)}
            results.left_out += [(line, f"another {name}") for line in sorted(others)]
            entries = [(row, cell) for row, cell in entries if row.line not in others]
    return entries


def _changed_constants(table: Table, constants: Sequence[Factor], rows: list[Row]) -> list[str]:
    """Reactions at another setting must not be pooled with the rest."""
    problems = []
    for constant in (each for each in constants if table.column(each.name) is not None):
        held, place = constant.declared[0], table.index(constant.name)
        reader = ConditionReader(table, [constant], {constant.name: held})
        problems += [
            f"{table.sheet.place(row, place)}: {constant.name} is '{row[place]}', but the study "
            f"holds it at {constant.labels[0]}. Move it from [constants] to [factors], with both."
            for row in rows
            if reader.read(row)[0] != (held,)
        ]
    return problems


def _unusable_cells(table: Table, places: dict[str, int], rows: list[Row]) -> Iterator[str]:
    """Among those that the model takes. One slip must not turn numbers into names."""
    for name, place in places.items():
        numbers = sum(quantity(row[place]) is not None for row in rows) > len(rows) / 2
        for row in rows:
            if not row[place] or (numbers and not quantity(row[place])):
                needed = "a number" if numbers else "a value"
                yield (
                    f"{table.sheet.place(row, place)}: {table.header[place]} is '{row[place]}', "
                    f"and model.data.{name} needs {needed} in every row. Fill it in."
                )


def _require_conditions(table: Table, names: Sequence[str]) -> None:
    absent = [name for name in names if table.column(name) is None]
    if absent == names and names and (is_matrix(table.sheet) or has_wells(table)):
        raise conditions_missing(table.sheet)


def has_wells(table: Table) -> bool:
    return well_column(table) is not None


def well_column(table: Table) -> int | None:
    words = [set(Header(cell).words) for cell in table.header.cells]
    return next((n for n, x in enumerate(words) if x - {"id"} and x <= WELL_WORDS), None)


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
