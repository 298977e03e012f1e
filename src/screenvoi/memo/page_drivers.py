"""Page four: what drives the yield, and how high it can go."""

from typing import Any

import numpy as np
import pandas as pd

from screenvoi.memo.page_bench import forecast_cells
from screenvoi.memo.pdf import Table
from screenvoi.memo.plots import effects_plot
from screenvoi.memo.style import as_image
from screenvoi.reading.text import quantity
from screenvoi.results.effects import effects
from screenvoi.results.phrases import chance, percent, shortened
from screenvoi.results.recommendation import Recommendation

WINNERS = 5
PAIRS = 5


def drivers_page(advice: Recommendation) -> dict[str, Any] | None:
    if advice.verdict == "checks_failed":
        return None
    study, found = advice.study, effects(advice.fit)
    p_best = advice.outlook.columns["p_best"]
    likeliest = [c for c in np.argsort(-p_best, kind="stable")[:WINNERS] if p_best[c] > 0]
    rows = [[*forecast_cells(advice, c), f"{p_best[c]:.1%}"] for c in likeliest]
    names = [factor.name for factor in study.factors]
    clear = found.pairs[found.pairs.q05 * found.pairs.q95 > 0]
    pairs = (clear if len(clear) else found.pairs).query("abs(mean) >= 0.5").head(PAIRS)
    return {
        "title": _title(found.levels),
        "effects": as_image(effects_plot(study, found)) if len(found.levels) else None,
        "pairs_text": (
            "Points that two levels add together, beyond their separate effects, among the "
            "levels that give product."
            if len(clear)
            else "Points that two levels add together. None is yet clearly different from zero."
        ),
        "pairs": Table(
            ["Pair", "Points (90%)", "Runs"],
            [
                [
                    f"{_named(pair.factor, pair.level)} with "
                    f"{_named(pair.other_factor, pair.other_level)}",
                    f"{pair.mean:+.0f} ({pair.q05:.0f} to {pair.q95:.0f})",
                    str(pair.runs),
                ]
                for pair in pairs.itertuples()
            ],
        ),
        "reach": _reach(advice),
        "winners_text": f"Together these hold {chance(p_best[likeliest].sum())} of the chance of "
        f"being the best of all {len(p_best):,} conditions.",
        "winners": Table([*names, "Forecast (90% range)", "Is the best"], rows, len(names)),
    }


def _named(factor: str, level: str) -> str:
    return shortened(f"{factor} {level}" if quantity(level) else level, 40)


def _title(levels: pd.DataFrame) -> str:
    clear = levels[(levels.q05 * levels.q95 > 0) & (levels["mean"].abs() >= 0.05)]
    if clear.empty:
        return "No factor clearly drives the yield yet"
    spans = levels.groupby("factor")["mean"].agg(np.ptp)[clear.factor.unique()]
    span = f"{spans.max():.{int(spans.max() < 10)}f}"
    return f"The choice of {shortened(str(spans.idxmax()), 30)} matters most, by {span} points"


def _reach(advice: Recommendation) -> list[str]:
    best = advice.outlook.best_yield
    low, middle, high = (percent(float(x)) for x in np.quantile(best, [0.05, 0.5, 0.95]))
    highest = advice.worth.expected[advice.study.allowed[advice.study.run]].max()
    texts = [
        f"The best condition in the whole grid has a median of {middle} (90% range {low} to "
        f"{high}). The chance that any beats the highest so far, {percent(highest)}, by five "
        f"points or more is {chance((best >= highest + 5).mean())}."
    ]
    if (name := advice.fit.model.program.header.ceiling) in advice.fit.scalars:
        ceiling = np.minimum(np.quantile(advice.fit.scalars[name], [0.05, 0.5, 0.95]), 100)
        texts.append(
            "The model learns a soft ceiling, above which each further point is much harder won: "
            "about {1:.0f}% (90% range {0:.0f}% to {2:.0f}%).".format(*ceiling)
        )
    return texts
