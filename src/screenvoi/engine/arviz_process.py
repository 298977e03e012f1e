"""ArviZ's statistics on arrays, from a second process where a command has started one.

ArviZ takes as long to import as all that precedes sampling, during which a second core is idle.
"""

import multiprocessing
import sys
import threading
import warnings
from contextlib import suppress
from importlib import import_module
from multiprocessing.connection import Connection
from typing import Any

ARVIZ = "arviz_stats.base"

_connection: Connection | None = None
_one_at_a_time = threading.Lock()


def start() -> None:
    """It forks, so it must come before any thread, signal handler or numerical library."""
    global _connection
    _connection, theirs = multiprocessing.Pipe()
    context = multiprocessing.get_context("fork")
    with theirs, suppress(OSError):
        context.Process(target=_serve, args=(theirs, _connection), daemon=True).start()


def still_to_import() -> list[str]:
    return [] if _connection else [ARVIZ]


def statistic(name: str, *arguments: Any, **options: Any) -> Any:
    """From this process if there is no other, or if that one has died."""
    if _connection:
        with _one_at_a_time, suppress(EOFError, OSError):
            _connection.send((name, arguments, options))
            if isinstance(answer := _connection.recv(), ValueError):
                raise answer
            return answer
    return _computed(name, arguments, options)


def _computed(name: str, arguments: tuple[Any, ...], options: dict[str, Any]) -> Any:
    with import_module("numpy").errstate(all="ignore"):
        return getattr(import_module(ARVIZ).array_stats, name)(*arguments, **options)


def _serve(requests: Connection, parents_end: Connection) -> None:
    parents_end.close()  # so that the parent's death ends the requests
    warnings.simplefilter("ignore")  # callers judge the figures themselves
    # ArviZ works on arrays without xarray, and then imports in two thirds of the time.
    sys.modules["xarray"] = None  # type: ignore[assignment]
    with suppress(Exception):  # the parent then computes it, and meets the same error
        import_module(ARVIZ)
        while True:
            try:
                answer = _computed(*requests.recv())
            except ValueError as refusal:
                answer = refusal
            requests.send(answer)
