"""Forecast new rows, on or off the grid."""

from dataclasses import replace

import numpy as np
import pandas as pd

from screenvoi.arguments import checked
from screenvoi.arrays import Floats
from screenvoi.errors import InputError, SamplerError
from screenvoi.models.fit import Fit, sample_posterior, up_to_date
from screenvoi.models.forecast import survey_request
from screenvoi.models.off_grid import with_conditions
from screenvoi.models.stan_data import NOT_RUN
from screenvoi.reading.text import Level, Unreadable
from screenvoi.studies.factors import Factor, level_text


@checked
def predict(fit: Fit, rows: pd.DataFrame) -> pd.DataFrame:
    """`rows`, which has a column for each factor, with the forecast of a new run of each."""
    fit = up_to_date(fit)
    settings = [_settings(factor, rows) for factor in fit.study.factors]
    summary = np.zeros((3, len(rows)))
    for batch in _batches(fit, settings):
        yields = _yields(fit, [[levels[row] for row in batch] for levels in settings])
        yields = fit.study.response.natural(yields)
        summary[:, batch] = yields.mean(0, dtype=float), *np.quantile(yields, [0.05, 0.95], axis=0)
    return rows.assign(mean=summary[0], q05=summary[1], q95=summary[2])


def _settings(factor: Factor, rows: pd.DataFrame) -> list[Level]:
    if factor.held and factor.name not in rows:
        return [factor.declared[0]] * len(rows)
    if factor.name not in rows:
        raise InputError(f"The rows to predict have no column '{factor.name}'. Add it.")
    try:
        return [factor.read(level_text(cell)) for cell in rows[factor.name].tolist()]
    except Unreadable as error:
        raise InputError(f"In the rows to predict, {error}") from None


def _batches(fit: Fit, settings: list[list[Level]]) -> list[list[int]]:
    """The rows that can be forecast together.

    An interaction sums to zero over a factor's levels, so a new setting of such a factor would
    move the forecasts of other rows.
    """
    paired = sorted({f for pair in fit.model.pairs(fit.study) for f in pair})
    factors = fit.study.factors
    batches: dict[tuple[Level | None, ...], list[int]] = {}
    for row, levels in enumerate(zip(*settings, strict=True)):
        new = tuple(None if levels[f] in factors[f].levels else levels[f] for f in paired)
        batches.setdefault(new, []).append(row)
    return list(batches.values())


def _yields(fit: Fit, settings: list[list[Level]]) -> Floats:
    """Draws for conditions given as a list of settings for each factor."""
    fitted = fit.study.factors
    factors = tuple(f.including(levels) for f, levels in zip(fitted, settings, strict=True))
    codes = [list(map(f.code, levels)) for f, levels in zip(factors, settings, strict=True)]
    data, conditions = with_conditions(fit.posterior.data, factors, np.array(codes, np.int16).T)
    # As single runs, so that none is averaged over the substrates or the tolerances.
    request = replace(
        survey_request(data.study, conditions), rows=np.full(len(conditions), NOT_RUN)
    )
    try:
        forecast = replace(fit.posterior, data=data).draw(request, stream=5)
    except SamplerError:
        if factors == fitted:
            raise
        # The program has a parameter for each level, and so none for a new setting.
        refitted = sample_posterior(data)
        if not refitted.diagnostics.passed:
            raise SamplerError(
                f"{fit.model.name} had to be fitted again for a new setting, and failed its "
                f"checks. {refitted.diagnostics.remedy}"
            ) from None
        forecast = refitted.draw(request, stream=5)
    return fit.model.limits.read(forecast.yields)
