"""Forecast what a condition gives over everything that the plant will see of it."""

from dataclasses import replace
from functools import reduce

import numpy as np

from screenvoi.engine.chains import Chains
from screenvoi.errors import InputError, SamplerError
from screenvoi.models.forecast import Forecast, Request, draw
from screenvoi.models.off_grid import with_conditions
from screenvoi.models.stan_data import StanData


def draw_with_overall(data: StanData, chains: Chains, request: Request, seed: int) -> Forecast:
    """Each condition is drawn on every substrate and at the edges of the plant's tolerances."""
    study, plant, count = data.study, data.study.plant, len(request.conditions)
    on_each = plant.on_every_substrate(study.factors, study.conditions[request.conditions])
    factors, drifted = plant.drifted(study.factors, on_each.reshape(-1, len(study.factors)))
    wider, members = with_conditions(data, factors, drifted.reshape(-1, len(factors)))
    wanted = np.union1d(request.conditions, members)
    try:
        found = draw(wider, chains, replace(request, conditions=wanted), seed)
    except SamplerError:
        if factors == study.factors:
            raise
        raise InputError(
            f"{data.model.name} cannot forecast between its levels, which [tolerance] needs. Use "
            "another model, or remove the tolerance."
        ) from None

    if not data.noisy:  # what has been run is known
        was_run = np.isin(wanted, study.tried)
        known = study.condition_means(study.screen.assured)
        found.yields[:, was_run] = known[np.searchsorted(study.tried, wanted[was_run])]
    each = data.model.limits.read(found.own)
    # One member at a time, so that a large survey is never copied more than once.
    columns = found.columns(members).reshape(count, -1).T
    worst = plant.summary == "worst"
    overall = reduce(np.minimum if worst else np.add, (each[:, column] for column in columns))
    overall = overall if worst else overall / len(columns)
    return replace(found.only(found.columns(request.conditions)), overall=overall)
