"""A fit as the labelled groups that ArviZ works on."""

import re
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from screenvoi.arrays import Floats, Indices
from screenvoi.models.fit import Fit

SAMPLER_STATISTICS = {
    "lp__": "lp",
    "log_p__": "lp",  # of a Laplace fit, which has none of the others
    "divergent__": "diverging",
    "accept_stat__": "acceptance_rate",
    "stepsize__": "step_size",
    "treedepth__": "tree_depth",
    "n_leapfrog__": "n_steps",
    "energy__": "energy",
}


type Variables = dict[str, tuple[tuple[str, ...], NDArray[Any]]]


def to_arviz(fit: Fit) -> xr.DataTree:
    return xr.DataTree.from_dict({name: xr.Dataset(*group) for name, group in _groups(fit).items()})


def _groups(fit: Fit) -> dict[str, tuple[Variables, Variables]]:
    """For each group, its variables and its coordinates."""
    study, shortlist = fit.study, fit.shortlist
    sampled = fit.posterior.chains.variables()
    n_chains, n_draws = fit.posterior.chains.values.shape[:2]
    chain = ("chain", "draw")

    def axes(**values: Any) -> Variables:
        return {name: ((name,), np.array(labels)) for name, labels in values.items()}

    def labelled(dimension: str, conditions: Indices) -> Variables:
        frame = study.space.frame(conditions)
        return axes(**{dimension: range(len(frame))}) | {
            re.sub(r"[\s/]+", "_", f"{dimension}_{name}"): ((dimension,), np.array(list(levels)))
            for name, levels in frame.items()
        }

    every = axes(chain=range(n_chains), draw=range(n_draws))
    taken = axes(chain=range(n_chains), draw=shortlist.taken)
    posterior: Variables = {}
    coordinates: Variables = {}
    for name, parameter in fit.parameters.items():
        posterior[name] = ((*chain, *filter(None, [parameter.dimension])), parameter.draws)
        if parameter.dimension:
            coordinates |= axes(**{parameter.dimension: parameter.labels})
    statistics: Variables = {
        new: (chain, sampled[old] > 0 if new == "diverging" else sampled[old])
        for old, new in SAMPLER_STATISTICS.items()
        if old in sampled
    }

    def yields(over: str, conditions: Indices, values: Floats) -> tuple[Variables, Variables]:
        return {"yield": ((*chain, over), values)}, taken | labelled(over, conditions)

    def read(values: Floats) -> Floats:
        return study.response.natural(fit.model.limits.read(values))

    screen, rows = study.screen, shortlist.rows
    reaction = labelled("reaction", screen.condition)
    groups: dict[str, tuple[Variables, Variables]] = {
        "posterior": (posterior, every | coordinates),
        "sample_stats": (statistics, every),
        "observed_data": (
            {"yield": (("reaction",), study.response.natural(screen.value))},
            reaction,
        ),
        "constant_data": ({"censored": (("reaction",), screen.side)}, reaction),
        "log_likelihood": yields("reaction", screen.condition, rows["log_lik"].astype(float)),
        "posterior_predictive": yields("reaction", screen.condition, read(rows["y_rep"])),
    }
    if count := len(shortlist.conditions):
        surfaces = shortlist.yields.reshape(n_chains, len(shortlist.taken), -1, count)
        groups["predictions"] = yields("condition", shortlist.conditions, read(surfaces[:, :, 0]))
    return groups
