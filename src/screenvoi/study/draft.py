"""Draft a study file from a results file."""

import json
import math
import os
import textwrap
from dataclasses import dataclass
from pathlib import Path

from screenvoi.errors import InputError, listing
from screenvoi.study import limits
from screenvoi.study.columns import Column, columns_of, likely_factors, likely_response
from screenvoi.study.plates import is_matrix
from screenvoi.study.results import conditions_missing, has_wells
from screenvoi.study.settings import Economics, ResultsFile
from screenvoi.study.sheets import read_sheets
from screenvoi.study.tables import Table, likely_table, table_with
from screenvoi.study.text import number_text

MOST_LISTED_SETTINGS = 12
STEPS_IN_A_RANGE = 6


@dataclass(frozen=True)
class Draft:
    source: ResultsFile
    response: str
    factors: dict[str, str]  # the levels of each, as TOML
    choices: list[str]  # what was chosen and why

    def text(self, economics: Economics, folder: Path) -> str:
        """The study file, to be saved in `folder`."""
        screen = {"file": ""} | self.source.model_dump(exclude_defaults=True)  # `file` first
        for name in screen.keys() & {"file", "layout"}:
            screen[name] = Path(os.path.relpath(screen[name], folder)).as_posix()
        amounts = economics.model_dump(exclude_defaults=True)
        notes = {
            "value_per_point": "what one more point of yield is worth at the plant",
            "cost_per_reaction": "each further reaction, analysis included",
            "cost_per_round": "setting up a round, and the delay",
            "currency": "only for display",
        }
        lines = [
            *(f"# {line}" for choice in self.choices for line in textwrap.wrap(choice, 96)),
            "",
            f"title = {_toml(Path(self.source.file).stem.replace('_', ' '))}",
            "\n[screen]  # for a further round, make `file` a list and add its results file",
            *(f"{name} = {_toml(value)}" for name, value in screen.items()),
            f"response = {_toml(self.response)}",
            "\n[factors]  # add every level worth considering, screened or not",
            *(f"{_toml(name)} = {levels}" for name, levels in self.factors.items()),
            "\n[economics]",
            *(f"{name} = {_toml(value)}  # {notes[name]}" for name, value in amounts.items()),
        ]
        return "\n".join(lines) + "\n"


def draft(source: ResultsFile, response: str | None, factors: list[str] | None) -> Draft:
    sheets = read_sheets(Path(source.file), source.sheet)
    if source.layout:
        table = table_with(read_sheets(Path(source.layout)), ["well"])
        response = response or "yield"
    elif any(map(is_matrix, sheets)):
        raise conditions_missing(sheets[0])
    else:
        named = [*([response] if response else []), *(factors or [])]
        table = table_with(sheets, named) if named else likely_table(sheets)
    if not table.rows:
        raise InputError(f"{table.sheet.name} has a header but no reactions under it.")

    columns = columns_of(table)
    if not source.layout:
        outcome = _response(table, columns, response)
        response = outcome.name
        columns = [column for column in columns if column is not outcome]
    left_out: dict[str, list[str]] = {}
    if factors:
        wanted = [table.header[column] for column in table.columns(factors)]
        chosen = [column for column in columns if column.name in wanted]
    else:
        chosen, left_out = likely_factors(columns)
    if not chosen:
        raise conditions_missing(table.sheet)

    ranged = _to_give_as_ranges(chosen)
    choices = [f"Response: {response}.", f"Factors: {listing([c.name for c in chosen], 20)}."]
    if ranged:
        choices.append(
            f"Given as a range, since their settings follow no grid: {listing(ranged)}. Each "
            "reaction is still used at its true setting."
        )
    choices += [
        f"Taken as other spellings of a level of {c.name}: {listing(c.merged, 6)}. Add any that is "
        "a level of its own."
        for c in chosen
        if c.merged
    ]
    choices += [f"Left out ({reason}): {listing(names, 8)}." for reason, names in left_out.items()]
    levels = {c.name: _range(c) if c.name in ranged else _toml(c.levels) for c in chosen}
    return Draft(source, str(response), levels, choices)


def _response(table: Table, columns: list[Column], name: str | None) -> Column:
    if name:
        return columns[table.index(name)]
    if found := likely_response(columns, table.sheet.name):
        return found
    if has_wells(table) and all(c.numbers for c in likely_factors(columns)[0]):
        raise conditions_missing(table.sheet)
    raise InputError(
        f"No column of {table.sheet.name} looks like a yield. Name it with --response: "
        f"{listing([column.name for column in columns if column.name])}."
    )


def _to_give_as_ranges(columns: list[Column]) -> list[str]:
    """Numbers with many settings, unless each recurs and so belongs to a grid."""
    numeric = [column for column in columns if column.numbers]
    ranged = [
        column.name
        for column in numeric
        if len(column.levels) > max(MOST_LISTED_SETTINGS, len(column.cells) // 8)
    ]
    size = math.prod(STEPS_IN_A_RANGE if c.name in ranged else len(c.levels) for c in columns)
    if size > limits.CONDITIONS:
        return [column.name for column in numeric if len(column.levels) > STEPS_IN_A_RANGE]
    return ranged


def _range(column: Column) -> str:
    """Round steps inside what was run, because settings beyond it may not be safe."""
    low, high = float(column.levels[0]), float(column.levels[-1])
    rough = (high - low) / STEPS_IN_A_RANGE
    scale = 10.0 ** math.floor(math.log10(rough))
    step = max(scale * size for size in (1, 2, 2.5, 5) if scale * size <= rough * (1 + 1e-9))
    start, stop = math.ceil(low / step - 1e-9) * step, math.floor(high / step + 1e-9) * step
    return f"{{ from = {_toml(start)}, to = {_toml(stop)}, step = {_toml(step)} }}"


def _toml(value: object) -> str:
    if isinstance(value, list):
        items = [_toml(item) for item in value]
        if len(inline := ", ".join(items)) <= 76:
            return f"[{inline}]"
        return "[\n" + "".join(f"  {item},\n" for item in items) + "]"
    if isinstance(value, float):
        return number_text(value)
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
