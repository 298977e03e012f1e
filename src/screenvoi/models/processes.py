"""Run Stan binaries side by side, and leave none running however the caller stops.

cmdstanpy's own runner cannot be told to stop, and it parses a forecast twice, at full precision.
"""

import os
import re
import subprocess
import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext, suppress

from screenvoi.errors import SamplerError

_ITERATION = re.compile(r"Iteration:\s*(\d+)")
# Otherwise glibc hands every large matrix back to the system and asks again at the next gradient.
_KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(2**25), "MALLOC_TRIM_THRESHOLD_": str(2**28)}


def available_cores() -> int:
    if limit := os.environ.get("SCREENVOI_CORES", ""):
        return max(1, int(limit))
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def run_all[T](
    commands: Sequence[Sequence[str]],
    collect: Callable[[int], T],
    advance: Callable[[int], object] = lambda iterations: None,
    per_core: int = 1,
    strict: bool = True,
) -> list[T]:
    """Run each command, then `collect` its output by its number: unless `strict`, come what may."""
    started: list[subprocess.Popen[str]] = []
    lock, stopping = threading.Lock(), threading.Event()

    def run(number: int) -> T:
        with lock:
            if stopping.is_set():
                raise SamplerError("Stopped.")
            process = subprocess.Popen(
                commands[number],
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
                env=_KEEP_MEMORY | os.environ,
            )
            started.append(process)
        with nullcontext() if strict else suppress(SamplerError):
            _follow(process, advance)
        return collect(number)

    with ThreadPoolExecutor(per_core * available_cores()) as pool:
        try:
            return list(pool.map(run, range(len(commands))))
        finally:
            with lock:
                stopping.set()
                for process in started:
                    process.kill()


def _follow(process: subprocess.Popen[str], advance: Callable[[int], object]) -> None:
    reached, said = 0, deque[str](maxlen=12)
    with process:
        for line in process.stdout or ():
            if found := _ITERATION.match(line):
                advance(int(found[1]) - reached)
                reached = int(found[1])
            elif line.strip() and not line.startswith(" "):
                said.append(line.strip())
    faults = [line for line in said if "Exception" in line]
    # Generated quantities report an exception and carry on, so the status alone does not tell.
    if process.returncode or (faults and "generate_quantities" in process.args):  # type: ignore[operator]
        raise SamplerError("Stan stopped: " + "\n".join(faults[-1:] or list(said)[-3:]))
