"""The reports of `screenvoi check`."""

import numpy as np
import pandas as pd
import plotnine as p9
from scipy.stats import binom

from screenvoi.engine.diagnostics import HIGHEST_K
from screenvoi.evaluation.check import Check
from screenvoi.evaluation.sbc import Calibration
from screenvoi.output.pages.model import predictive_section, sampler_section
from screenvoi.output.pdf import PrintedTable, render
from screenvoi.output.posterior_plots import rank_plot, trace_plot, traces_of
from screenvoi.output.style import ACCENT, GREY, INK, LIGHT, as_image, look, money_labels, plain
from screenvoi.phrases import shortened
from screenvoi.studies.naming import condition_text

KINDS = {
    "prior": "Another prior",
    "limit": "Another detection limit",
    "incumbent": "Best result left out",
    "reaction": "One other left out",
}


def check_memo(checked: Check) -> bytes:
    analysis, pit = checked.analysis, checked.held_out.rows.pit
    tested = not checked.sensitivity.empty
    traces = traces_of(analysis.fit)
    content = {
        "title": analysis.study.title,
        "headline": checked.headline,
        "verdicts": checked.verdicts,
        "method": checked.method,
        "comparison": _comparison(checked.comparison),
        "predictive": predictive_section(checked.predictive),
        "pit": as_image(uniformity_plot(pd.DataFrame({"Randomised PIT": pit}), 3.2, 2.1)),
        "coverage": as_image(coverage_plot(pit.to_numpy())),
        "intervals": _intervals(checked),
        "sensitivity": as_image(sensitivity_plot(checked)) if tested else None,
        "changes": _changes(checked) if tested else PrintedTable([], []),
        "sampler": sampler_section(analysis.decision.diagnostics),
        "traces": as_image(trace_plot(traces)),
        "ranks": as_image(rank_plot(traces)),
    }
    return render("check.html", content)


def sbc_memo(calibration: Calibration) -> bytes:
    ranks = calibration.ranks[calibration.p_values.index[:16]]
    content = {
        "title": calibration.title,
        "headline": calibration.headline,
        "text": str(calibration),
        "ranks": as_image(uniformity_plot(ranks, 6.85, 0.4 + 1.5 * -(-ranks.shape[1] // 4))),
    }
    return render("sbc.html", content)


def _comparison(table: pd.DataFrame) -> PrintedTable:
    def gap(value: float, error: float, digits: int) -> str:
        return f"{value:+.{digits}f} ± {error:.{digits}f}" if value else "–"

    rows = [
        [
            *(str(row.Index), row.advice, f"{row.log_density:.1f}", gap(row.gap, row.se, 1)),
            *(f"{row.crps:.2f}", gap(row.crps_gap, row.crps_se, 2), str(row.high_pareto_k)),
        ]
        for row in table.itertuples()
    ]
    header = ["Model", "Advice", "Log density", "Difference", "CRPS", "Difference"]
    return PrintedTable([*header, f"Pareto k > {HIGHEST_K}"], rows, 2, marked=0)


def _intervals(checked: Check) -> PrintedTable:
    analysis, bounds = checked.analysis, checked.conformal.bounds
    columns = analysis.grid
    rows = [
        [
            shortened(condition_text(analysis.study, condition, 40), 160),
            analysis.study.response.range_text(
                columns["q05"][condition], columns["q95"][condition]
            ),
            analysis.study.response.range_text(*bounds[condition]),
        ]
        for condition in checked.most_promising
        if bounds is not None
    ]
    stated = f"Conformal {checked.conformal.level:.0%}"
    return PrintedTable(["The most promising conditions", "Bayesian 90%", stated], rows)


def _changes(checked: Check) -> PrintedTable:
    table, analysis = checked.sensitivity, checked.analysis
    moved = (table.net - analysis.decision.best_round.expected_net).abs()
    rows = []
    for row in table.loc[moved.nlargest(8).index].itertuples():
        change, verdict = row.change[0].upper() + row.change[1:], row.verdict.replace("_", " ")
        net = analysis.study.economics.estimate(row.net, signed=True)
        rows.append([shortened(change, 160), row.method, verdict, net])
    return PrintedTable(["The changes that matter most", "How", "Verdict", "Best round"], rows, 3)


def sensitivity_plot(checked: Check) -> p9.ggplot:
    table, analysis = checked.sensitivity, checked.analysis
    kinds = pd.Categorical(table.kind.map(KINDS), list(KINDS.values())[::-1])
    return (
        p9.ggplot(table.assign(kind=kinds), p9.aes("net", "kind"))
        + p9.geom_vline(xintercept=0, color=INK, size=0.5)
        + p9.geom_vline(
            xintercept=analysis.decision.best_round.expected_net, color=GREY, linetype="dashed"
        )
        + p9.geom_point(color=ACCENT, alpha=0.6, size=2.6, stroke=0)
        + p9.scale_x_continuous(labels=money_labels(analysis.study.economics.currency))
        + p9.labs(x="Expected net value of the best round", y="")
        + look(1.5)
    )


def uniformity_plot(values: pd.DataFrame, width: float, height: float) -> p9.ggplot:
    """For each column, its empirical distribution less the uniform, in a 95% pointwise band."""
    grid, n = np.linspace(0, 1, 51), len(values)
    low, high = (np.nan_to_num(binom.ppf(q, n, grid)) / n - grid for q in (0.025, 0.975))
    names = [plain(str(name), 28) for name in values]
    table = pd.concat(
        pd.DataFrame({"x": grid, "low": low, "high": high, "name": name}).assign(
            excess=(column.to_numpy()[:, None] <= grid).mean(0) - grid
        )
        for name, (_, column) in zip(names, values.items(), strict=True)
    )
    table["name"] = pd.Categorical(table.name, list(dict.fromkeys(names)))
    return (
        p9.ggplot(table, p9.aes("x", "excess"))
        + p9.geom_ribbon(p9.aes(ymin="low", ymax="high"), fill=LIGHT)
        + p9.geom_line(color=ACCENT)
        + p9.scale_x_continuous(breaks=[0, 0.5, 1])
        + p9.facet_wrap("name", ncol=min(4, len(names)))
        + p9.labs(x="", y="Excess over uniform")
        + look(height, width, grid="")
        + p9.theme(panel_spacing_x=0.03)
    )


def coverage_plot(pit: np.ndarray) -> p9.ggplot:
    stated = np.linspace(0.02, 0.98, 49)
    low, high = (binom.ppf(q, len(pit), stated) / len(pit) for q in (0.025, 0.975))
    covered = (np.abs(pit[:, None] - 0.5) <= stated / 2).mean(0)
    table = pd.DataFrame({"stated": stated, "covered": covered, "low": low, "high": high})
    return (
        p9.ggplot(table, p9.aes("stated", "covered"))
        + p9.geom_ribbon(p9.aes(ymin="low", ymax="high"), fill=LIGHT)
        + p9.geom_line(color=ACCENT)
        + p9.labs(x="Stated coverage", y="Share covered")
        + look(2.1, 3.2, grid="")
    )
