"""Run Stan binaries side by side, and leave none running however the caller stops.

cmdstanpy's own runner cannot be told to stop, and is slower at forecasts: see docs/evidence.md.
"""

import os
import re
import signal
import subprocess
import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from importlib import import_module
from pathlib import Path

from screenvoi import interrupts
from screenvoi.engine.helper_threads import PATIENCE, is_abandoned
from screenvoi.errors import MachineError, SamplerError
from screenvoi.scratch import MOVE_TEMPORARY, failed_write, temporary_root

_ITERATION = re.compile(r"Iteration:\s*(\d+)")
# Otherwise glibc hands every large matrix back to the system and asks again at the next gradient.
_KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(2**25), "MALLOC_TRIM_THRESHOLD_": str(2**28)}
# All that C++ says of a failed write: GNU's words, then LLVM's.
_STREAM_FAILURE = re.compile(r"basic_ios::clear|ios_base::clear")
_CRASHES = {signal.SIGABRT, signal.SIGBUS, signal.SIGFPE, signal.SIGILL, signal.SIGSEGV}
_LESS_MEMORY = "Free some memory, or set SCREENVOI_CORES=1 to run fewer processes at once."

NICENESS = 10

_to_import: list[str] = []


def import_meanwhile(*modules: str) -> None:
    """Slow imports that are needed only afterwards are made while Stan runs, the latest first."""
    _to_import[:0] = modules


def available_cores() -> int:
    if limit := os.environ.get("SCREENVOI_CORES", ""):
        return max(1, int(limit))
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def run_all[T](
    commands: Sequence[Sequence[str]],
    collect: Callable[[int], T],
    advance: Callable[[int], object] = lambda iterations: None,
    per_core: int = 1,
    faults: list[SamplerError] | None = None,
    with_imports: bool = True,
) -> list[T]:
    """Run each command, then `collect` its output by its number.

    Given `faults`, a program's errors are added to it, and its output is collected all the same.
    A run that would be over long before a slow import can leave those to the next.
    """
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
            # Python can use only one core, so it must not also wait its turn.
            with suppress(OSError):
                os.setpriority(os.PRIO_PROCESS, process.pid, os.nice(0) + NICENESS)
        try:
            _follow(process, advance)
        except SamplerError as fault:
            if faults is None:
                raise
            faults.append(fault)
        return collect(number)

    with ThreadPoolExecutor(per_core * available_cores()) as pool:
        try:
            jobs = [pool.submit(run, number) for number in range(len(commands))]
            importing = with_imports and threading.current_thread() is threading.main_thread()
            while importing and _to_import and not all(job.done() for job in jobs):
                import_module(_to_import.pop(0))
            return [_result(job) for job in jobs]
        finally:
            with lock:
                stopping.set()
                for process in started:
                    process.kill()


def _result[T](job: Future[T]) -> T:
    while not is_abandoned():
        interrupts.stop_if_received()
        if wait([job], timeout=PATIENCE).done:
            return job.result()
    raise SamplerError("Stopped.")


def _follow(process: subprocess.Popen[str], advance: Callable[[int], object]) -> None:
    reached, said = 0, deque[str](maxlen=12)
    with process:
        for line in process.stdout or ():
            if found := _ITERATION.match(line):
                advance(int(found[1]) - reached)
                reached = int(found[1])
            elif line.strip() and not line.startswith(" "):
                said.append(line.strip())
    if process.returncode and any(map(_STREAM_FAILURE.search, said)):
        raise failed_write(temporary_root(), "a write by Stan failed, as it does on a full disk")
    if any("std::bad_alloc" in line for line in said):
        raise MachineError(f"Stan ran out of memory. {_LESS_MEMORY}")
    check_signal(process.returncode, temporary_root())
    faults = [line for line in said if "Exception" in line]
    last_words = "\n".join(faults[-1:] or list(said)[-3:])
    if process.returncode < 0:
        raise SamplerError(
            f"Stan crashed with {_signal_name(-process.returncode)}. If the program is your own, "
            f"check its sizes and indices. Its last words:\n{last_words}"
        )
    # Generated quantities report an exception and carry on, so the status alone does not tell.
    if process.returncode or (faults and "generate_quantities" in process.args):  # type: ignore[operator]
        raise SamplerError(f"Stan stopped: {last_words}")


def check_signal(status: int, folder: Path, move: str = MOVE_TEMPORARY) -> None:
    """Raise if a process that writes to `folder` was ended from outside."""
    if status >= 0 or -status in _CRASHES:
        return
    if -status == signal.SIGXFSZ:
        raise failed_write(folder, "Stan reached the limit on file size (SIGXFSZ)", move)
    if -status == signal.SIGKILL:
        advice = f"The system does that when memory runs out. {_LESS_MEMORY}"
    elif -status == signal.SIGXCPU:
        advice = "Raise the limit on processor time (`ulimit -t`)."
    else:
        advice = "Something outside screenvoi sent it. Run the command again."
    raise MachineError(f"Stan was killed by {_signal_name(-status)}. {advice}")


def _signal_name(number: int) -> str:
    return next((known.name for known in signal.Signals if known == number), f"signal {number}")
