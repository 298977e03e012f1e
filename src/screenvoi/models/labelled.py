"""A fit as the labelled groups that ArviZ works on."""

import re
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from screenvoi.arguments import checked
from screenvoi.arrays import Floats, Indices
from screenvoi.models.fit import Fit
from screenvoi.models.parameters import LOG_PRIOR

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


@checked
def to_arviz(fit: Fit) -> xr.DataTree:
    """The posterior, the log prior and likelihood, and predictive draws, labelled for ArviZ."""
    return xr.DataTree.from_dict({name: xr.Dataset(*group) for name, group in _groups(fit).items()})


def _storable(name: str) -> str:
    """netCDF takes a slash for a path."""
    return re.sub(r"[\s/]+", "_", name)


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
            _storable(f"{dimension}_{name}"): (
                (dimension,),
                np.array(levels.astype(str).tolist() if levels.dtype == object else list(levels)),
            )
            for name, levels in frame.items()
        }

    every = axes(chain=range(n_chains), draw=range(n_draws))
    taken = axes(chain=range(n_chains), draw=shortlist.taken)
    posterior: Variables = {}
    named: dict[str, tuple[Any, ...]] = {}
    for name, parameter in fit.parameters.items():
        dimensions = []
        for dimension, labels in parameter.axes.items():
            # A factor may have the name of a parameter, or of another dimension.
            dimension = _storable(dimension)
            while (
                dimension in (*chain, *fit.parameters)
                or named.setdefault(dimension, labels) != labels
            ):
                dimension += "_level"
            dimensions.append(dimension)
        posterior[_storable(name)] = ((*chain, *dimensions), parameter.draws)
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
        "posterior": (posterior, every | axes(**named)),
        "sample_stats": (statistics, every),
        "observed_data": (
            {"yield": (("reaction",), study.response.natural(screen.value))},
            reaction,
        ),
        "constant_data": ({"censored": (("reaction",), screen.side)}, reaction),
        "posterior_predictive": yields("reaction", screen.condition, read(rows["y_rep"])),
    }
    if "log_lik" in rows:
        groups["log_likelihood"] = yields(
            "reaction", screen.condition, rows["log_lik"].astype(float)
        )
    if LOG_PRIOR in sampled:
        groups["log_prior"] = ({LOG_PRIOR: (chain, sampled[LOG_PRIOR])}, every)
    if len(shortlist.conditions):
        drawn = read(shortlist.by_chain(n_chains))
        groups["predictions"] = yields("condition", shortlist.conditions, drawn)
    return groups
