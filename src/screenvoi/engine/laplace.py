"""Fit a large screen by a normal at the posterior mode, corrected by importance weights."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from stanio import write_stan_json

from screenvoi.arrays import Floats
from screenvoi.engine.chains import Chains
from screenvoi.engine.compiler import executable
from screenvoi.engine.diagnostics import Diagnostics
from screenvoi.engine.importance import corrected
from screenvoi.engine.processes import run_all
from screenvoi.engine.program import CENSORED, Program
from screenvoi.engine.settings import SamplerSettings
from screenvoi.engine.stan_files import (
    common_options,
    cut_short,
    read_chain,
    rows_in,
    unread_variables,
    workspace,
)
from screenvoi.errors import SamplerError
from screenvoi.progress import progress_bar

# Each bad draw costs a new process, which works out the curvature again.
MOST_BAD_DRAWS = 30
# That curvature costs two gradients for each parameter, and each censored run has one. With more
# than this many, a program that takes `held_z` holds them at the mode. Its forecasts redraw them.
MOST_FREE = 64
HELD = "tail_z"
# A program that takes `stretch` folds in the tail of high ceilings: from how far above the mode,
# and how fast. The curvature at the mode is left as it was.
STRETCH_ABOVE, STRETCH_RATE = 0.2, 1.0
FOLDED, UNFOLDED = "ceiling_free", "ceiling_stretched"


def laplace_fit(
    program: Program, data: dict[str, Any], settings: SamplerSettings, starts: int
) -> tuple[Chains, Diagnostics]:
    checked = program.declared.parameters.keys() - program.labelled(CENSORED)
    with progress_bar(f"Fitting {program.name}", 2) as bar:
        mode = _best_mode(program, data, settings.seed, starts)
        bar.update()
        start, held = mode.variables_at(0, 0), {}
        if program.takes("held_z") and np.count_nonzero(data["cens"]) > MOST_FREE:
            held = {mode.columns[n]: mode.values[0, 0, n] for n in mode.columns_of([HELD])}
            data = data | {"n_held": len(held), "held_z": start[HELD]}
            start[HELD] = np.zeros(0)
        if program.takes("stretch"):
            data = data | {"stretch": [start[FOLDED] + STRETCH_ABOVE, STRETCH_RATE]}
        with workspace(data) as folder:
            write_stan_json(str(folder / "mode.json"), start)
            proposal = _normal_draws(program, folder / "mode.json", settings)
    chains, found = corrected(proposal, checked)
    chains = _unfolded(chains)
    return _with_held(chains, held, mode.columns), replace(found, held=len(held))


def _best_mode(program: Program, data: dict[str, Any], seed: int, starts: int) -> Chains:
    # The scales are far better determined than the censored values, which takes a long history.
    method = [
        "optimize",
        "jacobian=1",
        "algorithm=lbfgs",
        "history_size=60",
        "tol_rel_grad=1e9",
        "init=1",
    ]
    with workspace(data) as folder:

        def reached(number: int) -> Chains | None:
            """A search that stalls still writes the point it reached; one that dies does not."""
            if not rows_in(file := folder / f"{number}.csv"):
                return None
            columns, values = read_chain(file, 1, unread_variables(program))
            return Chains(columns, values[None]) if np.isfinite(values[0, 0]) else None

        binary = str(executable(program))
        searches = [[binary, *method, *common_options(folder, n, seed, 12)] for n in range(starts)]
        modes = [mode for mode in run_all(searches, reached, faults=[]) if mode]
    if not modes:
        raise SamplerError(
            f"Stan found no mode of {program.name}. Set exact = true under [sampler]."
        )
    return max(modes, key=lambda mode: mode.values[0, 0, 0])


def _unfolded(chains: Chains) -> Chains:
    """With the stretched value as the parameter, since the forecasts stretch nothing."""
    if UNFOLDED not in chains.columns:
        return chains
    columns = [name for name in chains.columns if name != UNFOLDED]
    read = [chains.columns.index(UNFOLDED if name == FOLDED else name) for name in columns]
    return Chains(columns, chains.values[..., read])


def _with_held(chains: Chains, held: dict[str, float], order: list[str]) -> Chains:
    """With a constant column for each held value, placed as in `order`."""
    if not held:
        return chains
    place = chains.columns.index(order[order.index(next(iter(held))) - 1]) + 1
    columns = [*chains.columns[:place], *held, *chains.columns[place:]]
    return Chains(columns, np.insert(chains.values, [place] * len(held), [*held.values()], axis=2))


def _normal_draws(program: Program, mode: Path, settings: SamplerSettings) -> Chains:
    """Led by columns `log_p__` and `log_q__`.

    CmdStan stops at a draw that the program rejects. Its weight is zero, so another is drawn.
    """
    method, folder = [str(executable(program)), "laplace", f"mode={mode}"], mode.parent
    # Each process works out the curvature for itself, so there are only two at a time.
    missing, started = [settings.draws] * 2, 0
    unread = unread_variables(program) - {UNFOLDED}
    parts: list[Floats] = []
    faults: list[SamplerError] = []
    while missing:
        # If several processes drew nothing at all, the fault is in the curvature.
        if len(faults) > MOST_BAD_DRAWS or (len(faults) >= 6 and not parts):
            raise SamplerError(
                f"The Laplace fit of {program.name} failed {len(faults)} times around its mode. "
                f"Set exact = true under [sampler].\n{faults[-1]}"
            )
        wanted = dict(enumerate(missing, started))
        commands = [
            [*method, f"draws={draws}", *common_options(folder, n, settings.seed ^ n, 12)]
            for n, draws in wanted.items()
        ]
        started, earlier_faults = started + len(wanted), len(faults)
        run_all(commands, lambda _: None, faults=faults)
        for n in wanted:
            if drawn := rows_in(folder / f"{n}.csv"):
                columns, values = read_chain(folder / f"{n}.csv", drawn, unread)
                parts.append(values)
                wanted[n] -= drawn
        missing = [draws for draws in wanted.values() if draws]
        if len(missing) > len(faults) - earlier_faults:
            raise cut_short()
    return Chains(columns, np.concatenate(parts).reshape(2, settings.draws, -1))
