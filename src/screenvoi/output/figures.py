"""The memo's figures: tidy tables in, plotnine objects out."""

from itertools import count

import numpy as np
import pandas as pd
import plotnine as p9
from matplotlib.ticker import MaxNLocator

from screenvoi.arrays import Floats
from screenvoi.output.style import ACCENT, GREY, INK, TINT, look, money_labels, plain
from screenvoi.phrases import chance

MOST_LEVELS_DRAWN = 30
# In inches. A taller figure that moves to the next page could leave half of this one empty.
TALLEST, ROW_HEIGHT, LEAST_ROW_HEIGHT = 3.7, 0.15, 0.11


def _whole_numbers(limits: tuple[float, float]) -> list[float]:
    return list(MaxNLocator(5, integer=True).tick_values(*limits))


def outcomes(table: pd.DataFrame) -> p9.ggplot:
    """From columns `outcome`, `chance` and `pays`."""
    names = [plain(name) for name in table.outcome]
    table = table.assign(outcome=pd.Categorical(names, names[::-1]), label=table.chance.map(chance))
    return (
        p9.ggplot(table, p9.aes("outcome", "chance"))
        + p9.geom_col(p9.aes(fill="pays"), width=0.68)
        + p9.geom_text(p9.aes(label="label"), ha="left", nudge_y=0.008, size=9.5, color=INK)
        + p9.scale_fill_manual({True: ACCENT, False: GREY})
        + p9.scale_y_continuous(expand=(0, 0), limits=(0, table.chance.max() * 1.15 + 0.01))
        + p9.coord_flip()
        + look(0.3 * len(table) + 0.05, grid="")
        + p9.theme(axis_title=p9.element_blank(), axis_text_x=p9.element_blank())
        + p9.theme(axis_text_y=p9.element_text(size=9.5))
    )


def value_curve(table: pd.DataFrame, chosen: int, currency: str) -> p9.ggplot:
    """The ring marks the `chosen` size."""
    rounds, best = table[table.k > 0], table[table.k == chosen]
    band = p9.aes(ymin="net_05", ymax="net_95")
    spread, means = (
        (p9.geom_ribbon(band, fill=TINT, alpha=0.6), p9.geom_line(color=ACCENT, size=1))
        if len(rounds) > 12
        else (p9.geom_linerange(band, color=TINT, size=4), p9.geom_point(color=ACCENT, size=2))
    )
    return (
        p9.ggplot(rounds, p9.aes("k", "expected_net"))
        + spread
        + p9.geom_hline(yintercept=0, color=INK, size=0.4)
        + means
        + p9.geom_point(data=best, color=ACCENT, fill="white", size=3.5, stroke=1.1)
        + p9.scale_y_continuous(labels=money_labels(currency))
        + p9.scale_x_continuous(breaks=_whole_numbers)
        + p9.labs(x="Reactions in the round", y="Net value")
        + look(2.4, width=3.7)
    )


