"""The one-page report of `screenvoi precedent`."""

import pandas as pd
import plotnine as p9

from screenvoi.output.pdf import PrintedTable, render
from screenvoi.output.style import ACCENT, GREY, INK, as_image, look
from screenvoi.phrases import chance, shortened
from screenvoi.planning.precedent.ranking import CAVEATS, Precedent
from screenvoi.studies.naming import condition_text

SHOWN = 5
MOST_POINTS = 400  # on a curve
LABELS = {
    "k": "Top k",
    "precision": "Hit rate (precision)",
    "recall": "Recall",
    "se": "Standard error",
    "average_precision": "Average precision",
}


def precedent_memo(found: Precedent) -> bytes:
    study, scores = found.record.study, found.scores
    best = [
        [shortened(condition_text(study, condition, 30), 110), chance(probability)]
        for condition, probability in found.shortlist.p_given_record.head(SHOWN).items()
    ]
    rows = [[name, f"{k:,}", *(f"{x:.2f}" for x in rest)] for name, k, *rest in scores.itertuples()]
    axes = [("recall", "precision"), ("k", "precision")]
    content = {
        "title": study.title,
        "headline": found.headline,
        "findings": found.findings,
        "best": PrintedTable(["Top of the shortlist", "Chance of success"], best),
        "scoring": found.scoring,
        "curves": [
            as_image(curve_plot(found, x, y))
            for x, y in (axes if "precision" in scores else [("k", "recall")])
        ],
        "scores": PrintedTable(["Method", *(LABELS[name] for name in scores)], rows, marked=0),
        "notes": [*CAVEATS, " ".join([*study.sources.account, str(found.diagnostics)])],
    }
    return render("precedent.html", content)


def curve_plot(found: Precedent, x: str, y: str) -> p9.ggplot:
    curves, methods = found.curves, list(found.scores.index)
    curves = curves[(curves.k < 100) | (curves.k % (1 + curves.k.max() // MOST_POINTS) == 0)]
    curves = curves.assign(method=pd.Categorical(curves.method, methods))
    plot = (
        p9.ggplot(curves, p9.aes(x, y, color="method", linetype="method"))
        + p9.geom_path()
        + p9.scale_color_manual([ACCENT, GREY, INK])
        + p9.scale_linetype_manual(["solid", "dashed", "dotted"])
        + p9.expand_limits(y=(0, 1))
        + p9.labs(x=LABELS[x], y=LABELS[y], color="", linetype="")
        + look(2.8, 3.2 if y == "precision" else 6.85)
        + p9.theme(legend_position="top")
    )
    return plot + p9.scale_x_log10() if x == "k" else plot
