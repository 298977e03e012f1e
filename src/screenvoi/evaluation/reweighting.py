"""Move a posterior to slightly different data by importance weights, where they can be trusted."""

import warnings
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy.special import logsumexp

from screenvoi.errors import SamplerError
from screenvoi.models.cmdstan import Chains, log_density
from screenvoi.models.fit import Posterior
from screenvoi.models.stan_data import StanData

HIGHEST_K = 0.7
FEWEST_EFFECTIVE = 200


def pareto_smoothed(
    log_ratios: NDArray[np.float64],
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Normalised log weights along the last axis, and Pareto k for each row."""
    from arviz_stats.base import array_stats

    weights, k = log_ratios.copy(), np.zeros(len(log_ratios))
    for row, ratios in enumerate(log_ratios):
        try:
            with warnings.catch_warnings(action="ignore"):
                weights[row], k[row] = array_stats.psislw(-ratios)  # it takes a log likelihood
        except ValueError:  # a flat tail, to which no Pareto can be fitted and none is needed
            k[row] = 0 if np.isfinite(ratios).all() else np.inf
    return weights - logsumexp(weights, axis=1, keepdims=True), np.nan_to_num(k, nan=np.inf)


class Reweighter:
    def __init__(self, posterior: Posterior, draws: int) -> None:
        chains = posterior.chains
        step = max(1, chains.values[..., 0].size // draws)
        self._posterior = replace(
            posterior, chains=Chains(chains.columns, chains.values[:, ::step])
        )
        program, data = posterior.data.model.program, posterior.data.for_sampling()
        self._own_density = log_density(program, data, self._posterior.chains)

    def moved(self, data: StanData, dropped: int | None = None) -> Posterior | None:
        """The posterior under `data`, which may lack one reaction; None if it takes a refit."""
        chains, density = self._posterior.chains, -self._own_density
        order, side = self._posterior.data.order, self._posterior.data.censored[1]
        if dropped is not None and side[dropped]:
            if "depth.1" not in chains.columns:
                return None
            # The dropped row's depth keeps its standard normal prior, and leaves the parameters.
            first = chains.columns.index("depth.1")
            column = first + order[side[order] != 0].tolist().index(dropped)
            density = density - 0.5 * chains.values[..., column] ** 2
            last = first + np.count_nonzero(side) - 1
            names = chains.columns[:last] + chains.columns[last + 1 :]
            chains = Chains(names, np.delete(chains.values, column, axis=2))
        try:
            density = density + log_density(data.model.program, data.for_sampling(), chains)
        except SamplerError:  # the parameters no longer fit the data's shape or bounds
            return None
        log_weights, k = pareto_smoothed(density.reshape(1, -1))
        weights = np.exp(log_weights[0])
        if k[0] > HIGHEST_K or not 1 / np.sum(weights**2) >= FEWEST_EFFECTIVE:
            return None
        evenly = (np.arange(len(weights)) + 0.5) / len(weights)
        picked = np.minimum(np.searchsorted(np.cumsum(weights), evenly), len(weights) - 1)
        values = chains.values.reshape(len(weights), -1)[picked].reshape(chains.values.shape)
        return replace(self._posterior, data=data, chains=Chains(chains.columns, values))
