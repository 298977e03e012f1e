"""What is known and forecast of each response that the study limits."""

import numpy as np

from screenvoi.arrays import Indices
from screenvoi.decision.grid import GridSummary, spread_of
from screenvoi.decision.valuation import JointForecast
from screenvoi.studies.requirements import Requirement
from screenvoi.studies.study import Study


def fragile_conditions(study: Study, survey: JointForecast) -> dict[str, Indices]:
    """For each limit, the tried conditions likely to miss it on some substrate or in tolerance."""
    if not study.plant.varies:
        return {}
    tried = survey.only(study.run_counts[survey.conditions] > 0)
    return {each.name: tried.conditions[tried.meets(each).mean(0) < 0.5] for each in study.limited}


def limit_summary(
    study: Study, needed: Requirement, survey: JointForecast, closer: JointForecast
) -> GridSummary:
    """By condition: `measured`, the forecast's `mean`, `q05` and `q95`, and `p_meets`."""
    everything, read = np.arange(len(study.conditions)), needed.response.limits.read
    measured = needed.measured(everything)
    columns = {name: measured.copy() for name in ("measured", "mean", "q05", "q95")}
    columns["p_meets"] = needed.known_to_meet(everything).astype(float)
    for joint in (survey, closer):
        forecast = joint.others[needed.name]
        unknown = forecast.only(np.isnan(measured[forecast.conditions]))
        for name, values in spread_of(read(unknown.own)).items():
            columns[name][unknown.conditions] = values
        judged = forecast if study.plant.varies else unknown
        columns["p_meets"][judged.conditions] = needed.met_by(read(judged.at_plant)).mean(0)
    return columns
