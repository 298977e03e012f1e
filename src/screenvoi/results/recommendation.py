"""From a fit to a priced recommendation."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from screenvoi.arrays import Floats, Indices, Mask
from screenvoi.decision.pricing import Pricing, monte_carlo_error, price
from screenvoi.decision.prospects import Prospects
from screenvoi.decision.terms import Terms
from screenvoi.models.diagnostics import Diagnostics
from screenvoi.models.fit import Fit, fit, with_independent_chains
from screenvoi.models.forecast import CONTENDERS, SHORTLIST, by_promise, pricing_request
from screenvoi.results.offer import Offer
from screenvoi.results.outlook import Outlook
from screenvoi.results.phrases import money
from screenvoi.results.rounds import (
    constrains_the_round,
    lab_terms,
    plain_terms,
    sizes_worth_pricing,
    thinned,
)
from screenvoi.results.suspects import Suspect, suspects
from screenvoi.results.two_rounds import TwoRounds, two_rounds
from screenvoi.results.worth import Incumbent, Joint, Worth
from screenvoi.study.study import Study
from screenvoi.study.validation import changed

LONGEST_SHORTLIST = 2000


@dataclass(frozen=True)
class Recommendation:
    fit: Fit
    second_fit: Fit | None  # of the response that the study requires
    worth: Worth
    joint: Joint  # the draws that the round is chosen and priced on
    outlook: Outlook

    @property
    def study(self) -> Study:
        return self.fit.study

    @property
    def incumbent(self) -> Incumbent | None:
        return self.worth.incumbent

    @property
    def repeat_sd(self) -> float:
        """The model's standard deviation for another run of the incumbent."""
        draws = self.fit.survey
        if draws.truth is None or not self.incumbent:
            return 0
        column = draws.columns(np.array([self.incumbent.condition]))
        return float(np.std(draws.yields[:, column] - draws.truth[:, column]))

    @property
    def diagnostics(self) -> Diagnostics:
        """Of the worse fit, where there are two."""
        checked = [each.diagnostics for each in (self.fit, self.second_fit) if each]
        return min(checked, key=lambda diagnostics: diagnostics.passed)

    @cached_property
    def _proposable(self) -> Mask:
        return ~np.isin(self.joint.draws.conditions, self.study.under_way)

    @cached_property
    def candidates(self) -> Indices:
        """The conditions that the columns of a batch stand for."""
        return self.joint.draws.conditions[self._proposable]

    @cached_property
    def prospects(self) -> Prospects:
        return self.worth.prospects(self.joint, self.study.under_way)

    @property
    def gains(self) -> Floats:
        return self.prospects.promise

    @cached_property
    def perfect_gain(self) -> float:
        """Expected points from knowing every condition. The shortlist's own is a lower bound."""
        return float(max(self.outlook.perfect_gain.mean(), self.gains.max(1, initial=0).mean()))

    @cached_property
    def plain_terms(self) -> Terms:
        value = self.worth.value_per_point
        sizes: Sequence[int] = sizes_worth_pricing(self.study, value, self.perfect_gain)
        if self.worth.noisy:  # each size needs a regression of its own
            sizes = thinned(sizes)
        return plain_terms(self.study, value, len(self.candidates), sizes)

    @cached_property
    def terms(self) -> Terms:
        return lab_terms(self.study, self.plain_terms, self.candidates)

    @cached_property
    def pricing(self) -> Pricing:
        return price(self.prospects, self.terms, self._ranking)

    @cached_property
    def _ranking(self) -> Floats | None:
        """Under a batch rule that scores each condition alone."""
        choosing, rule = slice(self.prospects.choosing), self.study.rules.rule
        if rule == "variance":
            yields = self.joint.draws.yields[choosing][:, self._proposable]
            return self.fit.model.limits.read(yields).var(0)
        return self.gains[choosing].mean(0) if rule == "improvement" else None

    @cached_property
    def two_rounds(self) -> TwoRounds | None:
        """A small round now and then a fresh decision, if that can be priced."""
        return two_rounds(self)

    @cached_property
    def suspects(self) -> list[Suspect]:
        return suspects(self.fit)

    @cached_property
    def one_round(self) -> Offer:
        """The best single round, whether or not it pays."""
        pricing, entry = self.pricing, self.pricing.best_round
        net, first, bought = pricing.net[entry], self.conditions_of(entry), bool(self.recommended_k)
        cost = np.full(len(net), pricing.costs[entry])
        return Offer(entry, first, net, cost, float(pricing.expected_net[entry]), bought)

    @cached_property
    def unconstrained(self) -> Pricing | None:
        """The round without plates, steps, budget or level costs, if the study has any."""
        if not constrains_the_round(self.study):
            return None
        return price(self.prospects, self.plain_terms, self._ranking)

    @property
    def verdict(self) -> str:
        if not self.diagnostics.passed:
            return "checks_failed"
        return "nothing_listed" if self._untried_could_pay else self.pricing.verdict

    @property
    def most_gain(self) -> float:
        """Points between the incumbent and a perfect yield."""
        if not self.incumbent:
            return 100
        handicap = self.worth.handicap(np.array([self.incumbent.condition]))[0]
        return float(100 - self.incumbent.expected + handicap)

    @property
    def _untried_could_pay(self) -> bool:
        """With every listed condition run, only the economics can rule out one that is not."""
        study, economics = self.study, self.study.economics
        if len(study.open) or self.pricing.best:
            return False
        cheapest = economics.cost_per_round + economics.cost_per_reaction
        return self.most_gain * self.worth.value_per_point > cheapest

    @property
    def priced(self) -> bool:
        """Is there a round to run, at a price that can be trusted?"""
        return (
            self.verdict not in ("checks_failed", "nothing_listed") and self.pricing.best_round > 0
        )

    @property
    def recommended_k(self) -> int | None:
        return int(self.pricing.sizes[self.pricing.best]) if self.diagnostics.passed else None

    @property
    def expected_net(self) -> float:
        return float(self.pricing.expected_net[self.pricing.best])

    @property
    def p_pays(self) -> float:
        return float(self.pricing.p_pays[self.pricing.best])

    @property
    def net_error(self) -> float:
        """Monte Carlo error of the expected net value of the best round."""
        return monte_carlo_error(self.one_round.net)

    @property
    def p_pays_error(self) -> float:
        return monte_carlo_error(self.one_round.net > 0)

    @cached_property
    def break_even(self) -> float | None:
        """The value of a point at which a round starts to pay."""
        if not self.worth.handicap(np.concatenate([self.study.run, self.candidates])).any():
            return self.pricing.break_even
        # Plant costs change the gains along with the value, so search for where the advice flips.
        low, high = self.worth.value_per_point / 256, self.worth.value_per_point * 256
        if self._pays_at(low) or not self._pays_at(high):
            return None
        while high / low > 1.02:
            middle = (low * high) ** 0.5
            low, high = (low, middle) if self._pays_at(middle) else (middle, high)
        return high

    def _pays_at(self, value_per_point: float) -> bool:
        pricing, used = self.pricing, np.unique(np.concatenate(self.pricing.batches))
        kept = ~self._proposable | (self.study.runs[self.joint.draws.conditions] > 0)
        kept[np.flatnonzero(self._proposable)[used]] = True
        narrowed = replace(self.joint, draws=self.joint.draws.only(kept))
        other = replace(self.at_value(value_per_point), joint=narrowed)
        place = np.cumsum(kept[self._proposable]) - 1
        batches, draws = [place[b] for b in pricing.batches], slice(self.prospects.choosing, None)
        expected = other.prospects.gains(batches, draws).mean(1)
        return bool((value_per_point * expected > pricing.costs).any())

    def money(self, amount: float, figures: int | None = 2, signed: bool = False) -> str:
        return money(amount, self.study.economics.currency, figures, signed)

    def net_money(self, net: float, entry: int) -> str:
        """A return on that round. Rounding must not make a loss look larger than its cost."""
        cost = self.pricing.costs[entry]
        if -cost - 0.01 <= net < -0.9 * cost:
            return self.money(max(-cost, float(f"{net:.3g}")), None, signed=True)
        return self.money(net, signed=True)

    def of_batch(self, conditions: Indices) -> tuple[float, float]:
        """The expected gain in points, and the cost, of a round of these candidates."""
        batch = np.flatnonzero(np.isin(self.candidates, conditions))
        gains = self.prospects.gains([batch], slice(self.prospects.choosing, None))
        return float(gains.mean()), self.terms.cost(batch)

    def at_value(self, value_per_point: float) -> "Recommendation":
        """The same draws, priced at another value for a point."""
        return replace(self, worth=replace(self.worth, value_per_point=value_per_point))

    def conditions_of(self, entry: int) -> Indices:
        return self.candidates[self.pricing.batches[entry]]

    @property
    def to_run(self) -> Indices:
        """The conditions of the recommended round. None unless one is recommended."""
        return self.conditions_of(self.pricing.best if self.recommended_k else 0)

    @property
    def value_table(self) -> pd.DataFrame:
        """One row for each round size, from zero up."""
        pricing = self.pricing
        low, high = np.quantile(pricing.net, [0.05, 0.95], axis=1)
        return pd.DataFrame(
            {
                "k": pricing.sizes,
                "cost": pricing.costs,
                "expected_gain": pricing.expected_gain,
                "p_gain": (pricing.gains > 0).mean(1),
                "expected_net": pricing.expected_net,
                "net_05": low,
                "net_95": high,
                "p_pays": pricing.p_pays,
            }
        )

    def predictions(self, conditions: Indices | slice = slice(None)) -> pd.DataFrame:
        """One row a condition."""
        columns = {name: values[conditions] for name, values in self.outlook.columns.items()}
        return self.study.frame(conditions).assign(**columns)

    @property
    def batch(self) -> pd.DataFrame:
        """The reactions to run, with their forecasts. Empty unless a round is recommended."""
        return self.predictions(self.to_run)

    def __repr__(self) -> str:
        from screenvoi.results.summary import summary

        return summary(self)


