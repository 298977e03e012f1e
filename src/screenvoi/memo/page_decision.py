"""Page one: the decision, for a reader with two minutes and no statistics."""

from typing import Any

import numpy as np

from screenvoi.evaluation.track_record import track_record
from screenvoi.memo.pdf import Table
from screenvoi.memo.plots import outcomes_plot
from screenvoi.memo.style import as_image
from screenvoi.results.phrases import (
    chance,
    condition_text,
    counted,
    in_words,
    money,
    net_money,
    percent,
    points,
    shortened,
)
from screenvoi.results.recommendation import Recommendation
from screenvoi.results.summary import action, headline, incumbent_yield, no_round

NAME_LENGTH = 28
LOW_YIELD = 20


def decision_page(advice: Recommendation, warnings: list[str]) -> dict[str, Any]:
    """`warnings` are findings of the checks that the reader must not miss."""
    priced = advice.verdict != "checks_failed" and advice.pricing.best_round > 0
    title = headline(advice, NAME_LENGTH)
    if len(title) > 110 and advice.incumbent:
        title = f"Lock in the best condition so far, at {incumbent_yield(advice)}"
    page: dict[str, Any] = {
        "verdict": advice.verdict,
        "headline": title,
        "long_headline": len(title) > 52,
        "lead": f"{_situation(advice)} {_case(advice)}",
        "priced": priced,
        "caveats": [*warnings, *_caveats(advice)],
    }
    if priced:
        page |= {
            "figures": _key_figures(advice),
            "options": _options(advice),
            "figure_title": _odds(advice),
            "figure": as_image(outcomes_plot(advice)),
            "firmness": [*_firmness(advice), *_track_record(advice)],
            "flips": [*_flips(advice), *_constraints(advice)],
        }
    return page


def _money(advice: Recommendation, amount: float, **style: Any) -> str:
    return money(amount, advice.study.economics.currency, **style)


def _net(advice: Recommendation, net: float, entry: int) -> str:
    return net_money(net, advice.pricing.costs[entry], advice.study.economics.currency)


def _situation(advice: Recommendation) -> str:
    study, incumbent = advice.study, advice.incumbent
    tried = f"{len(study.run):,} of {counted(len(study.conditions), 'condition')} have been tried."
    requirement = study.requirement
    rule = (
        f"{shortened(requirement.response, 20)} of {requirement.at_least:g}" if requirement else ""
    )
    if not incumbent:
        tests = [f"meets the required {rule}"] * bool(rule)
        tests += ["repays its plant costs"] * _has_plant_costs(advice)
        return (
            f"{tried} None {in_words(tests) or 'can be used'}, so there is nothing to lock in yet."
        )
    if incumbent.mean == 0:
        return f"{tried} None gave product."
    where = shortened(condition_text(study, incumbent.condition, NAME_LENGTH), 220)
    best = "most valuable" if _has_plant_costs(advice) else "best"
    qualifier = f" that meets the required {rule}" if rule else ""
    text = f"{tried} The {best}{qualifier} gives {incumbent_yield(advice)}: {where}."
    if (highest := advice.worth.measured_mean.max()) > incumbent.mean + 0.05:
        text += f" The highest yield, {percent(highest)}, is passed over."
    return text


def _has_plant_costs(advice: Recommendation) -> bool:
    return any(cost.plant for levels in advice.study.costs.values() for cost in levels.values())


def _case(advice: Recommendation) -> str:
    pricing, entry = advice.pricing, advice.pricing.best_round
    if advice.verdict == "checks_failed":
        return (
            "The calculation behind the forecast did not pass its own checks, even with more "
            "effort, so any price put on another round could be wrong. Spend nothing on the basis "
            "of this memo: ask the statistician to read the section on the model and run it again."
        )
    if not entry:
        return no_round(advice)
    size, cost = counted(pricing.sizes[entry], "reaction"), pricing.costs[entry]
    gain = pricing.expected_gain[entry]
    unit = "points, counting plant costs" if _has_plant_costs(advice) else "points of yield"
    returns = f"{points(gain)} {unit}, at a cost of {_money(advice, cost, figures=None)}"
    waiting = len(advice.study.under_way)
    beyond = f" Gains count only beyond the {counted(waiting, 'reaction')} under way." * bool(
        waiting
    )
    if gain < 0.05:
        return f"No further round is expected to find anything noticeably better.{beyond}"
    if advice.verdict == "buy":
        return f"A round of {size} is expected to add {returns}.{beyond}"
    if advice.verdict == "lock_in":
        return f"The best round on offer, {size}, is expected to add only {returns}.{beyond}"
    leaning = action(advice).split(":")[0] if pricing.best else "stop screening"
    return (
        f"The best round, {size}, is expected to add {returns}, and so about to break even. Either "
        f"choice is reasonable; if nothing else decides it, {leaning.lower()}.{beyond}"
    )


