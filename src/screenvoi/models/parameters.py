"""Put labels back on a program's parameters, as its header asks."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from screenvoi.engine.chains import Arrays, Chains
from screenvoi.engine.diagnostics import rhat_and_ess
from screenvoi.engine.program import CENSORED
from screenvoi.errors import InputError
from screenvoi.models.stan_data import StanData
from screenvoi.studies.factors import Factor

type Axes = dict[str, tuple[Any, ...]]  # each dimension's name and labels

# What a program can give, and how each is declared. Only the first is required.
OUTPUTS = {
    "y_new": "vector[M]",
    "mu_new": "vector[M]",
    "log_lik": "vector[N]",
    "pit": "vector[N]",
    "y_filled": "vector[N]",
    "simulated_log_lik": "vector[S]",
}
LOG_PRIOR = "lprior"
# The memo reports on the parameters that have these labels.
RELATED, PREDICTOR, EARLIER_SCREEN = "related factor", "predictor", "earlier screen"
LATER_BLOCK = "later block"
# A vector of one number, or of none in a study that does not need it.
_SINGLE = ("number", EARLIER_SCREEN)
# A variable with these is cut into one for each factor, or each pair of factors.
_TABLES = ("level", "level pair")


@dataclass(frozen=True)
class Parameter:
    variable: str  # in the program
    draws: NDArray[Any]  # by chain and draw, then along each of its axes
    axes: Axes = field(default_factory=dict)
    is_detail: bool = False  # it has a value for each level or reaction, and is listed last


def label_kinds(data: StanData) -> list[str]:
    return [*_axes_on_offer(data), *_SINGLE, *_TABLES]


def _axes_on_offer(data: StanData) -> dict[str, Axes]:
    study, factors = data.study, data.study.factors
    names = tuple(factor.name for factor in factors)
    pairs = [" × ".join(names[f] for f in pair) for pair in data.model.pairs(study)]
    named = [f for f in factors if not f.numeric and len(f.levels) > 1]
    kinds = {factor.name: _levels_of(factor) for factor in factors}
    for role, cast in data.model.cast(study).items():
        kinds[role] = {f"{role}_factor": tuple(name for name in names if name in cast)}
    blocks = tuple(range(1, study.block_count + 1))
    return kinds | {
        "factor": {"factor": names},
        "numeric factor": {"numeric_factor": tuple(f.name for f in factors if f.numeric)},
        RELATED: {"related_factor": tuple(n for n in names if n in data.knowledge.likeness)},
        "pair": {"pair": tuple(pairs)},
        PREDICTOR: {"predictor": tuple(data.knowledge.predictors)},
        "named level": {"level": tuple(f"{f.name}: {x}" for f in named for x in f.labels)},
        "across level": _levels_of(*(f for f in factors if f.name == study.plant.across)),
        "block": {"block": blocks},
        LATER_BLOCK: {"later_block": blocks[1:]},
        "reaction": {"reaction": tuple(data.order.tolist())},
        CENSORED: {"censored": tuple(data.order[data.censored[1][data.order] != 0].tolist())},
    }


def _levels_of(*factors: Factor) -> Axes:
    return {factor.name: tuple(factor.labels) for factor in factors}


def parameters(data: StanData, chains: Chains) -> dict[str, Parameter]:
    """What a reader would call the parameters: all but the hidden, and the contract's own."""
    program, found = data.model.program, dict[str, Parameter]()
    left_out = {*program.header.hidden, LOG_PRIOR}
    left_out |= {name for name in OUTPUTS if program.gives(name)}
    offered = _axes_on_offer(data)
    for name, flat in chains.variables().items():
        if name in left_out or name.endswith("__") or np.isnan(flat).all():
            continue
        shape = chains.shape_of(name)
        draws = flat.reshape(*flat.shape[:2], *shape, order="F")
        label = program.header.labels.get(name, [])
        kinds = [label] if isinstance(label, str) else label
        if kinds and kinds[-1] in _TABLES:
            found |= _by_factor(data, name, draws, kinds)
        elif kinds and kinds[0] in _SINGLE:
            found[name] = Parameter(name, draws[..., 0])
        elif kinds:
            found[name] = _labelled(data, name, draws, [offered[kind] for kind in kinds])
        else:
            suffixes = [""] if len(shape) == 1 else [f"_{n + 1}" for n in range(len(shape))]
            numbered = zip(suffixes, shape, strict=True)
            found[name] = Parameter(
                name, draws, {f"{name}_index{s}": (*range(1, n + 1),) for s, n in numbered}
            )
    return found


