"""The conditions that a study ranges over."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from screenvoi.arrays import Codes, Indices, Mask, positions
from screenvoi.reading.text import Level
from screenvoi.studies.candidates import on_grid
from screenvoi.studies.factors import Factor, level_text


@dataclass(frozen=True)
class Space:
    """Elsewhere, a condition is the number of its row in `conditions`."""

    factors: tuple[Factor, ...]
    conditions: Codes  # every candidate and every condition tried, sorted
    allowed: Mask  # false for a condition that was tried but that a rule excludes
    constants: tuple[Factor, ...] = ()  # each with the one level that it was held at
    families: dict[str, dict[str, list[Level]]] = field(default_factory=dict)
    # In a widened space, the conditions after this many have a level that nobody has listed.
    listed_count: int | None = None
    rules: list[dict[str, Any]] = field(default_factory=list)  # each [[exclude]]

    @classmethod
    def all_allowed(cls, factors: tuple[Factor, ...], conditions: Codes) -> Space:
        return cls(factors, conditions, np.ones(len(conditions), bool))

    @cached_property
    def candidates(self) -> Indices:
        """The allowed conditions on the declared grid, tried or not."""
        return np.flatnonzero(self.allowed & on_grid(self.factors, self.conditions))

    @cached_property
    def is_new(self) -> Mask:
        return np.arange(len(self.conditions)) >= (self.listed_count or len(self.conditions))

    @cached_property
    def listed(self) -> Space:
        """As it was before it was widened. Its conditions keep their numbers."""
        if (count := self.listed_count) is None:
            return self
        factors = tuple(replace(factor, new=()) for factor in self.factors if not factor.held)
        conditions = self.conditions[:count, : len(factors)]
        allowed = self.allowed[:count]
        return replace(
            self, factors=factors, conditions=conditions, allowed=allowed, listed_count=None
        )

    def condition(self, index: int) -> dict[str, Level]:
        """A constant is among these only where it is changed."""
        settings = zip(self.factors, self.conditions[index].tolist(), strict=True)
        return {
            factor.name: factor.shown(code) for factor, code in settings if code or not factor.held
        }

    def whole_condition(self, index: int) -> dict[str, Level]:
        return {each.name: each.declared[0] for each in self.constants} | self.condition(index)

    def find(self, conditions: Sequence[Sequence[Level]]) -> Indices:
        """The number of each condition given by its levels, or -1 where there is none."""
        numbers = [{label: n for n, label in enumerate(f.labels, 1)} for f in self.factors]
        codes = [
            [known.get(level_text(level), 0) for known, level in zip(numbers, levels, strict=True)]
            for levels in conditions
        ]
        return positions(self.conditions + 1, np.array(codes, np.int16).reshape(-1, len(numbers)))

    def frame(self, indices: Indices | slice = slice(None)) -> pd.DataFrame:
        """Conditions with one column a factor: numbers as numbers, names as categories."""
        columns: dict[str, Any] = {}
        for factor, codes in zip(self.factors, self.conditions[indices].T, strict=True):
            if factor.held and not codes.any():
                continue
            if factor.numeric and np.isin(codes, factor.new_codes).any():
                columns[factor.name] = np.array([factor.shown(code) for code in codes], object)
            elif factor.numeric:
                columns[factor.name] = np.array(factor.levels)[codes]
            else:
                columns[factor.name] = pd.Categorical.from_codes(codes, pd.Index(factor.labels))
        return pd.DataFrame(columns)
