"""Page five: whether the model can be believed."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from screenvoi.evaluation.predictive import misfits, predictive_checks
from screenvoi.evaluation.track_record import track_record
from screenvoi.memo.figures import predictive
from screenvoi.memo.pdf import Table
from screenvoi.memo.style import as_image
from screenvoi.models.diagnostics import Diagnostics
from screenvoi.models.fit import Fit
from screenvoi.results.phrases import chance, counted, economics_text, in_words, money, points
from screenvoi.results.recommendation import Recommendation
from screenvoi.results.summary import short_advice


def model_page(advice: Recommendation, compared: Sequence[Recommendation]) -> dict[str, Any]:
    checks = predictive_section(advice.fit)
    if not advice.diagnostics.passed:
        title = "The model cannot be believed as it stands"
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
    finding = f"the model is {in_words(missed)}" if missed else "the real screen is unsurprising"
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
    if not (record := track_record(advice.fit.model)):
        return (
            "None. Only the default model, unedited and with its own priors, has been replayed on "
            "published reactions. The replay command can do the same for this one."
        )
    currency, sizes = record.economics.currency, record.screen_size
    odds = ""
    if advice.priced:
        odds = f" Set against this memo's odds, {record.at_odds(advice.one_round.p_pays)}."
    return (
        f"This model was replayed on {record.screens:,} random screens of {min(sizes.values())} to "
        f"{max(sizes.values())} reactions, from {len(sizes)} families of fully measured reactions "
        f"({', '.join(sizes).replace('_', '-')}), where "
        f"{economics_text(record.economics).replace('A', 'a', 1)} Its advice promised "
        f"{money(record.promised, currency)} a screen and earned "
        f"{money(record.realised, currency)} (standard error "
        f"{money(record.realised_error, currency, 1)}).{odds} The priors were chosen on the same "
        "families; other chemistry, other economics or a hand-picked screen may fare differently."
    )
