"""Page five: whether the model can be believed."""

from typing import Any

import numpy as np
import pandas as pd

from screenvoi.analysis import Analysis, Scenario
from screenvoi.engine.diagnostics import Diagnostics
from screenvoi.models.predictive import misfits
from screenvoi.output import figures
from screenvoi.output.pdf import PrintedTable
from screenvoi.output.style import as_image
from screenvoi.phrases import chance, counted, in_words
from screenvoi.studies.naming import economics_text
from screenvoi.studies.response import BEST, Response
from screenvoi.studies.study import Study

STARTS = {"random": "random screens", "plate": "first plates", "blind": "first plates"}
MATERIAL_RATIO = 1.5  # between two round sizes


def model_page(analysis: Analysis, checks: dict[str, Any]) -> dict[str, Any]:
    """`checks` is its `predictive_section`."""
    decision = analysis.decision
    if not decision.diagnostics.passed:
        title = "The model cannot be believed as it stands"
    elif not checks["fits"]:
        title = "The model misses part of the screen"
    elif analysis.suspects:
        title = "The model reproduces the screen, but some results are suspect"
    else:
        title = "The model reproduces the screen"
    compared = analysis.scenarios_of("model")
    shown = [Scenario("model", analysis.fit.model.name, decision), *compared] if compared else []
    header = ["Model", "Advice", "Expected return", "Chance it pays", "Best achievable"]
    rows = [_comparison_row(analysis.study, scenario) for scenario in shown]
    return {
        "title": title,
        "predictive": checks,
        "sampler": sampler_section(decision.diagnostics),
        "comparison": PrintedTable(header, rows, text_columns=2, marked=0),
        "disagreements": _disagreements(analysis, compared),
        "track_record": _track_record(analysis),
    }


def predictive_section(checks: pd.DataFrame) -> dict[str, Any]:
    missed = [f"too {way} on “{name}”" for name, way in misfits(checks).items()]
    finding = f"the model is {in_words(missed)}" if missed else "it matches on all three"
    sources = "the priors alone, and from " if checks.stage.nunique() > 1 else ""
    return {
        "fits": not missed,
        "text": f"Screens simulated from {sources}the fitted model. Bars hold 50% "
        f"and 90% of them; the line is the real screen. After fitting, {finding}.",
        "figure": as_image(figures.predictive(checks)),
    }


def sampler_section(checks: Diagnostics) -> dict[str, Any]:
    rows = [[name[0].upper() + name[1:], found, needed] for name, found, needed, _ in checks.rows]
    covers = "the parameters and the forecasts at the 50 most promising conditions"
    if checks.coverage is not None:
        covers = "the parameters, and the calibration of an approximate fit"
    effort = f" after {counted(checks.attempts, 'attempt')}" if checks.attempts > 1 else ""
    remedy = "" if checks.passed else f" {checks.remedy}"
    return {
        "text": f"The checks {'passed' if checks.passed else 'failed'}{effort}. They cover "
        f"{covers}.{remedy}",
        "table": PrintedTable(["Check", "Found", "Needed"], rows),
    }


def _comparison_row(study: Study, scenario: Scenario) -> list[str]:
    decision, best = scenario.decision, scenario.decision.best_round
    if decision.verdict in ("checks_failed", "needs_value"):
        return [scenario.label, decision.in_brief, "–", "–", "–"]
    net = study.economics.estimate(best.expected_net, signed=True)
    highest = study.response.rounded(np.median(decision.best_yield))
    return [scenario.label, decision.in_brief, net, chance(best.p_pays), highest]


def _disagreements(analysis: Analysis, compared: list[Scenario]) -> list[str]:
    if not compared or (own := analysis.decision.recommended_k) is None:
        return []
    reasons: dict[str, list[str]] = {}
    for other in compared:
        size = other.decision.recommended_k
        if size is not None and not own / MATERIAL_RATIO <= size <= own * MATERIAL_RATIO:
            reasons.setdefault(_why(analysis, other), []).append(other.label)
    if not reasons:
        return ["No compared model that passed its checks gives materially different advice."]
    return [
        f"Why {in_words(names)} {'differs' if len(names) == 1 else 'differ'}: {why}"
        for why, names in reasons.items()
    ]


def _why(analysis: Analysis, scenario: Scenario) -> str:
    model, response = analysis.fit.model, analysis.study.response
    own, other = analysis.decision, scenario.decision
    ours, theirs = float(own.best_yield.mean()), float(other.best_yield.mean())
    expects, perfect = (
        f"the {response.rounded(ours)} or so that {model.name} expects",
        response.exactly(BEST),
    )
    if np.median(other.best_yield) > BEST:
        return (
            f"with no upper limit, the price counts {response.plural} beyond {perfect}, which "
            f"{'is far beyond any result' if response.span else 'cannot exist'}."
        )
    if theirs > ours + 1:
        cause = f"a better top {response.quantity}"
        if model.program.header.ceiling and not (scenario.model or model).program.header.ceiling:
            cause = f"assuming that any reaction can reach {perfect}"
        return f"{cause} leaves more room to improve than {expects}."
    if theirs < ours - 1:
        best = response.rounded(theirs)
        return f"a best {response.quantity} of {best} leaves less room to improve than {expects}."
    entry = min(
        [each.size for each in own.rounds].index(own.best_round.size), len(other.rounds) - 1
    )
    return (
        f"the best {response.quantity} is about the same, but not how easily it is found: a round "
        f"of {own.rounds[entry].size} gains "
        f"{response.gain_text(other.rounds[entry].expected_gain)}, against "
        f"{response.gain_number(own.rounds[entry].expected_gain)} under {model.name}."
    )


def _track_record(analysis: Analysis) -> str:
    if not (record := analysis.track_record):
        return (
            "There is none. One is kept only for the default model and pricing, unedited, on "
            "percent yields with listed levels and no limits. The replay command can test others."
        )

    def amount(value: float | np.floating) -> str:
        return record.economics.estimate(float(value))

    def with_error(by_table: np.ndarray) -> str:
        error = by_table.std(ddof=1) / np.sqrt(len(by_table))
        return f"{amount(by_table.mean())} (standard error between tables {amount(error)})"

    sizes, realised = record.by_table("screen_size"), record.by_table("realised")
    filled = (
        ", each new level filled in at random from the table" if record.start == "blind" else ""
    )
    unseen = record.by_table("realised", unseen_only=True)
    return (
        f"This model was replayed on {record.screens:,} {STARTS[record.start]} of {sizes.min()} to "
        f"{sizes.max()} reactions, from {len(sizes)} fully measured tables{filled}, where "
        f"{economics_text(record.economics, Response()).replace('A', 'a', 1)} Its advice promised "
        f"{amount(record.by_table('promised').mean())} a screen and earned {with_error(realised)}. "
        f"A few tables earn most of that: the median table earned {amount(np.median(realised))}, "
        f"and {np.sum(realised < 0)} lost money. Always running the model's first 8 reactions "
        f"earned {with_error(record.by_table('always_8'))}. On the {len(unseen)} tables that "
        f"played no part in choosing the model's form, the advice earned {with_error(unseen)}. "
        "Other chemistry, other economics or a hand-picked screen may fare differently."
    )
