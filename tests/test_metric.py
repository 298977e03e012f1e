"""The dense metric, against the covariance that it should find."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import eigh

from screenvoi.engine.metric import dense_metric


@given(st.integers(2, 30), st.integers(0, 10**6))
def test_a_few_draws_whiten_a_correlated_normal(size, seed):
    rng = np.random.default_rng(seed)
    sd = rng.lognormal(0, 3, size)
    covariance = np.outer(sd, sd) * 0.7 ** np.abs(np.subtract.outer(range(size), range(size)))
    draws = rng.normal(size=(170, size)) @ np.linalg.cholesky(covariance).T
    metric = dense_metric(draws, -np.linalg.solve(covariance, draws.T).T)
    # The best diagonal would leave a ratio of 6 with two parameters, and of 30 with many.
    stretch = eigh(covariance, metric, eigvals_only=True)
    assert stretch.max() / stretch.min() < 2.5


def test_fewer_draws_than_parameters_still_give_the_scales():
    sd = np.geomspace(0.01, 100, 50)
    draws = np.random.default_rng(0).normal(size=(10, 50)) * sd
    assert dense_metric(draws, -draws / sd**2) / np.outer(sd, sd) == pytest.approx(np.eye(50))


def test_a_chain_that_never_moved_gives_none():
    assert dense_metric(np.ones((20, 3)), np.ones((20, 3))) is None
