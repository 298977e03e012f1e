"""The one doorway into Stan: sample a program, and run its generated quantities."""

import itertools
import json
import os
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from stanio import parse_header, write_stan_json

from screenvoi.arrays import Floats, Indices
from screenvoi.engine.compiler import executable
from screenvoi.engine.processes import run_all
from screenvoi.engine.program import Program
from screenvoi.engine.settings import SamplerSettings
from screenvoi.errors import MachineError, SamplerError
from screenvoi.progress import progress_bar
from screenvoi.scratch import failed_write, temporary_folder, temporary_root

type Arrays = dict[str, NDArray[Any]]

# Each bad Laplace draw costs a new process, which works out the curvature again.
MOST_BAD_DRAWS = 30


@dataclass(frozen=True)
class Chains:
    """What the sampler wrote: one row a draw, one column a scalar."""

    columns: list[str]
    values: Floats  # chain, draw, column

    @property
    def length(self) -> int:
        return self.values.shape[1]

    def columns_of(self, variables: Collection[str]) -> list[int]:
        return [i for i, name in enumerate(self.columns) if name.split(".")[0] in variables]

    def shape_of(self, variable: str) -> tuple[int, ...]:
        last = self.columns[self.columns_of([variable])[-1]]
        indices = last.split(".")[1:]
        if all(map(str.isdigit, indices)):
            return tuple(map(int, indices))
        return (len(self.columns_of([variable])),)  # complex numbers or tuples

    def only(self, draws: Indices | slice) -> "Chains":
        return Chains(self.columns, self.values[:, draws])

    def variables(self) -> Arrays:
        """Each variable by chain and draw, flattened beyond those in Stan's column order."""
        owners = np.array([column.split(".")[0] for column in self.columns])
        found = {name: self.values[..., owners == name] for name in dict.fromkeys(owners.tolist())}
        return {name: x[..., 0] if name in self.columns else x for name, x in found.items()}


def sample(
    program: Program,
    data: dict[str, Any],
    settings: SamplerSettings,
    more_draws: Callable[[Chains], int] | None = None,
) -> Chains:
    """The chains carry on from where they stopped, for as long as `more_draws` asks for any."""
    binary, settings = str(executable(program)), program.sampler(settings)
    total, numbers = settings.chains * (settings.warmup + settings.draws), range(settings.chains)
    with _workspace(data) as folder, progress_bar(f"Sampling {program.name}", total) as bar:

        def run(methods: list[list[str]], draws: int, seed: int) -> Chains:
            # Chains differ in length. Sharing the cores keeps one from finishing alone.
            parts = run_all(
                [[binary, *methods[n], *_common(folder, n, seed, digits=12)] for n in numbers],
                lambda n: _read_chain(folder / f"{n}.csv", draws, _unread(program)),
                bar.update,
                per_core=2,
            )
            return Chains(parts[0][0], np.stack([values for _, values in parts]))

        chains = run([_from_scratch(settings)] * settings.chains, settings.draws, settings.seed)
        while settings.warmup and more_draws and (draws := more_draws(chains)):
            bar.total += settings.chains * draws
            seed = np.random.SeedSequence([settings.seed, chains.length]).generate_state(1)[0]
            later = run([_resumed(chains, n, draws, folder) for n in numbers], draws, int(seed))
            chains = Chains(chains.columns, np.hstack([chains.values, later.values]))
    return chains


def _from_scratch(settings: SamplerSettings) -> list[str]:
    # Short windows: the first metric comes early, so few iterations run on a bad one.
    warmup = settings.warmup
    return [
        *("sample", f"num_warmup={warmup}", f"num_samples={settings.draws}", "adapt"),
        *(f"engaged={int(warmup > 0)}", f"delta={settings.adapt_delta}", "save_metric=1"),
        *(f"init_buffer={warmup // 10}", f"term_buffer={warmup // 5}"),
        *(f"window={max(1, warmup // 10)}", "init=1"),
    ]


