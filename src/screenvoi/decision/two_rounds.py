"""Price a small round now, followed by a fresh decision on what it reveals.

`first_round` says what to ask of Stan, and `price_two_rounds` works on its answer.
"""

from dataclasses import dataclass, replace

import numpy as np
import scipy

from screenvoi.arrays import NO_CONDITIONS, Floats, Indices
from screenvoi.decision.appraisal import Appraisal
from screenvoi.decision.decision import UNUSABLE, Decision, TwoRounds
from screenvoi.decision.gains import ExactGains, Gains
from screenvoi.decision.pricing import is_clear, monte_carlo_error, price
from screenvoi.decision.study_terms import lab_terms, plain_terms
from screenvoi.decision.terms import Terms
from screenvoi.decision.valuation import JointForecast, Valuation
from screenvoi.engine.importance import resampled
from screenvoi.models.forecast import Forecast, Request
from screenvoi.models.shortlist import shortlist

SIMULATIONS = 96  # of the first round's results
DRAWS = 600  # for each; half choose the second round and half score it
CANDIDATES = 48
LARGEST_FIRST = 24  # more results than this leave too few of the posterior draws with any weight


@dataclass(frozen=True)
class FirstRound:
    entry: int  # among the decision's rounds
    seen: Indices  # its conditions, and those under way
    draws: Indices  # of the pricing draws, those that stand for its results
    request: Request  # for a forecast given each of them


def first_round(appraisal: Appraisal, decision: Decision) -> FirstRound | None:
    """None where there is no time for two rounds, or no small round to start with."""
    study, pricing, forecast = appraisal.study, appraisal.pricing, appraisal.forecast.main
    if not (study.lab.rules.time_for_two and decision.priced):
        return None
    if study.plant.varies or appraisal.valuation.fit.posterior.data.shifted:
        return None  # the simulated results would have to be of other things than are judged
    if study.space.is_new[decision.best_round.conditions].any():
        return None  # a second round would be of levels that have no names yet
    half = min(decision.best_round.size / 2 + 0.25, LARGEST_FIRST - len(study.lab.under_way))
    entry = int(np.abs(pricing.sizes[1:] - half).argmin()) + 1
    seen = np.concatenate([decision.rounds[entry].conditions, study.lab.under_way])
    if len(seen) > LARGEST_FIRST or study.space.is_new[seen].any():
        return None

    # Evenly through the first round's outcomes, on draws that did not choose it.
    results = forecast.yields[decision.choosing_draws :, forecast.columns(seen)]
    keys = [results.max(1)] if decision.noisy else [results.max(1), pricing.gains[entry]]
    evenly = (np.arange(SIMULATIONS) + 0.5) * len(results) / SIMULATIONS
    draws = np.lexsort(keys)[evenly.astype(int)]
    contenders = forecast.conditions[study.run_counts[forecast.conditions] > 0]
    named = decision.candidates[~study.space.is_new[decision.candidates]]
    listed = shortlist(named, CANDIDATES, contenders=contenders)
    conditions = np.concatenate([seen, np.setdiff1d(listed, seen)])
    return FirstRound(
        entry, seen, draws, Request(conditions, DRAWS, DRAWS, simulated=results[draws])
    )


