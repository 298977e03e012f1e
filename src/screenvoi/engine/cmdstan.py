"""Run a program's generated quantities, and ask for its density."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from screenvoi.arrays import Floats
from screenvoi.engine.chains import Arrays, Chains
from screenvoi.engine.compiler import executable
from screenvoi.engine.processes import run_all
from screenvoi.engine.program import Program
from screenvoi.engine.stan_files import (
    common_options,
    read_chain,
    read_quantities,
    rows_in,
    workspace,
)
from screenvoi.progress import progress_bar


def generate(
    program: Program, data: dict[str, Any], chains: Chains, seed: int, label: str = "Forecasting"
) -> Arrays:
    """Generated quantities by chain and draw, flattened beyond those in Stan's column order."""
    # CmdStan ignores `id` here (stan-dev/stan 3401), so each chain needs a seed of its own.
    seeds = np.random.SeedSequence(seed).generate_state(len(chains.values)).tolist()
    with workspace(data) as folder, progress_bar(label, len(chains.values)) as bar:
        commands = [
            _on_draws(program, chains, folder, chain, "generate_quantities fitted_params")
            + common_options(folder, chain, seeds[chain], digits=7)
            for chain in range(len(chains.values))
        ]

        def collect(chain: int) -> Arrays:
            quantities = read_quantities(folder / f"{chain}.csv", chains.length)
            bar.update()
            return quantities

        parts = run_all(commands, collect)
    return {name: np.stack([part.pop(name) for part in parts]) for name in list(parts[0])}


def log_density(program: Program, data: dict[str, Any], chains: Chains) -> Floats:
    """Of each draw's parameters as declared, up to a constant, by chain and draw."""
    with workspace(data) as folder:
        commands = [
            _on_draws(program, chains, folder, chain, "log_prob jacobian=0 constrained_params")
            + common_options(folder, chain, seed=0, digits=9)
            for chain in range(len(chains.values))
        ]
        found = run_all(commands, lambda chain: read_chain(folder / f"{chain}.csv", chains.length))
    return np.stack([values[:, 0] for _, values in found])


def densities_at_start(program: Program, datasets: Sequence[dict[str, Any]]) -> list[float]:
    """The log density under each set of data, all at one arbitrary point. NaN where it fails."""
    standing_still = "sample num_warmup=0 num_samples=1 adapt engaged=0 algorithm=hmc engine=nuts"
    method = [str(executable(program)), *standing_still.split(), "max_depth=1", "stepsize=1e-9"]
    with ExitStack() as stack:
        folders = [stack.enter_context(workspace(data)) for data in datasets]

        def density(number: int) -> float:
            file = folders[number] / "0.csv"
            return float(read_chain(file, 1)[1][0, 0]) if rows_in(file) else np.nan

        commands = [
            [*method, "init=1", *common_options(folder, 0, 1, digits=15)] for folder in folders
        ]
        return run_all(commands, density, faults=[])


def _on_draws(program: Program, chains: Chains, folder: Path, chain: int, method: str) -> list[str]:
    """Write one chain's parameters, and start the command that runs a method on them."""
    file = folder / f"draws-{chain}.csv"
    wanted = chains.columns_of(program.declared.parameters)
    header = ",".join(chains.columns[i] for i in wanted)
    np.savetxt(file, chains.values[chain][:, wanted], "%.12g", ",", header=header, comments="")
    *words, option = method.split()
    return [str(executable(program)), *words, f"{option}={file}"]
