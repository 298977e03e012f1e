"""Cut a large screen into blocks, because the exact likelihood costs the cube of its rows."""

import numpy as np
from numpy.typing import NDArray

from screenvoi.study.candidates import Codes

ALWAYS_EXACT = 128
LARGEST_EXACT = 512  # worth the minutes that it takes when the decision could turn on it
LARGEST_BLOCK = 48


def blocks_of(levels: Codes, exact: bool = False) -> list[NDArray[np.intp]]:
    """Row numbers in blocks. Each block keeps near neighbours and varies every factor."""
    rows = np.arange(len(levels))
    if exact or len(rows) <= ALWAYS_EXACT:
        return [rows] if len(rows) else []
    return _halve(levels, rows, -(-len(rows) // LARGEST_BLOCK))


def _halve(levels: Codes, rows: NDArray[np.intp], pieces: int) -> list[NDArray[np.intp]]:
    if pieces == 1:
        return [np.sort(rows)]
    richest = np.argmax([len(np.unique(column)) for column in levels[rows].T])
    ordered = rows[np.argsort(levels[rows, richest], kind="stable")]
    left = pieces // 2
    cut = len(rows) * left // pieces
    return _halve(levels, ordered[:cut], left) + _halve(levels, ordered[cut:], pieces - left)
