"""The page on the operating window."""

import math
from typing import Any

import numpy as np
import pandas as pd
import plotnine as p9
from contourpy import contour_generator
from matplotlib.ticker import MaxNLocator

from screenvoi.analysis import Analysis
from screenvoi.models.window import SURE, Window
from screenvoi.output.pdf import PrintedTable
from screenvoi.output.style import ACCENT, GREY, INK, LIGHT, TINT, as_image, look, plain
from screenvoi.phrases import chance, in_words, shortened
from screenvoi.studies.naming import choice_text
from screenvoi.studies.study import Study

CURVES_IN_A_ROW = 4
CONTOURS = 9
CLOSEST_CONTOURS = 1.5  # on the standard scale


def window_page(analysis: Analysis) -> dict[str, Any] | None:
    if not (analysis.evidence and (window := analysis.evidence.window)):
        return None
    study, response = analysis.study, analysis.study.response
    limits = [str(each) for each in study.requirements]
    if window.floor is not None:
        side = "at least" if response.direction > 0 else "at most"
        limits.insert(0, f"{response.quantity} of {side} {response.rounded(window.floor)}")
    centre = shortened(choice_text(study, window.centre, 40, held=None), 240)
    if window.ranges:
        title = "Within these ranges, the limits should hold"
        text = (
            f"At any setting inside all of them at once, the chance of {in_words(limits)} is "
            f"{SURE:.0%} or more. They are drawn around {centre}."
        )
    else:
        title = "No operating window can be stated yet"
        text = (
            f"A window needs a {SURE:.0%} chance of {in_words(limits)} throughout. At {centre}, "
            f"the chance for a fresh run is {chance(window.p_centre)}"
            + (", and it falls short one step away." if window.p_centre >= SURE else ".")
        )
    if window.floor is not None:
        text += (
            f" The study sets no limit on the {response.quantity}, so one was taken a little short "
            "of the best forecast. To choose it, add a requirement."
        )
    return {
        "title": title,
        "text": text,
        "ranges": _ranges(study, window),
        "support": _support(window),
        "curves": as_image(curves_plot(study, window)),
        "map_title": " and ".join(shortened(name, 40) for name in window.mapped),
        "map": as_image(map_plot(study, window)) if window.mapped else None,
    }


def _ends(low: float, high: float) -> str:
    return f"{low:.4g} to {high:.4g}" if low < high else f"{low:.4g} only"


def _ranges(study: Study, window: Window) -> PrintedTable:
    centre, tolerance = study.space.condition(window.centre), study.plant.tolerance
    rows = [
        [
            shortened(str(name), 40),
            f"{centre[str(name)]:.4g}",
            _ends(*window.ranges[str(name)]) if window.ranges else "–",
            _ends(run.min(), run.max()) if len(run) else "none",
            *([f"±{tolerance[name]:g}" if name in tolerance else "–"] if tolerance else []),
        ]
        for name, run in window.runs.items()
    ]
    header = ["Setting", "Centre", "Set point within" if tolerance else "Window", "Run so far"]
    return PrintedTable(header + (["Held to"] if tolerance else []), rows)


def _support(window: Window) -> str:
    """Where the page rests on no data."""
    runs = window.runs
    if runs.empty:
        return "No reaction has been run with these reagents, so all of this rests on others."
    shown = window.ranges or window.curves.groupby("factor").setting.agg(lambda x: (min(x), max(x)))
    beyond = [
        shortened(str(name), 30)
        for name, (low, high) in shown.items()
        if low < runs[name].min() or high > runs[name].max()
    ]
    text = f"Runs with these reagents: {len(runs):,}."
    if window.ranges:
        inside = np.all([runs[name].between(*ends) for name, ends in window.ranges.items()], axis=0)
        text += f" Of those, inside the window: {inside.sum():,}."
    if beyond:
        text += (
            f" In {in_words(beyond)}, the {'window goes' if window.ranges else 'curves go'} beyond "
            "the settings run with them, and there rests on no data of their own."
        )
    if window.ranges:
        text += (
            " Run the window's corners before relying on it: a sharp edge between runs is unseen."
        )
    return text


