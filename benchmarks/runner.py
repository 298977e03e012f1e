"""Our own runner of Stan binaries beside cmdstanpy's, on the example's fit and its first forecast.

Usage: python benchmarks/runner.py
"""

import time
from pathlib import Path

import numpy as np

import screenvoi as sv
from screenvoi.engine import cmdstan, nuts
from screenvoi.engine.compiler import executable
from screenvoi.engine.toolchain import cmdstanpy_for, find_toolchain
from screenvoi.models.model import chosen_model
from screenvoi.models.stan_data import NOT_RUN, NewRuns, StanData
from screenvoi.scratch import temporary_folder

EXAMPLE = Path(__file__).parents[1] / "data" / "arylation"
SURFACES = 2  # for each posterior draw


def ours(data: StanData, forecast: dict, settings) -> tuple[float, float]:
    start = time.perf_counter()
    chains = nuts.sample(data.model.program, data.for_sampling(), settings)
    sampled = time.perf_counter()
    cmdstan.generate(data.model.program, forecast, chains, settings.seed)
    return sampled - start, time.perf_counter() - sampled


def cmdstanpys(data: StanData, forecast: dict, settings) -> tuple[float, float]:
    cmdstanpy = cmdstanpy_for(find_toolchain())
    with temporary_folder() as folder:
        start = time.perf_counter()
        model = cmdstanpy.CmdStanModel(exe_file=executable(data.model.program))
        fit = model.sample(
            data.for_sampling(),
            chains=settings.chains,
            parallel_chains=settings.chains,
            seed=settings.seed,
            inits=1,
            iter_warmup=settings.warmup,
            iter_sampling=settings.draws,
            adapt_delta=settings.adapt_delta,
            adapt_init_phase=settings.warmup // 10,
            adapt_metric_window=settings.warmup // 10,
            adapt_step_size=settings.warmup // 5,
            sig_figs=12,
            output_dir=folder,
            show_progress=False,
        )
        fit.draws()
        sampled = time.perf_counter()
        model.generate_quantities(forecast, fit, gq_output_dir=folder, sig_figs=7).draws()
        return sampled - start, time.perf_counter() - sampled


if __name__ == "__main__":
    study = sv.load_study(EXAMPLE)
    data = StanData(study, chosen_model(study, None))
    forecast = data.for_forecast(
        NewRuns(study.untried, np.full(len(study.untried), NOT_RUN), SURFACES)
    )
    times: dict[str, list[tuple[float, float]]] = {"ours": [], "cmdstanpys": []}
    for seed in range(1, 4):
        settings = data.sampler.model_copy(update={"seed": seed})
        for runner in (ours, cmdstanpys):
            times[runner.__name__].append(runner(data, forecast, settings))
    for name, runs in times.items():
        sampling, forecasting = np.median(runs, axis=0)
        print(f"{name}: sampling {sampling:.2f} s, forecasting {forecasting:.2f} s")
