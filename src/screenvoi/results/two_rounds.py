"""Price a small round now, followed by a fresh decision on what it reveals."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from screenvoi.arrays import NO_CONDITIONS, Floats, Indices
from screenvoi.decision.pricing import is_clear, monte_carlo_error, price
from screenvoi.decision.prospects import ExactRound, Prospects
from screenvoi.decision.terms import Terms
from screenvoi.errors import InputError
from screenvoi.models.compiler import variables_of
from screenvoi.models.forecast import Request
from screenvoi.models.importance import resampled
from screenvoi.results.offer import Offer
from screenvoi.results.rounds import lab_terms, plain_terms
from screenvoi.results.worth import UNUSABLE, Joint

if TYPE_CHECKING:
    from screenvoi.results.recommendation import Recommendation

SCENARIOS = 96  # simulated results of the first round
DRAWS = 600  # for each; half choose the second round and half score it
CANDIDATES = 48
LARGEST_FIRST = 24  # more results than this leave too few of the posterior draws with any weight


@dataclass(frozen=True)
class TwoRounds(Offer):
    second_size: Indices  # by scenario; 0 to stop
    advantage: float  # over the best of one round and locking in
    advantage_error: float  # Monte Carlo
    clearly_better: bool

    @property
    def p_second(self) -> float:
        return float((self.second_size > 0).mean())


def two_rounds(advice: "Recommendation") -> TwoRounds | None:
    """None where there is no time for two, or no small round to start with."""
    study, pricing, joint = advice.study, advice.pricing, advice.joint
    if not (study.rules.time_for_two and advice.priced):
        return None
    half = min(pricing.sizes[pricing.best_round] / 2 + 0.25, LARGEST_FIRST - len(study.under_way))
    entry = int(np.abs(pricing.sizes[1:] - half).argmin()) + 1
    first = advice.conditions_of(entry)
    seen = np.concatenate([first, study.under_way])
    outputs = variables_of(advice.fit.model.program)["generated quantities"]
    if len(seen) > LARGEST_FIRST or "simulated_log_lik" not in outputs:
        return None

    # Evenly through the first round's outcomes, on draws that did not choose it.
    held_back = advice.prospects.choosing
    results = joint.draws.yields[held_back:, joint.draws.columns(seen)]
    order = np.lexsort((results.max(1), pricing.gains[entry] * (not advice.worth.noisy)))
    chosen = order[((np.arange(SCENARIOS) + 0.5) * len(order) / SCENARIOS).astype(int)]
    promising = advice.candidates[np.argsort(-advice.gains.mean(0), kind="stable")[:CANDIDATES]]
    contenders = joint.draws.conditions[study.runs[joint.draws.conditions] > 0]
    pool = np.concatenate([seen, np.setdiff1d(np.union1d(promising, contenders), seen)])
    try:
        request = Request(pool, DRAWS, DRAWS, simulated=results[chosen])
        draws = advice.fit.posterior.draw(request, stream=8)
    except InputError:  # a program with generated quantities of its own, which cannot do this
        return None

    if (second := joint.second) and len(second.conditions):
        # Spread its draws along these, so that none both chooses a round and scores it.
        rows = np.linspace(0, len(second.yields) - 1, len(draws.yields)).astype(int)
        second = second.only(np.isin(second.conditions, pool))
        second = replace(second, yields=second.yields[rows])
    after = Joint(draws, second)
    terms = _second_terms(advice, first, pricing.costs[entry], pool)
    found = advice.worth.of_drawn(joint)[np.ix_(held_back + chosen, joint.draws.columns(seen))]
    outcomes = [_second_round(each, terms) for each in _informed(advice, after, found)]
    size, cost, net = (np.array(column) for column in zip(*outcomes, strict=True))

    # Scenarios are in order, so their error shows in the differences between neighbours.
    error = np.sqrt(np.mean(np.diff(net.mean(1)) ** 2) / 2 / SCENARIOS)
    error = np.hypot(error, monte_carlo_error(pricing.net[entry] - pricing.net[pricing.best]))
    expected = float(pricing.expected_net[entry] + net.mean())
    advantage = expected - advice.expected_net
    both = (pricing.net[entry, chosen, None] + net).ravel()
    spent = np.repeat(pricing.costs[entry] + cost, net.shape[1])
    better = size.any() and advantage > 0 and is_clear(advantage, error, pricing.costs[entry])
    # A plan can only be another way to buy, since the verdict is that of a single round.
    worth_a_sheet = bool(better) and advice.verdict == "buy"
    return TwoRounds(
        entry,
        first,
        both,
        spent,
        expected,
        worth_a_sheet,
        size,
        advantage,
        float(error),
        bool(better),
    )


def _second_terms(advice: "Recommendation", first: Indices, spent: float, pool: Indices) -> Terms:
    """What the first round bought in stays bought, and the two share one budget."""
    study = replace(advice.study, under_way=np.union1d(advice.study.under_way, first))
    sizes = range(1, min(CANDIDATES // 2, advice.plain_terms.sizes[-1]) + 1)
    plain = plain_terms(study, advice.worth.value_per_point, len(pool), sizes)
    terms = lab_terms(study, plain, pool)
    return replace(terms, budget=terms.budget - spent)


def _informed(advice: "Recommendation", after: Joint, first_worth: Floats) -> list[Prospects]:
    """For each scenario, the prospects as they would look once its results were in.

    Stan has conditioned each surface on those results. The weights do the same for the parameters.
    """
    from scipy.special import softmax

    worth, draws, found = advice.worth, after.draws, list[Prospects]()
    assert draws.simulated_log_lik is not None
    log_lik = draws.simulated_log_lik.astype(float).reshape(-1, SCENARIOS)
    halves = np.array_split(np.arange(len(log_lik)), 2)
    whole, seen = worth.prospects(after, under_way=NO_CONDITIONS), first_worth.shape[1]
    incumbent = worth.of_incumbent(draws)
    for scenario in range(SCENARIOS):
        picked = [half[resampled(softmax(log_lik[half, scenario]))] for half in halves]
        rows = np.concatenate(picked) * SCENARIOS + scenario
        if isinstance(whole, ExactRound):
            raised = np.maximum(first_worth[scenario].max() - incumbent[rows], 0)
            gains = np.maximum(whole.promise[rows] - raised[:, None], 0)
            gains[:, :seen] = 0
            found.append(ExactRound(gains, len(halves[0])))
        else:
            found.append(whole.once_run(rows, first_worth[scenario] > UNUSABLE / 2, len(halves[0])))
    return found


def _second_round(prospects: Prospects, terms: Terms) -> tuple[int, float, Floats]:
    """The round that looks best on the choosing draws, and its net value on the others."""
    choosing = slice(prospects.choosing)
    most = terms.value_per_point * prospects.promise[choosing].max(1).mean()
    cheapest = terms.cost_per_round + np.array(terms.sizes) * terms.reaction_cost.min()
    sizes = [size for size, cost in zip(terms.sizes, cheapest, strict=True) if cost < 2 * most]
    pricing = price(prospects, replace(terms, sizes=sizes))
    looks = prospects.gains(pricing.batches, choosing).mean(1)
    entry = int(np.argmax(terms.value_per_point * looks - pricing.costs))
    return int(pricing.sizes[entry]), float(pricing.costs[entry]), pricing.net[entry]
