"""Page one: the decision, for a reader with two minutes and no statistics."""

from typing import Any

import numpy as np

from screenvoi.analysis import Analysis
from screenvoi.decision.decision import BUYING
from screenvoi.output import wording
from screenvoi.output.first_steps import runners_up, to_do_first
from screenvoi.output.pages.caveats import caveats
from screenvoi.output.pages.firmness import NOTICEABLE_GAIN, firmness, flips
from screenvoi.output.pdf import PrintedTable
from screenvoi.output.plots import outcomes_plot
from screenvoi.output.style import as_image
from screenvoi.output.widening import new_levels_of, new_levels_text, widening_text
from screenvoi.phrases import chance, counted, in_words, shortened
from screenvoi.studies.naming import choice_text

WHOLE_NAME = 60  # what goes to the plant must be named in full
MOST_CONSTANTS = 6
MOST_OPTIONS = 4
MOST_WIDENED = 4


def decision_page(analysis: Analysis) -> dict[str, Any]:
    decision, title = analysis.decision, wording.headline(analysis, WHOLE_NAME)
    if len(title) > 110 and title.startswith("Lock in"):
        title = f"Lock in the best condition so far, at {wording.incumbent_yield(analysis)}"
    if len(title) > 110 and decision.verdict == "widen":
        title = widening_text(analysis.study, decision.to_run, with_the_rest=False)
    page: dict[str, Any] = {
        "verdict": decision.verdict,
        "headline": title,
        "long_headline": len(title) > 52,
        "lead": " ".join(
            filter(
                None, [_situation(analysis), wording.best_setting_text(analysis), _case(analysis)]
            )
        ),
        "first": to_do_first(analysis),
        "runners_up": " ".join(runners_up(analysis)),
        "priced": decision.priced,
        "caveats": caveats(analysis),
    }
    if decision.priced:
        page |= {
            "figures": _key_figures(analysis),
            "options": _options(analysis),
            "figure_title": _odds(analysis),
            "figure": as_image(outcomes_plot(analysis)),
            "firmness": firmness(analysis),
            "flips": flips(analysis),
            "widening": _widening(analysis),
        }
    if decision.verdict == "needs_value":
        page["break_evens"] = _break_evens(analysis)
    return page


def _situation(analysis: Analysis) -> str:
    study, incumbent = analysis.study, analysis.decision.incumbent
    listed = counted(
        len(study.listed.conditions), "condition", "listed " if study.space.is_new.any() else ""
    )
    tried = f"{len(study.tried):,} of {listed} have been tried."
    if study.is_continuous:
        tried = f"{counted(len(study.tried), 'condition')} have been tried."
    elif study.plant.across:
        choices = len(np.unique(study.listed.group))
        tried = (
            f"{len(study.representatives):,} of {choices:,} conditions have been tried, in "
            f"{len(study.screen):,} reactions."
        )
    rule = shortened(in_words([str(each) for each in study.requirements]), 200)
    if not incumbent:
        tests = [f"is known to meet the required {rule}"] if rule else []
        tests += ["repays its plant costs"] if study.lab.costs_of("plant") else []
        reason = in_words(tests) or "can be used"
        return f"{tried} None {reason}, so there is nothing to lock in yet."
    if not analysis.decision.has_process:
        return f"{tried} None gave product."
    where = shortened(choice_text(study, incumbent.condition, WHOLE_NAME, MOST_CONSTANTS), 320)
    best = "most valuable" if study.lab.costs_of("plant") else "best"
    qualifier = f" that meets the required {rule}" if rule else ""
    gives = wording.incumbent_yield(analysis)
    if study.response.quantity != "yield":
        best = f"{best} {study.response.quantity}" if best == "best" else best
    verb = "is" if best.startswith("best ") else "gives"
    gives += wording.other_responses_text(analysis, incumbent.condition)
    text = f"{tried} The {best}{qualifier} {verb} {gives}: {where}."
    if study.plant.across:
        return text
    return text + _passed_over(analysis, incumbent.condition)


