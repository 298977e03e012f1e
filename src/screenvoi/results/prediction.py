"""Forecast new rows, on or off the grid."""

from dataclasses import replace

import numpy as np
import pandas as pd

from screenvoi.errors import InputError
from screenvoi.models.fit import Fit
from screenvoi.models.forecast import survey_request
from screenvoi.reading.text import Unreadable
from screenvoi.study.factors import level_text
from screenvoi.study.knowledge import Knowledge
from screenvoi.study.predictors import nearest_settings, spread_over
from screenvoi.study.study import Study


def predict(fit: Fit, rows: pd.DataFrame) -> pd.DataFrame:
    """`rows`, which has a column for each factor, with the forecast of a new run of each."""
    factors, codes = [], []
    for factor in fit.study.factors:
        if factor.name not in rows:
            raise InputError(f"The rows to predict have no column '{factor.name}'. Add it.")
        try:
            levels = [factor.read(level_text(cell)) for cell in rows[factor.name].tolist()]
        except Unreadable as error:
            raise InputError(f"In the rows to predict, {error}") from None
        factors.append(factor.including(levels))
        codes.append(list(map(factors[-1].code, levels)))
    known = fit.study.conditions
    conditions = np.vstack([known, np.array(codes, np.int16).T])
    study = replace(fit.study, factors=tuple(factors), conditions=conditions)
    extended = fit.for_study(replace(study, knowledge=_extended(fit.study, study)))
    request = survey_request(np.arange(len(known), len(conditions)))
    yields = fit.model.limits.read(extended.posterior.draw(request, stream=5).yields)
    low, high = np.quantile(yields, [0.05, 0.95], axis=0)
    return rows.assign(mean=yields.mean(0, dtype=float), q05=low, q95=high)


def _extended(old: Study, new: Study) -> Knowledge:
    """Predictors for the added conditions, taken at the nearest settings that have them."""
    added = new.conditions[len(old.conditions) :].copy()
    for column, (before, after) in enumerate(zip(old.factors, new.factors, strict=True)):
        if after.numeric:
            added[:, column] = nearest_settings(after.levels, before.levels)[added[:, column]]
    predictors = {
        name: replace(k, values=np.append(k.values, spread_over(old.conditions, k.values, added)))
        for name, k in old.knowledge.predictors.items()
    }
    return replace(old.knowledge, predictors=predictors)
