"""The draws of a fit."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from stanio import parse_header

from screenvoi.arrays import Floats, Indices

type Arrays = dict[str, NDArray[Any]]


@dataclass(frozen=True, eq=False)
class Chains:
    """What the sampler wrote: one row a draw, one column a scalar."""

    columns: list[str]
    values: Floats  # chain, draw, column

    @property
    def length(self) -> int:
        return self.values.shape[1]

    def columns_of(self, variables: Collection[str]) -> list[int]:
        return [i for i, name in enumerate(self.columns) if name.split(".")[0] in variables]

    def shape_of(self, variable: str) -> tuple[int, ...]:
        last = self.columns[self.columns_of([variable])[-1]]
        indices = last.split(".")[1:]
        if all(map(str.isdigit, indices)):
            return tuple(map(int, indices))
        return (len(self.columns_of([variable])),)  # complex numbers or tuples

    def only(self, draws: Indices | slice) -> Chains:
        return Chains(self.columns, self.values[:, draws])

    def followed_by(self, more: Chains) -> Chains:
        return Chains(self.columns, np.hstack([self.values, more.values]))

    def variables_at(self, chain: int, draw: int) -> Arrays:
        """One draw, in the shapes that Stan declares."""
        variables = parse_header(",".join(self.columns)).items()
        return {name: each.extract_reshape(self.values[chain, draw]) for name, each in variables}

    def variables(self) -> Arrays:
        """Each variable by chain and draw, flattened beyond those in Stan's column order."""
        owners = np.array([column.split(".")[0] for column in self.columns])
        found = {name: self.values[..., owners == name] for name in dict.fromkeys(owners.tolist())}
        return {name: x[..., 0] if name in self.columns else x for name, x in found.items()}
