"""A way to spend on screening, with what it returns."""

from dataclasses import dataclass

from screenvoi.arrays import Floats, Indices


@dataclass(frozen=True)
class Offer:
    entry: int  # of the pricing: the round to run now
    first: Indices  # its conditions
    net: Floats  # by draw, as is the cost
    cost: Floats
    expected_net: float
    recommended: bool

    @property
    def p_pays(self) -> float:
        return float((self.net > 0).mean())