def _passed_over(analysis: Analysis, winner: int) -> str:
    """Why the highest single result is not the winner, if it is not."""
    study, screen, tried = analysis.study, analysis.study.screen, analysis.decision.tried
    values = screen.assured
    highest, condition = values.max(), screen.condition[values.argmax()]
    own, place, alone = tried.place(winner), tried.place(condition), np.array([condition])
    missed = [each for each in study.requirements if not each.known_to_meet(alone)[0]]
    block = screen.block[values.argmax()]
    if (
        highest
        <= max(values[screen.condition == winner].max(), tried.measured[own]) + NOTICEABLE_GAIN
    ):
        return ""
    if not study.space.allowed[condition]:
        reason = "the study rules it out"
    elif missed and condition not in missed[0].screen.condition:
        reason = f"it has no {shortened(missed[0].response.quantity, 20)} value"
    elif missed:
        reason = f"it misses the limit on {shortened(missed[0].response.quantity, 20)}"
    elif tried.plant_cost[place] > tried.plant_cost[own]:
        reason = "it costs more at the plant"
    elif analysis.shifts and (
        analysis.shifts[block].shift
        > analysis.shifts[screen.block[screen.condition == winner][0]].shift + 1
    ):
        reason = "the day or plate that it was run on flattered it"
    elif np.ptp(values[screen.condition == condition]):
        reason = f"its repeats were {'lower' if study.response.direction > 0 else 'higher'}"
    elif study.plant.tolerance:
        reason = "it would do worse as the plant's settings drift"
    else:
        reason = "the results around it suggest some luck"
    return (
        f" The {study.response.best_word} result, {study.response.text(highest)}, is passed over "
        f"because {reason}."
    )


def _case(analysis: Analysis) -> str:
    study, decision = analysis.study, analysis.decision
    if decision.verdict == "checks_failed":
        return (
            "The calculation behind the forecast did not pass its own checks, "
            "so any price put on another round could be wrong. Spend nothing on the basis "
            "of this memo: ask the statistician to read the section on the model and run it again."
        )
    if decision.verdict == "needs_value":
        return _without_a_value(analysis)
    if not decision.priced:
        return wording.no_round_text(analysis)
    text = _what_a_round_adds(analysis)
    if waiting := len(study.lab.under_way):
        text += f" Gains count only beyond the {counted(waiting, 'reaction')} under way."
    return text


def _without_a_value(analysis: Analysis) -> str:
    study, best = analysis.study, analysis.decision.best_round
    text = (
        f"The study does not say what a {study.response.what_is_priced} is worth at the plant, so "
        "this memo gives what it would have to be worth. Below that, no round is expected to pay. "
        "Well above it, a larger round is better."
    )
    if study.space.is_new[best.conditions].any():
        text += f" For this round: {widening_text(study, best.conditions).replace('T', 't', 1)}."
    return text


def _break_evens(analysis: Analysis) -> PrintedTable:
    study, decision = analysis.study, analysis.decision
    by_size = {each.size: each for each in decision.rounds if each.expected_gain > 0}
    wanted = [decision.best_round.size * times for times in (1, 2, 4, 8)] if by_size else []
    sizes = sorted({min(by_size, key=lambda offered: abs(offered - size)) for size in wanted})
    rows = [
        [
            f"Run {counted(option.size, 'reaction')}",
            study.economics.exact(option.cost),
            study.response.gain_text(option.expected_gain),
            chance(round(option.p_gain, 2)),
            study.economics.rate(
                option.cost / option.expected_gain / study.response.units_per_hundredth
            ),
        ]
        for option in map(by_size.__getitem__, sizes)
    ]
    worth = f"Pays if a {study.response.one_unit} is worth over"
    return PrintedTable(
        ["Option", "Cost", "Expected gain", "Chance of any gain", worth], rows, marked=0
    )


def _widening(analysis: Analysis) -> PrintedTable:
    study, rows = analysis.study, []
    for scenario in analysis.widening[:MOST_WIDENED]:
        best = scenario.decision.best_round
        factor, codes, _ = next(new_levels_of(study, best.conditions))
        text, net = (
            new_levels_text(factor, codes),
            study.economics.net(best.expected_net, best.cost),
        )
        rows.append(
            [text[0].upper() + text[1:], str(best.size), net, chance(round(best.p_pays, 2))]
        )
    odds = "Model's chance" if _odds_are_overstated(analysis) else "Chance it pays"
    return PrintedTable(
        ["Widening one factor alone", "Reactions", "Expected return after cost", odds], rows
    )


