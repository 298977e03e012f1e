"""The sentences that the terminal and the memo share."""

import numpy as np

from screenvoi.analysis import Analysis
from screenvoi.arrays import Indices
from screenvoi.decision.decision import Decision
from screenvoi.output.widening import widened_factors, widening_text
from screenvoi.phrases import chance, counted, in_words, shortened
from screenvoi.reading.yields import ABOVE
from screenvoi.studies.naming import choice_text, constants_text, plain_name
from screenvoi.studies.requirements import Requirement
from screenvoi.studies.response import BEST
from screenvoi.studies.study import Study
from screenvoi.track_record import ReplayedOdds

REPLAYED = {"random": "screens", "plate": "first plates", "blind": "plates with new levels"}


def headline(analysis: Analysis, longest_name: int = 1000) -> str:
    decision = analysis.decision
    if decision.verdict == "checks_failed":
        return "No recommendation: the model's checks failed"
    if decision.verdict == "nothing_listed":
        return "No advice can be given until more levels are listed"
    if decision.verdict == "needs_value":
        return _what_it_must_be_worth(analysis)
    if decision.verdict == "widen":
        is_new = analysis.study.space.is_new[decision.to_run]
        new, listed = int(is_new.sum()), int((~is_new).sum())
        if listed > new or (listed == new and not is_new[0]):  # the first chosen adds the most
            what = widened_factors(analysis.study, decision.to_run)
            return f"{buying_text(decision)}, {new:,} of them with a new {what}"
        return widening_text(analysis.study, decision.to_run)
    if decision.verdict == "too_close":
        leaning = "another round" if decision.buying else "stopping here"
        return f"Too close to call, leaning towards {leaning}"
    if decision.buying:
        return buying_text(decision)
    study = analysis.study
    if waiting := len(study.lab.under_way):
        return f"Finish the {counted(waiting, 'reaction')} under way, and add no more"
    if not decision.incumbent:
        return "Stop: no condition qualifies for the plant"
    if decision.tried.measured.max() < analysis.fit.scoring_limits.lowest:
        return "Stop: nothing screened gives product"
    return f"Lock in {choice_text(study, decision.incumbent.condition, longest_name)}"


def _what_it_must_be_worth(analysis: Analysis) -> str:
    study, size = analysis.study, analysis.decision.best_round.size
    if not analysis.break_even:
        return "No further round is expected to find anything better"
    worth = study.economics.rate(analysis.break_even)
    return f"A round of {size} pays if a {study.response.what_is_priced} is worth more than {worth}"


def buying_text(decision: Decision) -> str:
    conditions, size = decision.best_round.conditions, decision.best_round.size
    if not np.isin(conditions, decision.tried.conditions).all():
        return f"Run {counted(size, 'reaction', 'more ')}"
    if set(conditions) == set(decision.tried.leaders[:size]):
        return f"Rerun the top {size}" if size > 1 else "Rerun the best"
    return f"Rerun {size} of the best conditions"


def incumbent_yield(analysis: Analysis) -> str:
    response, best = analysis.study.response, analysis.decision.incumbent
    if not best:
        return "none"
    study = analysis.study
    if study.plant.across:
        run = np.count_nonzero(study.group[study.tried] == study.group[best.condition])
        return (
            f"a {overall_name(study)} of about {response.rounded(best.expected)} (run on {run} of "
            "them)"
        )
    if analysis.decision.inferred:
        measured = f"{response.text(best.mean)} in {counted(best.runs, 'run')}"
        return f"about {response.rounded(best.expected)} (it measured {measured})"
    return f"about {response.rounded(best.mean)}" if best.censored else response.text(best.mean)


def overall_name(study: Study) -> str:
    """Such as `mean over 6 substrates`."""
    factor = study.factors[study.plant.column(study.factors)]
    name = plain_name(factor)
    several = f"{name}s" if name.isalpha() and not name.endswith("s") else f"levels of {name}"
    summary = "mean over" if study.plant.summary == "mean" else "worst case over"
    return f"{summary} {len(factor.declared)} {shortened(several, 30)}"


def limited_result(analysis: Analysis, needed: Requirement, condition: int) -> str:
    """A limited response at a condition that has been run. Of several substrates, the worst."""
    study, response = analysis.study, needed.response
    members = study.tried[study.group[study.tried] == study.group[condition]]
    if np.isnan(found := needed.measured(members)).all():
        return "not measured"
    worst = np.nanmin(found)
    runs = needed.screen.condition == members[np.nanargmin(found)]
    if not (needed.screen.side[runs] == ABOVE).all():
        return response.text(worst)
    if worst == BEST and response.direction < 0:
        return "not detected"
    return f"{'over' if response.direction > 0 else 'under'} {response.text(worst)}"


def other_responses_text(analysis: Analysis, condition: int) -> str:
    """To follow the objective's value: `, with ee 94% and impurity not detected`."""
    results = [
        f"{shortened(each.response.quantity, 24)} {limited_result(analysis, each, condition)}"
        for each in analysis.study.limited
    ]
    return f", with {in_words(results)}" if results else ""


def best_setting_text(analysis: Analysis) -> str:
    study, best, grid = analysis.study, analysis.best_setting, analysis.grid
    if best is None or study.run_counts[best] or not analysis.decision.diagnostics.passed:
        return ""
    prefix = "overall_" if study.plant.varies else ""
    mean, low, high = (grid[prefix + name][best] for name in ("mean", "q05", "q95"))
    step = "The round includes it, to test that forecast."
    if study.group[best] not in study.group[analysis.decision.to_run]:
        step = "It has not been run, and must be before it could go to the plant."
    return (
        f"The model's best setting is {shortened(choice_text(study, best, 30, held=None), 240)}, "
        "at "
        f"about {study.response.rounded(mean)} ({study.response.range_text(low, high)}). {step}"
    )