def price_two_rounds(
    appraisal: Appraisal, decision: Decision, first: FirstRound, after: Forecast
) -> TwoRounds:
    pricing, before, bought = appraisal.pricing, appraisal.forecast, decision.rounds[first.entry]
    # Spread the others' draws along these, so that none both chooses a round and scores it.
    others = {
        name: each.only(np.isin(each.conditions, after.conditions)).changed(
            lambda draws: draws[np.linspace(0, len(draws) - 1, len(after.yields)).astype(int)]
        )
        for name, each in before.others.items()
    }
    cells = np.ix_(decision.choosing_draws + first.draws, before.main.columns(first.seen))
    found = appraisal.valuation.values(before)[cells]
    terms = _second_terms(appraisal, bought.conditions, bought.cost, after.conditions)
    informed = _gains_given_results(appraisal.valuation, JointForecast(after, others), found)
    outcomes = [_second_round(gains, terms) for gains in informed]
    sizes, nets = (np.array(column) for column in zip(*outcomes, strict=True))

    # The simulations are in order, so their error shows in the differences between neighbours.
    error = np.sqrt(np.mean(np.diff(nets.mean(1)) ** 2) / 2 / SIMULATIONS)
    error = np.hypot(error, monte_carlo_error(pricing.net[first.entry] - pricing.net[pricing.best]))
    expected = bought.expected_net + float(nets.mean())
    advantage = expected - decision.chosen.expected_net
    better = bool(sizes.any()) and advantage > 0 and is_clear(advantage, error, bought.cost)
    return TwoRounds(
        first_round=bought,
        expected_net=expected,
        p_pays=float(np.mean(pricing.net[first.entry, first.draws, None] + nets > 0)),
        second_sizes=sizes,
        advantage=advantage,
        advantage_error=float(error),
        clearly_better=better,
        recommended=better and decision.verdict == "buy",
    )


def _second_terms(appraisal: Appraisal, first: Indices, spent: float, pool: Indices) -> Terms:
    """What the first round bought in stays bought, and the two share one budget."""
    study = appraisal.study.with_lab(under_way=np.union1d(appraisal.study.lab.under_way, first))
    sizes = range(1, min(CANDIDATES // 2, appraisal.plain_terms.sizes[-1]) + 1)
    plain = plain_terms(study, appraisal.valuation.value_per_hundredth, len(pool), sizes)
    terms = lab_terms(study, plain, pool)
    return replace(terms, budget=terms.budget - spent)


def _gains_given_results(valuation: Valuation, after: JointForecast, found: Floats) -> list[Gains]:
    """For each simulation, the gains as they would look once its values were `found`.

    Stan has conditioned each surface on those results. The weights do the same for the parameters.
    """
    assert after.main.simulated_log_lik is not None
    log_lik = after.main.simulated_log_lik.astype(float).reshape(-1, SIMULATIONS)
    halves = np.array_split(np.arange(len(log_lik)), 2)
    whole, incumbent = valuation.gains(after, NO_CONDITIONS), valuation.incumbent_value(after.main)
    informed: list[Gains] = []
    for simulation, values in enumerate(found):
        weights = [scipy.special.softmax(log_lik[half, simulation]) for half in halves]
        picked = [half[resampled(each)] for half, each in zip(halves, weights, strict=True)]
        rows = np.concatenate(picked) * SIMULATIONS + simulation
        if isinstance(whole, ExactGains):
            raised = np.maximum(values.max() - incumbent[rows], 0)
            improvement = np.maximum(whole.improvement[rows] - raised[:, None], 0)
            improvement[:, : len(values)] = 0
            informed.append(ExactGains(improvement, len(halves[0])))
        else:
            informed.append(whole.once_run(rows, values > UNUSABLE / 2, len(halves[0])))
    return informed


def _second_round(gains: Gains, terms: Terms) -> tuple[int, Floats]:
    """The size that looks best on the choosing draws, and its net value on the others."""
    choosing = slice(gains.choosing)
    most = terms.value_per_hundredth * gains.improvement[choosing].max(1).mean()
    cheapest = terms.cost_per_round + np.array(terms.sizes) * terms.reaction_cost.min()
    sizes = [size for size, cost in zip(terms.sizes, cheapest, strict=True) if cost < 2 * most]
    pricing = price(gains, replace(terms, sizes=sizes))
    looks = gains.of_batches(pricing.batches, choosing).mean(1)
    entry = int(np.argmax(terms.value_per_hundredth * looks - pricing.costs))
    return int(pricing.sizes[entry]), pricing.net[entry]
