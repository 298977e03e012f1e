"""Draft a study from a results file, noting whatever has to be asked first."""

import math
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import Any

from screenvoi import limits
from screenvoi.errors import InputError, listing
from screenvoi.reading.columns import MOST_LISTED_SETTINGS, Column, columns_of, is_round
from screenvoi.reading.doubts import Answers, Doubt
from screenvoi.reading.files import read_sheets
from screenvoi.reading.numbers import commas_are_unclear
from screenvoi.reading.plates import is_matrix, plate_size, results_by_well, rows_by_well
from screenvoi.reading.response_column import (
    doubt_of_scale,
    likely_response,
    refuse_other_response,
)
from screenvoi.reading.sheets import Sheet
from screenvoi.reading.survey import survey
from screenvoi.reading.tables import Table, likely_table, refuse, table_with
from screenvoi.reading.text import Level, Unreadable, quantity
from screenvoi.reading.units import header_unit, is_room_temperature, plain_number
from screenvoi.studies.results import conditions_missing, has_wells, well_column
from screenvoi.studies.settings import ResultsFile

STEPS_IN_A_RANGE = 6


@dataclass(frozen=True)
class Draft:
    """Each table of the study file, by column name."""

    source: ResultsFile
    response: str
    factors: dict[str, Any]  # a list of levels, or a range
    constants: dict[str, Level]
    units: dict[str, str]  # where the header gives none
    columns: dict[str, dict[str, str]]  # the role and the reason
    remarks: list[str]
    doubts: list[Doubt]
    wells: int | None  # of the plate that the screen was run on


def draft(source: ResultsFile, answers: Answers) -> Draft:
    table = _table(source, answers)
    answers = _as_the_header_has_them(answers, table)
    response, doubt = _response(table, source, answers.response)
    found = survey(table, response, answers)
    factors = found.having("factor")
    if not factors and not found.doubts:
        raise conditions_missing(table.sheet)
    for column in factors:
        if not found.roles[column].as_names:
            _refuse_bad_numbers(column, table)

    amounts = [c for c in factors if c.numbers and not found.roles[c].as_names]
    ranged = _to_give_as_ranges(amounts, factors)
    levels: dict[str, Any] = {
        c.name: _range(c) if c in ranged else c.levels if c in amounts else c.names for c in factors
    }
    # Temperatures and times come first, since a long list of constants is cut short.
    constants = sorted(found.having("constant"), key=_interest)
    with_units = [
        c for c in [*amounts, *constants] if c.numbers and c.unit and not header_unit(c.name)
    ]
    return Draft(
        source.model_copy(update={"blanks": found.blanks or None, "only": answers.only or None}),
        response.name,
        levels,
        {column.name: column.levels[0] for column in constants if column.name},
        {column.name: column.unit for column in with_units},
        {
            c.name or "(unnamed)": {"role": x.role, "reason": x.reason}
            for c, x in found.roles.items()
        },
        _remarks(factors, ranged),
        [doubt] if doubt else found.doubts or _doubts_of_size(levels),
        None if (at := well_column(table)) is None else plate_size([row[at] for row in table.rows]),
    )


def _table(source: ResultsFile, answers: Answers) -> Table:
    sheets = read_sheets(Path(source.file), source.sheet)
    if source.layout:
        table = table_with(read_sheets(Path(source.layout)), ["well"])
    elif any(map(is_matrix, sheets)):
        raise conditions_missing(sheets[0])
    else:
        named = [*filter(None, [answers.response]), *(answers.factors or [])]
        table = table_with(sheets, named) if named else likely_table(_with_yields(sheets))
    if not table.rows:
        raise InputError(f"{table.sheet.name} has a header but no reactions under it.")
    refuse([problem for row in table.rows for problem in table.overflow(row)])
    for place, name in enumerate(table.header.cells):
        if name and table.header.cells.index(name) < place:
            table.column(name)  # refuses a name that is there twice
    return table


def _with_yields(sheets: list[Sheet]) -> list[Sheet]:
    """A sheet of notes beside the results needs no question."""
    if len(sheets) == 1:
        return sheets
    tables = [likely_table([sheet]) for sheet in sheets]
    named = [
        t for t in tables if any(c.header.names_a_result for c in columns_of(t) if c.holds_readings)
    ]
    return [table.sheet for table in named] or sheets


def _as_the_header_has_them(answers: Answers, table: Table) -> Answers:
    def exact(name: str) -> str:
        return table.header[table.index(name)]

    return replace(
        answers,
        factors=answers.factors and [exact(name) for name in answers.factors],
        roles={exact(name): role for name, role in answers.roles.items()},
        blanks={exact(name): meaning for name, meaning in answers.blanks.items()},
        only={exact(name): level for name, level in answers.only.items()},
    )


def _response(table: Table, source: ResultsFile, name: str | None) -> tuple[Column, Doubt | None]:
    columns = columns_of(table)
    if source.layout:
        name = name or "yield"
        results = results_by_well(read_sheets(Path(source.file), source.sheet), name)
        by_line = {row.line: results.get(well) for well, row in rows_by_well(table).items()}
        cells = [by_line[row.line] for row in table.rows]
        column = Column(name, [cell.text if cell else "" for cell in cells])
    elif name:
        column = columns[table.index(name)]
    else:
        described = any(c.header.is_plain_setting and not c.is_scattered for c in columns)
        if has_wells(table) and not described and not any(c.header.is_plain_yield for c in columns):
            raise conditions_missing(table.sheet)
        table.sheet.require_values(range(len(columns)))
        column, doubt = likely_response(columns, table.sheet.name)
        settled_by_unit = source.unit and doubt and "Yes" in doubt.answers
        return column, None if settled_by_unit else doubt
    refuse_other_response(column.header)
    return column, None if source.unit else doubt_of_scale(column)


