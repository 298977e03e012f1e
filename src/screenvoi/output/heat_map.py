"""The screen as a heat map, laid out like a plate where its design allows."""

import numpy as np
import pandas as pd
import plotnine as p9

from screenvoi.output.style import ACCENT, INK, look, plain
from screenvoi.studies.factors import Factor
from screenvoi.studies.response import WORST
from screenvoi.studies.study import Study

MOST_COLUMNS, MOST_ROWS = 16, 8
BANDS = 6  # for a numeric factor with more settings than there is room for
PALEST = "#eef5f6"


def heat_map(study: Study) -> p9.ggplot:
    """The factor with most levels runs across. Down go as many of the others as fit."""
    codes = study.conditions[study.screen.condition].T
    values = study.screen.assured
    order = sorted(range(len(codes)), key=lambda column: -len(np.unique(codes[column])))
    across = _labels(study.factors[order[0]], codes[order[0]], MOST_COLUMNS, 16)
    down, names = pd.Series([""] * len(values)), list[str]()
    # A lone numeric factor keeps its own order. Anything else is ranked by its best result.
    in_order = {"across": across if study.factors[order[0]].numeric else None, "down": None}
    for column in (each for each in order[1:] if np.ptp(codes[each])):
        labels = _labels(study.factors[column], codes[column], MOST_ROWS, 18)
        joined = down + ", " + labels.astype(str) if names else labels
        if not names or joined.nunique() <= MOST_ROWS:
            in_order["down"] = labels if study.factors[column].numeric and not names else None
            down, names = joined.astype(str), [*names, study.factors[column].name]

    runs = pd.DataFrame({"across": across, "down": down, "value": values})
    cells = runs.groupby(["across", "down"], observed=True).value.max().reset_index()
    notes = ["best of each cell"] if len(cells) < len(runs) else []
    for side, most in (("across", MOST_COLUMNS), ("down", MOST_ROWS)):
        ranked = (
            runs.groupby(side, observed=True)
            .value.max()
            .sort_values(ascending=False, kind="stable")
            .index
        )
        kept = list(ranked[:most])
        if len(ranked) > most:
            notes.append(
                f"the best {most} of {len(ranked)} {'columns' if side == 'across' else 'rows'}"
            )
        if (settings := in_order[side]) is not None:
            kept = [label for label in settings.cat.categories if label in kept]
        cells = cells[cells[side].isin(kept)]
        cells[side] = pd.Categorical(
            cells[side].astype(str), kept if side == "across" else kept[::-1]
        )

    response, top = study.response, max(float(values.max()), 1)
    bottom = min(WORST, float(values.min()))
    cells = cells.assign(
        text=[response.number(x, 0) for x in response.natural(cells.value)],
        dark=cells.value > (bottom + top) / 2,
    )
    title = plain(study.factors[order[0]].name, 40) + (
        f" by {plain(', '.join(names), 50)}" if names else ""
    )
    slanted = max(map(len, cells.across.cat.categories)) * cells.across.nunique() > 80
    return (
        p9.ggplot(cells, p9.aes("across", "down", fill="value"))
        + p9.geom_tile(color="white", size=1)
        # One group, or each cell would be drawn by a call of its own.
        + p9.geom_text(p9.aes(label="text", color="dark", group=1), size=8)
        + p9.scale_fill_gradient(low=PALEST, high=ACCENT, limits=(bottom, top))
        + p9.scale_color_manual({True: "white", False: INK})
        + p9.labs(
            x="; ".join([f"{plain(response.labelled(response.title), 40)}: {title}", *notes]),
            y="",
        )
        + look((0.95 if slanted else 0.55) + 0.2 * cells.down.nunique(), grid="")
        + p9.theme(
            axis_text_x=p9.element_text(rotation=25, ha="right") if slanted else p9.element_text()
        )
    )


def _labels(factor: Factor, codes: np.ndarray, room: int, length: int) -> pd.Series:
    """For each run, as categories in the factor's own order."""
    if not factor.numeric:
        short = [plain(label, length) for label in factor.labels]
        distinct = [x if short.count(x) == 1 else f"{x} ({n})" for n, x in enumerate(short, 1)]
        return pd.Series(pd.Categorical.from_codes(codes, pd.Index(distinct)))
    settings = pd.Series(np.array(factor.levels, float)[codes])
    band = (
        settings
        if settings.nunique() <= room
        else pd.qcut(settings, BANDS, labels=False, duplicates="drop")
    )
    low, high = (settings.groupby(band).transform(end) for end in ("min", "max"))
    text = pd.Series(
        [f"{a:.4g}" if a == b else f"{a:.3g} to {b:.3g}" for a, b in zip(low, high, strict=True)]
    )
    return text.astype(pd.CategoricalDtype(text[settings.argsort()].unique()))
