"""The kinds of array that pass between packages, and finding rows in tables of level numbers."""

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.floating]
type Indices = NDArray[np.intp]
type Mask = NDArray[np.bool_]
type Sides = NDArray[np.int8]  # of a censored result: -1 below its value, 0 exact, 1 above
type Codes = NDArray[np.int16]  # one row a condition, one level number a factor

NO_CONDITIONS: Indices = np.zeros(0, np.intp)


def distinct(codes: NDArray[np.integer]) -> tuple[Indices, Indices]:
    """Where each distinct row first stands, in sorted order, and each row's place among those."""
    key = np.zeros(len(codes), np.int64)
    for column in codes.T:
        if key.max(initial=0) > 2**40:
            key = np.unique(key, return_inverse=True)[1]
        key = key * (int(column.max(initial=0)) + 1) + column
    return np.unique(key, return_index=True, return_inverse=True)[1:]


def positions(conditions: NDArray[np.integer], wanted: NDArray[np.integer]) -> Indices:
    """The row of `conditions` for each wanted condition, or -1 where there is none."""
    place = distinct(np.vstack([conditions, wanted]))[1]
    row = np.full(len(place), -1)
    row[place[: len(conditions)]] = np.arange(len(conditions))
    return row[place[len(conditions) :]]


def squared_distances(gram: Floats) -> tuple[Floats, float]:
    """From inner products, with the median of those that are not zero, or 0 if there are none."""
    distance = np.maximum(np.add.outer(*[np.diag(gram)] * 2) - 2 * gram, 0)
    apart = distance[distance > 1e-9 * np.abs(gram).max()]
    return distance, float(np.median(apart)) if apart.size else 0.0
