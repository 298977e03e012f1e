"""The shared Stan functions, called directly."""

from pathlib import Path

import numpy as np
import pytest
from scipy.stats import halfnorm, multivariate_normal, norm, truncnorm

from screenvoi.engine.cmdstan import sample
from screenvoi.engine.program import load_program
from screenvoi.engine.settings import SamplerSettings

rng = np.random.default_rng(0)
COV, FIRST, SECOND = (np.cov(rng.normal(size=(n, n + 4))) for n in (5, 2, 3))
VALUE, SIDE = np.array([0.3, -0.5, 0.1, -0.2, 0.4]), [0, 0, 0, -1, 1]
SURFACES = rng.normal(size=(6, 2))


@pytest.fixture(scope="module")
def draws():
    data = {"cov": COV, "value": VALUE, "side": SIDE, "depth": [0.3, -1], "surfaces": SURFACES}
    data["axis_cov"] = np.concatenate([FIRST.ravel(), SECOND.ravel()])
    program = load_program(Path(__file__).with_name("functions.stan"))
    found = sample(program, data, SamplerSettings(draws=5000)).variables()
    return {name: values.reshape(20_000, -1).squeeze() for name, values in found.items()}


def censored_given_seen():
    slope = COV[3:, :3] @ np.linalg.inv(COV[:3, :3])
    return slope @ VALUE[:3], COV[3:, 3:] - slope @ COV[:3, 3:]


def test_tails_stay_accurate_far_out(draws):
    assert draws["tails"][0] == pytest.approx([norm.logcdf(1), norm.logsf(1), norm.logsf(20)])
    medians = [truncnorm.median(1, np.inf), truncnorm.median(-np.inf, -12)]
    assert draws["quantiles"][0] == pytest.approx(medians)
    assert draws["out_of_reach"][0] == 0
    assert np.quantile(draws["pit_below"], [0, 0.5, 1]) == pytest.approx([0, 0.25, 0.5], abs=0.01)


def test_censored_density_integrates_to_the_orthant_probability(draws):
    assert draws["filled"][0, :3] == pytest.approx(VALUE[:3])
    assert draws["filled"][0, 3] < VALUE[3]
    assert draws["filled"][0, 4] > VALUE[4]
    rest = multivariate_normal(*censored_given_seen())
    mass = rest.cdf([VALUE[3], np.inf], lower_limit=[-np.inf, VALUE[4]])
    exact = multivariate_normal(cov=COV[:3, :3]).pdf(VALUE[:3]) * mass
    assert np.exp(draws["at_random_depth"]).mean() == pytest.approx(exact, rel=0.02)


def test_gibbs_matches_rejection_sampling(draws):
    tried = np.random.default_rng(1).multivariate_normal(*censored_given_seen(), 2_000_000)
    kept = tried[(tried[:, 0] < VALUE[3]) & (tried[:, 1] > VALUE[4])]
    assert draws["redrawn"][:, 3:].mean(0) == pytest.approx(kept.mean(0), abs=0.015)
    assert draws["redrawn"][:, 3:].std(0) == pytest.approx(kept.std(0), abs=0.015)


def test_each_row_given_the_others(draws):
    for row in range(5):
        others = [i for i in range(4) if i != row]
        slope = np.linalg.solve(COV[np.ix_(others, others)], COV[others, row])
        assert draws["centre"][0, row] == pytest.approx(slope @ VALUE[others])
        assert draws["spread"][0, row] ** 2 == pytest.approx(
            COV[row, row] - slope @ COV[others, row]
        )


def test_lattice_products(draws):
    def matrix(name):
        return draws[name][0].reshape(6, 2)

    whole = np.kron(SECOND, FIRST)
    assert matrix("times") == pytest.approx(whole @ SURFACES)
    assert matrix("times_root") == pytest.approx(np.linalg.cholesky(whole) @ SURFACES, abs=1e-5)
    centring = np.kron(np.eye(3) - 1 / 3, np.eye(2) - 1 / 2)
    assert matrix("centred") == pytest.approx(centring @ SURFACES)
    sums = [SURFACES[[0, 3, 4, 5]].sum(0), SURFACES[1:3].sum(0)]
    assert pytest.approx(np.array(sums)) == draws["summed"][0].reshape(2, 2).T
    assert draws["unlike"][0] == pytest.approx([1, 0, 1 - np.exp(-2)])


def test_changes_of_variable_leave_the_prior_alone(draws):
    shares = [0.1, 0.5, 0.9]
    assert np.quantile(draws["scale"], shares) == pytest.approx(halfnorm.ppf(shares, 0, 2), abs=0.1)
    assert np.quantile(draws["place"], shares) == pytest.approx(
        norm.ppf(shares, 1.5, 0.7), abs=0.04
    )
