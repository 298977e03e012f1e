"""The conditions worth considering: a full grid or a list, less what rules exclude."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from screenvoi.arrays import Codes, Indices, Mask
from screenvoi.errors import InputError, unknown
from screenvoi.study import limits
from screenvoi.study.conditions import ConditionReader
from screenvoi.study.factors import Factor, level_text
from screenvoi.study.settings import Section, validated
from screenvoi.study.sheets import read_sheets
from screenvoi.study.tables import Unreadable, refuse, table_with


class Bounds(Section):
    above: float = -math.inf
    below: float = math.inf


def check_grid_size(factors: Sequence[Factor], listed: int | None = None) -> None:
    size = math.prod(len(factor.declared) for factor in factors)
    if size > limits.CONDITIONS and (listed is None or listed > limits.SCATTERED_CONDITIONS):
        raise InputError(
            f"The factors make {size:,} conditions; the limit is {limits.CONDITIONS:,}. Drop "
            f"levels, use larger steps, or list up to {limits.SCATTERED_CONDITIONS:,} conditions "
            'in a file named by `candidates = "grid.csv"` under [screen].'
        )


def full_grid(factors: Sequence[Factor]) -> Codes:
    shape = [len(factor.declared) for factor in factors]
    return np.indices(shape, np.int16).reshape(len(shape), -1).T


def on_grid(factors: Sequence[Factor], conditions: Codes) -> Mask:
    return (conditions < [len(factor.declared) for factor in factors]).all(1)


def listed_conditions(path: Path, factors: Sequence[Factor]) -> Codes:
    table = table_with(read_sheets(path, most=limits.TABLE_LINES), [f.name for f in factors])
    check_grid_size(factors, len(table.rows))
    reader = ConditionReader(table, factors, {})
    codes, problems = [], []
    for row in table.rows:
        settings, faults = reader.read(row)
        problems += faults
        try:
            codes.append([] if faults else list(map(Factor.code, factors, settings)))
        except KeyError as level:
            problems.append(
                f"{table.sheet.name}, row {row.line}: {level} is not a declared setting. Add it "
                "under [factors]."
            )
    refuse(problems)
    return np.array(codes, np.int16).reshape(-1, len(factors))


def excluded(codes: Codes, factors: Sequence[Factor], rules: list[dict[str, Any]]) -> Mask:
    """Which conditions meet every clause of some rule."""
    hit = np.zeros(len(codes), bool)
    for number, rule in enumerate(rules, 1):
        where = f"[[exclude]] rule {number}"
        if not rule:
            raise InputError(f"{where} is empty, so it would exclude everything. Remove it.")
        meets = np.ones(len(codes), bool)
        for name, clause in rule.items():
            column = factor_index(factors, name, where)
            meets &= _levels_meeting(factors[column], clause, where)[codes[:, column]]
        hit |= meets
    return hit


def factor_index(factors: Sequence[Factor], name: str, where: str) -> int:
    names = [factor.name for factor in factors]
    if name not in names:
        raise InputError(f"{where} names '{name}', which is not a factor. {unknown(name, names)}")
    return names.index(name)


def level_code(factor: Factor, level: Any, where: str) -> int:
    try:
        return factor.code(factor.read(level_text(level)))
    except Unreadable as error:
        raise InputError(f"In {where}, {error}") from None
    except (KeyError, TypeError):
        raise InputError(f"In {where}, {level!r} is not a level of {factor.name}.") from None


def _levels_meeting(factor: Factor, clause: Any, where: str) -> Mask:
    if isinstance(clause, dict) and factor.numeric:
        bounds, values = validated(Bounds, clause, where), np.array(factor.levels, float)
        if bounds.above >= bounds.below:
            raise InputError(
                f"In {where}, no {factor.name} is both above {bounds.above:g} and below "
                f"{bounds.below:g}. To exclude both ends, write two rules."
            )
        return (values > bounds.above) & (values < bounds.below)
    named = clause if isinstance(clause, list) else [clause]
    return np.isin(range(len(factor.levels)), [level_code(factor, each, where) for each in named])


def distinct(codes: NDArray[np.integer]) -> tuple[Indices, Indices]:
    """Where each distinct row first stands, in sorted order, and each row's place among those."""
    key = np.zeros(len(codes), np.int64)
    for column in codes.T:
        if key.max(initial=0) > 2**40:
            key = np.unique(key, return_inverse=True)[1]
        key = key * (int(column.max(initial=0)) + 1) + column
    return np.unique(key, return_index=True, return_inverse=True)[1:]
