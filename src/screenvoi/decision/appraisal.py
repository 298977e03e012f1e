"""From a forecast of the shortlist to a Decision."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from screenvoi.arrays import NO_CONDITIONS, Floats, Indices, Mask
from screenvoi.decision.decision import BestRound, Decision, Round, Verdict
from screenvoi.decision.gains import Gains
from screenvoi.decision.grid import Reach
from screenvoi.decision.learning import most_telling
from screenvoi.decision.noisy import NoisyGains
from screenvoi.decision.pricing import Pricing, monte_carlo_error, price
from screenvoi.decision.study_terms import (
    lab_terms,
    plain_terms,
    purchases,
    sizes_worth_pricing,
    thinned,
)
from screenvoi.decision.terms import Terms
from screenvoi.decision.valuation import JointForecast, Valuation, valuation_of
from screenvoi.engine.diagnostics import Diagnostics
from screenvoi.studies.response import BEST
from screenvoi.studies.study import Study

MOST_REFERENCES = 2


@dataclass(frozen=True)
class Appraisal:
    """The working behind a decision, each step done once. It never calls Stan."""

    valuation: Valuation
    forecast: JointForecast  # of the shortlist: the draws that rounds are chosen and priced on
    reach: Reach
    diagnostics: Diagnostics
    constrained: bool = True  # by the lab's plates, steps, budget and level costs
    to_confirm: Indices = field(default_factory=NO_CONDITIONS.copy)  # every round opens with it

    @property
    def study(self) -> Study:
        return self.valuation.study

    @cached_property
    def proposable(self) -> Mask:
        return self.valuation.proposable(self.forecast.conditions, self.study.lab.under_way)

    @cached_property
    def candidates(self) -> Indices:
        """The conditions that the columns of a batch stand for."""
        return self.forecast.conditions[self.proposable]

    @cached_property
    def gains(self) -> Gains:
        return self.valuation.gains(self.forecast, self.study.lab.under_way)

    @cached_property
    def perfect_gain(self) -> float:
        """The shortlist's own is a lower bound, and has more draws."""
        on_shortlist = self.gains.improvement.max(1, initial=0).mean()
        return max(self.reach.perfect_gain, float(on_shortlist))

    @cached_property
    def plain_terms(self) -> Terms:
        value = self.valuation.value_per_hundredth
        sizes: Sequence[int] = sizes_worth_pricing(self.study, value, self.perfect_gain)
        if self.valuation.inferred:  # each size needs a regression of its own
            sizes = thinned(sizes)
        terms = plain_terms(self.study, value, len(self.candidates), sizes)
        return replace(terms, opening=np.flatnonzero(np.isin(self.candidates, self.to_confirm)))

    @cached_property
    def terms(self) -> Terms:
        if not self.constrained:
            return self.plain_terms
        return lab_terms(self.study, self.plain_terms, self.candidates)

    @cached_property
    def pricing(self) -> Pricing:
        return price(self.gains, self.terms, self._ranking(), self._references())

    def _references(self) -> Indices:
        """Where blocks read high or low, the leaders show how the next one does."""
        if not self.valuation.fit.posterior.data.shifted or self.study.lab.rules.reference_wells:
            return NO_CONDITIONS
        leaders = self.valuation.tried.leaders[:MOST_REFERENCES]
        return np.nonzero(leaders[:, None] == self.candidates)[1]

    def _ranking(self) -> Floats | None:
        """Under a batch rule that scores each condition alone, or across substrates."""
        choosing, rule = slice(self.gains.choosing), self.study.lab.rules.rule
        if rule == "joint" and self.study.plant.across and isinstance(self.gains, NoisyGains):
            return most_telling(self.gains, self.study.group[self.forecast.conditions])
        if rule == "variance":
            yields = self.forecast.main.yields[choosing][:, self.proposable]
            return self.valuation.fit.model.limits.read(yields).var(0)
        return self.gains.improvement[choosing].mean(0) if rule == "improvement" else None

    def at_value(self, value_per_hundredth: float) -> Appraisal:
        """The same draws, at another value for a hundredth of the response's range."""
        valuation = replace(self.valuation, value_per_hundredth=value_per_hundredth)
        return replace(self, valuation=valuation)

    def among(self, kept: Mask) -> Appraisal:
        """With only these of the study's conditions as new candidates."""
        kept = kept | (self.study.run_counts > 0)
        kept[self.study.lab.under_way] = True
        return replace(self, forecast=self.forecast.only(kept[self.forecast.conditions]))

    def with_economics(self, **economics: Any) -> Appraisal:
        """The same draws, with keywords such as `cost_per_round=0` replacing the study's."""
        valuation = valuation_of(self.valuation.fit, **economics)
        return replace(self, valuation=replace(valuation, fragile=self.valuation.fragile))

    def pricing_of(self, conditions: Indices) -> Pricing:
        """Of just one round, made of these candidates."""
        batch = np.flatnonzero(np.isin(self.candidates, conditions))
        gains = self.gains.of_batches([batch], slice(self.gains.choosing, None))
        costs = np.array([self.terms.cost(batch)])
        return Pricing([batch], gains, costs, self.terms.value_per_hundredth)


