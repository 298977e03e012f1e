"""What page one puts forward: the best single round, or a plan of two that beats it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from screenvoi.results.recommendation import Recommendation
from screenvoi.results.two_rounds import TwoRounds


@dataclass(frozen=True)
class Offer:
    entry: int  # of the pricing: the round to run now
    net: NDArray[np.float64]  # by draw, as is the cost
    cost: NDArray[np.float64]
    expected_net: float
    recommended: bool
    plan: TwoRounds | None = None

    @property
    def p_pays(self) -> float:
        return float((self.net > 0).mean())


def offer_of(advice: Recommendation, rounds: int = 2) -> Offer:
    """`rounds` is how many there is time for."""
    if rounds > 1 and (plan := advice.two_rounds) and plan.recommended:
        return Offer(plan.entry, plan.net, plan.cost, plan.expected_net, True, plan)
    pricing, entry = advice.pricing, advice.pricing.best_round
    cost = np.full(pricing.net.shape[1], pricing.costs[entry])
    bought = bool(rounds and advice.recommended_k)
    return Offer(entry, pricing.net[entry], cost, pricing.expected_net[entry], bought)