def _resumed(chains: Chains, chain: int, draws: int, folder: Path) -> list[str]:
    """From this chain's last draw, with the step size and the metric that its warm-up found."""
    last, start = chains.values[chain, -1], folder / f"start-{chain}.json"
    variables = parse_header(",".join(chains.columns))
    values = {name: each.extract_reshape(last) for name, each in variables.items()}
    tuned = json.loads((folder / f"{chain}_metric.json").read_text())
    write_stan_json(str(start), values | {"inv_metric": tuned["inv_metric"]})
    return [
        *("sample", "num_warmup=0", f"num_samples={draws}", "adapt", "engaged=0", "algorithm=hmc"),
        *(f"stepsize={tuned['stepsize']}", f"metric_file={start}", f"init={start}"),
    ]


def laplace(
    program: Program, data: dict[str, Any], settings: SamplerSettings, starts: int
) -> Chains:
    """Draws from a normal at the best mode found, led by columns `log_p__` and `log_q__`."""
    binary, numbers = str(executable(program)), range(starts)
    with _workspace(data) as folder, progress_bar(f"Fitting {program.name}", 2) as bar:
        searches = [
            [binary, "optimize", "jacobian=1", "init=2", *_common(folder, n, settings.seed, 12)]
            for n in numbers
        ]

        def height(number: int) -> float:
            """A search that stalls still writes the point it reached; one that dies does not."""
            file = folder / f"{number}.csv"
            return _read_chain(file, 1)[1][0, 0] if _rows_in(file) else -np.inf

        heights = run_all(searches, height, faults=[])
        if not np.isfinite(heights[best := int(np.argmax(heights))]):
            raise SamplerError(
                f"Stan found no mode of {program.name}. Set exact = true under [sampler]."
            )
        mode = (folder / f"{best}.csv").rename(folder / "mode.csv")
        bar.update()
        return _normal_draws(program, mode, settings)


def _normal_draws(program: Program, mode: Path, settings: SamplerSettings) -> Chains:
    """CmdStan stops at a draw that the program rejects. Its weight is zero, so draw another."""
    method, folder = [str(executable(program)), "laplace", f"mode={mode}"], mode.parent
    # Each process works out the curvature for itself, so there are only two at a time.
    missing, started = [settings.draws] * 2, 0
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
            [*method, f"draws={draws}", *_common(folder, n, settings.seed ^ n, 12)]
            for n, draws in wanted.items()
        ]
        started, earlier_faults = started + len(wanted), len(faults)
        for n in wanted:  # a search for the mode had the same name
            (folder / f"{n}.csv").unlink(missing_ok=True)
        run_all(commands, lambda _: None, faults=faults)
        for n in wanted:
            if drawn := _rows_in(folder / f"{n}.csv"):
                columns, values = _read_chain(folder / f"{n}.csv", drawn, _unread(program))
                parts.append(values)
                wanted[n] -= drawn
        missing = [draws for draws in wanted.values() if draws]
        if len(missing) > len(faults) - earlier_faults:
            raise _cut_short()
    return Chains(columns, np.concatenate(parts).reshape(2, settings.draws, -1))


def generate(
    program: Program, data: dict[str, Any], chains: Chains, seed: int, label: str = "Forecasting"
) -> Arrays:
    """Generated quantities by chain and draw, flattened beyond those in Stan's column order."""
    # CmdStan ignores `id` here (stan-dev/stan 3401), so each chain needs a seed of its own.
    seeds = np.random.SeedSequence(seed).generate_state(len(chains.values)).tolist()
    with _workspace(data) as folder, progress_bar(label, len(chains.values)) as bar:
        commands = [
            _on_draws(program, chains, folder, chain, "generate_quantities fitted_params")
            + _common(folder, chain, seeds[chain], digits=7)
            for chain in range(len(chains.values))
        ]

        def collect(chain: int) -> Arrays:
            quantities = _read_quantities(folder / f"{chain}.csv", chains.values.shape[1])
            bar.update()
            return quantities

        parts = run_all(commands, collect)
    return {name: np.stack([part.pop(name) for part in parts]) for name in list(parts[0])}


def log_density(program: Program, data: dict[str, Any], chains: Chains) -> Floats:
    """Of each draw's parameters as declared, up to a constant, by chain and draw."""
    with _workspace(data) as folder:
        commands = [
            _on_draws(program, chains, folder, chain, "log_prob jacobian=0 constrained_params")
            + _common(folder, chain, seed=0, digits=9)
            for chain in range(len(chains.values))
        ]
        draws = chains.values.shape[1]
        found = run_all(commands, lambda chain: _read_chain(folder / f"{chain}.csv", draws))
    return np.stack([values[:, 0] for _, values in found])


