"""The figures of a study, a fit or a recommendation, by name."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from plotnine import ggplot

from screenvoi.errors import InputError, unknown
from screenvoi.evaluation.predictive import predictive_checks
from screenvoi.memo import figures
from screenvoi.models.fit import Fit
from screenvoi.results.effects import Effects, effects
from screenvoi.results.recommendation import Recommendation
from screenvoi.study.study import Study

NOTICEABLE = 0.5  # points


def yields_plot(study: Study) -> ggplot:
    return figures.yields(study.screen.value)


def levels_plot(study: Study) -> ggplot:
    parts, screened = [], study.conditions[study.screen.condition]
    for factor, codes in zip(study.factors, screened.T, strict=True):
        part = pd.DataFrame({"factor": factor.name, "value": study.screen.value, "rank": codes})
        part["level"] = np.array(factor.labels)[codes]
        if factor.numeric:
            part["rank"] = settings = np.array(factor.levels, float)[codes]
            if len(np.unique(settings)) > 8:
                band = pd.qcut(settings, 4, duplicates="drop").codes
                ends = part["rank"].groupby(band).transform
                part["level"] = list(map("{:.3g} to {:.3g}".format, ends("min"), ends("max")))
        else:
            part["rank"] = -part.groupby("level").value.transform("mean")
        parts.append(part.sort_values("rank"))
    return figures.yields_by_level(pd.concat(parts))


def effects_plot(study: Study, found: Effects) -> ggplot:
    return figures.effects(found.levels, {f.name for f in study.factors if f.numeric})


def value_plot(advice: Recommendation) -> ggplot:
    return figures.value_curve(
        advice.value_table, advice.pricing.best, advice.study.economics.currency
    )


def outcomes_plot(advice: Recommendation) -> ggplot:
    return figures.outcomes(outcome_bands(advice))


def outcome_bands(advice: Recommendation) -> pd.DataFrame:
    """How the round could end, in three or four bands."""
    offer = advice.one_round
    net, gain = offer.net, advice.pricing.gains[offer.entry]
    pays, nothing = net > 0, (gain < NOTICEABLE) & (net <= 0)
    loss = advice.money(advice.pricing.costs[offer.entry], None)
    loss = f"{loss} or more" if gain.min() < -NOTICEABLE else f"about {loss}"
    bands = [
        (f"Finds nothing noticeably better: {loss} lost", nothing, False),
        ("Finds better, but too little to cover the cost", ~nothing & ~pays, False),
    ]
    middle = float(f"{np.median(net[pays]):.2g}") if pays.any() else 0
    if pays.mean() < 0.05:
        bands.append(("Pays", pays, True))
    elif middle < float(f"{np.quantile(net, 0.95 if pays.mean() > 0.1 else 0.99):.2g}"):
        bands.append((f"Pays, by up to {advice.money(middle)}", pays & (net <= middle), True))
        bands.append((f"Pays, by more than {advice.money(middle)}", net > middle, True))
    else:  # most wins reach the top of the scale, so there is nothing to split
        bands.append((f"Pays, typically by about {advice.money(middle)}", pays, True))
    rows = [(name, float(happens.mean()), good) for name, happens, good in bands]
    return pd.DataFrame(rows, columns=["outcome", "chance", "pays"])


PLOTS: dict[type, dict[str, Callable[[Any], ggplot]]] = {
    Study: {"yields": yields_plot, "levels": levels_plot},
    Fit: {
        "effects": lambda fit: effects_plot(fit.study, effects(fit)),
        "checks": lambda fit: figures.predictive(predictive_checks(fit)),
    },
    Recommendation: {"value": value_plot, "outcomes": outcomes_plot},
}


def plot(result: Study | Fit | Recommendation, kind: str | None = None) -> ggplot:
    """By default the first of the kinds that `PLOTS` lists for this result."""
    kinds = PLOTS[type(result)]
    if kind and kind not in kinds:
        raise InputError(f"There is no plot '{kind}' of this result. {unknown(kind, list(kinds))}")
    return kinds[kind or next(iter(kinds))](result)
