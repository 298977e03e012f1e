"""The forecast of the whole grid, summed up by draw and by condition."""

from dataclasses import dataclass

import numpy as np

from screenvoi.arrays import Floats, Indices, Mask
from screenvoi.decision.decision import UNUSABLE
from screenvoi.decision.valuation import JointForecast, Valuation
from screenvoi.models.forecast import in_slices
from screenvoi.studies.loading import FORECAST_COLUMNS
from screenvoi.studies.response import WORST
from screenvoi.studies.study import Study

TIE_BREAK = 1e-3  # weight of the part of a draw that the detection limits cut off
type GridSummary = dict[str, Floats]  # each of FORECAST_COLUMNS, by condition


@dataclass(frozen=True)
class Reach:
    """How far any amount of screening could go."""

    best_yield: Floats  # by draw: the highest of any condition
    perfect_gain: float  # expected, from knowing every condition


def reach(valuation: Valuation, survey: JointForecast) -> Reach:
    study = valuation.study
    best_yield = valuation.fit.model.limits.read(survey.main.at_plant.max(1, initial=-np.inf))
    if valuation.inferred:  # the survey covers the tried conditions too
        best_yield = np.maximum(best_yield, WORST)
    else:
        measured = valuation.measured(survey.main)[:, study.space.allowed[study.tried]]
        best_yield = np.maximum(best_yield, measured.max(1))
    best_value = to_beat = valuation.value_to_beat(survey)
    for part in in_slices(len(survey.conditions)):
        best_value = np.maximum(best_value, valuation.values(survey, part).max(1))
    return Reach(best_yield, float((best_value - to_beat).mean()))


def grid_summary(valuation: Valuation, survey: JointForecast, closer: JointForecast) -> GridSummary:
    """From the survey, but with the many more draws of `closer` for the shortlist."""
    study, read, tried = valuation.study, valuation.fit.model.limits.read, valuation.tried
    columns = {name: np.full(len(study.conditions), np.nan) for name in FORECAST_COLUMNS}
    if study.requirements:
        columns["p_qualifies"] = np.zeros(len(study.conditions))
        columns["p_qualifies"][study.tried] = tried.usable

    measured, incumbent = valuation.measured(survey.main), valuation.incumbent_value(survey.main)
    tried_values = tried.values_at(measured)
    _describe(columns, study.tried, measured, tried_values.astype(np.float32) > incumbent[:, None])
    columns["measured"][study.tried] = tried.measured

    # Equal measured yields are ranked by their censored draws, and failing that by lot.
    lots = np.random.default_rng(0).random(measured.shape) * 1e-9
    cut_off = study.condition_means(survey.main.per_draw("y_filled")) - measured
    rank = tried_values + TIE_BREAK * cut_off + lots
    winner, top = study.tried[rank.argmax(1)], rank.max(1)
    if valuation.inferred:  # their results settle nothing
        top = np.full(len(top), UNUSABLE)
    for part in in_slices(len(survey.conditions)):
        conditions, uncut = survey.conditions[part], survey.main.at_plant[:, part]
        yields, values = read(uncut), valuation.values(survey, part)
        _describe(columns, conditions, read(survey.main.own[:, part]), values > incumbent[:, None])
        _describe_overall(columns, study, conditions, yields)
        if study.requirements:
            columns["p_qualifies"][conditions] = valuation.usable(survey, part).mean(0)
        rank = values + TIE_BREAK * (uncut - yields).astype(float)
        highest, leader = rank.max(1), conditions[rank.argmax(1)]
        winner = np.where(highest > top, leader, winner)
        top = np.maximum(top, highest)
    wins = np.bincount(winner[top > UNUSABLE / 2], minlength=len(study.conditions))
    columns["p_best"] = np.bincount(study.group, wins)[study.group] / len(winner)

    beats = valuation.values(closer) > valuation.incumbent_value(closer.main)[:, None]
    _describe(columns, closer.conditions, read(closer.main.own), beats)
    _describe_overall(columns, study, closer.conditions, read(closer.main.at_plant))
    if study.requirements and (new := study.space.is_new[closer.conditions]).any():
        columns["p_qualifies"][closer.conditions[new]] = valuation.usable(closer)[:, new].mean(0)
    columns["overall_mean" if study.plant.varies else "mean"][study.tried] = tried.expected
    return columns


def spread_of(yields: Floats) -> dict[str, Floats]:
    ordered = np.sort(np.ascontiguousarray(yields.T))
    tail = int(0.05 * len(yields))
    return {"mean": ordered.mean(1), "q05": ordered[:, tail], "q95": ordered[:, -1 - tail]}


def _describe(columns: GridSummary, conditions: Indices, yields: Floats, beats: Mask) -> None:
    for name, values in (spread_of(yields) | {"p_beats_incumbent": beats.mean(0)}).items():
        columns[name][conditions] = values


def _describe_overall(
    columns: GridSummary, study: Study, conditions: Indices, yields: Floats
) -> None:
    for name, values in spread_of(yields).items() if study.plant.varies else ():
        column = columns.setdefault(f"overall_{name}", np.full(len(study.conditions), np.nan))
        column[conditions] = values
