"""The short report of a replay."""

import numpy as np
import pandas as pd
import plotnine as p9

from screenvoi.evaluation.scorecard import Scorecard
from screenvoi.output.pdf import PrintedTable, render
from screenvoi.output.style import ACCENT, GREY, INK, as_image, look, money_labels, plain
from screenvoi.phrases import money


def replay_memo(scorecard: Scorecard) -> bytes:
    economics, first = scorecard.economics, scorecard.models[0]
    found = scorecard.figures.set_index(["family", "model", "figure"]).value
    promised, realised = (
        money(found["all", first, name], economics.currency) for name in ("promised", "realised")
    )
    table = scorecard.table()
    screens = scorecard.screens.query("verdict != 'checks_failed'")
    screens = screens if "gain_pit" in screens else screens[:0]  # hidden replicates give none
    content = {
        "title": ", ".join(scorecard.screens.family.unique()),
        "headline": f"{first} promised {promised} a screen and earned {realised}",
        "lead": f"{scorecard.heading} Fits that failed their checks count as locking in.",
        "table": PrintedTable(["", *table.columns], [list(row) for row in table.itertuples()]),
        "promises": as_image(promises_plot(scorecard)),
        "calibration": as_image(calibration_plot(screens)) if len(screens) else None,
        "gain_pit": as_image(pit_plot(screens)) if len(screens) else None,
    }
    return render("replay.html", content)


def promises_plot(scorecard: Scorecard) -> p9.ggplot:
    table = scorecard.figures.fillna({"se": 0})
    table = table[table.figure.isin(["promised", "realised"]) & table.model.isin(scorecard.models)]
    families = [plain(name, 30) for name in table.family]
    table = table.assign(
        family=pd.Categorical(families, list(dict.fromkeys(families))[::-1]),
        model=table.model.map(plain),
    )
    dodge = p9.position_dodge(0.5)
    return (
        p9.ggplot(table, p9.aes("family", "value", color="figure"))
        + p9.geom_hline(yintercept=0, color=INK, size=0.4)
        + p9.geom_pointrange(
            p9.aes(ymin="value - 2 * se", ymax="value + 2 * se"), position=dodge, size=0.5
        )
        + p9.scale_color_manual({"promised": GREY, "realised": ACCENT})
        + p9.scale_y_continuous(labels=money_labels(scorecard.economics.currency))
        + p9.coord_flip()
        + p9.facet_wrap("model", nrow=1)
        + p9.labs(x="", y="Net value a screen")
        + look(0.9 + 0.27 * table.family.nunique(), grid="x")
    )


def calibration_plot(screens: pd.DataFrame) -> p9.ggplot:
    band = np.minimum(screens.best_round_p_pays * 5, 4).astype(int)
    table = (
        screens.assign(paid=screens.best_round_realised > 0, model=screens.model.map(plain))
        .groupby(["model", band])
        .agg(stated=("best_round_p_pays", "mean"), paid=("paid", "mean"), rounds=("paid", "size"))
        .reset_index(level="model")
    )
    return (
        p9.ggplot(table, p9.aes("stated", "paid"))
        + p9.geom_abline(color=GREY)
        + p9.geom_point(p9.aes(size="rounds"), color=ACCENT)
        + p9.scale_size_area(max_size=6)
        + p9.expand_limits(x=(0, 1), y=(0, 1))
        + p9.facet_wrap("model", nrow=1)
        + p9.labs(x="Stated chance that the best round pays", y="Share that paid")
        + look(2.2, grid="xy")
    )


def pit_plot(screens: pd.DataFrame) -> p9.ggplot:
    return (
        p9.ggplot(screens.assign(model=screens.model.map(plain)), p9.aes("gain_pit"))
        + p9.geom_histogram(breaks=np.linspace(0, 1, 11), fill=ACCENT, color="white")
        + p9.facet_wrap("model", nrow=1)
        + p9.labs(x="Share of the forecast gains below the true gain", y="Screens")
        + look(1.8)
    )