def _key_figures(advice: Recommendation) -> list[tuple[str, str, str]]:
    pricing, entry = advice.pricing, advice.pricing.best_round
    low, high = np.quantile(pricing.net[entry], [0.05, 0.95])
    which = "the round" if pricing.best else "the best round"
    spread = f"{_net(advice, low, entry)} to {_net(advice, high, entry)}"
    return [
        (
            f"Cost of {which}",
            _money(advice, pricing.costs[entry], figures=None),
            f"for {counted(pricing.sizes[entry], 'reaction')}, set-up included",
        ),
        (
            "Expected return after cost",
            _net(advice, pricing.expected_net[entry], entry),
            f"9 times in 10: {spread}" if high > low else "almost certainly the whole cost is lost",
        ),
        (
            "Chance that it pays",
            chance(round(pricing.p_pays[entry], 2)),
            f"and {chance(1 - round(pricing.p_pays[entry], 2))} that it does not",
        ),
    ]


def _options(advice: Recommendation) -> Table:
    pricing, best = advice.pricing, advice.pricing.best_round
    size, entries = pricing.sizes[best], {0, best}
    for wanted in (size / 2, 2 * size, 4 * size, 0.7 * size, 8 * size, 0):
        if len(entries) < 4:
            entries.add(int(np.abs(pricing.sizes[1:] - wanted).argmin()) + 1)
    stop = "Lock in now" if advice.incumbent and advice.incumbent.mean else "Stop now"
    rows = [
        ["Add nothing" if len(advice.study.under_way) else stop, "–", "–", _money(advice, 0), "–"]
    ]
    rows += [
        [
            f"Run {counted(pricing.sizes[entry], 'reaction')}",
            _money(advice, pricing.costs[entry], figures=None),
            f"{points(pricing.expected_gain[entry])} points",
            _net(advice, pricing.expected_net[entry], entry),
            chance(round(pricing.p_pays[entry], 2)),
        ]
        for entry in sorted(entries)[1:]
    ]
    header = ["Option", "Cost", "Expected gain", "Expected return after cost", "Chance it pays"]
    return Table(header, rows, marked=sorted(entries).index(pricing.best))


def _odds(advice: Recommendation) -> str:
    pricing = advice.pricing
    pays = pricing.p_pays[pricing.best_round]
    subject = "The round pays" if pricing.best else "Even the best round would pay"
    if pays < 0.05:
        rarely = "hardly ever pays" if pricing.best else "would hardly ever pay"
        return f"{'The round' if pricing.best else 'Another round'} {rarely}"
    odds = "almost always" if pays > 0.95 else f"about {counted(round(10 * pays), 'time')} in 10"
    rare_but_large = pricing.best and pays < 0.45
    return f"{subject} {odds}{', but its wins outweigh its losses' * bool(rare_but_large)}"


def _firmness(advice: Recommendation) -> list[str]:
    low, high = advice.pricing.nearly_as_good
    error = _money(advice, 2 * advice.net_error, figures=1)
    rerun = f"Repeating the calculation would move the return by up to about {error}."
    opening = {
        "buy": f"The expected return is clearly above zero. {rerun}",
        "lock_in": f"No size of round covers its cost. {rerun * (advice.net_error >= 5)}",
        "too_close": f"The margin is too thin to rely on. {rerun}",
    }[advice.verdict]
    if advice.verdict == "buy" and high > low:
        opening += f" Any round of {low} to {high} reactions is nearly as good."
    return [opening]


def _track_record(advice: Recommendation) -> list[str]:
    if not (record := track_record(advice.fit.model)):
        return ["This model, as set up here, has no track record: its odds have not been tested."]
    odds = advice.pricing.p_pays[advice.pricing.best_round]
    return [f"Track record: in replays of published screens, {record.at_odds(odds)}."]


