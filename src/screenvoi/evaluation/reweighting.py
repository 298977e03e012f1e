"""Move a posterior to slightly different data by importance weights, where they can be trusted."""

from dataclasses import replace

import numpy as np

from screenvoi.engine.chains import Chains
from screenvoi.engine.cmdstan import log_density
from screenvoi.engine.diagnostics import HIGHEST_K
from screenvoi.engine.importance import by_weight, effective_size, pareto_smoothed
from screenvoi.engine.program import CENSORED
from screenvoi.errors import SamplerError
from screenvoi.models.fit import Posterior
from screenvoi.models.stan_data import StanData

FEWEST_EFFECTIVE = 200


class Reweighter:
    def __init__(self, posterior: Posterior, draws: int) -> None:
        step = max(1, posterior.chains.values[..., 0].size // draws)
        self._posterior = replace(posterior, chains=posterior.chains.only(slice(None, None, step)))
        program, data = posterior.data.model.program, posterior.data.for_sampling()
        self._own_density = log_density(program, data, self._posterior.chains)

    def moved(self, data: StanData, dropped: int | None = None) -> Posterior | None:
        """The posterior under `data`, which may lack one reaction; None if it takes a refit."""
        chains, density = self._posterior.chains, -self._own_density
        order, side = self._posterior.data.order, self._posterior.data.censored[1]
        if dropped is not None and side[dropped]:
            place = order[side[order] != 0].tolist().index(dropped)
            program = data.model.program
            for name in program.declared.parameters.keys() & program.labelled(CENSORED):
                # Its value leaves the parameters. Any fixed density can stand in for its part.
                columns = chains.columns_of([name])
                density = density - 0.5 * chains.values[..., columns[place]] ** 2
                names = chains.columns[: columns[-1]] + chains.columns[columns[-1] + 1 :]
                chains = Chains(names, np.delete(chains.values, columns[place], axis=2))
        try:
            density = density + log_density(data.model.program, data.for_sampling(), chains)
        except SamplerError:  # the parameters no longer fit the data's shape or bounds
            return None
        (weights,), (k,) = pareto_smoothed(density.reshape(1, -1))
        if k > HIGHEST_K or not effective_size(weights) >= FEWEST_EFFECTIVE:
            return None
        return replace(self._posterior, data=data, chains=by_weight(chains, weights))
