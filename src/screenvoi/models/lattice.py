"""Lay conditions on the lattice on which Stan draws them most cheaply."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from screenvoi.arrays import Codes, Indices, distinct

FEW_POINTS = 150_000


@dataclass(frozen=True)
class Axis:
    factors: list[int]
    levels: Codes  # one row for each position
    position: Indices  # of each point


def lattice_data(
    points: Codes, known: int, part_sizes: list[int], pair_tables: list[Indices], surfaces: int
) -> dict[str, Any]:
    """The last section of stan/data/lattice.stan. The first `known` points have results."""
    runs = len(points)
    points = (
        points if runs else np.zeros((1, len(pair_tables)), np.int16)
    )  # an axis needs a position
    groupings = _groupings(points)
    options = ([_axis(points, group) for group in grouping if group] for grouping in groupings)
    axes = min(options, key=lambda axes: _cost([len(a.levels) for a in axes], surfaces))
    sizes = [len(axis.levels) for axis in axes]
    factor_axis = np.zeros(points.shape[1], int)
    axis_level = np.zeros((points.shape[1], max(sizes)), int)
    for number, axis in enumerate(axes):
        factor_axis[axis.factors] = number
        axis_level[axis.factors, : len(axis.levels)] = axis.levels.T
    cell = np.ravel_multi_index([axis.position for axis in axes], sizes, order="F")
    entries = np.concatenate([table.ravel() for table in pair_tables]) + 1
    n_levels = [len(table) for table in pair_tables]
    layout = (sizes, factor_axis + 1, axis_level + 1, cell[:runs] + 1)
    return {
        "n_table_entries": len(entries),
        "n_axes": len(axes),
        "longest_axis": max(sizes),
        "lattice": (part_sizes, n_levels, entries, points[:known].T + 1, *layout),
    }


def _groupings(points: Codes) -> list[list[list[int]]]:
    """An axis a factor suits a full grid, one axis a short list, and a few what lies between."""
    counts = [np.count_nonzero(np.bincount(column)) for column in points.T]
    groupings = []
    for n_axes in sorted({1, 2, 3, len(counts)}):
        groups: list[list[int]] = [[] for _ in range(n_axes)]
        for factor in np.argsort(counts)[::-1].tolist():
            min(groups, key=lambda group: math.prod(counts[f] for f in group)).append(factor)
        groupings.append(groups)
    if len(points) <= FEW_POINTS:  # a crossed sample, or a short list on every substrate
        everything = list(range(len(counts)))
        groupings += [[everything[:cut], everything[cut:]] for cut in everything[1:]]
        groupings += [[[f], everything[:f] + everything[f + 1 :]] for f in everything[1:-1]]
    return groupings


def _axis(points: Codes, factors: list[int]) -> Axis:
    first, position = distinct(points[:, factors])
    return Axis(factors, points[first][:, factors], position)


def _cost(sizes: list[int], surfaces: int) -> float:
    """Roughly, nanoseconds for each posterior draw."""
    setup = sum(0.02 * size**3 + 25 * size**2 for size in sizes)
    return setup + surfaces * math.prod(sizes) * (30 + sum(8 + 0.2 * size for size in sizes))
