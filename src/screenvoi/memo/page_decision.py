"""Page one: the decision, for a reader with two minutes and no statistics."""

from typing import Any

import numpy as np

from screenvoi.memo.pdf import Table
from screenvoi.memo.plots import outcomes_plot
from screenvoi.memo.qualifications import caveats, firmness, flips
from screenvoi.memo.style import as_image
from screenvoi.results.offer import Offer
from screenvoi.results.phrases import (
    chance,
    condition_text,
    counted,
    in_words,
    percent,
    points,
    shortened,
)
from screenvoi.results.recommendation import Recommendation
from screenvoi.results.summary import (
    action,
    headline,
    incumbent_yield,
    no_round,
    running,
    two_rounds_text,
)

WHOLE_NAME = 60  # what goes to the plant must be named in full
MOST_CONSTANTS = 6


def decision_page(
    advice: Recommendation, warnings: list[str], if_noisy: Recommendation | None
) -> dict[str, Any]:
    """`warnings` are findings of the checks that the reader must not miss."""
    title, offer = headline(advice, WHOLE_NAME), advice.offer
    if advice.plan:
        title = running(advice, offer.entry).replace("more ", "") + ", then decide again"
    elif len(title) > 110 and title.startswith("Lock in"):
        title = f"Lock in the best condition so far, at {incumbent_yield(advice)}"
    page: dict[str, Any] = {
        "verdict": advice.verdict,
        "headline": title,
        "long_headline": len(title) > 52,
        "lead": f"{_situation(advice)} {two_rounds_text(advice) if advice.plan else _case(advice)}",
        "priced": advice.priced,
        "caveats": [
            *(f"For a single round: {w}" if advice.plan else w for w in warnings),
            *caveats(advice, if_noisy),
        ],
    }
    if advice.priced:
        page |= {
            "figures": _key_figures(advice, offer),
            "options": _options(advice),
            "figure_title": _odds(advice),
            "figure": as_image(outcomes_plot(advice)),
            "firmness": firmness(advice),
            "flips": flips(advice),
        }
    return page


def _situation(advice: Recommendation) -> str:
    study, incumbent = advice.study, advice.incumbent
    tried = f"{len(study.run):,} of {counted(len(study.conditions), 'condition')} have been tried."
    needed = study.requirement
    rule = f"{shortened(needed.response, 20)} of {needed.at_least:g}" if needed else ""
    if not incumbent:
        tests = [f"meets the required {rule}"] * bool(rule)
        tests += ["repays its plant costs"] * bool(study.costs_of("plant"))
        reason = in_words(tests) or "can be used"
        return f"{tried} None {reason}, so there is nothing to lock in yet."
    if incumbent.mean == 0:
        return f"{tried} None gave product."
    where = shortened(condition_text(study, incumbent.condition, WHOLE_NAME, MOST_CONSTANTS), 320)
    best = "most valuable" if study.costs_of("plant") else "best"
    qualifier = f" that meets the required {rule}" if rule else ""
    text = f"{tried} The {best}{qualifier} gives {incumbent_yield(advice)}: {where}."
    if (highest := advice.worth.measured_mean.max()) > incumbent.mean + 0.05:
        text += f" The highest result, {percent(highest)}, is passed over."
    return text


def _case(advice: Recommendation) -> str:
    pricing, entry = advice.pricing, advice.pricing.best_round
    if advice.verdict == "checks_failed":
        return (
            "The calculation behind the forecast did not pass its own checks, even with more "
            "effort, so any price put on another round could be wrong. Spend nothing on the basis "
            "of this memo: ask the statistician to read the section on the model and run it again."
        )
    if not advice.priced:
        return no_round(advice)
    size, cost = counted(pricing.sizes[entry], "reaction"), pricing.costs[entry]
    gain = pricing.expected_gain[entry]
    unit = "points, counting plant costs" if advice.study.costs_of("plant") else "points of yield"
    if repeats := int(np.sum(advice.study.runs[advice.conditions_of(entry)] > 0)):
        size += f" ({counted(repeats, 'repeat')} among them)" * int(repeats < pricing.sizes[entry])
    returns = f"{points(gain)} {unit}, at a cost of {advice.money(cost, None)}"
    waiting = len(advice.study.under_way)
    beyond = f" Gains count only beyond the {counted(waiting, 'reaction')} under way."
    beyond *= bool(waiting)
    if gain < 0.05:
        return f"No further round is expected to find anything noticeably better.{beyond}"
    if advice.verdict == "buy":
        return f"A round of {size} is expected to add {returns}.{beyond}"
    if advice.verdict == "lock_in":
        return f"The best round on offer, {size}, is expected to add only {returns}.{beyond}"
    leaning = action(advice).split(":")[0] if pricing.best else "stop screening"
    return (
        f"The best round, {size}, is expected to add {returns}, so it about breaks even. Either "
        f"choice is reasonable; if nothing else decides it, {leaning.lower()}.{beyond}"
    )


