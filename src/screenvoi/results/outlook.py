"""The forecast of the whole grid, summed up by condition and by draw."""

from dataclasses import dataclass

import numpy as np

from screenvoi.arrays import Floats, Indices, Mask
from screenvoi.models.forecast import in_slices
from screenvoi.results.worth import UNUSABLE, Joint, Worth
from screenvoi.study.loading import FORECAST_COLUMNS

TIE_BREAK = 1e-3  # weight of the part of a draw that reading it as 0 or 100 cuts off


@dataclass(frozen=True)
class Outlook:
    columns: dict[str, Floats]  # each of FORECAST_COLUMNS, by condition
    best_yield: Floats  # by draw: the highest yield of any condition
    perfect_gain: Floats  # by draw: what knowing every condition would gain


def outlook(worth: Worth, survey: Joint, close: Joint) -> Outlook:
    """From the survey, but with the shortlist's own draws for its conditions, being many more."""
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
    best_yield = measured[:, study.allowed[study.run]].max(1)
    best_worth = to_beat = worth.to_beat(survey)
    if worth.noisy:  # the survey covers the conditions run too, and their results settle nothing
        top, best_yield = np.full(len(top), UNUSABLE), np.zeros(len(top))
    for part in in_slices(len(draws.conditions)):
        raw, own = draws.at_plant[:, part], worth.of_drawn(survey, part)
        yields = limits.read(raw)
        _describe(columns, draws.conditions[part], yields, own > incumbent[:, None])
        if study.requirement:
            columns["p_qualifies"][draws.conditions[part]] = worth.usable(survey, part).mean(0)
        rank = own + TIE_BREAK * (raw - yields).astype(float)
        highest = rank.max(1)
        winner = np.where(highest > top, draws.conditions[part][rank.argmax(1)], winner)
        top, best_worth = np.maximum(top, highest), np.maximum(best_worth, own.max(1))
        best_yield = np.maximum(best_yield, yields.max(1))
    wins = np.bincount(winner[top > UNUSABLE / 2], minlength=len(study.conditions))
    columns["p_best"] = wins / len(winner)

    beats = worth.of_drawn(close) > worth.of_incumbent(close.draws)[:, None]
    _describe(columns, close.draws.conditions, limits.read(close.draws.at_plant), beats)
    columns["mean"][study.run] = worth.expected
    return Outlook(columns, best_yield, best_worth - to_beat)


def _describe(columns: dict[str, Floats], conditions: Indices, yields: Floats, beats: Mask) -> None:
    ordered = np.ascontiguousarray(yields.T)
    ordered.sort()
    tail = int(0.05 * len(yields))
    columns["mean"][conditions] = ordered.mean(1)
    columns["q05"][conditions] = ordered[:, tail]
    columns["q95"][conditions] = ordered[:, -1 - tail]
    columns["p_beats_incumbent"][conditions] = beats.mean(0)
