"""Follow the advice round after round, against a table that stands in for the lab."""

from dataclasses import dataclass, replace

import numpy as np

from screenvoi.analysis import Analysis, analyse
from screenvoi.arrays import Floats, Indices
from screenvoi.errors import SamplerError
from screenvoi.models.fit import fit
from screenvoi.studies.screen import exact_screen
from screenvoi.studies.study import Study


class SimulatedLab:
    """Gives the result of a reaction, and in the end the truth about the condition chosen.

    `runs` has a row a condition, padded with NaN. With several columns, each reaction uses up one
    and the truth is the mean of those left. The last is never given out.
    """

    def __init__(self, runs: Floats) -> None:
        self._runs, self._used = runs, np.zeros(len(runs), np.intp)
        self._count = np.isfinite(runs).sum(1)

    def with_results(self, study: Study, conditions: Indices) -> Study:
        """The study after one more round. A condition with no run to spare tells nothing new."""
        conditions = conditions[self._used[conditions] < np.maximum(self._count - 1, 1)[conditions]]
        column = self._used[conditions]
        self._used[conditions] += 1
        number = int(study.screen.round.max(initial=-1)) + 1
        new = exact_screen(conditions, self._runs[conditions, column], number)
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


def followed(analysis: Analysis, lab: SimulatedLab, most_rounds: int, first: Indices) -> Campaign:
    """Run `first`, and then each round advised, until told to stop or the rounds are used up."""
    study, to_run, sizes = analysis.study, first, list[int]()
    expected = analysis.decision.tried.expected
    while len(sizes) < most_rounds and len(to_run):
        study = lab.with_results(study, to_run)
        sizes.append(len(to_run))
        expected = study.condition_means(study.screen.value)
        if len(sizes) < most_rounds or analysis.decision.noisy:
            try:
                analysis = analyse(fit(study, analysis.fit.model))
            except SamplerError:  # the money is spent all the same
                break
            expected, to_run = analysis.decision.tried.expected, analysis.decision.to_run
    economics = study.economics
    spent = len(sizes) * economics.cost_per_round + sum(sizes) * economics.cost_per_reaction
    return Campaign(len(sizes), sum(sizes), spent, int(study.tried[np.argmax(expected)]))
