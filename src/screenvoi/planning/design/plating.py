"""Which plates a first screen uses, and the cheapest way to fill them."""

import math

import numpy as np

from screenvoi.arrays import NO_CONDITIONS, Indices, distinct
from screenvoi.decision.study_terms import lab_terms, plain_terms
from screenvoi.decision.terms import Terms
from screenvoi.errors import InputError
from screenvoi.phrases import counted, money
from screenvoi.planning.design.spread import Likeness, shortlist, spread
from screenvoi.studies.study import Study
from screenvoi.studies.worksheet import plate_settings

SETTINGS_WORTH_A_PLATE = 5  # of a shared numeric factor; the model interpolates between them


def terms_of(study: Study, conditions: Indices) -> Terms:
    return lab_terms(study, plain_terms(study, 0, len(conditions), range(1, 2)), conditions)


def cost_of(study: Study, conditions: Indices) -> float:
    return terms_of(study, conditions).cost(np.arange(len(conditions)))


def affordable(study: Study, conditions: Indices) -> bool:
    return study.lab.rules.budget is None or cost_of(study, conditions) <= study.lab.rules.budget


def cheapest_start(
    study: Study, candidates: Indices, runs: int, likeness: Likeness, rng: np.random.Generator
) -> Indices:
    """A screen within the rules, on plates that cover as many shared levels as the rules allow."""
    rules = study.lab.rules
    extra = study.level_cost("per_reaction", candidates) + study.level_cost("once", candidates)
    # Among equal prices, those that need the same purchase stay together.
    ties = [_first_bought(study, candidates), extra, plate_settings(study, candidates)]
    order = np.lexsort((rng.random(len(candidates)), *ties))
    candidates, extra, setting = candidates[order], extra[order], ties[-1][order]

    # Lay out every candidate, cheapest first, so that what remains is to choose among plates.
    place = np.arange(len(setting)) - np.searchsorted(setting, setting)
    well = place % (rules.wells or len(place))
    first, plate = np.flatnonzero(well == 0), np.cumsum(well == 0) - 1
    held = np.bincount(plate)
    fullest = np.lexsort((np.bincount(plate, extra) / held, -np.minimum(held, runs)))
    fewest = int(np.searchsorted(np.cumsum(held[fullest]), runs)) + 1
    most = min(rules.most_plates or math.inf, runs)
    if fewest > most:
        raise InputError(
            f"{runs:,} runs need {fewest:,} plates, but round.most_plates is {most}. Raise it, or "
            f"ask for at most {counted(int(held[fullest][: int(most)].sum()), 'run')}."
        )
    if rules.budget is not None and rules.cost_per_plate:
        economics = study.economics
        spare = rules.budget - economics.cost_per_round - runs * economics.cost_per_reaction
        most = max(fewest, min(most, spare // rules.cost_per_plate))

    wanted = _spread_plates(study, candidates[first], fewest, int(most), likeness, rng)
    for kept in range(len(wanted), -1, -1):
        counts = np.bincount(setting[first[wanted[:kept]]], minlength=setting[-1] + 1)
        covering = np.flatnonzero(place[first] < counts[setting[first]] * (well.max() + 1))
        plates = np.concatenate([covering, fullest[~np.isin(fullest, covering)]])
        plates = plates[: max(kept, int(np.searchsorted(np.cumsum(held[plates]), runs)) + 1)]
        rows = np.flatnonzero(np.isin(plate, plates))
        order = np.lexsort((well[rows], extra[rows], well[rows] > 0))
        rows = rows[order]
        start = candidates[rows[:runs]]
        if len(plates) <= most and affordable(study, start):
            return rng.permutation(start)
    cost, budget = (
        money(amount, study.economics.currency, None)
        for amount in (cost_of(study, start), rules.budget or 0)
    )
    raise InputError(
        f"The cheapest screen of {runs:,} runs that was found costs {cost}, but round.budget is "
        f"{budget}. Raise it, or ask for fewer runs."
    )


def _first_bought(study: Study, conditions: Indices) -> Indices:
    bought = np.zeros(len(conditions), np.intp)
    for column, factor in enumerate(study.factors):
        if any(cost.once for cost in study.lab.costs.get(factor.name, {}).values()):
            bought = study.conditions[conditions, column]
    return bought * (study.level_cost("once", conditions) > 0)


def _spread_plates(
    study: Study,
    plates: Indices,
    fewest: int,
    most: int,
    likeness: Likeness,
    rng: np.random.Generator,
) -> Indices:
    """Choose among plates, each given by one of its conditions, as runs are chosen."""
    if not (shared := sorted(study.shared)):
        return NO_CONDITIONS
    levels = study.conditions[plates][:, shared]
    worth = [SETTINGS_WORTH_A_PLATE if study.factors[i].numeric else most for i in shared]
    present = np.minimum([len(np.unique(column)) for column in levels.T], worth)
    # With fewer plates, the effects of two shared factors could not be told apart.
    covering = min(1 + int((present - 1).sum()), len(distinct(levels)[0]))
    count = max(fewest, min(covering, most))
    # Start from every level of the richest factor, so that a rare one is on the shortlist.
    order = rng.permutation(len(plates))
    once = np.unique(levels[order, levels.max(0).argmax()], return_index=True)[1]
    start = np.concatenate([order[once], np.delete(order, once)])[:count]
    pool = shortlist(levels, start, rng)
    return pool[spread(levels[pool], [likeness[i] for i in shared], count, rng)]
