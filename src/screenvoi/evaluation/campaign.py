"""Follow the advice round after round, against a table that stands in for the lab."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from screenvoi.models.fit import fit
from screenvoi.results.offer import offer_of
from screenvoi.results.recommendation import Recommendation, decide
from screenvoi.study.study import Screen, Study


class Lab:
    """Gives the result of a reaction, and in the end the truth about the condition chosen.

    `runs` has a row a condition, padded with NaN. With several columns, each reaction uses up one
    and the truth is the mean of those left. The last is never given out.
    """

    def __init__(self, runs: NDArray[np.float64]) -> None:
        self._runs, self._used = runs, np.zeros(len(runs), np.intp)
        self._count = np.isfinite(runs).sum(1)

    def with_results(self, study: Study, conditions: NDArray[np.intp]) -> Study:
        """The study after one more round. A condition with no run to spare tells nothing new."""
        conditions = conditions[self._used[conditions] < np.maximum(self._count - 1, 1)[conditions]]
        column = self._used[conditions]
        self._used[conditions] += 1
        number = np.full(len(conditions), study.screen.round.max(initial=-1) + 1)
        exact = np.zeros(len(conditions), np.int8)
        new = Screen(conditions, self._runs[conditions, column], exact, number)
        return replace(study, screen=study.screen.joined(new))

    def truth(self, condition: int) -> float:
        first_unused = min(self._used[condition], self._count[condition] - 1)
        return float(np.nanmean(self._runs[condition, first_unused:]))


@dataclass(frozen=True)
class Campaign:
    rounds: int
    reactions: int
    spent: float
    sent: int  # the condition that goes to the plant


def advised(advice: Recommendation, rounds_left: int) -> NDArray[np.intp]:
    offer = offer_of(advice, rounds_left)
    return advice.conditions_of(offer.entry if offer.recommended else 0)


def followed(
    advice: Recommendation, lab: Lab, most_rounds: int, first: NDArray[np.intp]
) -> Campaign:
    """Run `first`, and go on until the advice is to stop or the rounds are used up."""
    study, batch, sizes = advice.study, first, []
    while len(batch):
        study = lab.with_results(study, batch)
        sizes.append(len(batch))
        if len(sizes) < most_rounds or advice.worth.noisy:
            advice = decide(fit(study, advice.fit.model))
        batch = advised(advice, most_rounds - len(sizes))
    yields = study.condition_means(study.screen.value)
    sent = study.run[np.argmax(advice.worth.expected if advice.worth.noisy else yields)]
    economics = study.economics
    spent = len(sizes) * economics.cost_per_round + sum(sizes) * economics.cost_per_reaction
    return Campaign(len(sizes), sum(sizes), spent, int(sent))
