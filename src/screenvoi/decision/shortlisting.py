"""What to draw when the fit's own shortlist, which goes by yield alone, will not do."""

import numpy as np

from screenvoi.arrays import NO_CONDITIONS, Indices
from screenvoi.decision.appraisal import Appraisal
from screenvoi.decision.valuation import JointForecast, Valuation
from screenvoi.models.shortlist import (
    CONTENDERS,
    USUAL_SIZE,
    by_expected_improvement,
    shortlist,
    spaced,
)

LONGEST = 2000
FOR_A_SCENARIO = 64


def goes_by_yield_alone(valuation: Valuation) -> bool:
    study, lab = valuation.study, valuation.study.lab
    if lab.costs or study.requirements or len(lab.under_way) or lab.rules.rule == "variance":
        return False
    if study.is_continuous:  # the best setting must be on the list
        return False
    return not valuation.inferred or bool(study.space.allowed.all())


def setting_to_confirm(valuation: Valuation, survey: JointForecast) -> Indices:
    """With a continuous factor: the model's optimum, if it has not been run."""
    best = valuation.best_expected(survey) if valuation.study.is_continuous else None
    return NO_CONDITIONS if best is None or valuation.study.run_counts[best] else np.array([best])


def by_value(valuation: Valuation, survey: JointForecast, size: int) -> Indices:
    study, to_beat = valuation.study, valuation.value_to_beat(survey)[:, None]

    def margins(part: slice) -> np.ndarray:
        if study.lab.rules.rule == "variance":  # as if one draw's margin were the variance
            return valuation.fit.model.limits.read(survey.main.yields[:, part]).var(0)[None]
        return valuation.values(survey, part) - to_beat

    ranked = by_expected_improvement(survey.conditions, margins)
    to_confirm = setting_to_confirm(valuation, survey)
    ranked = np.append(to_confirm, ranked[study.run_counts[ranked] == 0])
    ranked = spaced(study, ranked, 2 * size)
    extra_cost = study.level_cost("per_reaction", ranked) + study.level_cost("once", ranked)
    contenders = valuation.tried.leaders[:CONTENDERS] if valuation.inferred else NO_CONDITIONS
    required = np.concatenate([study.lab.under_way, to_confirm, np.flatnonzero(study.space.is_new)])
    return shortlist(ranked, size, required, ranked[extra_cost == 0], contenders)


def longer_size_needed(appraisal: Appraisal) -> int | None:
    """Cheap reactions or a large plate call for a round too big to choose from the usual list."""
    study, pricing, rules = appraisal.study, appraisal.pricing, appraisal.study.lab.rules
    asked = [study.economics.largest_round or 0, rules.step, *(rules.sizes or [])]
    wanted = min(2 * max(*asked, 2 * pricing.sizes[pricing.best]), len(study.untried))
    if study.plant.tolerance or wanted <= np.sum(
        study.run_counts[appraisal.forecast.conditions] == 0
    ):
        return None
    return int(np.clip(2 * max(appraisal.terms.sizes, default=0), USUAL_SIZE, LONGEST))


def for_a_scenario(appraisal: Appraisal) -> Indices:
    """A shorter list, around the best round, on which to decide again under other assumptions."""
    pricing = appraisal.pricing
    larger = min(2 * pricing.best_round + 16, len(pricing.sizes) - 1)
    rounds = [
        appraisal.candidates[pricing.batches[entry]] for entry in (larger, pricing.best_round)
    ]
    required = np.concatenate([appraisal.study.lab.under_way, *rounds])
    return np.sort(shortlist(appraisal.forecast.conditions, FOR_A_SCENARIO, required))
