"""The figures of a study or an analysis."""

import numpy as np
import pandas as pd
from plotnine import ggplot

from screenvoi.analysis import Analysis
from screenvoi.models.effects import Effects
from screenvoi.output import figures
from screenvoi.output.frames import value_table
from screenvoi.output.style import plain
from screenvoi.studies.study import Study

NOTICEABLE = 0.5  # points
SPACES = 4  # between the settings shown of a continuous factor


def _axis(study: Study) -> str:
    return plain(study.response.labelled(f"Measured {study.response.quantity}"), 50)


def yields_plot(study: Study) -> ggplot:
    return figures.yields(study.response.natural(study.screen.value), _axis(study))


def levels_plot(study: Study) -> ggplot:
    parts, screened = [], study.conditions[study.screen.condition]
    values = study.response.natural(study.screen.value)
    for factor, codes in zip(study.factors, screened.T, strict=True):
        part = pd.DataFrame({"factor": factor.name, "value": values, "rank": codes})
        part["level"] = np.array(factor.labels)[codes]
        if factor.numeric:
            part["rank"] = settings = np.array(factor.levels, float)[codes]
            if len(np.unique(settings)) > 8:
                band = pd.qcut(settings, 4, duplicates="drop").codes
                ends = part["rank"].groupby(band).transform
                part["level"] = list(
                    map("{:.3g} to {:.3g}".format, ends("min"), ends("max"), strict=True)
                )
        else:
            part["rank"] = -study.response.direction * part.groupby("level").value.transform("mean")
        parts.append(part.sort_values("rank"))
    return figures.yields_by_level(pd.concat(parts), _axis(study))


def effects_plot(study: Study, found: Effects, most: int = figures.MOST_LEVELS_DRAWN) -> ggplot:
    numeric = {factor.name for factor in study.factors if factor.numeric}
    axis = plain(f"{study.response.gain_heading} above the average")
    continuous = [factor.name for factor in study.factors if factor.continuous]
    by_factor = found.levels.groupby("factor")["level"]
    place, last = by_factor.cumcount(), by_factor.transform("size") - 1
    evenly = (np.round(np.round(place / last * SPACES) / SPACES * last) == place).astype(bool)
    shown = found.levels[evenly | ~found.levels.factor.isin(continuous)]
    return figures.effects(shown, numeric, axis, most)


def value_plot(analysis: Analysis) -> ggplot:
    chosen, currency = analysis.decision.chosen, analysis.study.economics.currency
    return figures.value_curve(value_table(analysis), chosen.size, currency)


def outcomes_plot(analysis: Analysis) -> ggplot:
    return figures.outcomes(outcome_bands(analysis))


def outcome_bands(analysis: Analysis) -> pd.DataFrame:
    """How the round could end, in three or four bands."""
    best, economics = analysis.decision.best_round, analysis.study.economics
    net, cost = best.nets, economics.exact(best.cost)
    pays, nothing = net > 0, (best.gains < NOTICEABLE) & (net <= 0)
    loss = f"{cost} or more" if best.gains.min() < -NOTICEABLE else f"about {cost}"
    bands = [
        (f"Finds nothing noticeably better: {loss} lost", nothing, False),
        ("Finds better, but too little to cover the cost", ~nothing & ~pays, False),
    ]
    middle = float(f"{np.median(net[pays]):.2g}") if pays.any() else 0
    if pays.mean() < 0.05:
        bands.append(("Pays", pays, True))
    elif middle < float(f"{np.quantile(net, 0.95 if pays.mean() > 0.1 else 0.99):.2g}"):
        bands.append((f"Pays, by up to {economics.estimate(middle)}", pays & (net <= middle), True))
        bands.append((f"Pays, by more than {economics.estimate(middle)}", net > middle, True))
    else:  # most wins reach the top of the scale, so there is nothing to split
        bands.append((f"Pays, typically by about {economics.estimate(middle)}", pays, True))
    rows = [(name, float(happens.mean()), good) for name, happens, good in bands]
    return pd.DataFrame(rows, columns=["outcome", "chance", "pays"])
