"""Turn a study's costs and rules into the terms on which a round is priced."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from screenvoi.arrays import Indices
from screenvoi.decision.terms import Plates, Purchase, Terms
from screenvoi.limits import LARGEST_ROUND
from screenvoi.studies.study import Study
from screenvoi.studies.worksheet import plate_settings

ALWAYS_PRICED = 48


def sizes_worth_pricing(study: Study, value_per_hundredth: float, most_gain: float) -> range:
    """Every size that could pay, if the round gained as much as perfect information would."""
    economics = study.economics
    spare = value_per_hundredth * most_gain - economics.cost_per_round
    could_pay = spare / economics.cost_per_reaction if economics.cost_per_reaction else math.inf
    largest = max(ALWAYS_PRICED, int(min(could_pay, LARGEST_ROUND)))
    return range(1, (economics.largest_round or largest) + 1)


def thinned(sizes: Sequence[int]) -> list[int]:
    """Every size up to the usual, and beyond it steps of about a tenth."""
    beyond = (ALWAYS_PRICED * 1.1 ** np.arange(40)).round()
    return [n for n in sizes if n <= ALWAYS_PRICED or n in beyond or n == sizes[-1]]


def plain_terms(
    study: Study, value_per_hundredth: float, count: int, sizes: Sequence[int]
) -> Terms:
    """Any size, any mixture, and every reaction at one price."""
    economics = study.economics
    each = np.full(count, economics.cost_per_reaction)
    return Terms(value_per_hundredth, economics.cost_per_round, each, sizes)


def lab_terms(study: Study, plain: Terms, conditions: Indices) -> Terms:
    """The plain terms, with the study's plates, steps, budget and level costs."""
    rules, largest = study.lab.rules, study.economics.largest_round or math.inf
    stepped = range(rules.step, max(plain.sizes[-1] + rules.step, rules.step + 1), rules.step)
    allowed = rules.sizes or (stepped if rules.step > 1 else plain.sizes)
    plates = None
    if rules.wells:
        setting = plate_settings(study, conditions)
        cost = rules.cost_per_plate + rules.reference_wells * study.economics.cost_per_reaction
        plates = Plates(setting, rules.wells - rules.reference_wells, cost, rules.most_plates)
    named = study.conditions[conditions][:, [not factor.numeric for factor in study.factors]]
    most = rules.most_reagents or math.inf
    return replace(
        plain,
        reaction_cost=plain.reaction_cost + study.level_cost("per_reaction", conditions),
        sizes=[size for size in sorted(set(allowed)) if size <= largest],
        plates=plates,
        purchases=list(purchases(study, conditions).values()),
        budget=math.inf if rules.budget is None else rules.budget,
        reagents=[levels for levels in named.T if len(np.unique(levels)) > most],
        most_reagents=rules.most_reagents or 0,
    )


def purchases(study: Study, conditions: Indices) -> dict[str, Purchase]:
    """Levels to buy in, by name. One that a reaction under way uses has been bought."""
    found = {}
    for column, factor in enumerate(study.factors):
        for label, cost in study.lab.costs.get(factor.name, {}).items():
            if not cost.once:
                continue
            code = factor.labels.index(label)
            if code not in study.conditions[study.lab.under_way, column]:
                needed_by = study.conditions[conditions, column] == code
                found[f"{factor.name} {label}"] = Purchase(needed_by, cost.once)
    return found


def constrains_the_round(study: Study) -> bool:
    rules = study.lab.rules
    limited = rules.wells or rules.sizes or rules.step > 1 or rules.budget is not None
    return bool(
        limited
        or rules.most_reagents
        or study.lab.costs_of("per_reaction")
        or study.lab.costs_of("once")
    )
