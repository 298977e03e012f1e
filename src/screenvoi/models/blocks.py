"""Cut a large screen into blocks, because the exact likelihood costs the cube of its rows."""

import numpy as np
from numpy.typing import NDArray

from screenvoi.study.candidates import Codes

LARGEST_EXACT = 400


def blocks_of(levels: Codes) -> list[NDArray[np.intp]]:
    """Row numbers in blocks. Each block keeps near neighbours and varies every factor."""
    rows = np.arange(len(levels))
    if len(rows) <= LARGEST_EXACT:
        return [rows] if len(rows) else []
    return _halve(levels, rows, -(-len(rows) // largest_block(len(rows))))


def largest_block(rows: int) -> int:
    """Small blocks bias the price downward, so they are as large as a few minutes allow."""
    return int(np.clip(128 * (1536 / rows) ** 0.7, 48, 256))


def _halve(levels: Codes, rows: NDArray[np.intp], pieces: int) -> list[NDArray[np.intp]]:
    if pieces == 1:
        return [np.sort(rows)]
    richest = np.argmax([len(np.unique(column)) for column in levels[rows].T])
    ordered = rows[np.argsort(levels[rows, richest], kind="stable")]
    left = pieces // 2
    cut = len(rows) * left // pieces
    return _halve(levels, ordered[:cut], left) + _halve(levels, ordered[cut:], pieces - left)
