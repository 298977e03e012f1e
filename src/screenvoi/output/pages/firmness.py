"""Page one's two columns: how firm the advice is, and where it flips."""

import numpy as np

from screenvoi.analysis import Analysis
from screenvoi.decision.decision import BUYING, Decision
from screenvoi.output.wording import replayed_odds_text

NOTICEABLE_GAIN = 0.05  # points
UNLIKELY_VALUE = 100  # times the study's own value for a point


def firmness(analysis: Analysis) -> list[str]:
    study, decision, odds = analysis.study, analysis.decision, analysis.replayed_odds
    best, (smallest, largest) = decision.best_round, decision.nearly_as_good
    if decision.verdict in BUYING:
        texts = ["The model expects a gain on average, but this one round can still lose."]
        if (odds.paid if odds and odds.overstated else best.p_pays) < 0.5:
            texts = [
                "This is a gamble: likelier to lose than to win, but expected to gain on average."
            ]
        if largest > smallest:
            texts.append(f"Sizes from {smallest} to {largest} reactions are nearly as good.")
    elif decision.verdict == "lock_in":
        texts = ["No size of round is expected to cover its cost."]
        if (rule := study.lab.rules.rule) != "joint":
            texts.append(
                f"They were chosen by {rule}, and the default rule may find one that does."
            )
    else:
        texts = ["The margin is too thin to rely on."]
    if best.net_error >= 5:
        error = study.economics.estimate(2 * best.net_error, 1)
        texts.append(
            f"Recomputing could move the expected return by {error}."
            " The real outcome is far less certain."
        )
    if analysis.two_rounds and analysis.two_rounds.clearly_better:
        texts.append("With time for two rounds, see the aside on page two.")
    return [" ".join(texts), _track_record(analysis)]


def _track_record(analysis: Analysis) -> str:
    if not (odds := analysis.replayed_odds):
        return (
            "There is no track record for a study set up like this one: its odds are the model's."
        )
    text = replayed_odds_text(odds)
    if analysis.decision.noisy or analysis.fit.posterior.data.knowledge:
        text += " Those were of exact yields alone, with no prior knowledge."
    return text


def flips(analysis: Analysis) -> list[str]:
    on_value = " ".join(filter(None, [_break_even(analysis), _across_values(analysis)]))
    most = "" if analysis.study.space.is_new.any() else _most_to_gain(analysis)
    return [*filter(None, [on_value, most, _cost_of_constraints(analysis)])]


def _break_even(analysis: Analysis) -> str:
    economics, turning = analysis.study.economics, analysis.break_even
    priced = analysis.study.response.what_is_priced
    assumed = f"the study assumes {economics.rate(economics.value_per_point, None)}"
    if economics.value_sum:
        assumed = f"the study has {economics.value_sum}"
    if turning is not None and turning < UNLIKELY_VALUE * economics.value_per_point:
        worth = economics.rate(turning)
        return f"Some size of round pays once a {priced} is worth {worth}; {assumed}."
    always = "pays" if analysis.decision.buying else "loses money"
    return f"A round {always} at any likely value for a {priced}; {assumed}."


def _across_values(analysis: Analysis) -> str:
    if not (others := [scenario.decision for scenario in analysis.scenarios_of("value")]):
        return ""
    study, own = analysis.study, analysis.decision
    values = [other.value_per_hundredth / study.response.units_per_hundredth for other in others]
    shown = [study.economics.rate(value, None) for value in values]

    def agrees(other: Decision) -> bool:
        return other.buying == own.buying and (own.buying or other.incumbent == own.incumbent)

    def step(other: Decision) -> str:
        if other.buying:
            return f"run {other.chosen.size}"
        return "stop" if other.incumbent == own.incumbent else "stop with another condition"

    if all(map(agrees, others)):
        low, high = (other.chosen.size for other in others)
        grows = f", with a best size of {low} to {high}" if low != high else ""
        return f"The advice holds from {shown[0]} to {shown[1]} a {study.response.one_unit}{grows}."
    steps = [f"at {value}, {step(other)}" for value, other in zip(shown, others, strict=True)]
    return f"The advice does not hold across the range given: {'; '.join(steps)}."


def _most_to_gain(analysis: Analysis) -> str:
    decision, response = analysis.decision, analysis.study.response
    low, high = np.quantile(decision.best_yield, [0.05, 0.95])
    likely = ""
    if response.rounded(low) != response.rounded(high):
        likely = f" (likely {response.range_text(low, high)})"
    plant = analysis.study.plant
    summed_up = {"mean": "mean ", "worst": "worst-case "}[plant.summary] if plant.across else ""
    limit = "much"
    if decision.perfect_gain >= NOTICEABLE_GAIN:
        most = analysis.study.economics.estimate(
            decision.perfect_gain * decision.value_per_hundredth
        )
        limit = f"more than {most}"
    return (
        f"The {response.best_word} {summed_up}{response.quantity} among all these conditions is "
        "expected to be about "
        f"{response.rounded(decision.best_yield.mean())}{likely}. No amount of screening among "
        f"them can be expected to earn {limit}."
    )


def _cost_of_constraints(analysis: Analysis) -> str:
    if not (scenarios := analysis.scenarios_of("unconstrained")):
        return ""
    own, free, economics = analysis.decision, scenarios[0].decision, analysis.study.economics
    lost = free.chosen.expected_net - own.chosen.expected_net
    if not free.buying and not own.buying:
        return "The lab's constraints cost nothing: no round would pay without them either."
    if lost <= 2 * own.best_round.net_error / 3:
        return "The lab's constraints cost next to nothing against an unconstrained round."
    return (
        f"The lab's constraints and extra costs take {economics.estimate(lost)} off the return: an "
        f"unconstrained round of {free.chosen.size} would return "
        f"{economics.estimate(free.chosen.expected_net)}."
    )
