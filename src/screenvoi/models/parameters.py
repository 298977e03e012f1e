"""Put labels back on a program's parameters."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from screenvoi.engine.cmdstan import Arrays, Chains
from screenvoi.models.stan_data import StanData

_LONG = ("level", "reaction")  # listed last
_WORKING = re.compile(r".*__|.*_free|depth|latent_log_density")


@dataclass(frozen=True)
class Parameter:
    draws: NDArray[Any]  # by chain and draw, then by label if it has several
    dimension: str | None = None
    labels: tuple[Any, ...] = ()


def parameters(data: StanData, chains: Chains) -> dict[str, Parameter]:
    """What a reader would call the parameters. A vector's declared size says what it runs over."""
    factors = data.study.factors
    pairs = [" × ".join(factors[f].name for f in pair) for pair in data.model.pairs(data.study)]
    names = tuple(factor.name for factor in factors)
    named = [f for f in factors if not f.numeric and len(f.levels) > 1]
    known = {
        "n_factors": ("factor", names),
        "n_numeric": ("numeric_factor", tuple(f.name for f in factors if f.numeric)),
        "n_pairs": ("pair", tuple(pairs)),
        "n_related": ("related_factor", tuple(n for n in names if n in data.knowledge.likeness)),
        "n_predictors": ("predictor", tuple(data.knowledge.predictors)),
        "n_rows": ("reaction", tuple(range(len(data.order)))),
        "n_names": ("level", tuple(f"{f.name}: {x}" for f in named for x in f.labels)),
    }
    for role, cast in data.model.cast(data.study).items():
        known[f"n_{role}"] = (f"{role}_factor", tuple(n for n in names if n in cast))
    found = {}
    for name, draws in chains.variables().items():
        if _WORKING.fullmatch(name):
            continue
        declared = re.search(rf"vector(?:<.*>)?\[(\w+)\]\s+{name}\s*[;=]", data.model.program.code)
        size = declared[1] if declared else ""
        if size == "n_rows":
            draws = draws[..., np.argsort(data.order)]
        elif size == "noisy" or size.startswith("any_"):  # a number that some studies lack
            draws = draws[..., 0]
        numbered = f"{name}_index", tuple(range(1, draws.shape[-1] + 1))
        labelling = known.get(size, numbered) if draws.ndim > 2 else ()
        found[name] = Parameter(draws, *labelling)
    return found


def scalars(data: StanData, chains: Chains, by_row: bool = True) -> Arrays:
    """Each scalar by chain and draw, under a name such as `main_scale[ligand]`."""
    found = {}
    ordered = sorted(parameters(data, chains).items(), key=lambda x: x[1].dimension in _LONG)
    for name, parameter in ordered:
        if not parameter.dimension:
            found[name] = parameter.draws
        elif by_row or parameter.dimension != "reaction":
            labels = enumerate(parameter.labels)
            found |= {f"{name}[{label}]": parameter.draws[..., i] for i, label in labels}
    return found