def _what_a_round_adds(analysis: Analysis) -> str:
    study, decision, best = analysis.study, analysis.decision, analysis.decision.best_round
    size, repeats = counted(best.size, "reaction"), int(np.isin(best.conditions, study.tried).sum())
    if 0 < repeats < best.size:
        size += f" ({counted(repeats, 'repeat')} among them)"
    if study.space.is_new[best.conditions].any():
        size += " with new levels"
    gain = study.response.improvement(best.expected_gain, only=decision.verdict == "lock_in")
    counting = ", with any change in plant costs counted in" if study.lab.costs_of("plant") else ""
    returns = f"{gain}{counting}, at a cost of {study.economics.exact(best.cost)}"
    if decision.verdict in BUYING:
        return f"A round of {size} is expected to {returns}."
    if decision.verdict == "lock_in" and best.expected_gain < NOTICEABLE_GAIN:
        return "No further round is expected to find anything noticeably better."
    if decision.verdict == "lock_in":
        return f"The best round on offer, {size}, is expected to {returns}."
    leaning = wording.buying_text(decision).lower() if decision.buying else "stop screening"
    return (
        f"The best round, {size}, is expected to {returns}, so it about breaks even. Either "
        f"choice is reasonable; if nothing else decides it, {leaning}."
    )


def _key_figures(analysis: Analysis) -> list[tuple[str, str, str]]:
    """The label, the number and the note of each."""
    best, economics = analysis.decision.best_round, analysis.study.economics
    low, high = (economics.net(end, best.cost).lstrip("+") for end in (best.net_05, best.net_95))
    spread = f"9 times in 10: {low} to {high}" if low != high else f"9 times in 10: {low}"
    pays = round(best.p_pays, 2)
    odds, note = chance(pays), f"and {chance(1 - pays)} that it does not"
    if (replayed := analysis.replayed_odds) and replayed.overstated:
        odds, note = f"about {replayed.paid:.0%}", f"going by replays; the model says {odds}"
        spread = f"by the model, {spread}"
    label = "Cost of the round" if analysis.decision.buying else "Another round would cost"
    size = f"for {counted(best.size, 'reaction')}, set-up included"
    return [
        (label, economics.exact(best.cost), size),
        ("Expected return after cost", economics.net(best.expected_net, best.cost), spread),
        ("Chance that it pays", odds, note),
    ]


def _options(analysis: Analysis) -> PrintedTable:
    study, decision, economics = analysis.study, analysis.decision, analysis.study.economics
    by_size, size = {each.size: each for each in decision.rounds[1:]}, decision.best_round.size
    sizes = {0, size}
    for wanted in (size / 2, 2 * size, 4 * size, 0.7 * size, 8 * size, 0):
        if len(sizes) < MOST_OPTIONS - bool(analysis.widening):
            sizes.add(min(by_size, key=lambda offered: abs(offered - wanted)))
    stop = "Lock in now" if decision.has_process else "Stop now"
    rows = [
        ["Add nothing" if len(study.lab.under_way) else stop, "–", "–", economics.exact(0), "–"]
    ]
    rows += [
        [
            f"Run {counted(option.size, 'reaction')}",
            economics.exact(option.cost),
            study.response.gain_text(option.expected_gain),
            economics.net(option.expected_net, option.cost),
            chance(round(option.p_pays, 2)),
        ]
        for option in (by_size[each] for each in sorted(sizes)[1:])
    ]
    odds = "Model's chance" if _odds_are_overstated(analysis) else "Chance it pays"
    header = ["Option", "Cost", "Expected gain", "Expected return after cost", odds]
    return PrintedTable(header, rows, marked=sorted(sizes).index(decision.chosen.size))


def _odds_are_overstated(analysis: Analysis) -> bool:
    return bool((replayed := analysis.replayed_odds) and replayed.overstated)


def _odds(analysis: Analysis) -> str:
    decision = analysis.decision
    pays = round(decision.best_round.p_pays, 2)
    subject = "the round pays" if decision.buying else "the best round would pay"
    if pays <= 0.05:
        text = f"{subject} hardly ever"
    elif pays >= 0.95:
        text = f"{subject} almost always"
    else:
        text = f"{subject} about {counted(int(10 * pays + 0.5), 'time')} in 10"
    if decision.verdict in BUYING and pays < 0.45:
        text += ", but its wins outweigh its losses"
    return f"By the model, {text}" if _odds_are_overstated(analysis) else text.capitalize()