def _refuse_bad_numbers(column: Column, table: Table) -> None:
    """One slip must not turn a column of settings into names, or a thousand into one."""
    numbers = [cell for cell in column.filled if quantity(cell) or is_room_temperature(cell)]
    faults = {}
    if column.numbers and commas_are_unclear(numbers):
        advice = "could hold thousands or decimals. Write it without the comma."
        faults = {cell: f"'{cell}' {advice}" for cell in numbers if "," in cell}
    elif column.numbers and column.unit not in ("", "°C", "%", column.header.unit):
        advice = "has no unit, among cells that have. Use several units only if each cell has one."
        bare = [cell for cell in numbers if (found := quantity(cell)) and found[0] and not found[1]]
        faults = {cell: f"'{cell}' {advice}" for cell in bare}
    elif not column.numbers and len(numbers) >= 0.75 * len(column.filled):
        for cell in set(column.filled):
            try:
                plain_number(cell, column.unit)
                if cell not in numbers and any(map(str.isdigit, cell)):
                    raise Unreadable(f"'{cell}' is not a number, as the other settings are.")
            except Unreadable as error:
                faults[cell] = f"{error} Correct it, or give --role '{column.name}=names'."
    place = table.header.cells.index(column.name)
    bad = [row for row in table.rows if row[place] in faults]
    refuse([f"{table.sheet.place(row, place)}: {faults[row[place]]}" for row in bad])


def _interest(constant: Column) -> tuple[bool, ...]:
    header = constant.header
    signs = (
        header.is_temperature,
        bool(constant.unit),
        header.names_a_reagent,
        header.names_a_setting,
    )
    return tuple(not sign for sign in signs)


def _remarks(factors: list[Column], ranged: list[Column]) -> list[str]:
    remarks = [
        f"Taken as other spellings of a level of {column.name}: "
        f"{listing(column.other_spellings, 6)}. Add any that is a level of its own."
        for column in factors
        if column.other_spellings
    ]
    remarks += [
        f"{column.name} has words among its numbers, so all its levels are taken as names."
        for column in factors
        if column.holds_readings and not column.logged
    ]
    if ranged:
        remarks.append(
            f"Given as a range, since their settings follow no grid: "
            f"{listing([column.name for column in ranged])}. Each reaction is still used at its "
            "true setting."
        )
    return remarks


def _to_give_as_ranges(amounts: list[Column], factors: list[Column]) -> list[Column]:
    """Numbers that an optimiser or a pump chose, and not a person from a list."""

    def unround(column: Column) -> bool:
        return not all(is_round(float(level)) for level in column.levels)

    def has_near_twins(column: Column) -> bool:
        values = [float(level) for level in column.levels]
        gaps = [high - low for low, high in pairwise(values)]
        return unround(column) and min(gaps, default=math.inf) < 0.02 * (values[-1] - values[0])

    free = [
        column
        for column in amounts
        if len(column.levels) > max(MOST_LISTED_SETTINGS, len(column.cells) // 8)
        or (has_near_twins(column) and column.counts.min() == 1)
    ]
    ranged = [c for c in amounts if c in free or (free and len(c.levels) > 2 and unround(c))]
    size = math.prod(STEPS_IN_A_RANGE if c in ranged else len(c.levels) for c in factors)
    if size > limits.CONDITIONS:
        return [c for c in amounts if c in ranged or len(c.levels) > STEPS_IN_A_RANGE]
    return ranged


def _range(column: Column) -> dict[str, float]:
    """Round steps inside what was run, because settings beyond it may not be safe."""
    low, high = float(column.levels[0]), float(column.levels[-1])
    grain = 10.0 ** math.floor(math.log10((high - low) / 10))
    first, last = math.ceil(low / grain - 1e-9), math.floor(high / grain + 1e-9)
    for count in (STEPS_IN_A_RANGE, 5, 8, 7, 4):  # from end to end, if that comes out round
        if (last - first) % count == 0:
            return {
                "from": first * grain,
                "to": last * grain,
                "step": (last - first) // count * grain,
            }
    rough = (high - low) / STEPS_IN_A_RANGE
    scale = 10.0 ** math.floor(math.log10(rough))
    step = max(scale * size for size in (1, 2, 2.5, 5) if scale * size <= rough * (1 + 1e-9))
    start, stop = math.ceil(low / step - 1e-9) * step, math.floor(high / step + 1e-9) * step
    return {"from": start, "to": stop, "step": step}


def _doubts_of_size(levels: dict[str, Any]) -> list[Doubt]:
    sizes = {
        name: len(x) if isinstance(x, list) else round((x["to"] - x["from"]) / x["step"]) + 1
        for name, x in levels.items()
    }
    conditions = math.prod(sizes.values())
    few = len(sizes) <= limits.FACTORS and max(sizes.values()) <= limits.LEVELS
    if few and conditions <= limits.CONDITIONS:
        return []
    largest = sorted(sizes, key=lambda name: -sizes[name])
    question = (
        f"The {len(sizes)} columns taken as factors make {conditions:,} conditions: "
        f"{listing([f'{name} ({sizes[name]:,})' for name in largest], 25)}. The limits are "
        f"{limits.FACTORS} factors, {limits.LEVELS:,} levels and {limits.CONDITIONS:,} conditions. "
        "Which of them is not a factor?"
    )
    answers = {name: {"role": f"{name}=note"} for name in largest[: limits.FACTORS]}
    otherwise = "If all are, list fewer levels in the draft, or name `candidates` under [screen]."
    return [Doubt(question, answers, otherwise)]
