"""A recommendation in a few sentences. The terminal and the memo say the same ones."""

from typing import TYPE_CHECKING

import numpy as np

from screenvoi.results.first_steps import runners_up, to_do_first
from screenvoi.results.phrases import (
    chance,
    condition_text,
    constants_text,
    counted,
    percent,
    points,
)
from screenvoi.results.track_record import replayed_odds
from screenvoi.study.study import Study

if TYPE_CHECKING:
    from screenvoi.results.recommendation import Recommendation


def running(advice: "Recommendation", entry: int) -> str:
    conditions = advice.conditions_of(entry)
    if not advice.study.runs[conditions].all():
        return f"Run {counted(len(conditions), 'reaction', 'more ')}"
    if set(conditions) == set(advice.worth.leaders[: len(conditions)]):
        return f"Rerun the top {len(conditions)}" if len(conditions) > 1 else "Rerun the best"
    return f"Rerun {len(conditions)} of the best conditions"


def action(advice: "Recommendation", most: int = 1000) -> str:
    """What the highest expected value says to do."""
    study = advice.study
    if advice.pricing.best:
        return running(advice, advice.pricing.best)
    if len(study.under_way):
        return f"Finish the {counted(len(study.under_way), 'reaction')} under way, and add no more"
    if not advice.incumbent:
        return "Stop: no condition qualifies for the plant"
    if advice.worth.measured_mean.max() < (advice.fit.model.limits.below or 1):
        return "Stop: nothing screened gives product"
    return f"Lock in {condition_text(study, advice.incumbent.condition, most)}"


def headline(advice: "Recommendation", most: int = 1000) -> str:
    if advice.verdict == "checks_failed":
        return "No recommendation: the model's checks failed"
    if advice.verdict == "nothing_listed":
        return "No advice can be given until more levels are listed"
    if advice.verdict == "too_close":
        leaning = "another round" if advice.pricing.best else "stopping here"
        return f"Too close to call, leaning towards {leaning}"
    return action(advice, most)


def short_advice(advice: "Recommendation") -> str:
    if advice.recommended_k is None:
        return "Checks failed"
    if advice.verdict == "nothing_listed":
        return "No advice"
    stop = "lock in" if advice.incumbent and advice.incumbent.mean else "stop"
    step = f"run {advice.recommended_k}" if advice.recommended_k else stop
    return f"Too close ({step})" if advice.verdict == "too_close" else step.capitalize()


def incumbent_yield(advice: "Recommendation") -> str:
    if not (incumbent := advice.incumbent):
        return "none"
    if advice.worth.noisy:
        measured = f"{percent(incumbent.mean)} in {counted(incumbent.runs, 'run')}"
        return f"about {incumbent.expected:.0f}% (it measured {measured})"
    return f"about {incumbent.mean:.0f}%" if incumbent.censored else percent(incumbent.mean)


def summary(advice: "Recommendation") -> str:
    study, pricing = advice.study, advice.pricing
    lines = [f"{headline(advice)}."]
    if advice.incumbent and advice.incumbent.mean:
        where = condition_text(study, advice.incumbent.condition)
        lines.append(f"Best so far: {incumbent_yield(advice)} with {where}.")
    lines += [f"{title} {text}" for title, text in to_do_first(advice)]
    if advice.verdict == "checks_failed":
        lines += [str(advice.diagnostics), advice.diagnostics.remedy]
        return "\n".join(lines)
    if advice.priced:
        entry = pricing.best_round
        net = advice.net_money(pricing.expected_net[entry], entry)
        lines += [
            f"The best round is {counted(pricing.sizes[entry], 'reaction')}: it costs "
            f"{advice.money(pricing.costs[entry], None)} and is expected to gain "
            f"{points(pricing.expected_gain[entry])} points.",
            f"Expected net value {net} "
            f"(Monte Carlo error {advice.money(advice.net_error, 1)}); chance that it pays "
            f"{chance(pricing.p_pays[entry])}.",
        ]
        if odds := replayed_odds(advice):
            lines += [odds.text] if odds.overstated else []
    else:
        lines.append(no_round(advice))
    lines += runners_up(advice)
    if advice.recommended_k:
        table = advice.batch[[*(f.name for f in study.factors), "mean", "p_beats_incumbent"]]
        rounded = table.round({"mean": 1, "p_beats_incumbent": 2})
        lines += ["", rounded.to_string(index=False, max_rows=24), *held_constant(study), ""]
    return "\n".join([*lines, f"Model {advice.fit.model.name}. {advice.diagnostics}"])


def two_rounds_text(advice: "Recommendation") -> str:
    """Always an aside: the verdict is on a single round."""
    if not (plan := advice.two_rounds):
        return ""
    running = f"Running {counted(len(plan.first), 'reaction')} and then deciding again"
    net = advice.net_money(plan.expected_net, plan.entry)
    if not plan.clearly_better:
        return f"{running} is not clearly better, at {net}."
    usual = int(np.median(plan.second_size[plan.second_size > 0]))
    return (
        f"As an aside, if there is time for two rounds: {running.lower()} is expected to return "
        f"{net}, which is {advice.money(plan.advantage)} more. The chance that a second round "
        f"follows is {chance(plan.p_second)}. It would have about {counted(usual, 'reaction')}, "
        "and its cost and delay are counted."
    )


def held_constant(study: Study) -> list[str]:
    return [f"In every reaction: {constants_text(study)}."] if study.constants else []


def no_round(advice: "Recommendation") -> str:
    study = advice.study
    if len(np.setdiff1d(study.open, study.under_way)):
        return (
            "No round fits the study's budget, sizes and plates with the conditions that are left."
        )
    if len(study.under_way):
        return "There is nothing left to run: every listed condition is screened or under way."
    most = advice.money(advice.most_gain * advice.worth.value_per_point)
    done = "There is nothing left to run: every listed condition has been screened."
    if advice.verdict != "nothing_listed":
        return f"{done} Even a yield of 100% would add only {most}, too little to cover a round."
    return (
        f"{done} That is no reason to stop, since a better one could be worth up to {most}. Add "
        f"the reagents and settings that you could try under [factors] in {study.file.name}, and "
        "run this again."
    )