def shifts_text(analysis: Analysis) -> str:
    """Only where a block clearly reads high or low, or where that cannot be known."""
    if not analysis.shifts:
        return ""
    response, later = analysis.study.response, analysis.shifts[1:]
    if clear := sorted((x for x in later if x.is_clear), key=lambda x: -abs(x.shift)):
        worst, others = clear[0], f" {len(clear) - 1} more differ too." if clear[1:] else ""
        way = "high" if response.direction * worst.shift > 0 else "low"
        return (
            f"The results of {shortened(worst.name, 40)} read about "
            f"{response.gain_text(abs(worst.shift))} {way} against earlier ones, going by the "
            f"conditions that they share.{others} The figures here allow for that."
        )
    study, best = analysis.study, analysis.decision.incumbent
    own = study.screen.block[study.screen.condition == (best.condition if best else -1)]
    if len(own) and min(own) > 0 and not study.linked_blocks[own].any():
        return (
            f"The best result is from {shortened(analysis.shifts[own[0]].name, 40)}, which is "
            "taken "
            "as it reads: no repeat of an earlier result shows whether that whole set ran high."
        )
    return ""


def no_round_text(analysis: Analysis) -> str:
    study, decision = analysis.study, analysis.decision
    if len(np.setdiff1d(study.untried, study.lab.under_way)):
        return (
            "No round fits the study's budget, sizes and plates with the conditions that are left."
        )
    if len(study.lab.under_way):
        return "There is nothing left to run: every listed condition is screened or under way."
    most = study.economics.estimate(decision.most_gain * decision.value_per_hundredth)
    done = "There is nothing left to run: every listed condition has been screened."
    if decision.verdict != "nothing_listed":
        perfect = study.response.exactly(BEST)
        return (
            f"{done} Even a {study.response.quantity} of {perfect} would add only {most}, too "
            "little to cover a round."
        )
    worth = "" if study.response.span else f", since a better one could be worth up to {most}"
    return (
        f"{done} That is no reason to stop{worth}. Add "
        f"the reagents and settings that you could try under [factors] in "
        f"{study.sources.file.name}, or set widen = true under [round], and run this "
        "again."
    )


def held_constant(study: Study, conditions: Indices) -> list[str]:
    changed = study.space.frame(conditions).columns
    held = [constant for constant in study.space.constants if constant.name not in changed]
    return [f"In every reaction: {constants_text(study, held)}."] if held else []


def replayed_odds_text(odds: ReplayedOdds) -> str:
    """It always says which figure to go by."""
    which = "similar odds" if odds.similar else "the nearest odds"
    found = (
        f"In replays of published {REPLAYED[odds.start]}, {odds.rounds} rounds were given "
        f"{which}, and {odds.paid:.0%} of them paid"
    )
    if odds.overstated:
        return f"{found}. Go by that, not by the model's {chance(round(odds.stated, 2))}."
    if odds.understated:
        return f"{found}. Go by the chance shown, which is the more cautious."
    return f"{found}, so the chance shown is a fair one to go by."


def two_rounds_text(analysis: Analysis) -> str:
    if not (plan := analysis.two_rounds):
        return ""
    economics = analysis.study.economics
    running = f"Running {counted(len(plan.first), 'reaction')} and then deciding again"
    net = economics.net(plan.expected_net, plan.first_round.cost)
    if not plan.clearly_better:
        return f"{running} is not clearly better, at {net}."
    usual = int(np.median(plan.second_sizes[plan.second_sizes > 0]))
    return (
        f"As an aside, if there is time for two rounds: {running.lower()} is expected to return "
        f"{net}, which is {economics.estimate(plan.advantage)} more. The chance that a second "
        f"round follows is {chance(plan.p_second)}. It would have about "
        f"{counted(usual, 'reaction')}, and its cost and delay are counted."
    )


def last_round_text(analysis: Analysis) -> str:
    if not (last := analysis.last_round):
        return ""
    study, promised, gain = analysis.study, last["promised"], last["gain"]

    def gain_text(in_units: float) -> str:
        return study.response.gain_text(in_units / study.response.units_per_hundredth)

    verb = "add" if study.response.direction > 0 else "gain"
    reactions, added = counted(last["reactions"], "reaction"), "found nothing better"
    if gain:
        added = f"{verb}ed {'an estimated ' if analysis.decision.inferred else ''}{gain_text(gain)}"
    if promised and last["value_per_point"]:
        net = study.economics.estimate(
            last["value_per_point"] * gain - promised["cost"], signed=True
        )
        if promised.get("first_of_two"):
            reactions += " and the first of a possible two"
        text = (
            f"The last round, {reactions}, was expected to {verb} "
            f"{gain_text(promised['expected_gain'])}, and its chance of paying was "
            f"{chance(promised['p_pays'])}. It {added}, for a return of {net} after cost."
        )
    elif promised:
        expected = gain_text(promised["expected_gain"])
        text = f"The last round, {reactions}, was expected to {verb} {expected}. It {added}."
    else:
        text = f"The last round, {reactions}, differed from the one proposed. It {added}."
    if last["forecast"]:
        text += (
            f" Of {counted(last['forecast'], 'result')} forecast, {last['inside']} fell in the "
            "range expected 9 times in 10."
        )
    return text


def unlisted_text(analysis: Analysis) -> str:
    if not analysis.unlisted_sheets:
        return ""
    quoted = in_words([f'"{sheet}"' for sheet in analysis.unlisted_sheets])
    return (
        f"Results have been filled in on {quoted}, but are not in the study, so this advice "
        "ignores them. Add that to the list of files under [screen] and run this again before "
        "acting."
    )