def _key_figures(advice: Recommendation, offer: Offer) -> list[tuple[str, str, str]]:
    pricing, entry, pays = advice.pricing, offer.entry, round(offer.p_pays, 2)
    low, high = np.quantile(offer.net, [0.05, 0.95])
    which = "first " if advice.plan else "" if offer.recommended else "best "
    spread = " to ".join(advice.net_money(end, entry).lstrip("+") for end in (low, high))
    return [
        (
            f"Cost of the {which}round",
            advice.money(pricing.costs[entry], None),
            f"for {counted(pricing.sizes[entry], 'reaction')}, set-up included",
        ),
        (
            "Expected return after cost",
            advice.net_money(offer.expected_net, entry),
            f"9 times in 10: {spread}" if high > low else "almost certainly the whole cost is lost",
        ),
        ("Chance that it pays", chance(pays), f"and {chance(1 - pays)} that it does not"),
    ]


def _options(advice: Recommendation) -> Table:
    pricing, best = advice.pricing, advice.pricing.best_round
    size, entries = pricing.sizes[best], {0, best}
    for wanted in (size / 2, 2 * size, 4 * size, 0.7 * size, 8 * size, 0):
        if len(entries) < 4 - bool(advice.plan):
            entries.add(int(np.abs(pricing.sizes[1:] - wanted).argmin()) + 1)
    stop = "Lock in now" if advice.incumbent and advice.incumbent.mean else "Stop now"
    stop = "Add nothing" if len(advice.study.under_way) else stop
    rows = [[stop, "–", "–", advice.money(0), "–"]]

    def add(name: str, entry: int, gain: float, net: float, pays: float, least: str = "") -> None:
        cost, returns = advice.money(pricing.costs[entry], None), advice.net_money(net, entry)
        rows.append([name, least + cost, f"{points(gain)} points", returns, chance(round(pays, 2))])

    for entry in sorted(entries)[1:]:
        figures = pricing.expected_gain[entry], pricing.expected_net[entry], pricing.p_pays[entry]
        add(f"Run {counted(pricing.sizes[entry], 'reaction')}", entry, *figures)
    if plan := advice.plan:
        gain = float(np.mean(plan.cost + plan.expected_net)) / pricing.value_per_point
        name = f"Run {len(plan.first)}, then decide again"
        add(name, plan.entry, gain, plan.expected_net, plan.p_pays, "from ")
    header = ["Option", "Cost", "Expected gain", "Expected return after cost", "Chance it pays"]
    chosen = len(rows) - 1 if plan else sorted(entries).index(pricing.best)
    return Table(header, rows, marked=chosen)


def _odds(advice: Recommendation) -> str:
    offer = advice.offer
    pays, spending = offer.p_pays, "The plan" if advice.plan else "The round"
    if pays < 0.05:
        unlikely = "Another round would hardly ever pay"
        return f"{spending} hardly ever pays" if offer.recommended else unlikely
    subject = f"{spending} pays" if offer.recommended else "The best round would pay"
    odds = "almost always" if pays > 0.95 else f"about {counted(round(10 * pays), 'time')} in 10"
    rare_but_large = offer.recommended and pays < 0.45
    return f"{subject} {odds}{', but its wins outweigh its losses' * bool(rare_but_large)}"
