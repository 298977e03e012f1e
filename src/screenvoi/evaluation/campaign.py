"""Follow the advice round after round, against a table that stands in for the lab."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from screenvoi.analysis import Analysis, analyse
from screenvoi.arrays import Floats, Indices, Mask
from screenvoi.errors import SamplerError
from screenvoi.models.fit import fit
from screenvoi.studies.requirements import Requirement
from screenvoi.studies.response import Response
from screenvoi.studies.screen import Screen, exact_screen
from screenvoi.studies.settings import RequirementSettings
from screenvoi.studies.span import spanned
from screenvoi.studies.study import Study

type Limited = tuple[RequirementSettings, Floats]  # with that response at every condition, or NaN


class SimulatedLab:
    """Gives the result of a reaction, and in the end the truth about the condition chosen.

    `runs` has a row a condition, in the response's own unit and padded with NaN. With several
    columns, each reaction uses up one and the truth is the mean of those left. The last is never
    given out.
    """

    def __init__(self, runs: Floats, limited: Sequence[Limited] = ()) -> None:
        self._runs, self._used = runs, np.zeros(len(runs), np.intp)
        self._count, self._limited = np.isfinite(runs).sum(1), limited

    def with_results(self, study: Study, conditions: Indices) -> Study:
        """The study after one more round. A condition with no run to spare tells nothing new."""
        conditions = conditions[self._used[conditions] < np.maximum(self._count - 1, 1)[conditions]]
        column = self._used[conditions]
        self._used[conditions] += 1
        number = int(study.screen.round.max(initial=-1)) + 1
        new = exact_screen(conditions, self._runs[conditions, column], number)
        old = replace(study.screen, value=study.response.natural(study.screen.value))
        response, screen = _standardised(study.response, old.joined(new))
        requirements = []
        for given, values in self._limited:
            measured = replace(screen, value=values[screen.condition])
            measured = measured.only(np.isfinite(measured.value))
            limited, own = _standardised(given.as_response, measured, given.marks)
            requirements.append(Requirement(limited, given.at_least, given.at_most, own))
        error = study.modelling.assay_error
        if error and len(study.screen):  # a further round can move the span
            error *= study.response.units_per_hundredth / response.units_per_hundredth
        elif error:
            error /= response.units_per_hundredth
        study = replace(study, response=response, screen=screen, requirements=tuple(requirements))
        return study.with_modelling(assay_error=error)

    @property
    def meets_limits(self) -> Mask:
        meets = np.ones(len(self._runs), bool)
        for given, values in self._limited:
            meets &= values >= (-np.inf if given.at_least is None else given.at_least)
            meets &= values <= (np.inf if given.at_most is None else given.at_most)
        return meets

    def truth(self, condition: int) -> float:
        first_unused = min(self._used[condition], self._count[condition] - 1)
        return float(np.nanmean(self._runs[condition, first_unused:]))

    def at_plant(self, study: Study, condition: int | None) -> float:
        """Over its substrates. One that misses a limit is as good as no process."""
        members = np.flatnonzero(study.group == study.group[condition or 0])
        if condition is None or not self.meets_limits[members].all():
            return float(study.response.natural(study.response.no_process))
        values, way = np.array([*map(self.truth, members.tolist())]), study.response.direction
        return float(
            way * (way * values).min() if study.plant.summary == "worst" else values.mean()
        )


def _standardised(
    response: Response, natural: Screen, marks: Sequence[float] = ()
) -> tuple[Response, Screen]:
    response = spanned(response, natural.value, natural.side, marks)
    return response, replace(natural, value=response.standard(natural.value)).ordered()


@dataclass(frozen=True)
class Campaign:
    rounds: int
    reactions: int
    spent: float
    sent: int | None  # the condition that goes to the plant


def followed(analysis: Analysis, lab: SimulatedLab, most_rounds: int, first: Indices) -> Campaign:
    """Run `first`, and then each round advised, until told to stop or the rounds are used up."""
    study, to_run, sizes, sent = analysis.study, first, list[int](), _winner(analysis)
    while len(sizes) < most_rounds and len(to_run):
        study = lab.with_results(study, to_run)
        sizes.append(len(to_run))
        usable = lab.meets_limits[study.tried]
        if usable.any() and not study.plant.across:
            means = study.condition_means(study.screen.value)
            sent = int(study.tried[usable][means[usable].argmax()])
        if len(sizes) < most_rounds or analysis.decision.inferred:
            try:
                analysis = analyse(fit(study, analysis.fit.model))
            except SamplerError:  # the money is spent all the same
                break
            sent, to_run = _winner(analysis), analysis.decision.to_run
    economics = study.economics
    spent = len(sizes) * economics.cost_per_round + sum(sizes) * economics.cost_per_reaction
    return Campaign(len(sizes), sum(sizes), spent, sent)


def _winner(analysis: Analysis) -> int | None:
    return best.condition if (best := analysis.decision.incumbent) else None
