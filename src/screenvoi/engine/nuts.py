"""Run Stan's sampler: a warm-up that the chains share, and then their draws."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from stanio import write_stan_json

from screenvoi.arrays import Floats
from screenvoi.engine.chains import Chains
from screenvoi.engine.compiler import executable
from screenvoi.engine.metric import dense_metric
from screenvoi.engine.processes import run_all
from screenvoi.engine.program import Program
from screenvoi.engine.settings import SamplerSettings
from screenvoi.engine.stan_files import (
    common_options,
    read_chain,
    unread_variables,
    workspace,
)
from screenvoi.progress import progress_bar

STEP_TUNING = 19  # iterations; with fewer than 20, Stan adapts the step size and leaves the metric
SETTLED = 0.6  # the last share of a warm-up, from which a dense metric is estimated
SAMPLER_COLUMNS = 7  # in a diagnostic file, before the positions, momenta and gradients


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
    dense = settings.dense and settings.warmup >= 3 * STEP_TUNING
    with workspace(data) as folder, progress_bar(f"Sampling {program.name}", total) as bar:

        def run(method: Callable[[int], list[str]], draws: int = 0, traced: bool = False) -> Chains:
            """With no `draws` it is a warm-up, which gives one."""
            seed = int(seeds.integers(2**31))
            commands = [
                [binary, *method(n), *common_options(folder, n, seed, 12)]
                + [f"diagnostic_file={folder / f'{n}-trace.csv'}"] * traced
                for n in numbers
            ]
            # Chains differ in length. Sharing the cores keeps one from finishing alone.
            parts = run_all(
                commands,
                lambda n: read_chain(folder / f"{n}.csv", draws or 1, unread_variables(program)),
                bar.update,
                per_core=2,
                with_imports=draws > 0,
            )
            return Chains(parts[0][0], np.stack([values for _, values in parts]))

        def after(chains: Chains, draws: int) -> Chains:
            method = ["sample", "num_warmup=0", f"num_samples={draws}", "adapt", "engaged=0"]
            method += ["algorithm=hmc"]
            return run(lambda n: [*method, *_resumed(chains, n, tuned, folder)], draws)

        warm = run(lambda _: _warm_up(settings, dense), traced=dense)
        tuned = _pooled([folder / f"{n}_metric.json" for n in numbers]) if settings.warmup else {}
        if dense and (metric := _from_traces(folder, numbers)) is not None:
            tuned, last = {"stepsize": 0.5, "inv_metric": metric}, warm
            warm = run(lambda n: [*_step_tuning(settings), *_resumed(last, n, tuned, folder)])
            tuned["stepsize"] = warm.variables()["stepsize__"].mean()
        chains = after(warm, settings.draws)
        while more_draws and (draws := more_draws(chains)):
            bar.total += settings.chains * draws
            chains = chains.followed_by(after(chains, draws))
    return chains


def _warm_up(settings: SamplerSettings, dense: bool) -> list[str]:
    # Short windows: the first metric comes early, so few iterations run on a bad one.
    warmup = settings.warmup - dense * STEP_TUNING
    return [
        *("sample", f"num_warmup={warmup}", "num_samples=1", f"save_warmup={int(dense)}", "adapt"),
        *(f"engaged={int(warmup > 0)}", f"delta={settings.adapt_delta}", "save_metric=1"),
        *(f"init_buffer={warmup // 10}", f"term_buffer={warmup // 5}"),
        *(f"window={max(1, warmup // 10)}", "algorithm=hmc", "engine=nuts"),
        *(f"max_depth={settings.warmup_depth}", "init=1"),
    ]


def _step_tuning(settings: SamplerSettings) -> list[str]:
    return [
        *("sample", f"num_warmup={STEP_TUNING}", "num_samples=1", "adapt"),
        *(f"delta={settings.adapt_delta}", "algorithm=hmc", "engine=nuts"),
        f"max_depth={settings.warmup_depth}",
    ]


def _pooled(files: list[Path]) -> dict[str, Any]:
    """One step size and one metric for all the chains, since each short warm-up is noisy."""
    found = [json.loads(file.read_text()) for file in files]
    return {
        name: np.mean([each[name] for each in found], axis=0) for name in ("stepsize", "inv_metric")
    }


def _from_traces(folder: Path, chains: range) -> Floats | None:
    traces = [read_chain(folder / f"{n}-trace.csv", 1)[1] for n in chains]
    settled = np.vstack([rows[-int(SETTLED * len(rows)) :, SAMPLER_COLUMNS:] for rows in traces])
    positions, _, gradients = np.hsplit(settled, 3)
    return dense_metric(positions, gradients)


def _resumed(chains: Chains, chain: int, tuned: dict[str, Any], folder: Path) -> list[str]:
    """The last of the sampler's options, to go on from this chain's last draw."""
    start = folder / f"start-{chain}.json"
    write_stan_json(str(start), chains.variables_at(chain, -1) | tuned)
    if not tuned:
        return [f"init={start}"]
    form = "dense_e" if tuned["inv_metric"].ndim > 1 else "diag_e"
    return [
        *(f"metric={form}", f"stepsize={tuned['stepsize']}"),
        *(f"metric_file={start}", f"init={start}"),
    ]