def yields(values: Floats, axis: str) -> p9.ggplot:
    top, bottom = float(values.max()), float(values.min())
    bottom = min(bottom, 0) if bottom < top / 2 else bottom
    extent = top - bottom or abs(top) or 1
    widths = (step * 10.0**power for power in count(-12) for step in (1, 2.5, 5))
    width = next(width for width in widths if extent / width <= 22)
    # The last bar takes in its upper end, so that a perfect result does not get a bar beyond it.
    bars = np.minimum(values // width, max(np.ceil(top / width) - 1, bottom // width))
    table = pd.Series((bars + 0.5) * width).value_counts().rename_axis("middle").reset_index()
    return (
        p9.ggplot(table, p9.aes("middle", "count"))
        + p9.geom_rect(
            p9.aes(xmin=f"middle - {0.46 * width}", xmax=f"middle + {0.46 * width}", ymax="count"),
            ymin=0,
            fill=ACCENT,
        )
        + p9.expand_limits(x=bottom, y=0)
        + p9.scale_y_continuous(breaks=_whole_numbers)
        + p9.labs(x=axis, y="Reactions")
        + look(1.7)
    )


def _level_rows(
    table: pd.DataFrame, order: pd.DataFrame, grid: str, most: int = MOST_LEVELS_DRAWN
) -> tuple[pd.DataFrame, list]:
    """Give each level a line under its factor's name, and return the layers that label them."""
    share = max(2, most // max(1, order.factor.nunique()))
    lines, labels = {}, list[str]()
    for factor, levels in order.groupby("factor", sort=False):
        if len(order) > most and len(levels) > share:
            rank = levels["mean"].rank(method="first")
            levels = levels[(rank <= share // 2) | (rank > len(levels) - (share + 1) // 2)]
            factor_label = f"{factor} (extremes)"
        else:
            factor_label = str(factor)
        labels.append(plain(factor_label, 34))
        for level in levels.level:
            lines[factor, level] = -len(labels)
            labels.append(plain(level, 34))
    breaks = [-i for i in range(len(labels))]
    weights = ["normal" if line in lines.values() else "semibold" for line in breaks]
    row = float(np.clip(TALLEST / max(1, len(labels)), LEAST_ROW_HEIGHT, ROW_HEIGHT))
    layers = [
        p9.scale_y_continuous(
            breaks=breaks, labels=labels, limits=(0.5 - len(labels), 0.5), expand=(0, 0)
        ),
        look(0.5 + row * len(labels), width=3.7, grid=grid),
        p9.theme(axis_text_y=p9.element_text(weight=weights, size=min(8.5, 66 * row))),
    ]
    line = [lines.get(key) for key in zip(table.factor, table.level, strict=True)]
    return table.assign(line=line).dropna(subset="line").astype({"line": float}), layers


def effects(levels: pd.DataFrame, numeric: set[str], axis: str, most: int) -> p9.ggplot:
    """Names are sorted by effect, and numbers stay in their own order."""
    parts = [
        part if factor in numeric else part.sort_values("mean", ascending=False)
        for factor, part in levels.groupby("factor", sort=False)
    ]
    order = pd.concat(parts)
    table, layout = _level_rows(order, order, "x", most)
    table["clear"] = table.q05 * table.q95 > 0
    return (
        p9.ggplot(table, p9.aes("mean", "line", color="clear"))
        + p9.geom_vline(xintercept=0, color=INK, size=0.4)
        + p9.geom_segment(p9.aes(x="q05", xend="q95", yend="line"), size=0.8)
        + p9.geom_point(size=1.6)
        + p9.scale_color_manual({True: ACCENT, False: GREY})
        + p9.labs(x=axis, y="")
        + layout
    )


def yields_by_level(runs: pd.DataFrame, axis: str) -> p9.ggplot:
    """From columns `factor`, `level` and `value`, one row for each reaction and factor."""
    order = runs.groupby(["factor", "level"], sort=False).value.agg(["mean"]).reset_index()
    table, layout = _level_rows(runs, order, grid="y")
    # Rounding merges dots that would overlap, which keeps a large screen's page light.
    step = (runs.value.abs().max() or 1) / 100
    dots = table.assign(value=(table.value / step).round() * step)[["value", "line"]]
    return (
        p9.ggplot(dots.drop_duplicates(), p9.aes("value", "line"))
        + p9.geom_point(color=ACCENT, alpha=0.55, size=1.7, stroke=0)
        + p9.labs(x=axis, y="")
        + layout
    )


def predictive(checks: pd.DataFrame) -> p9.ggplot:
    keys = ["statistic", "stage"]
    table = checks.groupby(keys, sort=False).value.quantile([0.05, 0.25, 0.75, 0.95]).unstack()
    table = table.set_axis(["q05", "q25", "q75", "q95"], axis=1).reset_index()
    real = checks.drop_duplicates("statistic")[["statistic", "real"]]
    for frame in (table, real):
        frame["statistic"] = pd.Categorical(frame.statistic, real.statistic.tolist())
    table["stage"] = pd.Categorical(table.stage, checks.stage.unique()[::-1])
    return (
        p9.ggplot(table, p9.aes(y="stage", yend="stage"))
        + p9.geom_segment(p9.aes(x="q05", xend="q95"), color=TINT, size=4)
        + p9.geom_segment(p9.aes(x="q25", xend="q75"), color=ACCENT, size=4)
        + p9.geom_vline(p9.aes(xintercept="real"), data=real, color=INK, size=0.7)
        + p9.facet_wrap("statistic", nrow=1, scales="free_x")
        + p9.labs(x="", y="")
        + look(1.35, grid="x")
        + p9.theme(panel_spacing_x=0.04)
    )
