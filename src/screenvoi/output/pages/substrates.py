"""The page on general conditions: how the leaders fare on each substrate, and which are hard."""

from typing import Any

import numpy as np
import pandas as pd
import plotnine as p9

from screenvoi.analysis import Analysis
from screenvoi.output.heat_map import PALEST
from screenvoi.output.pdf import PrintedTable
from screenvoi.output.style import ACCENT, INK, as_image, look, plain
from screenvoi.output.wording import overall_name
from screenvoi.phrases import chance, in_words, shortened
from screenvoi.studies.naming import choice_text

MOST_CONDITIONS = 8
HARD = 0.6  # of the median substrate's result under the leading conditions


def substrates_page(analysis: Analysis) -> dict[str, Any] | None:
    study, grid, response = analysis.study, analysis.grid, analysis.study.response
    if not (study.plant.across and analysis.decision.diagnostics.passed):
        return None
    listed = np.flatnonzero(study.space.allowed & ~study.space.is_new)
    choices = listed[np.unique(study.group[listed], return_index=True)[1]]
    likely = grid["overall_mean"][choices] * grid.get("p_qualifies", study.space.allowed)[choices]
    ranked = [*analysis.decision.tried.leaders[:1], *choices[np.argsort(-likely, kind="stable")]]
    groups = pd.unique(study.group[ranked])[:MOST_CONDITIONS]
    members = np.array([np.flatnonzero(study.group == group) for group in groups])

    names = study.factors[study.plant.column(study.factors)].labels
    typical, runs = grid["mean"][members].mean(0), study.run_counts[members] > 0
    order = np.argsort(typical, kind="stable")
    worth = typical - response.no_process
    hard = [shortened(names[n], 40) for n in order if worth[n] < HARD * np.median(worth)]
    title = f"No {study.plant.across} stands out as hard"
    if hard:
        title = (
            f"The hard ones: {in_words(hard)}"
            if len(hard) < 3
            else f"{len(hard)} of the {len(names)} are hard"
        )
    rows = [
        [
            str(number),
            shortened(choice_text(study, int(first), 30, held=None), 120),
            f"{was_run.sum()} of {len(names)}",
            response.forecast_text(*(grid[f"overall_{x}"][first] for x in ("mean", "q05", "q95"))),
            chance(grid["p_best"][first]),
        ]
        for number, (first, was_run) in enumerate(zip(members[:, 0], runs, strict=True), 1)
    ]
    forecast = f"{overall_name(study).capitalize()} (90% range)"
    ordered_map = _map(analysis, members[:, order], [names[n] for n in order])
    hardest, easiest = int(order[0]), int(order[-1])
    return {
        "title": title,
        "text": f"Under the conditions below, {shortened(names[hardest], 60)} does worst, at "
        f"about {response.rounded(typical[hardest])}, and {shortened(names[easiest], 60)} does "
        f"best, at about {response.rounded(typical[easiest])}.",
        "table": PrintedTable(
            ["", "Condition", "Run on", forecast, "Is the best"],
            rows,
            text_columns=2,
            marked=0 if analysis.decision.incumbent else None,
        ),
        "map": as_image(ordered_map),
    }


def _map(analysis: Analysis, members: np.ndarray, names: list[str]) -> p9.ggplot:
    study, response = analysis.study, analysis.study.response
    was_run = study.run_counts[members] > 0
    measured, forecast = analysis.grid["measured"][members], analysis.grid["mean"][members]
    values = np.where(was_run, measured, forecast)
    condition, substrate = np.indices(members.shape).reshape(2, -1)
    numbers = [response.number(response.natural(value), 0) for value in values.ravel()]
    cells = pd.DataFrame(
        {
            "condition": condition + 1,
            "substrate": substrate,
            "value": values.ravel(),
            "text": np.where(was_run.ravel(), numbers, [f"({x})" for x in numbers]),
            "dark": values.ravel() > (values.min() + values.max()) / 2,
        }
    )
    return (
        p9.ggplot(cells, p9.aes("condition", "substrate", fill="value"))
        + p9.geom_tile(color="white", size=1)
        + p9.geom_text(p9.aes(label="text", color="dark"), size=8.5)
        + p9.scale_fill_gradient(low=PALEST, high=ACCENT)
        + p9.scale_color_manual({True: "white", False: INK})
        + p9.scale_x_continuous(breaks=range(1, len(members) + 1), expand=(0, 0))
        + p9.scale_y_continuous(
            breaks=range(len(names)), labels=[plain(x, 40) for x in names], expand=(0, 0)
        )
        + p9.labs(x="Condition, numbered as above", y="")
        + look(0.5 + min(0.3, 6 / len(names)) * len(names), grid="")
    )
