"""Sample a program, run its generated quantities, and ask for its density."""

import json
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
from stanio import write_stan_json

from screenvoi.arrays import Floats
from screenvoi.engine.chains import Arrays, Chains
from screenvoi.engine.compiler import executable
from screenvoi.engine.processes import run_all
from screenvoi.engine.program import Program
from screenvoi.engine.settings import SamplerSettings
from screenvoi.engine.stan_files import (
    common_options,
    read_chain,
    read_quantities,
    rows_in,
    unread_variables,
    workspace,
)
from screenvoi.progress import progress_bar


def sample(
    program: Program,
    data: dict[str, Any],
    settings: SamplerSettings,
    more_draws: Callable[[Chains], int] | None = None,
) -> Chains:
    """The chains carry on from where they stopped, for as long as `more_draws` asks for any."""
    binary, settings = str(executable(program)), program.sampler(settings)
    total, numbers = settings.chains * (settings.warmup + settings.draws), range(settings.chains)
    seeds = np.random.default_rng(settings.seed)
    with workspace(data) as folder, progress_bar(f"Sampling {program.name}", total) as bar:

        def run(methods: list[list[str]], draws: int, with_imports: bool = True) -> Chains:
            seed = int(seeds.integers(2**31))
            # Chains differ in length. Sharing the cores keeps one from finishing alone.
            parts = run_all(
                [[binary, *methods[n], *common_options(folder, n, seed, 12)] for n in numbers],
                lambda n: read_chain(folder / f"{n}.csv", draws, unread_variables(program)),
                bar.update,
                per_core=2,
                with_imports=with_imports,
            )
            return Chains(parts[0][0], np.stack([values for _, values in parts]))

        def after(chains: Chains, draws: int) -> Chains:
            return run([_resumed(chains, n, draws, tuned, folder) for n in numbers], draws)

        warm = run([_warm_up(settings)] * settings.chains, 1, with_imports=False)
        tuned = _pooled([folder / f"{n}_metric.json" for n in numbers]) if settings.warmup else {}
        chains = after(warm, settings.draws)
        while more_draws and (draws := more_draws(chains)):
            bar.total += settings.chains * draws
            chains = Chains(chains.columns, np.hstack([chains.values, after(chains, draws).values]))
    return chains


def _warm_up(settings: SamplerSettings) -> list[str]:
    # Short windows: the first metric comes early, so few iterations run on a bad one.
    warmup = settings.warmup
    return [
        *("sample", f"num_warmup={warmup}", "num_samples=1", "adapt"),
        *(f"engaged={int(warmup > 0)}", f"delta={settings.adapt_delta}", "save_metric=1"),
        *(f"init_buffer={warmup // 10}", f"term_buffer={warmup // 5}"),
        *(f"window={max(1, warmup // 10)}", "algorithm=hmc", "engine=nuts"),
        *(f"max_depth={settings.warmup_depth}", "init=1"),
    ]


def _pooled(files: list[Path]) -> dict[str, Any]:
    """One step size and one metric for all the chains, since each short warm-up is noisy."""
    found = [json.loads(file.read_text()) for file in files]
    return {
        name: np.mean([each[name] for each in found], axis=0) for name in ("stepsize", "inv_metric")
    }


def _resumed(
    chains: Chains, chain: int, draws: int, tuned: dict[str, Any], folder: Path
) -> list[str]:
    """From this chain's last draw."""
    start = folder / f"start-{chain}.json"
    write_stan_json(str(start), chains.variables_at(chain, -1) | tuned)
    return [
        *("sample", "num_warmup=0", f"num_samples={draws}", "adapt", "engaged=0", "algorithm=hmc"),
        *([f"stepsize={tuned['stepsize']}", f"metric_file={start}"] if tuned else []),
        f"init={start}",
    ]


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
