"""Ctrl-C and termination stop a command, wherever they land.

Raising KeyboardInterrupt is not enough. Python discards it in a finaliser, which every import
runs, and a library may catch it or turn it into another error. So the signal is also remembered,
and acted on at each wait for a process and before any file is put in place.
"""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

STOPS = (signal.SIGINT, signal.SIGTERM)

_received = False


def end_at_once() -> None:
    """For the moments when there is nothing to tidy up."""
    for stop in STOPS:
        signal.signal(stop, signal.SIG_DFL)


def listen() -> None:
    """From now on an interrupt is raised and remembered, and a discarded one prints nothing."""

    def report(error: Any) -> None:
        if not _received:
            sys.__unraisablehook__(error)

    sys.unraisablehook = report
    for stop in STOPS:
        signal.signal(stop, _interrupt)


def _interrupt(*_: object) -> NoReturn:
    global _received
    _received = True
    raise KeyboardInterrupt


def received() -> bool:
    return _received


def stop_if_received() -> None:
    if _received:
        raise KeyboardInterrupt


@contextmanager
def held_back() -> Iterator[None]:
    """The block either does not start, or runs to its end before an interrupt takes effect."""
    stop_if_received()
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    held: list[int] = []
    usual = [signal.signal(stop, lambda number, _: held.append(number)) for stop in STOPS]
    try:
        yield
    finally:
        for stop, handler in zip(STOPS, usual, strict=True):
            signal.signal(stop, handler)
        for number in held:
            signal.raise_signal(number)
