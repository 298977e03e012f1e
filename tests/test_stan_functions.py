"""The shared Stan functions, called directly."""

import numpy as np
import pytest
from helpers import PROGRAMS
from scipy.special import kv
from scipy.stats import halfnorm, multivariate_normal, norm, truncnorm

from screenvoi.engine.loading import load_program
from screenvoi.engine.nuts import sample
from screenvoi.engine.settings import SamplerSettings

rng = np.random.default_rng(0)
COV, FIRST, SECOND = (np.cov(rng.normal(size=(n, n + 4))) for n in (5, 2, 3))
VALUE, SIDE = np.array([0.3, -0.5, 0.1, -0.2, 0.4]), [0, 0, 0, -1, 1]
SURFACES = rng.normal(size=(6, 2))


@pytest.fixture(scope="module")
def draws():
    data = {"cov": COV, "value": VALUE, "cens": SIDE, "tail_z": [0.3, -1], "surfaces": SURFACES}
    data["tables"] = np.concatenate([FIRST.ravel(), SECOND.ravel()])
    program = load_program(PROGRAMS / "functions.stan")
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


def test_censored_density_integrates_to_the_orthant_probability(draws):
    assert draws["filled"][0, :3] == pytest.approx(VALUE[:3])
    assert draws["filled"][0, 3] < VALUE[3]
    assert draws["filled"][0, 4] > VALUE[4]
    rest = multivariate_normal(*censored_given_seen())
    mass = rest.cdf([VALUE[3], np.inf], lower_limit=[-np.inf, VALUE[4]])
    exact = multivariate_normal(cov=COV[:3, :3]).pdf(VALUE[:3]) * mass
    assert np.exp(draws["at_random"]).mean() == pytest.approx(exact, rel=0.02)


def test_gibbs_matches_rejection_sampling(draws):
    tried = np.random.default_rng(1).multivariate_normal(*censored_given_seen(), 2_000_000)
    kept = tried[(tried[:, 0] < VALUE[3]) & (tried[:, 1] > VALUE[4])]
    assert draws["redrawn"][:, 3:].mean(0) == pytest.approx(kept.mean(0), abs=0.015)
    assert draws["redrawn"][:, 3:].std(0) == pytest.approx(kept.std(0), abs=0.015)


def test_each_row_given_the_others(draws):
    filled = draws["filled"][0]
    for row, side in enumerate(SIDE):
        others = np.arange(5) != row
        slope = np.linalg.solve(COV[np.ix_(others, others)], COV[others, row])
        given = norm(slope @ filled[others], np.sqrt(COV[row, row] - slope @ COV[others, row]))
        density = [lambda x: given.logpdf(x) + 1, given.logsf, given.logcdf][side]  # noqa: B023
        assert draws["left_out"][0, row] == pytest.approx(density(VALUE[row]))
        at = given.cdf(VALUE[row])
        ends = [0 if side < 0 else at, 1 if side > 0 else at]
        assert np.quantile(draws["left_out_pit"][:, row], [0, 1]) == pytest.approx(ends, abs=0.01)


def test_lattice_products(draws):
    def matrix(name):
        return draws[name][0].reshape(6, 2)

    whole = np.kron(SECOND, FIRST)
    assert matrix("times") == pytest.approx(whole @ SURFACES)
    assert matrix("times_root") == pytest.approx(np.linalg.cholesky(whole) @ SURFACES, abs=1e-5)
    centring = np.kron(np.eye(3) - 1 / 3, np.eye(2) - 1 / 2)
    assert draws["centred_table"][0] == pytest.approx(centring @ SURFACES[:, 0])
    sums = [SURFACES[[0, 3, 4, 5]].sum(0), SURFACES[1:3].sum(0)]
    assert pytest.approx(np.array(sums)) == draws["summed"][0].reshape(2, 2).T


def test_the_kernel(draws):
    r = np.sqrt(3) * 0.5 / 0.25
    matern = np.sqrt(2 / np.pi) * r**1.5 * kv(1.5, r)
    assert draws["correlation"][0] == pytest.approx([0.6, 1, 1 - 0.8 * (1 - matern)])


def test_the_quadratic_and_the_means_of_repeats(draws):
    assert draws["terms"][0] == pytest.approx(3 / np.sqrt(5) * np.array([0.5, -1, 0.25, -0.5, 1]))
    assert draws["means"][0] == pytest.approx([1.5, 5, 1.5])


def test_a_block_gain_is_a_regression_on_the_repeats(draws):
    differences, slopes = draws["contrasts"][0].reshape(2, 2)
    lengths = np.sqrt([1 / 2, 2 / 3])
    assert differences == pytest.approx([50 - 60, 52 - 55] * lengths)
    assert slopes == pytest.approx([54, 27] * lengths)

    differences, slopes = np.array([-7, -2]), np.array([38, 22])
    cov = 0.1**2 * np.outer(slopes, slopes) + 3**2 * np.eye(2)
    pull = np.linalg.solve(cov, 0.1**2 * slopes)
    assert draws["log_gain"].mean() == pytest.approx(pull @ differences, abs=0.002)
    assert draws["log_gain"].var() == pytest.approx(0.1**2 * (1 - pull @ slopes), rel=0.05)
    density = multivariate_normal(cov=cov).logpdf(differences) + np.log(2 * np.pi)
    assert draws["contrasts_density"][0] == pytest.approx(density)


def test_changes_of_variable_leave_the_prior_alone(draws):
    shares = [0.1, 0.5, 0.9]
    assert np.quantile(draws["scale"], shares) == pytest.approx(halfnorm.ppf(shares, 0, 2), abs=0.1)
    assert np.quantile(draws["place"], shares) == pytest.approx(
        norm.ppf(shares, 1.5, 0.7), abs=0.04
    )