def decide(fitted: Fit, second_fit: Fit | None = None, **economics: Any) -> Recommendation:
    """Price a fit. Keywords such as `value_per_point=8000` replace the study's economics."""
    second_fit = second_fit and with_independent_chains(second_fit)
    return as_forecast(with_independent_chains(fitted), second_fit, **economics)


def as_forecast(fitted: Fit, second_fit: Fit | None = None, **economics: Any) -> Recommendation:
    """The same on the fit's own draws, whatever version made them."""
    study = fitted.study
    if economics:
        unbounded = {"value_per_point_low": None, "value_per_point_high": None}
        study = replace(study, economics=changed(study.economics, **(unbounded | economics)))
    if not fitted.posterior.data.noisy:  # a repeat of an exact result adds nothing
        study = replace(study, under_way=np.setdiff1d(study.under_way, study.run))
    fitted = fitted.for_study(study)
    if (second_study := study.of_second_response()) and not second_fit:
        second_fit = fit(second_study, fitted.model)
    worth = Worth(fitted, study.economics.value_per_point)
    survey = Joint(fitted.survey, second_fit.survey if second_fit else None)

    def on(joint: Joint) -> Recommendation:
        return Recommendation(fitted, second_fit, worth, joint, Outlook(worth, survey, joint))

    def redrawn(size: int) -> Recommendation:
        request = pricing_request(_most_valuable(worth, survey, size))
        second = second_fit.posterior.draw(request, stream=4) if second_fit else None
        return on(Joint(fitted.posterior.draw(request, stream=3), second))

    other_rule = study.rules.rule == "variance" or (worth.noisy and not study.allowed.all())
    by_yield_alone = not (study.costs or study.requirement or len(study.under_way) or other_rule)
    advice = on(Joint(fitted.shortlist)) if by_yield_alone else redrawn(SHORTLIST)
    # Cheap reactions or a large plate call for a round too big to choose from the usual shortlist.
    asked = [study.economics.largest_round or 0, study.rules.step, *(study.rules.sizes or [])]
    wanted = 2 * max(*asked, 2 * advice.pricing.sizes[advice.pricing.best])
    if min(wanted, len(study.open)) > np.sum(study.runs[advice.joint.draws.conditions] == 0):
        size = 2 * max(advice.terms.sizes, default=0)
        return redrawn(int(np.clip(size, SHORTLIST, LONGEST_SHORTLIST)))
    return advice


def _most_valuable(worth: Worth, survey: Joint, size: int) -> Indices:
    """A shortlist by worth at the plant, with a place kept for conditions that cost no extra."""
    study, to_beat = worth.study, worth.to_beat(survey)[:, None]
    surveyed, read = survey.draws.conditions, worth.fit.model.limits.read
    if study.rules.rule == "variance":  # as if the one draw's margin were the variance
        ranked = by_promise(surveyed, lambda part: read(survey.draws.yields[:, part]).var(0)[None])
    else:
        ranked = by_promise(surveyed, lambda part: worth.of_drawn(survey, part) - to_beat)
    ranked = ranked[study.runs[ranked] == 0]
    plain = ranked[study.level_cost("per_reaction", ranked) + study.level_cost("once", ranked) == 0]
    half = size // 2
    wanted = np.concatenate([study.under_way, ranked[:half], plain[:half], ranked[:size]])
    contenders = worth.leaders[: CONTENDERS * worth.noisy]
    return pd.unique(np.append(pd.unique(wanted)[: size + len(study.under_way)], contenders))
