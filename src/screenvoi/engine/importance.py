"""Importance weights: smoothing them, resampling by them, and correcting a Laplace fit."""

import warnings

import numpy as np

from screenvoi.arrays import Floats, Indices
from screenvoi.engine.arviz_process import statistic
from screenvoi.engine.chains import Chains
from screenvoi.engine.diagnostics import Diagnostics, rhat_and_ess

LEAST_EFFECTIVE_SHARE = 0.12


def effective_size(weights: Floats) -> float:
    return float(1 / np.sum(weights**2))


def resampled(weights: Floats) -> Indices:
    """As many positions as weights, in order, each about as often as its weight says."""
    evenly = (np.arange(len(weights)) + 0.5) / len(weights)
    return np.minimum(np.searchsorted(np.cumsum(weights), evenly), len(weights) - 1)


def by_weight(chains: Chains, weights: Floats) -> Chains:
    values = chains.values.reshape(len(weights), -1)[resampled(weights)]
    return Chains(chains.columns, values.reshape(chains.values.shape))


def pareto_smoothed(log_ratios: Floats) -> tuple[Floats, Floats]:
    """Weights along the last axis, and Pareto k for each row."""
    weights, k = log_ratios.copy(), np.zeros(len(log_ratios))
    for row, ratios in enumerate(log_ratios):
        try:
            with warnings.catch_warnings(action="ignore"):
                weights[row], k[row] = statistic("psislw", -ratios)  # it takes a log likelihood
        except ValueError:  # a flat tail, to which no Pareto can be fitted and none is needed
            k[row] = 0 if np.isfinite(ratios).all() else np.inf
    # SciPy's softmax would be the only reason for `decide` to import SciPy, which is slow.
    total = np.logaddexp.reduce(weights, axis=-1, keepdims=True)
    return np.exp(weights - total), np.nan_to_num(k, nan=np.inf)


def corrected(proposal: Chains, parameters: set[str]) -> tuple[Chains, Diagnostics]:
    """Resample Laplace draws towards the exact density, and say how far that got."""
    values = proposal.values.reshape(-1, len(proposal.columns))
    log_ratio = np.nan_to_num(values[:, 0] - values[:, 1], nan=-1e30, posinf=-1e30, neginf=-1e30)
    (smoothed,), (k,) = pareto_smoothed(log_ratio[None])
    # Each censored row adds noise to the weights. With hundreds, only a power of them is usable.
    for power in 0.9 ** np.arange(60):
        weights = smoothed**power / np.sum(smoothed**power)
        if effective_size(weights) >= LEAST_EFFECTIVE_SHARE * len(weights):
            break
    shared = proposal.columns_of(parameters)
    ranks = values[:, shared].argsort(0).argsort(0)
    shift = np.abs(weights @ ranks - ranks.mean(0)).max() / ranks[:, 0].std() / power
    chains = by_weight(proposal, weights)
    rhat = rhat_and_ess(chains.values[..., shared])[0].max()
    return chains, Diagnostics(
        divergences=0,
        draws=len(values),
        max_rhat=float(rhat),
        min_ess=effective_size(weights),
        shift=shift,
        pareto_k=min(float(k), 99.0),  # JSON has no infinity
        tempering_power=float(power),
    )
