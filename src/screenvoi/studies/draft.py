"""Draft a study from a results file, noting whatever has to be asked first."""

import math
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from screenvoi import limits
from screenvoi.errors import InputError, listing
from screenvoi.reading import layout
from screenvoi.reading.columns import MOST_LISTED_SETTINGS, Column, columns_of, is_round
from screenvoi.reading.doubts import Answers, Doubt
from screenvoi.reading.files import read_sheets
from screenvoi.reading.numbers import commas_are_unclear
from screenvoi.reading.plates import is_matrix, plate_size, results_by_well, rows_by_well
from screenvoi.reading.response_column import (
    doubt_of_goal,
    doubt_of_scale,
    likely_response,
)
from screenvoi.reading.sheets import Sheet
from screenvoi.reading.survey import survey
from screenvoi.reading.tables import Table, likely_table, refuse, table_with
from screenvoi.reading.text import Level, Unreadable, quantity
from screenvoi.reading.units import header_unit, is_room_temperature, plain_number
from screenvoi.reading.yields import LARGEST_FRACTION
from screenvoi.studies.response import Response
from screenvoi.studies.results import conditions_missing, has_wells, well_column
from screenvoi.studies.settings import Objective, ResultsFile
from screenvoi.validation import validated

STEPS_IN_A_RANGE = 6  # that a range counts as, in judging the size of a grid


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
    objective: dict[str, Any]
    requirements: list[dict[str, Any]]
    could_be_limited: list[str]  # other results that usually have a limit, and have none yet

    @property
    def as_response(self) -> Response:
        given = {"response": self.response, **self.objective}
        return validated(Objective, given, "the options").as_response


def draft(source: ResultsFile, answers: Answers) -> Draft:
    table = _table(source, answers)
    answers = _as_the_header_has_them(answers, table)
    response, doubt = _response(table, source, answers)
    if not (goal := answers.objective.get("goal")):
        doubt = doubt or doubt_of_goal(response)
    elif goal == "minimise" and response.header.is_plain_yield and not answers.response:
        raise InputError(
            f"--goal minimise would minimise '{response.name}'. Name the column to minimise with "
            "--response."
        )
    found = survey(table, response, answers)
    factors = found.having("factor")
    if not factors and not found.doubts:
        raise conditions_missing(table.sheet)
    for column in factors:
        if not found.roles[column].as_names:
            _refuse_bad_numbers(column, table)

    amounts = [c for c in factors if c.numbers and not found.roles[c].as_names]
    across = answers.objective.get("across")
    settings = [column for column in amounts if column.name != across]
    ranged = _to_give_as_ranges(settings, factors)
    levels: dict[str, Any] = {
        c.name: _range(c) if c in ranged else c.levels if c in amounts else c.names for c in factors
    }
    # Temperatures and times come first, since a long list of constants is cut short.
    constants = sorted(found.having("constant"), key=_interest)
    with_units = [
        c for c in [*amounts, *constants] if c.numbers and c.unit and not header_unit(c.name)
    ]
    block = source.block or _block(found.having("identifier"), factors)
    reading = {"blanks": found.blanks or None, "only": answers.only or None, "block": block}
    limited = [each["response"] for each in answers.requirements]
    return Draft(
        source.model_copy(update=reading),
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
        _objective(response, answers),
        [_requirement(each, table, answers) for each in answers.requirements],
        [
            c.name
            for c in found.having("result")
            if (c.header.excess or c.header.names_an_impurity) and c.name not in limited
        ],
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

    objective, roles = dict(answers.objective), dict(answers.roles)
    requirements = [each | {"response": exact(each["response"])} for each in answers.requirements]
    roles |= {each["response"]: "result" for each in requirements}
    if across := objective.get("across"):
        objective["across"], roles[across] = exact(across), "names"
    return replace(
        answers,
        objective=objective,
        requirements=requirements,
        factors=answers.factors and [exact(name) for name in answers.factors],
        roles={exact(name): role for name, role in roles.items()},
        blanks={exact(name): meaning for name, meaning in answers.blanks.items()},
        only={exact(name): level for name, level in answers.only.items()},
    )


def _response(table: Table, source: ResultsFile, answers: Answers) -> tuple[Column, Doubt | None]:
    columns, name = columns_of(table), answers.response
    described = source.unit or "range" in answers.objective or "goal" in answers.objective
    if source.layout:
        name = name or "yield"
        results = results_by_well(read_sheets(Path(source.file), source.sheet), name)
        by_line = {row.line: results.get(well) for well, row in rows_by_well(table).items()}
        cells = [by_line[row.line] for row in table.rows]
        column = Column(name, [cell.text if cell else "" for cell in cells])
    elif name:
        column = columns[table.index(name)]
    else:
        has_settings = any(c.header.is_plain_setting and not c.is_scattered for c in columns)
        if (
            has_wells(table)
            and not has_settings
            and not any(c.header.is_plain_yield for c in columns)
        ):
            raise conditions_missing(table.sheet)
        table.sheet.require_values(range(len(columns)))
        column, doubt = likely_response(columns, table.sheet.name)
        settled = described and doubt and "Yes" in doubt.answers
        return column, None if settled else doubt
    return column, None if described else doubt_of_scale(column)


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
            f"Taken as continuous: {listing([column.name for column in ranged])}. Any round "
            "setting "
            "in the range can be proposed. To restrict one, list its settings or add a `step`."
        )
    return remarks


