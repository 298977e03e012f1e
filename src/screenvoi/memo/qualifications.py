"""What page one says about its own advice: how firm it is, where it flips, and what it assumes."""

from collections.abc import Sequence

import numpy as np

from screenvoi.results.phrases import (
    condition_text,
    counted,
    in_words,
    points,
    setting_text,
    shortened,
)
from screenvoi.results.recommendation import Recommendation
from screenvoi.results.summary import action
from screenvoi.results.track_record import replayed_odds
from screenvoi.results.what_if import SUPPOSED_ERROR
from screenvoi.study.study import Study

CARRY_OVER = (
    "Screening yields are assumed to carry over to the plant. If less does, a round is worth less."
)
NAME_LENGTH = 28
LOW_YIELD = 20
LOW_TOP = 65  # of an earlier screen: clearly under the ceiling that the models expect


def firmness(advice: Recommendation) -> list[str]:
    low, high = advice.pricing.nearly_as_good
    if advice.verdict == "buy":
        texts = ["The model expects a gain on average, but this one round can still lose."]
        odds = replayed_odds(advice)
        if (odds.paid if odds and odds.overstated else advice.one_round.p_pays) < 0.5:
            texts = [
                "This is a gamble: likelier to lose than to win, but expected to gain on average."
            ]
        if high > low:
            texts.append(f"Sizes from {low} to {high} reactions are nearly as good.")
    elif advice.verdict == "lock_in":
        texts = ["No size of round is expected to cover its cost."]
        if (rule := advice.study.rules.rule) != "joint":
            texts.append(
                f"They were chosen by {rule}, and the default rule may find one that does."
            )
    else:
        texts = ["The margin is too thin to rely on."]
    if advice.net_error >= 5:
        error = advice.money(2 * advice.net_error, 1)
        texts.append(f"The arithmetic is good to about {error}; the chemistry is far less certain.")
    if advice.two_rounds and advice.two_rounds.clearly_better:
        texts.append("With time for two rounds, see the aside on page two.")
    return [" ".join(texts), _track_record(advice)]


def _track_record(advice: Recommendation) -> str:
    if not (odds := replayed_odds(advice)):
        return "This model, as set up here, has no track record: its odds have not been tested."
    if advice.worth.noisy or advice.fit.posterior.data.knowledge or advice.study.requirement:
        return f"{odds.text} Those were of exact yields alone, with no prior knowledge."
    return odds.text


def flips(advice: Recommendation) -> list[str]:
    economics, value = advice.study.economics, advice.worth.value_per_point
    assumed = f"the study assumes {advice.money(value, None)}"
    if advice.break_even is not None and advice.break_even < 100 * value:
        turning = advice.money(advice.break_even)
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
    limit = f"more than {advice.money(most)}" if advice.perfect_gain >= 0.05 else "much"
    return [
        text,
        f"The highest yield among all these conditions is expected to be about {best.mean():.0f}%"
        f"{likely}. No amount of screening among them can be expected to earn {limit}.",
        *_constraints(advice),
    ]


def _across_values(advice: Recommendation) -> str:
    economics, value = advice.study.economics, advice.worth.value_per_point
    ends = [economics.value_per_point_low or value, economics.value_per_point_high or value]
    others = [advice.at_value(end) for end in ends]
    shown = [advice.money(end, None) for end in ends]

    def choice(other: Recommendation) -> tuple[bool, object]:
        return bool(other.pricing.best), None if other.pricing.best else other.incumbent

    sizes = [int(other.pricing.sizes[other.pricing.best]) for other in others]
    if all(choice(other) == choice(advice) for other in others):
        grows = f", with a best size of {sizes[0]} to {sizes[1]}" * (sizes[0] != sizes[1])
        return f"The advice holds from {shown[0]} to {shown[1]} a point{grows}."
    steps = [
        f"at {worth}, run {size}"
        if size
        else f"at {worth}, stop" + " with another condition" * (other.incumbent != advice.incumbent)
        for worth, size, other in zip(shown, sizes, others, strict=True)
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
        f"The lab's constraints and extra costs take {advice.money(lost)} off the return: an "
        f"unconstrained round of {free.sizes[free.best]} would return "
        f"{advice.money(free.expected_net[free.best])}."
    ]