def decision_of(appraisal: Appraisal) -> Decision:
    valuation, pricing, rounds = appraisal.valuation, appraisal.pricing, _rounds(appraisal)
    best_alone = np.argsort(-appraisal.gains.improvement.mean(0), kind="stable")
    most_gain = (
        BEST - appraisal.study.response.no_process - float(valuation.tried.values.max(initial=0))
    )
    return Decision(
        verdict=_verdict(appraisal, most_gain),
        diagnostics=appraisal.diagnostics,
        noisy=valuation.noisy,
        inferred=valuation.inferred,
        value_per_hundredth=valuation.value_per_hundredth,
        tried=valuation.tried,
        incumbent=valuation.incumbent,
        rounds=rounds,
        best_round=_in_detail(appraisal, rounds[pricing.best_round]),
        nearly_as_good=pricing.nearly_as_good,
        candidates=appraisal.candidates[best_alone],
        choosing_draws=appraisal.gains.choosing,
        best_yield=appraisal.reach.best_yield,
        perfect_gain=appraisal.perfect_gain,
        most_gain=most_gain,
    )


def _verdict(appraisal: Appraisal, most_gain: float) -> Verdict:
    study, pricing = appraisal.study, appraisal.pricing
    if not appraisal.diagnostics.passed:
        return "checks_failed"
    if not len(study.untried) and not pricing.best:
        # With every listed condition tried, only the economics can rule out one that is not.
        cheapest = study.economics.cost_per_round + study.economics.cost_per_reaction
        if study.response.span or most_gain * pricing.value_per_hundredth > cheapest:
            return "nothing_listed"
    if not study.economics.value_known and pricing.best_round:
        return "needs_value"
    bought = appraisal.candidates[pricing.batches[pricing.best]]
    if pricing.verdict == "buy" and study.space.is_new[bought].any():
        return "widen"
    return pricing.verdict


def _rounds(appraisal: Appraisal) -> list[Round]:
    pricing = appraisal.pricing
    low, high = np.quantile(pricing.net, [0.05, 0.95], axis=1)
    return [
        Round(
            conditions=appraisal.candidates[batch],
            cost=float(pricing.costs[entry]),
            expected_gain=float(pricing.expected_gain[entry]),
            p_gain=float((pricing.gains[entry] > 0).mean()),
            expected_net=float(pricing.expected_net[entry]),
            net_05=float(low[entry]),
            net_95=float(high[entry]),
            p_pays=float(pricing.p_pays[entry]),
        )
        for entry, batch in enumerate(pricing.batches)
    ]


def _in_detail(appraisal: Appraisal, best: Round) -> BestRound:
    pricing, terms = appraisal.pricing, appraisal.terms
    batch, nets = pricing.batches[pricing.best_round], pricing.net[pricing.best_round].copy()
    needed = purchases(appraisal.study, best.conditions).items()
    return BestRound(
        **vars(best),
        gains=pricing.gains[pricing.best_round].copy(),
        nets=nets,
        net_error=monte_carlo_error(nets),
        p_pays_error=monte_carlo_error(nets > 0),
        bill=terms.bill(batch),
        plates=terms.plates.needed(batch) if terms.plates else 0,
        purchases={name: item.cost for name, item in needed if item.needed_by.any()},
    )