def _to_give_as_ranges(amounts: list[Column], factors: list[Column]) -> list[Column]:
    """Numbers that a design, an optimiser or a pump chose, and not a person from a list."""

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
    explored = _were_explored(amounts, factors)
    ranged = [
        c for c in amounts if c in free + explored or (free and len(c.levels) > 2 and unround(c))
    ]
    size = math.prod(STEPS_IN_A_RANGE if c in ranged else len(c.levels) for c in factors)
    if size > limits.CONDITIONS:
        return [c for c in amounts if c in ranged or len(c.levels) > STEPS_IN_A_RANGE]
    return ranged


def _were_explored(amounts: list[Column], factors: list[Column]) -> list[Column]:
    """The settings of a DoE or of a series, where a value in between is as good a candidate."""
    if len(factors) > 1 and layout.is_full_grid(factors):  # a plate, whose levels were chosen
        return []
    is_series = len(factors) == 1 or layout.is_one_at_a_time(factors)
    if is_series or 2 * len(amounts) > len(factors):
        # Small whole numbers with no unit may count washes or portions.
        return [
            c
            for c in amounts
            if (c.unit or c.header.names_a_setting or c.levels[-1] not in range(6))
            and (len(c.levels) > 2 or not is_series)
        ]
    return []


def _range(column: Column) -> dict[str, float]:
    """Round ends inside what was run, because settings beyond it may not be safe."""
    low, high = float(column.levels[0]), float(column.levels[-1])
    grain = 10.0 ** math.floor(math.log10((high - low) / 10))
    first, last = math.ceil(low / grain - 1e-9), math.floor(high / grain + 1e-9)
    return {
        "from": low if is_round(low) else first * grain,
        "to": high if is_round(high) else last * grain,
    }


def _objective(response: Column, answers: Answers) -> dict[str, Any]:
    """What the header implies is written out, so that the chemist sees it."""
    header, found = response.header, dict[str, Any]()
    if header.names_something_unwanted:
        found["goal"] = "minimise"
    if header.has_no_top:
        found["range"] = [
            0 if np.nanmin(response.readings, initial=0) >= 0 else -math.inf,
            math.inf,
        ]
    if answers.either_hand and header.excess == "ee":
        found["either_hand"] = True
    return found | answers.objective


def _requirement(given: dict[str, Any], table: Table, answers: Answers) -> dict[str, Any]:
    column, least = columns_of(table)[table.index(given["response"])], given.get("at_least")
    if answers.either_hand and column.header.excess == "ee":
        given = given | {"either_hand": True}
    small = np.nanmax(np.abs(column.readings), initial=0) <= LARGEST_FRACTION
    if small and isinstance(least, float) and least > 10 and not column.header.has_no_top:
        given = given | {"unit": "fraction"}  # as percentages, none would come near the limit
    return given


def _block(notes: list[Column], factors: list[Column]) -> str | None:
    """A column of days or plates, if some condition was run in more than one of them."""
    for column in notes:
        named = {"day", "date", "plate", "block", "batch"} & set(column.header.words)
        if named and factors and 1 < len(column.counts) <= len(column.cells) / 4:
            rows = len(column.cells)
            if layout.combinations_run([*factors, column], rows) > layout.combinations_run(
                factors, rows
            ):
                return column.name
    return None


def _doubts_of_size(levels: dict[str, Any]) -> list[Doubt]:
    sizes = {name: len(x) if isinstance(x, list) else 1 for name, x in levels.items()}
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
