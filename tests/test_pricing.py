"""The batch and its price, against closed forms and brute force."""

from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm

from screenvoi.decision.batches import choose_batches
from screenvoi.decision.gains import ExactGains
from screenvoi.decision.pricing import monte_carlo_error, price
from screenvoi.decision.terms import Plates, Purchase, Terms

seeds = st.integers(0, 10_000)


def priced(gains, terms):
    return price(ExactGains(gains, len(gains) // 3), terms)


def plain(count, value=100, each=10, setting_up=50):
    return Terms(value, setting_up, np.full(count, float(each)), range(1, count + 1))


def random_gains(rng, count, draws=600):
    shared = rng.normal(size=(draws, 3)) @ rng.normal(size=(3, count))
    return np.maximum(3 * shared + rng.normal(rng.normal(-2, 3, count), 4, (draws, count)), 0)


def random_terms(rng, count):
    return Terms(
        value_per_hundredth=1000,
        cost_per_round=500,
        reaction_cost=100 + rng.choice([0, 0, 150, 600], count),
        sizes=sorted(rng.choice(np.arange(1, 6), rng.integers(1, 4), replace=False).tolist()),
        plates=Plates(
            rng.integers(0, 3, count),
            int(rng.integers(2, 5)),
            rng.uniform(0, 2000),
            rng.choice([None, 1, 2]),
        ),
        purchases=[Purchase(rng.random(count) < 0.3, rng.uniform(0, 1500)) for _ in range(2)],
        budget=rng.choice([np.inf, rng.uniform(2000, 6000)]),
    )


def test_one_normal_candidate_has_the_closed_form_gain():
    mean, sd = -2, 8
    pricing = priced(
        np.maximum(np.random.default_rng(0).normal(mean, sd, (300_000, 1)), 0), plain(1)
    )
    assert pricing.expected_gain[1] == pytest.approx(
        mean * norm.cdf(mean / sd) + sd * norm.pdf(mean / sd), rel=0.01
    )
    assert pricing.p_pays[1] == pytest.approx(norm.sf(0.6, mean, sd), abs=0.005)
    assert pricing.break_even == pytest.approx(60 / pricing.expected_gain[1])


def test_the_best_of_k_uniforms():
    pricing = priced(np.random.default_rng(0).random((90_000, 8)), plain(8, each=4, setting_up=0))
    k = np.arange(9)
    assert pricing.expected_gain == pytest.approx(k / (k + 1), abs=0.005)
    assert pricing.sizes[pricing.best] == 4  # the fourth adds 100 / 20, the fifth 100 / 30


def test_a_twin_is_not_a_second_ticket():
    first, other = np.random.default_rng(0).random((2, 3000))
    batch = priced(np.column_stack([first, 0.99 * first, 0.8 * other]), plain(3)).batches[2]
    assert batch.tolist() == [0, 2]


def test_choosing_among_equals_does_not_flatter_the_price():
    prices = [
        priced(np.random.default_rng(seed).exponential(1, (150, 300)), plain(300)).expected_gain[1]
        for seed in range(20)
    ]
    assert np.mean(prices) == pytest.approx(1, abs=0.07)  # on the same draws it would be 1.25


@given(seeds)
def test_the_batch_is_the_greedy_one_and_near_the_best(seed):
    gains = random_gains(np.random.default_rng(seed), 40, draws=200).T
    batches = choose_batches(gains, plain(40))
    for size in range(1, 6):
        chosen, before = batches[size - 1], list(batches[size - 1][:-1])
        best_step = max(gains[[*before, extra]].max(0).mean() for extra in range(40))
        assert gains[chosen].max(0).mean() == pytest.approx(best_step)
    best_pair = max(gains[list(pair)].max(0).mean() for pair in combinations(range(40), 2))
    assert gains[batches[1]].max(0).mean() >= 0.75 * best_pair


@given(seeds)
def test_more_reactions_gain_no_less_and_never_more_than_knowing_all(seed):
    gains = random_gains(np.random.default_rng(seed), 12)
    pricing = priced(gains, plain(12))
    assert (np.diff(pricing.expected_gain) >= 0).all()
    assert pricing.expected_gain[-1] == pytest.approx(gains[200:].max(1).mean())
    assert pricing.expected_net[pricing.best] >= 0
    low, high = pricing.nearly_as_good
    assert low <= pricing.sizes[pricing.best] <= high


@pytest.mark.parametrize(
    ("gain", "verdict", "size"),
    [(1, "buy", 1), (0.63, "too_close", 1), (0.57, "too_close", 0), (0.3, "lock_in", 0)],
)
def test_verdicts(gain, verdict, size):
    pricing = priced(np.full((300, 1), float(gain)), plain(1))
    assert (pricing.verdict, pricing.sizes[pricing.best]) == (verdict, size)


def test_nothing_to_gain_is_a_stop_even_when_reactions_are_free():
    assert priced(np.zeros((300, 4)), plain(4, each=0, setting_up=0)).verdict == "lock_in"
    assert priced(np.zeros((300, 0)), plain(0)).verdict == "lock_in"


def test_the_monte_carlo_error_sees_repeated_draws():
    rng = np.random.default_rng(0)
    errors = [monte_carlo_error(np.repeat(rng.normal(size=1200), 4)) for _ in range(50)]
    assert np.mean(errors) == pytest.approx(1200**-0.5, rel=0.1)


def bill(terms, batch):
    batch, plates = list(batch), terms.plates
    settings = plates.setting[batch].tolist()
    count = sum(-(-settings.count(setting) // plates.wells) for setting in set(settings))
    if count > (plates.most or count):
        return np.nan
    bought = sum(item.cost for item in terms.purchases if any(item.needed_by[batch]))
    return terms.cost_per_round + sum(terms.reaction_cost[batch]) + count * plates.cost + bought


@given(seeds)
def test_no_batch_breaks_a_constraint(seed):
    rng = np.random.default_rng(seed)
    terms = random_terms(rng, 20)
    pricing = priced(random_gains(rng, 20), terms)
    for batch, cost in zip(pricing.batches[1:], pricing.costs[1:], strict=True):
        assert len(set(batch)) == len(batch) in terms.sizes
        assert cost == pytest.approx(bill(terms, batch))
        assert cost <= terms.budget + 1e-9


def test_constrained_batches_come_within_two_percent_of_brute_force():
    gain_ratios, shortfalls = [], []
    for seed in range(100):
        rng = np.random.default_rng(seed)
        gains, terms = random_gains(rng, 11, draws=200).T, random_terms(rng, 11)

        def scored(batches, gains=gains, terms=terms):
            found = [(gains[list(b)].max(0).mean(), bill(terms, b)) for b in batches]
            return max(((1000 * g - c, g) for g, c in found if c <= terms.budget), default=None)

        if best := scored(b for size in terms.sizes for b in combinations(range(11), size)):
            net, gain = scored(choose_batches(gains, terms))
            gain_ratios.append(gain / best[1])
            shortfalls.append((best[0] - net) / (1000 * best[1]))
    print(f"gain ratio {np.mean(gain_ratios):.4f}, net shortfall {np.mean(shortfalls):.4f}")
    assert len(gain_ratios) > 80
    assert np.mean(gain_ratios) > 0.98
    assert np.mean(shortfalls) < 0.02
