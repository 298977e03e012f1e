"""A fit as the labelled groups that ArviZ works on."""

from typing import TYPE_CHECKING, Any

import numpy as np

from screenvoi.models.fit import Fit

if TYPE_CHECKING:
    from xarray import DataTree

SAMPLER_STATISTICS = {
    "lp__": "lp",
    "accept_stat__": "acceptance_rate",
    "stepsize__": "step_size",
    "treedepth__": "tree_depth",
    "n_leapfrog__": "n_steps",
    "energy__": "energy",
}


def to_arviz(fit: Fit) -> "DataTree":
    import xarray as xr

    study, shortlist = fit.study, fit.shortlist
    sampled = fit.posterior.chains.variables()
    n_chains, n_draws = sampled["lp__"].shape
    chain = ("chain", "draw")
    every = {"chain": np.arange(n_chains), "draw": np.arange(n_draws)}
    taken = {"chain": np.arange(n_chains), "draw": shortlist.taken}

    def labelled(dimension: str, conditions: Any) -> dict[str, Any]:
        frame = study.frame(conditions)
        levels = {
            f"{dimension}_{name}".replace("/", " per "): (dimension, np.array(frame[name].tolist()))
            for name in frame
        }
        return {dimension: np.arange(len(frame))} | levels

    posterior, coordinates = {}, {}
    for name, parameter in fit.parameters.items():
        posterior[name] = ((*chain, *filter(None, [parameter.dimension])), parameter.draws)
        if parameter.dimension:
            coordinates[parameter.dimension] = list(parameter.labels)
    statistics = {new: (chain, sampled[old]) for old, new in SAMPLER_STATISTICS.items()}
    statistics["diverging"] = (chain, sampled["divergent__"] > 0)

    reaction, by_reaction = labelled("reaction", study.screen.condition), (*chain, "reaction")
    rows = shortlist.rows
    surfaces = len(shortlist.yields) // (n_chains * len(shortlist.taken))
    forecast = fit.model.limits.read(shortlist.yields[::surfaces])
    groups = {
        "posterior": xr.Dataset(posterior, every | coordinates),
        "sample_stats": xr.Dataset(statistics, every),
        "observed_data": xr.Dataset({"yield": ("reaction", study.screen.value)}, reaction),
        "constant_data": xr.Dataset({"censored": ("reaction", study.screen.side)}, reaction),
        "log_likelihood": xr.Dataset(
            {"yield": (by_reaction, rows["log_lik"].astype(float))}, taken | reaction
        ),
        "posterior_predictive": xr.Dataset(
            {"yield": (by_reaction, fit.model.limits.read(rows["y_rep"]))}, taken | reaction
        ),
    }
    if len(shortlist.conditions):
        groups["predictions"] = xr.Dataset(
            {
                "yield": (
                    (*chain, "condition"),
                    forecast.reshape(n_chains, len(shortlist.taken), -1),
                )
            },
            taken | labelled("condition", shortlist.conditions),
        )
    return xr.DataTree.from_dict(groups)
