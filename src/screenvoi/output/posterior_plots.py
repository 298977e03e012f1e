"""Figures of a fit's own draws, for the statistician."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
import pandas as pd
import plotnine as p9

from screenvoi.errors import InputError, unknown
from screenvoi.models.effects import effects, pair_means
from screenvoi.models.fit import Fit
from screenvoi.models.parameters import scalars, summary_of
from screenvoi.output.style import ACCENT, GREY, INK, look, plain

TRACED = 4
MOST_DOTS = 1000
CHAIN_COLOURS = [ACCENT, INK, GREY, "#6fb3bb"] * 8
WARNING = "#c2571a"


def _chosen(fit: Fit, names: Sequence[str] | None) -> list[str]:
    """The scalars of these parameters; by default, the few that mix worst."""
    if not names:
        main = {name: each for name, each in fit.parameters.items() if not each.is_detail}
        return list(summary_of(scalars(main or fit.parameters)).ess.nsmallest(TRACED).index)
    chosen = []
    for name in names:
        if not (found := [each for each in fit.scalars if name in (each, each.split("[")[0])]):
            raise InputError(f"The fit has no '{name}'. {unknown(name, list(fit.parameters))}")
        chosen += found
    return list(dict.fromkeys(chosen))


def pairs_plot(fit: Fit, names: Sequence[str] | None = None) -> p9.ggplot:
    """Each parameter against each other, with divergent transitions marked."""
    if len(chosen := _chosen(fit, names)) < 2:
        raise InputError(f"A pair plot needs two parameters, and has only {chosen[0]}. Add one.")
    divergent = fit.posterior.chains.variables().get("divergent__", 0 * fit.scalars[chosen[0]])
    divergent = divergent.ravel() > 0
    shown = divergent | (np.arange(len(divergent)) % -(-len(divergent) // MOST_DOTS) == 0)
    panels = [
        pd.DataFrame({"x": fit.scalars[a].ravel(), "y": fit.scalars[b].ravel()}).assign(
            across=plain(a, 28), down=plain(b, 28), divergent=divergent
        )[shown]
        for a, b in combinations(chosen, 2)
    ]
    table = pd.concat(panels).sort_values("divergent", kind="stable")
    for side in ("across", "down"):
        table[side] = pd.Categorical(table[side], pd.concat(panels)[side].unique())
    return (
        p9.ggplot(table, p9.aes("x", "y", color="divergent"))
        + p9.geom_point(size=0.9, alpha=0.5, stroke=0)
        + p9.scale_color_manual({False: ACCENT, True: WARNING})
        + p9.facet_grid("down", "across", scales="free")
        + p9.labs(x="", y="")
        + look(min(6.85, 1.2 + 1.5 * len(chosen)), grid="")
    )


def interaction_plot(fit: Fit, factors: Sequence[str] | None = None) -> p9.ggplot:
    """A panel for each level of the second factor; by default, of the clearest interaction."""
    if not factors and not (pairs := effects(fit).pairs).empty:
        factors = [pairs.factor[0], pairs.other_factor[0]]
    if not factors or len(factors) != 2 or factors[0] == factors[1]:
        raise InputError(
            'An interaction needs two factors. Name them, as in of=["ligand", "base"].'
        )
    table = pair_means(fit, *factors)
    numeric = any(f.numeric for f in fit.study.factors if f.name == factors[0])
    order = (
        table.level.astype(float) if numeric else table.groupby("level")["mean"].transform("mean")
    )
    table["level"] = table.level.map(plain)
    table["level"] = pd.Categorical(table.level, table.level[order.argsort()].unique())
    panel = table.other_level.map(lambda level: plain(f"{factors[1]} {level}", 34))
    table["panel"] = pd.Categorical(panel, panel.unique())
    response, rows = fit.study.response, -(-panel.nunique() // 4)
    return (
        p9.ggplot(table, p9.aes("mean", "level"))
        + p9.geom_segment(p9.aes(x="q05", xend="q95", yend="level"), color=GREY, size=0.8)
        + p9.geom_point(color=ACCENT, size=1.6)
        + p9.facet_wrap("panel", ncol=4)
        + p9.labs(x=response.labelled(f"Average {response.quantity}"), y=plain(factors[0]))
        + look(min(24, 0.5 + rows * (0.4 + 0.16 * table.level.nunique())), grid="x")
    )


def traces_of(fit: Fit, names: Sequence[str] | None = None) -> pd.DataFrame:
    parts = []
    for name in _chosen(fit, names):
        draws = fit.scalars[name]
        chain, draw = np.indices(draws.shape).reshape(2, -1)
        rank = pd.Series(draws.ravel()).rank(pct=True)
        columns = {"chain": chain.astype(str), "draw": draw, "value": draws.ravel(), "rank": rank}
        parts.append(pd.DataFrame(columns).assign(name=plain(name, 28)))
    return pd.concat(parts)


def traces_plot(fit: Fit, names: Sequence[str] | None = None) -> p9.ggplot:
    return trace_plot(traces_of(fit, names))


def trace_plot(traces: pd.DataFrame) -> p9.ggplot:
    shown = traces[traces.draw % max(1, traces.draw.max() // 150) == 0]
    return (
        p9.ggplot(shown, p9.aes("draw", "value", color="chain"))
        + p9.geom_line(size=0.25)
        + p9.scale_color_manual(CHAIN_COLOURS)
        + p9.facet_wrap("name", ncol=TRACED, scales="free_y")
        + p9.labs(x="Draw", y="")
        + look(min(24, 1.5 * -(-traces.name.nunique() // TRACED)), grid="")
    )


def rank_plot(traces: pd.DataFrame) -> p9.ggplot:
    deciles = traces.assign(decile=np.ceil(traces["rank"] * 10)).groupby(["name", "chain"]).decile
    table = deciles.value_counts(normalize=True)
    return (
        p9.ggplot(table.reset_index(), p9.aes("decile", "proportion", color="chain"))
        + p9.geom_line(size=0.5)
        + p9.scale_color_manual(CHAIN_COLOURS)
        + p9.scale_x_continuous(breaks=[1, 5, 10])
        + p9.expand_limits(y=(0, 0.2))
        + p9.facet_wrap("name", nrow=1)
        + p9.labs(x="Decile of the rank among all chains", y="")
        + look(1.5)
    )
