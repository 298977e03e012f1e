"""Cut the largest screens into parts, because the exact likelihood costs the cube of its runs."""

import numpy as np

from screenvoi.arrays import Codes, Indices

LARGEST_WHOLE = 1536
LARGEST_PART = 1024


def parts_of(levels: Codes, largest: int | None = None) -> list[Indices]:
    """Row numbers in parts. Each part keeps near neighbours and varies every factor."""
    rows = np.arange(len(levels))
    largest = largest or (LARGEST_WHOLE if len(rows) <= LARGEST_WHOLE else LARGEST_PART)
    return _halve(levels, rows, -(-len(rows) // largest)) if len(rows) else []


def _halve(levels: Codes, rows: Indices, pieces: int) -> list[Indices]:
    if pieces == 1:
        return [np.sort(rows)]
    richest = np.argmax([len(np.unique(column)) for column in levels[rows].T])
    ordered = rows[np.argsort(levels[rows, richest], kind="stable")]
    left = pieces // 2
    cut = len(rows) * left // pieces
    return _halve(levels, ordered[:cut], left) + _halve(levels, ordered[cut:], pieces - left)
