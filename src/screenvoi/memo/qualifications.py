"""What page one says about its own advice: how firm it is, where it flips, and what it assumes."""

import numpy as np

from screenvoi.evaluation.track_record import track_record
from screenvoi.results.phrases import condition_text, in_words, shortened
from screenvoi.results.recommendation import Recommendation
from screenvoi.results.summary import action, short_advice
from screenvoi.results.what_if import SUPPOSED_ERROR
from screenvoi.study.coverage import runs_by_level

CARRY_OVER = (
    "Screening yields are assumed to carry over to the plant. If less does, a round is worth less."
)
NAME_LENGTH = 28
LOW_YIELD = 20
LOW_TOP = 65  # of an earlier screen: clearly under the ceiling that the models expect


def firmness(advice: Recommendation) -> list[str]:
    if advice.plan:
        single = short_advice(advice).lower().replace("too close", "too close to call")
        error = advice.money(2 * advice.plan.advantage_error, 1)
        return [
            f"Repeating the calculation would move this plan's lead by up to about {error}. With "
            f"time for only one round, the advice is: {single}.",
            *_track_record(advice, " of single rounds"),
        ]
    low, high = advice.pricing.nearly_as_good
    error = advice.money(2 * advice.net_error, 1)
    rerun = f"Repeating the calculation would move the return by up to about {error}."
    opening = {
        "buy": f"The expected return is clearly above zero. {rerun}",
        "lock_in": f"No size of round covers its cost. {rerun * (advice.net_error >= 5)}",
        "too_close": f"The margin is too thin to rely on. {rerun}",
    }[advice.verdict]
    if advice.verdict == "buy" and high > low:
        opening += f" Any round of {low} to {high} reactions is nearly as good."
    return [opening, *_track_record(advice)]


def _track_record(advice: Recommendation, of: str = "") -> list[str]:
    if not (record := track_record(advice.fit.model)):
        return ["This model, as set up here, has no track record: its odds have not been tested."]
    odds = advice.one_round.p_pays
    helped = advice.worth.noisy or advice.fit.posterior.data.knowledge
    scope = ", taken as exact and with no prior knowledge" * bool(helped)
    return [f"Track record{of}: in replays of published screens{scope}, {record.at_odds(odds)}."]


def flips(advice: Recommendation) -> list[str]:
    economics, value = advice.study.economics, advice.worth.value_per_point
    assumed = f"the study assumes {advice.money(value, None)}"
    subject = "A single round" if advice.plan else "A round"
    if advice.break_even is not None and advice.break_even < 100 * value:
        turning = advice.money(advice.break_even)
        text = f"{subject} breaks even if a point of yield is worth {turning}; {assumed}."
    else:
        always = "pays" if advice.pricing.best else "loses money"
        text = f"{subject} {always} at any likely value for a point of yield; {assumed}."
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
        f"{likely}. No amount of screening can be expected to earn {limit}.",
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
    if not other or other.recommended_k is None or not other.incumbent or not advice.incumbent:
        return "If it was lucky, a round is worth more than shown."
    supposing, pricing = f"An assay error of {SUPPOSED_ERROR} points would", other.pricing
    if advice.plan:
        supposing = f"For a single round, a{supposing[1:]}"
    net = other.net_money(other.one_round.expected_net, pricing.best_round)
    if bool(pricing.best) != bool(advice.pricing.best):
        step = action(other).lower() if pricing.best else "stop here"
        return f"{supposing} change the advice: {step}, the best round returning {net}."
    if not pricing.best and other.incumbent.condition != advice.incumbent.condition:
        where = shortened(condition_text(advice.study, other.incumbent.condition), 120)
        return f"{supposing} still say to stop, but favour {where}."
    returning = f" (best round: {net})" * bool(pricing.best_round)
    return f"{supposing} not change the advice{returning}."


def caveats(advice: Recommendation, if_noisy: Recommendation | None) -> list[str]:
    found = [CARRY_OVER, _on_the_best(advice, if_noisy), _on_the_rest(advice)]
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
            f"Repeats scatter, so the best condition's true yield could be {low:.0f}% to "
            f"{high:.0f}%. The figures allow for that, and for sometimes picking the wrong winner."
        )
    if best.censored:
        return (
            "The best result is known only as a limit, so its yield is estimated. Measure it "
            "exactly: the higher it is, the less a round is worth."
        )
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
    levels = runs_by_level(study, study.run)
    named = levels.factor.isin([factor.name for factor in study.factors if not factor.numeric])
    if never := [shortened(x, NAME_LENGTH) for x in levels.level[named & (levels.runs == 0)]]:
        some = in_words(never if len(never) < 4 else [*never[:2], f"{len(never) - 2} more levels"])
        return f"Never tried: {some}. The forecast there is a guess from the other levels."
    if len(study.screen) < 12:
        return (
            f"With only {len(study.screen)} reactions, the figures rest more on the model's "
            "assumptions than on this screen."
        )
    if stopping and advice.priced:
        return "Only the listed levels were considered. New reagents could still do better."
    return ""
