"""Page one: the decision, for a reader with two minutes and no statistics."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from screenvoi.memo.pdf import Table
from screenvoi.memo.plots import outcomes_plot
from screenvoi.memo.qualifications import caveats, firmness, flips
from screenvoi.memo.style import as_image
from screenvoi.reading.yields import BELOW
from screenvoi.results.first_steps import runners_up, to_do_first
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
)
from screenvoi.results.track_record import replayed_odds

WHOLE_NAME = 60  # what goes to the plant must be named in full
MOST_CONSTANTS = 6


def decision_page(
    advice: Recommendation,
    warnings: list[str],
    if_noisy: Recommendation | None,
    compared: Sequence[Recommendation],
) -> dict[str, Any]:
    """`warnings` are findings of the checks that the reader must not miss."""
    title = headline(advice, WHOLE_NAME)
    if len(title) > 110 and title.startswith("Lock in"):
        title = f"Lock in the best condition so far, at {incumbent_yield(advice)}"
    page: dict[str, Any] = {
        "verdict": advice.verdict,
        "headline": title,
        "long_headline": len(title) > 52,
        "lead": f"{_situation(advice)} {_case(advice)}",
        "first": to_do_first(advice),
        "runners_up": " ".join(runners_up(advice)),
        "priced": advice.priced,
        "caveats": [*warnings, *caveats(advice, if_noisy, compared)],
    }
    if advice.priced:
        page |= {
            "figures": _key_figures(advice),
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
        tests = [f"is known to meet the required {rule}"] if rule else []
        tests += ["repays its plant costs"] if study.costs_of("plant") else []
        reason = in_words(tests) or "can be used"
        return f"{tried} None {reason}, so there is nothing to lock in yet."
    if incumbent.mean == 0:
        return f"{tried} None gave product."
    where = shortened(condition_text(study, incumbent.condition, WHOLE_NAME, MOST_CONSTANTS), 320)
    best = "most valuable" if study.costs_of("plant") else "best"
    qualifier = f" that meets the required {rule}" if rule else ""
    text = f"{tried} The {best}{qualifier} gives {incumbent_yield(advice)}: {where}."
    return text + _passed_over(advice, incumbent.condition)


def _passed_over(advice: Recommendation, winner: int) -> str:
    study, screen, second = advice.study, advice.study.screen, advice.study.of_second_response()
    values = np.where(screen.side == BELOW, 0, screen.value)
    highest, condition = values.max(), screen.condition[values.argmax()]
    if (
        highest
        <= max(
            values[screen.condition == winner].max(),
            advice.worth.measured_mean[np.searchsorted(study.run, winner)],
        )
        + 0.05
    ):
        return ""
    if not study.allowed[condition]:
        reason = "the study rules it out"
    elif second and condition not in second.run:
        reason = f"it has no {shortened(second.response, 20)} value"
    elif second and not advice.worth.run_usable[np.searchsorted(study.run, condition)]:
        reason = "it misses the requirement"
    elif advice.worth.handicap(np.array([condition])) > advice.worth.handicap(np.array([winner])):
        reason = "it costs more at the plant"
    elif np.ptp(values[screen.condition == condition]):
        reason = "its repeats were lower"
    else:
        reason = "the results around it suggest some luck"
    return f" The highest result, {percent(highest)}, is passed over because {reason}."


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
    if gain < 0.05 and advice.verdict == "lock_in":
        return f"No further round is expected to find anything noticeably better.{beyond}"
    if advice.verdict == "buy":
        return f"A round of {size} is expected to add {returns}.{beyond}"
    if advice.verdict == "lock_in":
        return f"The best round on offer, {size}, is expected to add only {returns}.{beyond}"
    leaning = action(advice) if pricing.best else "stop screening"
    return (
        f"The best round, {size}, is expected to add {returns}, so it about breaks even. Either "
        f"choice is reasonable; if nothing else decides it, {leaning.lower()}.{beyond}"
    )


def _key_figures(advice: Recommendation) -> list[tuple[str, str, str]]:
    pricing, offer = advice.pricing, advice.one_round
    entry, pays = offer.entry, round(offer.p_pays, 2)
    low, high = (
        advice.net_money(x, entry).lstrip("+") for x in np.quantile(offer.net, [0.05, 0.95])
    )
    spread = f"9 times in 10: {low} to {high}" if low != high else f"9 times in 10: {low}"
    odds, note = chance(pays), f"and {chance(1 - pays)} that it does not"
    if (replayed := replayed_odds(advice)) and replayed.overstated:
        odds, note = f"about {replayed.paid:.0%}", f"going by replays; the model says {odds}"
        spread = f"by the model, {spread}"
    return [
        (
            "Cost of the round" if offer.recommended else "Cost of the best round",
            advice.money(pricing.costs[entry], None),
            f"for {counted(pricing.sizes[entry], 'reaction')}, set-up included",
        ),
        (
            "Expected return after cost",
            advice.net_money(offer.expected_net, entry),
            spread,
        ),
        ("Chance that it pays", odds, note),
    ]


def _options(advice: Recommendation) -> Table:
    pricing, best = advice.pricing, advice.pricing.best_round
    size, entries = pricing.sizes[best], {0, best}
    for wanted in (size / 2, 2 * size, 4 * size, 0.7 * size, 8 * size, 0):
        if len(entries) < 4:
            entries.add(int(np.abs(pricing.sizes[1:] - wanted).argmin()) + 1)
    stop = "Lock in now" if advice.incumbent and advice.incumbent.mean else "Stop now"
    stop = "Add nothing" if len(advice.study.under_way) else stop
    rows = [[stop, "–", "–", advice.money(0), "–"]]
    rows += [
        [
            f"Run {counted(pricing.sizes[entry], 'reaction')}",
            advice.money(pricing.costs[entry], None),
            f"{points(pricing.expected_gain[entry])} points",
            advice.net_money(pricing.expected_net[entry], entry),
            chance(round(pricing.p_pays[entry], 2)),
        ]
        for entry in sorted(entries)[1:]
    ]
    odds = "Model's chance" if _odds_are_overstated(advice) else "Chance it pays"
    header = ["Option", "Cost", "Expected gain", "Expected return after cost", odds]
    return Table(header, rows, marked=sorted(entries).index(pricing.best))


def _odds_are_overstated(advice: Recommendation) -> bool:
    return bool((replayed := replayed_odds(advice)) and replayed.overstated)


def _odds(advice: Recommendation) -> str:
    offer = advice.one_round
    pays = round(offer.p_pays, 2)
    subject = "the round pays" if offer.recommended else "the best round would pay"
    if pays <= 0.05:
        text = f"{subject} hardly ever"
    elif pays >= 0.95:
        text = f"{subject} almost always"
    else:
        text = f"{subject} about {counted(int(10 * pays + 0.5), 'time')} in 10"
    if advice.verdict == "buy" and pays < 0.45:
        text += ", but its wins outweigh its losses"
    return f"By the model, {text}" if _odds_are_overstated(advice) else text.capitalize()
