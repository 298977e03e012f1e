"""The progress of long steps, on standard error once a caller turns it on."""

import logging
import sys
import threading
from collections.abc import Iterable

from tqdm import tqdm

log = logging.getLogger("screenvoi")


class _Bar(tqdm):
    _lock = threading.RLock()  # tqdm's own spans processes, and starts one to look after it


def show_progress() -> None:
    """Report progress on standard error, as the command line does."""
    if not log.handlers:
        log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)


def progress_bar(label: str, total: int = 0, done: int = 0, over: Iterable | None = None) -> tqdm:
    """A bar that appears only if the step turns out to be slow. It can be iterated `over`."""
    return _Bar(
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
