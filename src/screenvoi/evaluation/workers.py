"""Run independent jobs on local cores or on a Dask cluster."""

import multiprocessing
import os
import signal
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Executor, ProcessPoolExecutor, as_completed
from contextlib import contextmanager

from screenvoi import interrupts
from screenvoi.engine.processes import available_cores
from screenvoi.errors import InputError, optional_module


def run_jobs[J, R](
    work: Callable[[J], R], jobs: Sequence[J], scheduler: str | None = None
) -> Generator[R]:
    """Results as they finish."""
    with _executor(scheduler) as executor:
        futures = [executor.submit(_on_one_core, work, job) for job in jobs]
        try:
            for future in as_completed(futures):
                yield future.result()
                interrupts.stop_if_received()
        finally:
            for future in futures:
                future.cancel()


def _on_one_core[J, R](work: Callable[[J], R], job: J) -> R:
    os.environ["SCREENVOI_CORES"] = "1"
    return work(job)


@contextmanager
def _executor(scheduler: str | None) -> Iterator[Executor]:
    if not scheduler:
        # Ctrl-C is the parent's to handle: it cancels the queue and lets the workers finish.
        context, ignore = multiprocessing.get_context("spawn"), (signal.SIGINT, signal.SIG_IGN)
        with ProcessPoolExecutor(available_cores(), context, signal.signal, ignore) as pool:
            yield pool
        return
    distributed = optional_module("distributed", "--scheduler needs Dask", "cluster")
    try:
        client = distributed.Client(scheduler, timeout=10)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {scheduler}: {error}.") from None
    with client:
        yield client.get_executor(pure=False, retries=1)
