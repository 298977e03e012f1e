"""Page four: what drives the yield, and how high it can go."""

from typing import Any

import numpy as np
import pandas as pd

from screenvoi.analysis import Analysis
from screenvoi.output.pages.bench import forecast_cells, forecast_heading
from screenvoi.output.pdf import PrintedTable
from screenvoi.output.plots import effects_plot
from screenvoi.output.style import as_image
from screenvoi.phrases import chance, shortened
from screenvoi.reading.text import quantity
from screenvoi.studies.response import BEST, Response

WINNERS = 5
PAIRS = 5
CLEAR_GAIN = 5  # on the standard scale


def drivers_page(analysis: Analysis) -> dict[str, Any] | None:
    if not (analysis.evidence and (found := analysis.evidence.effects)):
        return None
    study = analysis.study.listed
    p_best, names = (
        analysis.grid["p_best"][: len(study.conditions)],
        [f.name for f in study.factors],
    )
    likeliest = [c for c in np.argsort(-p_best, kind="stable")[:WINNERS] if p_best[c] > 0]
    rows = [[*forecast_cells(analysis, c, names), f"{p_best[c]:.1%}"] for c in likeliest]
    gains = study.response.gain_heading
    clear = found.pairs[found.pairs.q05 * found.pairs.q95 > 0]
    pairs, response = clear if len(clear) else found.pairs, study.response
    pairs = pairs[pairs["mean"].abs() >= 0.5 * response.units_per_hundredth].head(PAIRS)
    digits = response.digits(0)
    return {
        "quantity": study.response.quantity,
        "title": drivers_title(found.levels, study.response),
        "effects": as_image(effects_plot(study, found)) if len(found.levels) else None,
        "pairs_text": (
            f"{gains} that two levels add together, beyond their separate effects, among the "
            "levels that work."
            if len(clear)
            else f"{gains} that two levels add together. None is yet clearly different from zero."
        ),
        "pairs": PrintedTable(
            ["Pair", f"{gains} (90%)", "Runs"],
            [
                [
                    f"{_named(pair.factor, pair.level)} with "
                    f"{_named(pair.other_factor, pair.other_level)}",
                    f"{pair.mean:+.{digits}f} ({pair.q05:.{digits}f} to {pair.q95:.{digits}f})",
                    str(pair.runs),
                ]
                for pair in pairs.itertuples()
            ],
        ),
        "reach_title": "How high it can go" if response.direction > 0 else "How low it can go",
        "reach": _reach(analysis),
        "winners_text": f"Together these hold {chance(p_best[likeliest].sum())} of the chance of "
        f"being the best of all {len(p_best):,} conditions considered.",
        "winners": PrintedTable(
            [*names, forecast_heading(response, alone=True), "Is the best"],
            [] if study.plant.across else rows,
            len(names),
        ),
    }


def _named(factor: str, level: str) -> str:
    return shortened(f"{factor} {level}" if quantity(level) else level, 40)


def drivers_title(levels: pd.DataFrame, response: Response, named: bool = False) -> str:
    clear = levels[
        (levels.q05 * levels.q95 > 0)
        & (levels["mean"].abs() >= 0.05 * response.units_per_hundredth)
    ]
    if clear.empty:
        return f"No factor clearly drives the {response.quantity} yet"
    spans = levels.groupby("factor")["mean"].agg(np.ptp)[clear.factor.unique()]
    span = response.number(spans.max(), int(spans.max() < 10 * response.units_per_hundredth))
    factor = shortened(str(spans.idxmax()), 30)
    to_what = f" to {shortened(response.quantity, 20)}" if named else ""
    return f"The choice of {factor} matters most{to_what}, by {span} {response.gain_unit}"


def _reach(analysis: Analysis) -> list[str]:
    study, decision, response = analysis.study, analysis.decision, analysis.study.response
    quantiles = np.quantile(decision.best_yield, [0.05, 0.5, 0.95])[:: response.direction]
    low, middle, high = map(response.text, quantiles.tolist())
    highest = decision.tried.expected[study.space.allowed[study.tried]].max()
    texts = [
        f"The best condition in the whole grid has a median of {middle} (90% range {low} to "
        f"{high}). The chance that any beats the {response.best_word} so far, "
        f"{response.text(highest)}, by "
        f"{response.difference(CLEAR_GAIN)} or more is "
        f"{chance((decision.best_yield >= highest + CLEAR_GAIN).mean())}."
    ]
    if (name := analysis.fit.model.program.header.ceiling) in analysis.fit.scalars:
        lower, ceiling, upper = np.quantile(analysis.fit.scalars[name], [0.05, 0.5, 0.95]).clip(
            max=BEST
        )
        bound = "ceiling, above" if response.direction > 0 else "floor, below"
        if upper > 0.9 * highest and lower > 0.7 * highest:  # a smooth response has no knee
            texts.append(
                f"The model learns a soft {bound} which each further {response.one_unit} is much "
                f"harder won: about {response.rounded(ceiling)} (90% range "
                f"{response.range_text(lower, upper)})."
            )
    return texts
