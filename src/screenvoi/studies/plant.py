"""What a condition has to cope with at the plant: several substrates, and settings that drift."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from screenvoi.arrays import Codes, Indices, distinct
from screenvoi.reading.text import number_text
from screenvoi.studies.factors import Factor

type Summary = Literal["mean", "worst"]


@dataclass(frozen=True)
class Plant:
    across: str | None = None  # a factor that is not ours to choose
    summary: Summary = "mean"  # over its levels
    tolerance: dict[str, float] = field(default_factory=dict)  # how far a setting strays each way

    @property
    def varies(self) -> bool:
        """Does the plant see more than the one reaction that was screened?"""
        return bool(self.across or self.tolerance)

    def column(self, factors: tuple[Factor, ...]) -> int:
        return [factor.name for factor in factors].index(self.across or "")

    def groups(self, factors: tuple[Factor, ...], conditions: Codes) -> Indices:
        """One number for the reactions that differ only in their substrate."""
        if not self.across:
            return np.arange(len(conditions))
        return distinct(np.delete(conditions, self.column(factors), 1))[1]

    def on_every_substrate(self, factors: tuple[Factor, ...], conditions: Codes) -> Codes:
        """By condition, substrate and factor."""
        if not self.across:
            return conditions[:, None]
        column = self.column(factors)
        count = len(factors[column].declared)
        found = np.repeat(conditions[:, None], count, axis=1)
        found[..., column] = np.arange(count)
        return found

    def drifted(
        self, factors: tuple[Factor, ...], conditions: Codes
    ) -> tuple[tuple[Factor, ...], Codes]:
        """Each condition at its set point, and at a balanced few corners of the tolerances.

        Returns the factors with those settings added, and codes by condition, corner and factor.
        """
        columns = [n for n, factor in enumerate(factors) if factor.name in self.tolerance]
        signs = np.ones((1, 1))
        while columns and len(signs) <= len(columns):
            signs = np.kron([[1, 1], [1, -1]], signs)  # a Hadamard matrix
        signs = np.vstack([np.zeros(len(signs)), signs]) if columns else signs
        grown, found = list(factors), np.repeat(conditions[:, None], len(signs), axis=1)
        for place, column in enumerate(columns, 1):
            factor = factors[column]
            used, position = np.unique(conditions[:, column], return_inverse=True)
            centres = np.array(factor.levels, float)[used, None]
            moved = centres + self.tolerance[factor.name] * signs[:, place]
            if min(map(float, factor.levels)) >= 0 and not factor.is_temperature:
                moved = moved.clip(0)
            settings = [float(number_text(x)) for x in moved.ravel()]
            grown[column] = factor.including(settings)
            codes = np.reshape([*map(grown[column].code, settings)], moved.shape)
            found[..., column] = codes[position]
        return tuple(grown), found
