"""What a round costs, and which rounds the lab can run."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from screenvoi.arrays import NO_CONDITIONS, Floats, Indices, Mask

type Batch = Indices  # columns of the gains, in the order chosen


@dataclass(frozen=True)
class Plates:
    setting: Indices  # candidates with one number here can share a plate
    wells: int
    cost: float
    most: int | None = None

    def needed(self, batch: Batch) -> int:
        return int(np.ceil(np.bincount(self.setting[batch]) / self.wells).sum())


@dataclass(frozen=True)
class Purchase:
    """Something bought once, if any reaction of the round needs it."""

    needed_by: Mask
    cost: float


@dataclass(frozen=True)
class Terms:
    value_per_hundredth: float
    cost_per_round: float
    reaction_cost: Floats  # of each candidate
    sizes: Sequence[int]  # the sizes to price, rising
    plates: Plates | None = None
    purchases: Sequence[Purchase] = field(default_factory=tuple)
    budget: float = math.inf
    reagents: Sequence[Indices] = ()  # for each limited factor, each candidate's level
    most_reagents: int = 0
    opening: Batch = field(default_factory=NO_CONDITIONS.copy)  # chosen first, where it is allowed

    @property
    def uniform(self) -> bool:
        """Is a round's size all that its cost and its feasibility depend on?"""
        plated = self.plates is not None and bool(self.plates.cost or self.plates.most)
        limited = plated or self.purchases or self.reagents
        return not limited and len(np.unique(self.reaction_cost)) <= 1

    def bill(self, batch: Batch) -> dict[str, float]:
        return {
            "round": self.cost_per_round * (len(batch) > 0),
            "reactions": float(self.reaction_cost[batch].sum()),
            "plates": self.plates.cost * self.plates.needed(batch) if self.plates else 0,
            "purchases": sum(item.cost for item in self.purchases if item.needed_by[batch].any()),
        }

    def cost(self, batch: Batch) -> float:
        return sum(self.bill(batch).values())

    def with_each(self, batch: Batch) -> tuple[Floats, Mask]:
        """For every candidate: the cost of the batch with it added, and whether that is allowed."""
        total = self.reaction_cost + (self.cost(batch) if len(batch) else self.cost_per_round)
        allowed = np.ones(len(total), bool)
        allowed[batch] = False
        if plates := self.plates:
            filled = np.bincount(plates.setting[batch], minlength=plates.setting.max() + 1)
            opens_a_plate = filled[plates.setting] % plates.wells == 0
            total = total + plates.cost * opens_a_plate
            if plates.needed(batch) == plates.most:
                allowed &= ~opens_a_plate
        for item in self.purchases:
            if not item.needed_by[batch].any():
                total = total + item.cost * item.needed_by
        for levels in self.reagents:
            if len(used := np.unique(levels[batch])) >= self.most_reagents:
                allowed &= np.isin(levels, used)
        return total, allowed & (total <= self.budget)
