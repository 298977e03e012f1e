"""The page on the study's limits: how each response stands, what drives it, and what it costs."""

from typing import Any

import numpy as np
import pandas as pd
import plotnine as p9

from screenvoi.analysis import Analysis
from screenvoi.output.pages.drivers import drivers_title
from screenvoi.output.pdf import PrintedTable
from screenvoi.output.plots import effects_plot
from screenvoi.output.style import ACCENT, GREY, INK, LIGHT, as_image, look, plain
from screenvoi.output.wording import limited_result
from screenvoi.phrases import shortened
from screenvoi.studies.requirements import Requirement


def limits_page(analysis: Analysis) -> dict[str, Any] | None:
    study, evidence = analysis.study, analysis.evidence
    if not (study.limited and evidence and evidence.effects):
        return None
    costs = limit_costs(analysis)
    dearest = max(study.requirements, key=lambda each: costs[each.name])
    title = "The limits cost nothing clear"
    if costs[dearest.name] and study.economics.value_known:
        amount = study.economics.estimate(costs[dearest.name])
        title = f"The limit on {shortened(dearest.response.quantity, 30)} costs about {amount}"
    elif costs[dearest.name]:
        title = f"The limit on {shortened(dearest.response.quantity, 30)} costs most"
    return {
        "title": title,
        "table": _table(analysis, costs),
        "responses": [
            {
                "scatter_title": f"{study.response.title} against {each.response.quantity}",
                "scatter": as_image(trade_off_plot(analysis, each)),
                "effects_title": drivers_title(found.levels, each.response, named=True),
                "effects": as_image(effects_plot(study.of_limited(each), found, most=18))
                if len(found.levels)
                else None,
            }
            for each in study.limited
            for found in [evidence.limit_effects[each.name]]
        ],
    }


def limit_costs(analysis: Analysis) -> dict[str, float]:
    """What dropping each alone would add to the best course, whether that is to stop or go on."""
    own, costs = analysis.decision, {}
    for scenario in analysis.scenarios_of("without a limit"):
        free = scenario.decision
        today = free.tried.values.max(initial=0) - own.tried.values.max(initial=0)
        added = today * own.value_per_hundredth + free.chosen.expected_net - own.chosen.expected_net
        error = np.hypot(
            free.best_round.net_error * free.buying, own.best_round.net_error * own.buying
        )
        costs[scenario.label] = float(added) if added > 2 * error else 0
    return costs


def _table(analysis: Analysis, costs: dict[str, float]) -> PrintedTable:
    study, best, rows = analysis.study, analysis.decision.incumbent, []
    for each, scenario in zip(
        study.requirements, analysis.scenarios_of("without a limit"), strict=True
    ):
        measured, free = np.unique(each.screen.condition), scenario.decision.incumbent
        cost = study.economics.estimate(costs[each.name]) if costs[each.name] else "nothing clear"
        rows.append(
            [
                str(each),
                f"{each.known_to_meet(measured).sum():,} of {len(measured):,}",
                limited_result(analysis, each, best.condition) if best else "–",
                study.response.text(free.expected) if free else "–",
                cost if study.economics.value_known else "–",
            ]
        )
    header = ["Limit", "Conditions that met it", "At the winner"]
    return PrintedTable(
        [*header, f"Best {study.response.quantity} without it", "What it costs"], rows
    )


def trade_off_plot(analysis: Analysis, needed: Requirement) -> p9.ggplot:
    study, decision, limited = analysis.study, analysis.decision, analysis.limit_grids[needed.name]

    def points(conditions: np.ndarray, column: str) -> pd.DataFrame:
        x = needed.response.natural(limited[column][conditions])
        y = study.response.natural(analysis.grid[column][conditions])
        return pd.DataFrame({"x": x, "y": y}).dropna()

    low, high = (
        np.inf * way if x is None else x for x, way in ((needed.at_least, -1), (needed.at_most, 1))
    )
    best = [decision.incumbent.condition] if decision.incumbent and not study.plant.across else []
    axes = [plain(each.labelled(each.title), 40) for each in (needed.response, study.response)]
    return (
        p9.ggplot(points(study.tried, "measured"), p9.aes("x", "y"))
        + p9.annotate("rect", xmin=low, xmax=high, ymin=-np.inf, ymax=np.inf, fill=LIGHT)
        + p9.geom_vline(xintercept=needed.marks, color=INK, size=0.4)
        + p9.geom_point(color=GREY, size=1.5)
        + p9.geom_point(data=points(decision.to_run, "mean"), color=ACCENT, fill="white", size=2)
        + p9.geom_point(data=points(np.array(best, int), "measured"), color=ACCENT, size=3.2)
        + p9.labs(x=axes[0], y=axes[1])
        + look(2.3, width=2.9, grid="")
    )
