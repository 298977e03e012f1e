"""The conditions worth considering: a full grid or a list, less what rules exclude."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from screenvoi import limits
from screenvoi.arrays import Codes, Mask
from screenvoi.errors import InputError
from screenvoi.reading.tables import Table, refuse
from screenvoi.studies.conditions import ConditionReader
from screenvoi.studies.factors import Factor, factor_index, level_code
from screenvoi.validation import Section, validated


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


def listed_conditions(table: Table, factors: Sequence[Factor]) -> Codes:
    check_grid_size(factors, len(table.rows))
    reader = ConditionReader(table, factors)
    codes, problems = [], []
    for row in table.rows:
        settings, faults = reader.read(row)
        problems += faults
        try:
            codes.append([] if faults else list(map(Factor.code, factors, settings, strict=True)))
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