def _labelled(data: StanData, name: str, draws: NDArray[Any], each: list[Axes]) -> Parameter:
    axes: Axes = {}
    for place, (dimension, labels) in enumerate((x for one in each for x in one.items()), 2):
        _require(data, name, draws.shape[place], len(labels))
        if dimension == "reaction":
            draws, labels = draws.take(np.argsort(labels), place), tuple(sorted(labels))
        axes[f"other_{dimension}" if dimension in axes else dimension] = labels
    details = {"reaction", "level", "censored", *(factor.name for factor in data.study.factors)}
    return Parameter(name, draws, axes, is_detail=bool(details & axes.keys()))


def _by_factor(
    data: StanData, name: str, draws: NDArray[Any], kinds: list[str]
) -> dict[str, Parameter]:
    factors = data.study.factors
    groups: list[tuple[Factor, ...]] = [(factor,) for factor in factors]
    if kinds[-1] == "level pair":
        groups = [tuple(factors[f] for f in pair) for pair in data.model.pairs(data.study)]
    shapes = [[len(factor.levels) for factor in group] for group in groups]
    sizes = [int(np.prod(shape)) for shape in shapes]
    if len(kinds) > 1:  # a row for each factor, padded to the longest
        _require(data, name, draws[0, 0].size, len(sizes) * max(sizes))
        tables = [draws[:, :, row, :size] for row, size in enumerate(sizes)]
    else:
        _require(data, name, draws.shape[2], sum(sizes))
        tables = np.split(draws, np.cumsum(sizes)[:-1], axis=2)
    return {
        "_".join([name, *(factor.name for factor in group)]): Parameter(
            name,
            table.reshape(*table.shape[:2], *shape, order="F"),
            _levels_of(*group),
            is_detail=True,
        )
        for group, shape, table in zip(groups, shapes, tables, strict=True)
        if min(shape) > 1
    }


def _require(data: StanData, name: str, found: int, needed: int) -> None:
    if found != needed:
        program = data.model.program
        raise InputError(
            f"In {program.path}, `{name}` has {found} values, but its label "
            f"{program.header.labels[name]!r} stands for {needed}. Correct the header."
        )


def scalars(found: dict[str, Parameter]) -> Arrays:
    """Each scalar by chain and draw, under a name such as `main_scale[ligand]`."""
    ordered = sorted(found.items(), key=lambda item: item[1].is_detail)
    return dict(entry for name, parameter in ordered for entry in _entries(name, parameter))


def _entries(name: str, parameter: Parameter) -> Iterator[tuple[str, NDArray[Any]]]:
    for place in np.ndindex(parameter.draws.shape[2:]):
        labels = [str(axis[i]) for axis, i in zip(parameter.axes.values(), place, strict=True)]
        yield f"{name}[{', '.join(labels)}]" if labels else name, parameter.draws[:, :, *place]


def summary_of(found: Arrays, convergence: bool = True) -> pd.DataFrame:
    """One row a scalar, with its 90% interval and convergence."""
    draws = np.dstack(list(found.values()))
    low, high = np.quantile(draws, [0.05, 0.95], axis=(0, 1))
    columns = {"mean": draws.mean((0, 1)), "sd": draws.std((0, 1)), "q05": low, "q95": high}
    if convergence:
        columns["rhat"], columns["ess"] = rhat_and_ess(draws)
    return pd.DataFrame(columns, pd.Index(list(found), name="parameter"))
