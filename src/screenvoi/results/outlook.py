"""The forecast of the whole grid, summed up by condition and by draw."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from screenvoi.arrays import Floats, Indices, Mask
from screenvoi.models.forecast import in_slices
from screenvoi.results.worth import UNUSABLE, Joint, Worth
from screenvoi.study.loading import FORECAST_COLUMNS

TIE_BREAK = 1e-3  # weight of the part of a draw that reading it as 0 or 100 cuts off


@dataclass(frozen=True)
class Outlook:
    """From the survey, but with the shortlist's own draws for its conditions, being many more."""

    worth: Worth
    survey: Joint
    close: Joint

    @cached_property
    def best_yield(self) -> Floats:
        """By draw: the highest yield of any condition."""
        worth, draws = self.worth, self.survey.draws
        best = worth.fit.model.limits.read(draws.at_plant.max(1, initial=-np.inf))
        if worth.noisy:  # the survey covers the conditions run too
            return np.maximum(best, 0)
        run = worth.measured(draws)[:, worth.study.allowed[worth.study.run]]
        return np.maximum(best, run.max(1))

    @cached_property
    def perfect_gain(self) -> Floats:
        """By draw: what knowing every condition would gain."""
        best = to_beat = self.worth.to_beat(self.survey)
        for part in in_slices(len(self.survey.draws.conditions)):
            best = np.maximum(best, self.worth.of_drawn(self.survey, part).max(1))
        return best - to_beat

    @cached_property
    def columns(self) -> dict[str, Floats]:
        """Each of FORECAST_COLUMNS, by condition."""
        return _columns(self.worth, self.survey, self.close)


def _columns(worth: Worth, survey: Joint, close: Joint) -> dict[str, Floats]:
    study, limits, draws = worth.study, worth.fit.model.limits, survey.draws
    columns = {name: np.full(len(study.conditions), np.nan) for name in FORECAST_COLUMNS}
    if study.requirement:
        columns["p_qualifies"] = np.zeros(len(study.conditions))
        columns["p_qualifies"][study.run] = worth.run_usable

    measured, incumbent = worth.measured(draws), worth.of_incumbent(draws)
    run_worth = worth.of_run(measured)
    _describe(columns, study.run, measured, run_worth.astype(np.float32) > incumbent[:, None])
    columns["measured"][study.run] = worth.measured_mean

    # Equal measured yields are ranked by their censored draws, and failing that by lot.
    lots = np.random.default_rng(0).random(measured.shape) * 1e-9
    beyond = study.condition_means(draws.per_draw("y_filled")) - measured
    rank = run_worth + TIE_BREAK * beyond + lots
    winner, top = study.run[rank.argmax(1)], rank.max(1)
    if worth.noisy:  # their results settle nothing
        top = np.full(len(top), UNUSABLE)
    for part in in_slices(len(draws.conditions)):
        raw, own = draws.at_plant[:, part], worth.of_drawn(survey, part)
        yields = limits.read(raw)
        _describe(columns, draws.conditions[part], yields, own > incumbent[:, None])
        if study.requirement:
            columns["p_qualifies"][draws.conditions[part]] = worth.usable(survey, part).mean(0)
        rank = own + TIE_BREAK * (raw - yields).astype(float)
        highest = rank.max(1)
        winner = np.where(highest > top, draws.conditions[part][rank.argmax(1)], winner)
        top = np.maximum(top, highest)
    wins = np.bincount(winner[top > UNUSABLE / 2], minlength=len(study.conditions))
    columns["p_best"] = wins / len(winner)

    beats = worth.of_drawn(close) > worth.of_incumbent(close.draws)[:, None]
    _describe(columns, close.draws.conditions, limits.read(close.draws.at_plant), beats)
    columns["mean"][study.run] = worth.expected
    return columns


def _describe(columns: dict[str, Floats], conditions: Indices, yields: Floats, beats: Mask) -> None:
    ordered = np.ascontiguousarray(yields.T)
    ordered.sort()
    tail = int(0.05 * len(yields))
    columns["mean"][conditions] = ordered.mean(1)
    columns["q05"][conditions] = ordered[:, tail]
    columns["q95"][conditions] = ordered[:, -1 - tail]
    columns["p_beats_incumbent"][conditions] = beats.mean(0)