def curves_plot(study: Study, window: Window) -> p9.ggplot:
    response, names = study.response, [*window.runs]
    labels = {name: plain(f"{name}", 30) + " " * place for place, name in enumerate(names)}

    def labelled(table: pd.DataFrame) -> pd.DataFrame:
        return table.assign(factor=pd.Categorical(table.factor.map(labels), [*labels.values()]))

    curves = labelled(window.curves)
    curves[["mean", "q05", "q95"]] = response.natural(curves[["mean", "q05", "q95"]])
    runs = labelled(window.runs.melt(var_name="factor", value_name="setting").drop_duplicates())
    plot = p9.ggplot(curves, p9.aes("setting", "mean"))
    if window.ranges:
        rows = [(name, *ends) for name, ends in window.ranges.items()]
        shaded = labelled(pd.DataFrame(rows, columns=["factor", "low", "high"]))
        band = p9.aes(xmin="low", xmax="high")
        plot += p9.geom_rect(band, shaded, ymin=-np.inf, ymax=np.inf, fill=LIGHT, inherit_aes=False)
    return (
        plot
        + p9.geom_ribbon(p9.aes(ymin="q05", ymax="q95"), fill=TINT)
        + p9.geom_line(color=ACCENT, size=0.9)
        + p9.geom_rug(p9.aes("setting"), runs, inherit_aes=False, color=INK, length=0.05)
        + p9.facet_wrap("factor", ncol=min(len(names), CURVES_IN_A_ROW), scales="free_x")
        + p9.labs(x="", y=plain(response.labelled(response.title), 30))
        + look(0.3 + 1.45 * -(-len(names) // CURVES_IN_A_ROW))
        + p9.theme(panel_spacing_x=0.03)
    )


def map_plot(study: Study, window: Window) -> p9.ggplot:
    across, up = window.mapped
    means = study.response.natural(window.surface.pivot(index="y", columns="x", values="mean"))
    contours = contour_generator(means.columns, means.index, means)
    levels = MaxNLocator(CONTOURS).tick_values(means.to_numpy().min(), means.to_numpy().max())
    # Closer contours would trace the noise of the draws.
    finest = CLOSEST_CONTOURS * study.response.units_per_hundredth
    levels = levels[:: math.ceil(finest / (levels[1] - levels[0]))]
    paths = [
        pd.DataFrame(line, columns=["x", "y"]).assign(path=f"{level} {number}", level=f"{level:g}")
        for level in levels
        for number, line in enumerate(contours.lines(level))
    ]
    centre = study.space.condition(window.centre)
    plot = p9.ggplot(window.surface, p9.aes("x", "y")) + p9.geom_blank()
    if window.ranges:
        (left, right), (bottom, top) = window.ranges[across], window.ranges[up]
        plot += p9.annotate("rect", xmin=left, xmax=right, ymin=bottom, ymax=top, fill=TINT)
    if paths:
        middles = pd.concat([path.iloc[[len(path) // 2]] for path in paths])
        plot += p9.geom_path(p9.aes(group="path"), pd.concat(paths), color=ACCENT, size=0.6)
        plot += p9.geom_label(p9.aes(label="level"), middles, size=8, color=ACCENT, label_size=0)
    others = study.space.frame(study.tried)[[across, up]].set_axis(["x", "y"], axis=1)
    own = window.runs[[across, up]].set_axis(["x", "y"], axis=1)
    return (
        plot
        + p9.geom_point(data=others.drop_duplicates(), color=GREY, size=1)
        + p9.geom_point(data=own.drop_duplicates(), color=INK, size=2)
        + p9.annotate(
            "point", x=float(centre[across]), y=float(centre[up]), shape="+", size=5, stroke=1.2
        )
        + p9.labs(x=plain(across, 50), y=plain(up, 40))
        + look(3.1, grid="")
    )
