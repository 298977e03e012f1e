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
    return figures.value_curve(advice.value_table, advice.study.economics.currency)


def outcomes_plot(advice: Recommendation) -> ggplot:
    """How the spending could end, in four bands."""
    offer = advice.offer
    net, nothing = offer.net, offer.net + offer.cost <= 1e-6
    loss = advice.money(float(offer.cost.min()), None)
    loss += " or more" if net.min() < -offer.cost.min() - 1 else ""
    bands = [
        (f"Finds nothing better: {loss} lost", nothing, False),
        ("Finds better, but too little to cover the cost", ~nothing & (net <= 0), False),
    ]
    if (net > 0).mean() < 0.05:
        bands.append(("Pays", net > 0, True))
    else:
        middle = float(f"{np.median(net[net > 0]):.2g}")
        bands.append((f"Pays, by up to {advice.money(middle)}", (net > 0) & (net <= middle), True))
        bands.append((f"Pays, by more than {advice.money(middle)}", net > middle, True))
    rows = [(name, float(happens.mean()), pays) for name, happens, pays in bands]
    return figures.outcomes(pd.DataFrame(rows, columns=["outcome", "chance", "pays"]))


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
