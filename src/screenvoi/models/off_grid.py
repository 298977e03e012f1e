"""Add conditions to a study that has been fitted, so that they can be forecast."""

from dataclasses import replace

import numpy as np

from screenvoi.arrays import Codes, Indices, distinct, positions
from screenvoi.models.stan_data import StanData
from screenvoi.studies.factors import Factor
from screenvoi.studies.knowledge import Knowledge
from screenvoi.studies.predictors import nearest_settings, spread_over
from screenvoi.studies.space import Space
from screenvoi.studies.study import Study


def with_conditions(
    data: StanData, factors: tuple[Factor, ...], codes: Codes
) -> tuple[StanData, Indices]:
    """The data with these conditions among its own, and the number of each.

    `factors` are the study's, with any new settings added.
    """
    known = data.study.conditions
    missing = codes[positions(known, codes) < 0]
    if not len(missing) and factors == data.study.factors:
        return data, positions(known, codes)
    conditions = np.vstack([known, missing[distinct(missing)[0]]])
    study = replace(data.study, space=Space.all_allowed(factors, conditions))
    study = study.with_modelling(knowledge=_extended(data.study, study))
    wider = replace(data, study=study, fitted_factors=data.fitted_factors or data.study.factors)
    return wider, positions(conditions, codes)


def _extended(old: Study, new: Study) -> Knowledge:
    """Predictors for the added conditions, taken at the nearest settings that have them."""
    added = new.conditions[len(old.conditions) :].copy()
    for column, (before, after) in enumerate(zip(old.factors, new.factors, strict=True)):
        if after.numeric:
            added[:, column] = nearest_settings(after.levels, before.levels)[added[:, column]]
    predictors = {
        name: replace(k, values=np.append(k.values, spread_over(old.conditions, k.values, added)))
        for name, k in old.modelling.knowledge.predictors.items()
    }
    return replace(old.modelling.knowledge, predictors=predictors)
