"""The files that a Stan process reads and writes."""

import itertools
import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from stanio import write_stan_json

from screenvoi.arrays import Floats
from screenvoi.engine.chains import Arrays
from screenvoi.engine.program import Program
from screenvoi.errors import MachineError
from screenvoi.scratch import failed_write, temporary_folder, temporary_root


@contextmanager
def workspace(data: dict[str, Any]) -> Iterator[Path]:
    with temporary_folder() as folder:
        write_stan_json(str(folder / "data.json"), data)
        yield folder


def common_options(folder: Path, chain: int, seed: int, digits: int) -> list[str]:
    return [
        *(f"id={chain + 1}", "random", f"seed={seed}", "data", f"file={folder / 'data.json'}"),
        *("output", f"file={folder / f'{chain}.csv'}", f"sig_figs={digits}", "refresh=25"),
    ]


def rows_in(path: Path) -> int:
    """How far a process got before it stopped."""
    if not path.exists():
        return 0
    with path.open() as file:
        return max(0, sum(line[0] != "#" for line in file) - 1)


@contextmanager
def _output(path: Path) -> Iterator[tuple[str, Iterator[str]]]:
    """The header and the rows. A file cut inside its last number would parse, so look first."""
    if not path.exists() or not path.stat().st_size:
        raise cut_short()
    with path.open("rb") as raw:
        raw.seek(-1, os.SEEK_END)
        if raw.read() != b"\n":
            raise cut_short()
    with path.open() as file:
        lines = (line for line in file if line[0] != "#")
        header, first = next(lines, ""), next(lines, "")
        if not first:
            raise cut_short()
        yield header.strip(), itertools.chain([first], lines)


def cut_short() -> MachineError:
    return failed_write(temporary_root(), "Stan's output was cut short, as it is on a full disk")


def unread_variables(program: Program) -> set[str]:
    """Hidden variables can be large, and only the parameters among them are needed again."""
    return {*program.header.hidden} - program.declared.parameters.keys()


def read_chain(path: Path, draws: int, unread: Collection[str] = ()) -> tuple[list[str], Floats]:
    with _output(path) as (header, rows):
        names = header.split(",")
        kept = [i for i, name in enumerate(names) if name.split(".")[0] not in unread]
        values = np.loadtxt(rows, delimiter=",", usecols=kept, ndmin=2)
    if len(values) < draws:
        raise cut_short()
    return [names[i] for i in kept], values


def read_quantities(path: Path, draws: int) -> Arrays:
    with _output(path) as (names, rows):
        header, values = "," + names, np.loadtxt(rows, np.float32, delimiter=",", ndmin=2)
    if len(values) < draws:
        raise cut_short()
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
