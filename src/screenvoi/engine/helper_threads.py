"""Threads that an interrupt does not reach, and that must be told to stop their processes."""

import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar

PATIENCE = 0.1  # seconds that a thread waits for a process before it asks `is_abandoned` again

_abandoned: ContextVar[threading.Event | None] = ContextVar("abandoned", default=None)


@contextmanager
def helper_threads(count: int) -> Iterator[ThreadPoolExecutor]:
    """Their work is abandoned when the block is left."""
    left = threading.Event()
    with ThreadPoolExecutor(count, initializer=_abandoned.set, initargs=(left,)) as pool:
        try:
            yield pool
        finally:
            left.set()


def is_abandoned() -> bool:
    return bool((left := _abandoned.get()) and left.is_set())