def _with_noise(advice: Recommendation, other: Recommendation | None) -> str:
    """The model's noise shrinks at the top of a screen, so this says what was really tested."""
    if not other or other.recommended_k is None or not other.incumbent or not advice.incumbent:
        return "If it was lucky, a round is worth more than shown."
    tested = (
        f"Assay error of {SUPPOSED_ERROR} points at middling yields, which the model takes as "
        f"{points(other.repeat_sd)} at the best,"
    )
    pricing = other.pricing
    if bool(pricing.best) != bool(advice.pricing.best):
        step = action(other).lower() if pricing.best else "stop here"
        if other.verdict == "too_close":
            return f"{tested} would leave it too close to call."
        return f"{tested} would change the advice: {step}."
    if not pricing.best and other.incumbent.condition != advice.incumbent.condition:
        where = shortened(condition_text(advice.study, other.incumbent.condition, held=None), 120)
        return f"{tested} would still say to stop, but favour {where}."
    return f"{tested} would not reverse the advice. A larger error was not tested."


def _opposed(advice: Recommendation, compared: Sequence[Recommendation]) -> str:
    opposite = "lock_in" if advice.pricing.best else "buy"
    names = [other.fit.model.name for other in compared if other.verdict == opposite]
    if not (names and advice.priced):
        return ""
    step = "stop here" if advice.pricing.best else "run another round"
    return (
        f"The advice depends on the model: {len(names)} of {counted(len(compared), 'other')} "
        f"compared ({shortened(in_words(names), 60)}) would {step}. The page on the model says why."
    )


def caveats(
    advice: Recommendation, if_noisy: Recommendation | None, compared: Sequence[Recommendation]
) -> list[str]:
    found = [
        _opposed(advice, compared),
        CARRY_OVER,
        _on_the_best(advice, if_noisy),
        _on_the_rest(advice),
    ]
    if "carry" in advice.fit.scalars and (top := advice.study.knowledge.earlier_top or 0) < LOW_TOP:
        found.append(
            f"An earlier screen reached only about {top:.0f}%, and the forecast allows for that. "
            "If the two reactions are unrelated, a round could be worth more."
        )
    return [caveat for caveat in found if caveat]


def _on_the_best(advice: Recommendation, if_noisy: Recommendation | None) -> str:
    if advice.study.assay_error and not advice.worth.noisy:
        return (
            "This model ignores the stated assay error and takes yields as exact, so the best "
            "result and a round's gain are both flattered."
        )
    if not (best := advice.incumbent) or not best.mean:
        return ""
    if advice.worth.noisy:
        low, high = (advice.outlook.columns[end][best.condition] for end in ("q05", "q95"))
        return (
            f"The model has repeats of the best scattering by {points(advice.repeat_sd)} points, "
            f"and its true yield at {low:.0f}% to {high:.0f}%. If they scatter more, it is "
            "flattered and a round is worth more."
        )
    if best.censored:
        return (
            "The best result is known only as a limit, so its yield is estimated. Measure it "
            "exactly: the higher it is, the less a round is worth."
        )
    if not advice.priced:
        return "The best result is one unconfirmed run." if best.runs == 1 else ""
    if best.runs == 1:
        supposing = _with_noise(advice, if_noisy)
        return f"The best result is one unconfirmed run, taken as exact. {supposing}"
    return (
        f"The best result is the mean of {best.runs} runs, but a new winner would rest on one. "
        "Repeat it before it goes to the plant."
    )


def _on_the_rest(advice: Recommendation) -> str:
    study, best, stopping = advice.study, advice.incumbent, not advice.pricing.best
    if stopping and advice.verdict != "nothing_listed" and best and 0 < best.mean < LOW_YIELD:
        return (
            f"About {best.expected:.0f}% is the best seen, and may be too low for a process. If "
            "so, look for other reagents or another route."
        )
    if never := _never_tried(study):
        some = in_words(never if len(never) < 4 else [*never[:2], f"{len(never) - 2} more levels"])
        return f"Never tried: {some}. The forecast there is a guess from the other levels."
    if len(study.screen) < 12 and advice.priced:
        return (
            f"With only {len(study.screen)} reactions, the figures rest more on the model's "
            "assumptions than on this screen."
        )
    if stopping and advice.priced:
        return "Only the listed levels were considered. New reagents could still do better."
    return ""


def _never_tried(study: Study) -> list[str]:
    """A setting between two that were run off the grid counts as tried."""
    never = []
    for column, factor in enumerate(study.factors):
        run = [factor.levels[code] for code in np.unique(study.conditions[study.run, column])]
        listed = [factor.levels[c] for c in np.unique(study.conditions[study.candidates, column])]
        untried = [level for level in listed if level not in run]
        if factor.off_grid:
            low, high = min(map(float, run)), max(map(float, run))
            untried = [level for level in untried if not low < float(level) < high]
        never += [setting_text(study, factor, level, NAME_LENGTH) for level in untried]
    return never
