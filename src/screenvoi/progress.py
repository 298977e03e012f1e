"""Long steps: their progress, on standard error once a caller turns it on, and use of the wait."""

import logging
import sys
from collections.abc import Iterable
from functools import cache
from importlib import import_module
from threading import Thread

from tqdm import tqdm

log = logging.getLogger("screenvoi")


def show_progress() -> None:
    if not log.handlers:
        log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)


def progress_bar(label: str, total: int = 0, done: int = 0, over: Iterable | None = None) -> tqdm:
    """A bar that appears only if the step turns out to be slow. It can be iterated `over`."""
    return tqdm(
        over,
        desc=label,
        total=total or None,
        initial=done,
        disable=not log.isEnabledFor(logging.INFO),
        delay=2,
        leave=False,
        mininterval=0.2 if sys.stderr.isatty() else 15,
        bar_format="{desc}: {percentage:3.0f}% |{bar:24}| {elapsed} gone, {remaining} left",
    )


@cache
def import_meanwhile(module: str) -> None:
    """ArviZ and plotnine each take most of a second to import, which can pass while Stan runs."""
    Thread(target=import_module, args=[module]).start()
