"""What is said about levels that are not yet listed."""

from collections.abc import Iterator

import numpy as np

from screenvoi.analysis import WORSE_BY, Analysis
from screenvoi.arrays import Indices
from screenvoi.phrases import counted, in_words, shortened
from screenvoi.studies.factors import Factor
from screenvoi.studies.naming import plain_name, setting_text
from screenvoi.studies.study import Study

NUMBERS = ("no", "one", "two", "three", "four", "five", "six", "seven", "eight")
NAME_LENGTH = 30
MOST_NAMED = 3
LONG_ODDS = 0.2


def new_levels_of(study: Study, conditions: Indices) -> Iterator[tuple[Factor, list[int], int]]:
    """Each factor that these widen: its new levels' codes, and how many reactions have one."""
    for factor, codes in zip(study.factors, study.conditions[conditions].T, strict=True):
        if len(new := codes[np.isin(codes, factor.new_codes)]):
            yield factor, np.unique(new).tolist(), len(new)


def new_levels_text(factor: Factor, codes: list[int]) -> str:
    """Such as `six more ligands` or `a higher temperature`."""
    name = shortened(plain_name(factor), NAME_LENGTH)
    if factor.numeric:
        beyond = sorted({factor.beyond(code) for code in codes} - {0}, reverse=True)
        ways = ["higher" if way > 0 else "lower" for way in beyond]
        ways += ["middle"] if any(not factor.beyond(code) for code in codes) else []
        return f"a {ways[0]} {name}" if len(ways) == 1 else f"other {name} settings"
    if len(codes) == 1:
        return f"another {name}"
    countable = name.isalpha() and not name.endswith("s")
    return f"{NUMBERS[len(codes)]} more {f'{name}s' if countable else f'levels of {name}'}"


def widened_factors(study: Study, conditions: Indices) -> str:
    names = [shortened(plain_name(x[0]), NAME_LENGTH) for x in new_levels_of(study, conditions)]
    return " or ".join(names) if len(names) < MOST_NAMED else "reagent or setting"


def widening_text(study: Study, conditions: Indices, with_the_rest: bool = True) -> str:
    found = sorted(new_levels_of(study, conditions), key=lambda each: -each[2])
    parts = [new_levels_text(factor, codes) for factor, codes, _ in found]
    if len(parts) > MOST_NAMED:
        parts = [
            *parts[: MOST_NAMED - 1],
            f"changes to {counted(len(parts) - MOST_NAMED + 1, 'factor', 'other ')}",
        ]
    about = "about " if parts[0].split()[0] in NUMBERS else ""
    kept = [
        setting_text(study, factor, factor.levels[codes[0]], NAME_LENGTH)
        for factor, codes in zip(study.factors, study.conditions[conditions].T, strict=True)
        if len(factor.declared) > 1 and not np.ptp(codes) and codes[0] not in factor.new_codes
    ]
    rest = f", with {in_words(kept)}" if with_the_rest and 0 < len(kept) <= MOST_NAMED else ""
    return f"Try {about}{in_words(parts)}{rest}"


def assumption_text(analysis: Analysis) -> str:
    """What the price of new levels rests on, and whether the advice survives their being worse."""
    study, decision = analysis.study, analysis.decision
    if not (study.space.is_new.any() and decision.best_round.size and decision.diagnostics.passed):
        return ""
    text = (
        "New reagents and settings are assumed to be as good, on average, as those already "
        "chosen, and no dearer."
    )
    if not decision.buying:
        return f"{text} A well-founded idea could do better than that."
    for scenario in analysis.scenarios_of("worse new levels"):
        worse, economics = scenario.decision, study.economics
        supposing = (
            f"If they give {WORSE_BY:.0%} less"
            if study.response.direction > 0
            else "If they do somewhat worse"
        )
        net = economics.estimate(worse.chosen.expected_net, signed=True)
        if worse.verdict == "widen":
            text += f" {supposing}, trying them still pays, at {net}."
        elif worse.verdict == "buy":
            text += f" {supposing}, a round of listed levels is better, at {net}."
        elif worse.verdict == "too_close":
            text += f" {supposing}, it is too close to call."
        elif worse.verdict == "lock_in":
            text += f" {supposing}, the advice would be to stop."
    return text


def naming_text(analysis: Analysis) -> str:
    """A setting outside the declared range is never proposed as a number."""
    found = list(new_levels_of(analysis.study, analysis.decision.to_run))
    beyond = [
        shortened(plain_name(factor), NAME_LENGTH)
        for factor, codes, _ in found
        if factor.numeric and any(map(factor.beyond, codes))
    ]
    if not beyond:
        return ""
    return (
        f"The round goes beyond the declared range of {in_words(beyond)}. Whether that is safe is "
        "not known here: the chemist must choose the setting. The price assumes one modest step."
    )


def reason_for(analysis: Analysis, condition: int) -> str:
    """Why a reaction is in the round."""
    study, best = analysis.study, analysis.decision.incumbent
    codes = study.conditions[condition]
    if study.run_counts[condition]:
        return "a reference" if analysis.fit.posterior.data.shifted else "a check"
    if condition == analysis.best_setting:
        return "the best setting"
    if study.group[condition] in study.group[study.tried]:
        return "fills a gap"
    if study.space.is_new[condition]:
        return "a new level"
    listed = [not factor.continuous for factor in study.factors]
    if not (study.conditions[study.tried] == codes).any(0)[listed].all():
        return "an untried level"
    if best and np.count_nonzero(study.conditions[best.condition] != codes) == 1:
        return "next to the best"
    return (
        "a long shot"
        if analysis.grid["p_beats_incumbent"][condition] < LONG_ODDS
        else "a good forecast"
    )