def _flips(advice: Recommendation) -> list[str]:
    economics, value = advice.study.economics, advice.worth.value_per_point
    assumed = f"the study assumes {_money(advice, value, figures=None)}"
    if advice.break_even is not None and advice.break_even < 100 * value:
        turning = _money(advice, advice.break_even)
        text = f"A round breaks even if a point of yield is worth {turning}; {assumed}."
    else:
        always = "pays" if advice.pricing.best else "loses money"
        text = f"A round {always} at any likely value for a point of yield; {assumed}."
    if economics.value_per_point_low or economics.value_per_point_high:
        text += f" {_across_values(advice)}"
    best = advice.outlook.best_yield
    low, high = np.quantile(best, [0.05, 0.95])
    likely = f" (likely {low:.0f}% to {high:.0f}%)" * (round(high) > round(low))
    most = advice.perfect_gain * value
    limit = f"more than {_money(advice, most)}" if advice.perfect_gain >= 0.05 else "much"
    return [
        text,
        f"The highest yield among all these conditions is expected to be about {best.mean():.0f}%"
        f"{likely}. No amount of screening can be expected to earn {limit}.",
    ]


def _across_values(advice: Recommendation) -> str:
    economics, value = advice.study.economics, advice.worth.value_per_point
    ends = [economics.value_per_point_low or value, economics.value_per_point_high or value]
    others = [advice.at_value(end) for end in ends]
    shown = [_money(advice, end, figures=None) for end in ends]

    def choice(other: Recommendation) -> tuple[bool, object]:
        return bool(other.pricing.best), None if other.pricing.best else other.incumbent

    sizes = [int(other.pricing.sizes[other.pricing.best]) for other in others]
    if all(choice(other) == choice(advice) for other in others):
        grows = f", with a best size of {sizes[0]} to {sizes[1]}" * (sizes[0] != sizes[1])
        return f"The advice holds from {shown[0]} to {shown[1]} a point{grows}."
    steps = [
        f"at {amount}, run {size}"
        if size
        else f"at {amount}, stop"
        + " with another condition" * (other.incumbent != advice.incumbent)
        for amount, size, other in zip(shown, sizes, others, strict=True)
    ]
    return f"The advice does not hold across the range given: {'; '.join(steps)}."


def _constraints(advice: Recommendation) -> list[str]:
    if not (free := advice.unconstrained):
        return []
    lost = free.expected_net[free.best] - advice.expected_net
    if not free.best and not advice.pricing.best:
        return ["The lab's constraints cost nothing: no round would pay without them either."]
    if lost <= 2 * advice.net_error / 3:
        return ["The lab's constraints cost next to nothing against an unconstrained round."]
    return [
        f"The lab's constraints and extra costs take {_money(advice, lost)} off the return: an "
        f"unconstrained round of {free.sizes[free.best]} would return "
        f"{_money(advice, free.expected_net[free.best])}."
    ]


def _caveats(advice: Recommendation) -> list[str]:
    study, incumbent = advice.study, advice.incumbent
    caveats = [
        "Screening yields are assumed to carry over to the plant. If less does, a round is worth "
        "less."
    ]
    if incumbent and incumbent.censored and incumbent.mean:
        caveats.append(
            "The best result is known only as a limit, so its yield is estimated. Measure it "
            "exactly: the higher it is, the less a round is worth."
        )
    elif incumbent and incumbent.mean and incumbent.runs == 1:
        caveats.append(
            "The best result is one unconfirmed run. If it was lucky, a round is worth more than "
            "shown."
        )
    elif incumbent and incumbent.mean:
        caveats.append(
            f"The best result is the mean of {incumbent.runs} runs, but a new winner would rest on "
            "one. Repeat it before it goes to the plant."
        )
    never = [
        shortened(factor.labels[code], NAME_LENGTH)
        for factor, codes in zip(study.factors, study.conditions.T, strict=True)
        if not factor.numeric
        for code in np.setdiff1d(np.flatnonzero(np.bincount(codes)), codes[study.run])
    ]
    if incumbent and 0 < incumbent.mean < LOW_YIELD and not advice.pricing.best:
        caveats.append(
            f"{incumbent_yield(advice).capitalize()} is the best seen, and may be too "
            "low for a process. If so, look for other reagents or another route."
        )
    elif never:
        named = in_words(never if len(never) < 4 else [*never[:2], f"{len(never) - 2} more levels"])
        caveats.append(
            f"Never tried: {named}. The forecast there is a guess from the other levels."
        )
    elif len(study.screen) < 12:
        caveats.append(
            f"With only {len(study.screen)} reactions, the figures rest more on the model's "
            "assumptions than on this screen."
        )
    elif not advice.pricing.best:
        caveats.append(
            "Only the listed levels were considered. New reagents could still do better."
        )
    return caveats
