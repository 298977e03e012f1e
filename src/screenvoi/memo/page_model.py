"""Page five: whether the model can be believed."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from screenvoi.evaluation.predictive import misfits, predictive_checks
from screenvoi.memo.figures import predictive
from screenvoi.memo.pdf import Table
from screenvoi.memo.style import as_image
from screenvoi.models.diagnostics import Diagnostics
from screenvoi.models.fit import Fit
from screenvoi.results.phrases import chance, counted, economics_text, in_words, money, points
from screenvoi.results.recommendation import Recommendation
from screenvoi.results.summary import short_advice
from screenvoi.results.track_record import track_record


def model_page(advice: Recommendation, compared: Sequence[Recommendation]) -> dict[str, Any]:
    checks = predictive_section(advice.fit)
    if not advice.diagnostics.passed:
        title = "The model cannot be believed as it stands"
    elif checks["fits"] and advice.suspects:
        title = "The model reproduces the screen, but some results are suspect"
    elif checks["fits"]:
        title = "The model reproduces the screen"
    else:
        title = "The model misses part of the screen"
    shown = [advice, *compared] if compared else []
    header = ["Model", "Advice", "Expected return", "Chance it pays", "Best achievable"]
    return {
        "title": title,
        "predictive": checks,
        "sampler": sampler_section(advice.diagnostics),
        "comparison": Table(header, list(map(_comparison_row, shown)), 2, marked=0),
        "disagreements": _disagreements(advice, compared),
        "track_record": _track_record(advice),
    }


def predictive_section(fit: Fit) -> dict[str, Any]:
    checks = predictive_checks(fit)
    missed = [f"too {way} on “{name}”" for name, way in misfits(checks).items()]
    finding = f"the model is {in_words(missed)}" if missed else "it matches on all three"
    return {
        "fits": not missed,
        "text": "Screens simulated from the priors alone, and from the fitted model. Bars hold 50% "
        f"and 90% of them; the line is the real screen. After fitting, {finding}.",
        "figure": as_image(predictive(checks)),
    }


def sampler_section(checks: Diagnostics) -> dict[str, Any]:
    rows = [[name[0].upper() + name[1:], found, needed] for name, found, needed, _ in checks.rows]
    covers = "the parameters and the latent forecasts at the 50 most promising conditions"
    if checks.coverage is not None:
        covers = "the parameters, and the calibration of an approximate fit"
    effort = f" after {counted(checks.attempts, 'attempt')}" * (checks.attempts > 1)
    return {
        "text": f"The checks {'passed' if checks.passed else 'failed'}{effort}. They cover "
        f"{covers}.{f' {checks.remedy}' * (not checks.passed)}",
        "table": Table(["Check", "Found", "Needed"], rows),
    }


def _comparison_row(advice: Recommendation) -> list[str]:
    offer, best = advice.one_round, np.median(advice.outlook.best_yield)
    priced = [advice.money(offer.expected_net, signed=True), chance(offer.p_pays), f"{best:.0f}%"]
    shown = priced if advice.diagnostics.passed else "–––"
    return [advice.fit.model.name, short_advice(advice), *shown]


def _disagreements(advice: Recommendation, compared: Sequence[Recommendation]) -> list[str]:
    own, reasons = advice.recommended_k, dict[str, list[str]]()
    for other in compared:
        size = other.recommended_k
        if own is not None and size is not None and not own / 1.5 <= size <= own * 1.5:
            reasons.setdefault(_why(advice, other), []).append(other.fit.model.name)
    if compared and not reasons and own is not None:
        return ["No compared model that passed its checks gives materially different advice."]
    return [
        f"Why {in_words(names)} differ{'s' * (len(names) == 1)}: {why}"
        for why, names in reasons.items()
    ]


def _why(advice: Recommendation, other: Recommendation) -> str:
    own, theirs = (float(each.outlook.best_yield.mean()) for each in (advice, other))
    expects = f"the {own:.0f}% or so that {advice.fit.model.name} expects"
    if np.median(other.outlook.best_yield) > 100:
        return "with no upper limit, the price counts yields above 100%, which cannot exist."
    if theirs > own + 1:
        ceilings = [each.fit.model.program.header.ceiling for each in (advice, other)]
        unbounded = ceilings[0] and not ceilings[1]
        cause = "assuming that any reaction can reach 100%" if unbounded else "a higher best yield"
        return f"{cause} leaves more room to improve than {expects}."
    if theirs < own - 1:
        return f"a best yield of {theirs:.0f}% leaves less room to improve than {expects}."
    entry = min(advice.pricing.best_round, len(other.pricing.sizes) - 1)
    gains = [points(each.pricing.expected_gain[entry]) for each in (other, advice)]
    return (
        f"the best yield is about the same, but not how easily it is found: a round of "
        f"{advice.pricing.sizes[entry]} gains {gains[0]} points, against {gains[1]} under "
        f"{advice.fit.model.name}."
    )


def _track_record(advice: Recommendation) -> str:
    if not (record := track_record(advice.fit.model, advice.study.rules.rule)):
        return (
            "None. Only the default model and pricing, unedited and with their own priors, have "
            "been replayed on published reactions. The replay command can do the same for these."
        )

    def amount(value: float | np.floating) -> str:
        return money(float(value), record.economics.currency)

    def with_error(by_table: np.ndarray) -> str:
        error = by_table.std(ddof=1) / np.sqrt(len(by_table))
        return f"{amount(by_table.mean())} (standard error between tables {amount(error)})"

    sizes, realised = record.by_table("screen_size"), record.by_table("realised")
    unseen = record.by_table("realised", unseen_only=True)
    return (
        f"This model was replayed on {record.screens:,} random screens of {sizes.min()} to "
        f"{sizes.max()} reactions, from {len(sizes)} fully measured tables, where "
        f"{economics_text(record.economics).replace('A', 'a', 1)} Its advice promised "
        f"{amount(record.by_table('promised').mean())} a screen and earned {with_error(realised)}. "
        f"A few tables earn most of that: the median table earned {amount(np.median(realised))}, "
        f"and {np.sum(realised < 0)} lost money. Always running the model's first 8 reactions "
        f"earned {with_error(record.by_table('always_8'))}. On the {len(unseen)} tables that "
        f"played no part in choosing the priors, the advice earned {with_error(unseen)}. "
        "Other chemistry, other economics or a hand-picked screen may fare differently."
    )