def densities_at_start(program: Program, datasets: Sequence[dict[str, Any]]) -> list[float]:
    """The log density under each set of data, all at one arbitrary point. NaN where it fails."""
    standing_still = "sample num_warmup=0 num_samples=1 adapt engaged=0 algorithm=hmc engine=nuts"
    method = [str(executable(program)), *standing_still.split(), "max_depth=1", "stepsize=1e-9"]
    with ExitStack() as stack:
        folders = [stack.enter_context(_workspace(data)) for data in datasets]

        def density(number: int) -> float:
            file = folders[number] / "0.csv"
            return float(_read_chain(file, 1)[1][0, 0]) if _rows_in(file) else np.nan

        commands = [[*method, "init=1", *_common(folder, 0, 1, digits=15)] for folder in folders]
        return run_all(commands, density, faults=[])


def _on_draws(program: Program, chains: Chains, folder: Path, chain: int, method: str) -> list[str]:
    """Write one chain's parameters, and start the command that runs a method on them."""
    file = folder / f"draws-{chain}.csv"
    wanted = chains.columns_of(program.declared.parameters)
    header = ",".join(chains.columns[i] for i in wanted)
    np.savetxt(file, chains.values[chain][:, wanted], "%.12g", ",", header=header, comments="")
    *words, option = method.split()
    return [str(executable(program)), *words, f"{option}={file}"]


@contextmanager
def _workspace(data: dict[str, Any]) -> Iterator[Path]:
    with temporary_folder() as folder:
        write_stan_json(str(folder / "data.json"), data)
        yield folder


def _common(folder: Path, chain: int, seed: int, digits: int) -> list[str]:
    return [
        *(f"id={chain + 1}", "random", f"seed={seed}", "data", f"file={folder / 'data.json'}"),
        *("output", f"file={folder / f'{chain}.csv'}", f"sig_figs={digits}", "refresh=25"),
    ]


def _rows_in(path: Path) -> int:
    """How far a process got before it stopped."""
    if not path.exists():
        return 0
    with path.open() as file:
        return max(0, sum(line[0] != "#" for line in file) - 1)


@contextmanager
def _output(path: Path) -> Iterator[tuple[str, Iterator[str]]]:
    """The header and the rows. A file cut inside its last number would parse, so look first."""
    if not path.exists() or not path.stat().st_size:
        raise _cut_short()
    with path.open("rb") as raw:
        raw.seek(-1, os.SEEK_END)
        if raw.read() != b"\n":
            raise _cut_short()
    with path.open() as file:
        lines = (line for line in file if line[0] != "#")
        header, first = next(lines, ""), next(lines, "")
        if not first:
            raise _cut_short()
        yield header.strip(), itertools.chain([first], lines)


def _cut_short() -> MachineError:
    return failed_write(temporary_root(), "Stan's output was cut short, as it is on a full disk")


def _unread(program: Program) -> set[str]:
    """Hidden variables can be large, and only the parameters among them are needed again."""
    return {*program.header.hidden} - program.declared.parameters.keys()


def _read_chain(path: Path, draws: int, unread: Collection[str] = ()) -> tuple[list[str], Floats]:
    with _output(path) as (header, rows):
        names = header.split(",")
        kept = [i for i, name in enumerate(names) if name.split(".")[0] not in unread]
        values = np.loadtxt(rows, delimiter=",", usecols=kept, ndmin=2)
    if len(values) < draws:
        raise _cut_short()
    return [names[i] for i in kept], values


def _read_quantities(path: Path, draws: int) -> Arrays:
    with _output(path) as (names, rows):
        header, values = "," + names, np.loadtxt(rows, np.float32, delimiter=",", ndmin=2)
    if len(values) < draws:
        raise _cut_short()
    path.unlink()
    # The header can hold millions of names, so count each variable's and skip to the next.
    quantities, start, column = {}, 0, 0
    while start >= 0:
        name = header[start + 1 : start + 200].split(",")[0].split(".")[0]
        count = header.count(f",{name}.")
        quantities[name] = values[:, column : column + count] if count else values[:, column]
        column += max(count, 1)
        start = header.find(",", (header.rfind(f",{name}.") if count else start) + 1)
    return quantities
