"""What several columns together say about how a screen was laid out."""

import math
from collections.abc import Sequence
from itertools import combinations

import numpy as np

from screenvoi.arrays import Floats, Indices, distinct
from screenvoi.reading.columns import Column

TOO_RARE_FOR_CHANCE = 1e-3
REPEATS_DISAGREE = 12  # points of yield, or half the spread of the screen if that is less


def groups(columns: Sequence[Column], rows: int) -> Indices:
    """For each row, a number shared by the rows that agree in all these columns."""
    if not columns:
        return np.zeros(rows, np.intp)
    return distinct(np.column_stack([column.codes for column in columns]))[1]


def combinations_run(columns: Sequence[Column], rows: int) -> int:
    return int(groups(columns, rows).max()) + 1


def is_full_grid(columns: Sequence[Column]) -> bool:
    """Was nearly every combination of their levels run, and about equally often?"""
    rows, size = len(columns[0].cells), math.prod(len(column.counts) for column in columns)
    if size > 1.2 * rows:
        return False
    counts = np.bincount(groups(columns, rows))
    usual = np.median(counts)
    return bool(np.sum(np.abs(counts - usual) <= 0.25 * usual - 0.01) >= 0.85 * size)


def full_grid_among(known: Sequence[Column], others: Sequence[Column]) -> list[Column]:
    """The known factors and whichever others cross them, if together they account for the rows."""
    grid = list(known)
    for column in sorted(others, key=unevenness):
        if column.counts.min() > 1 and is_full_grid([*grid, column]):
            grid.append(column)
    if not grid or not is_full_grid(grid):
        return []
    rows = len(grid[0].cells)
    conditions = combinations_run(grid, rows)
    return grid if conditions >= 4 and rows <= 4.2 * conditions else []


def unevenness(column: Column) -> float:
    return float(column.counts.std() / column.counts.mean())


def is_one_at_a_time(columns: Sequence[Column]) -> bool:
    """Does each reaction differ in one column at most from one before it, most staying put?"""
    if len(columns) < 2 or (rows := len(columns[0].cells)) > 500:
        return False
    codes = np.column_stack([column.codes for column in columns])
    differences = (codes[:, None] != codes).sum(2)
    near = [differences[row, :row].min() <= 1 for row in range(1, rows)]
    changes = sum(len(column.counts) - 1 for column in columns)
    return all(near) and combinations_run(columns, rows) <= changes + 3


def varies_alone(column: Column, others: Sequence[Column]) -> bool:
    """Is there one series of reactions in which only it changes, and does it rest elsewhere?"""
    series = groups(others, len(column.cells))
    for number in np.flatnonzero(np.bincount(series) >= len(column.counts)):
        inside, outside = column.codes[series == number], column.codes[series != number]
        covers = len(set(inside)) == len(column.counts) >= len(inside) - 1
        if covers and len(outside) > 2 and np.count_nonzero(np.diff(outside)) <= 1:
            return True
    return False


def chance_of_deciding(source: Column, column: Column) -> float:
    """How likely a shuffled `column` is to be fixed by `source`, as it is; 1 if it is not fixed."""
    rows = len(column.cells)
    if combinations_run([source, column], rows) > len(source.counts):
        return 1
    if len(source.counts) == len(column.counts):
        alike = [*column.counts, *np.bincount(column.counts)[1:]]
        return math.exp(sum(math.lgamma(count + 1) for count in alike) - math.lgamma(rows + 1))
    shares = column.counts / rows
    return float(np.prod([np.sum(shares**count) for count in source.counts]))


def calculated_from(column: Column, others: Sequence[Column]) -> list[Column]:
    """The one to three columns of which it is a weighted sum or a product, if there are any."""
    numeric = [other for other in others if other.numbers][:12]
    for size in (1, 2, 3):
        for sources in combinations(numeric, size):
            table = np.column_stack([_values(each) for each in (column, *sources)])
            table = np.unique(table[np.isfinite(table).all(1)], axis=0)
            # With few distinct rows, as when one factor changes at a time, anything fits.
            if len(table) < size + 4 or len(table) < np.linalg.matrix_rank(table - table[0]) + 3:
                continue
            if _is_linear(table) or ((table > 0).all() and _is_linear(np.log(table))):
                return list(sources)
    return []


def _values(column: Column) -> Floats:
    return np.array([(column.numbers or {}).get(cell, np.nan) for cell in column.cells])


def _is_linear(table: Floats) -> bool:
    """Is its first column a weighted sum of the others, but for rounding?"""
    target, sources = table[:, 0] - table[:, 0].mean(), table[:, 1:] - table[:, 1:].mean(0)
    residual = target - sources @ np.linalg.lstsq(sources, target)[0]
    return bool(np.abs(residual).max() < 0.02 * np.ptp(target))


def rank_correlation(first: Floats, second: Floats) -> float:
    both = np.isfinite(first) & np.isfinite(second)
    if both.sum() < 6 or not (np.ptp(first[both]) and np.ptp(second[both])):
        return 0
    ranks = []
    for values in (first[both], second[both]):
        ordered = np.sort(values)
        ranks.append(ordered.searchsorted(values, "left") + ordered.searchsorted(values, "right"))
    return float(np.corrcoef(ranks).flat[1])


def share_explained(column: Column, factors: Sequence[Column]) -> float:
    """Of its variance, by the factors' separate effects, beyond what chance would explain.

    A result depends on the factors. Another factor crosses them, and so does not.
    """
    known = np.isfinite(column.readings)
    terms: list[Floats] = [np.ones(len(known))]
    for factor in factors:
        if factor.numbers:
            terms.append(np.where(np.isnan(values := _values(factor)), 0, values))
        else:
            terms += [1.0 * (factor.codes == code) for code in range(1, len(factor.counts))]
    design, values = np.column_stack(terms)[known], column.readings[known]
    if (spare := len(values) - len(terms)) < 6 or not np.ptp(values):
        return 0
    residual = values - design @ np.linalg.lstsq(design, values)[0]
    unexplained = residual @ residual / spare / values.var(ddof=1)
    return float(1 - unexplained * (1 + 2 * math.sqrt(2 / spare)))


def tells_all_apart(column: Column, factors: Sequence[Column]) -> bool:
    """Does it account for nearly all the rows that the factors alone would call replicates?"""
    rows = len(column.cells)
    without, with_it = combinations_run(factors, rows), combinations_run([*factors, column], rows)
    return with_it > without and rows - with_it <= 0.1 * (rows - without)


def sorts_the_yields(column: Column, yields: Floats) -> bool:
    """Do its three or more levels cut the yields into ranges that do not overlap?"""
    measured = np.isfinite(yields)
    in_order = column.codes[measured][np.argsort(yields[measured])]
    cuts, levels = np.count_nonzero(np.diff(in_order)), len(set(in_order))
    return bool(3 <= levels == cuts + 1 <= len(in_order) / 3)


def splits_repeats(column: Column, factors: Sequence[Column], yields: Floats) -> float:
    """The share of rows that only this column tells from another whose yield is far from theirs."""
    if not (measured := np.isfinite(yields)).any():
        return 0
    group, yields = groups(factors, len(yields))[measured], yields[measured]
    spread, varies = _ranges(group, yields), _ranges(group, column.codes[measured]) > 0
    disagree = spread > min(REPEATS_DISAGREE, float(np.ptp(yields)) / 2)
    return float(np.mean((varies & disagree)[group]))


def _ranges(group: Indices, values: Floats | Indices) -> Floats:
    low, high = np.full(group.max() + 1, np.inf), np.full(group.max() + 1, -np.inf)
    np.minimum.at(low, group, values)
    np.maximum.at(high, group, values)
    return high - low


def is_written_once_a_block(column: Column, others: Sequence[Column]) -> bool:
    """Does each filled cell open a block of blanks, over which the rest of the screen repeats?"""
    starts = [row for row, cell in enumerate(column.cells) if cell]
    lengths = np.diff([*starts, len(column.cells)])
    if not could_be_ditto(column) or len(starts) < 2 or lengths.min() < 2 or np.ptp(lengths):
        return False
    blocks = (other.codes.reshape(len(starts), -1) for other in others if other is not column)
    repeating = any((block == block[0]).all() and np.ptp(block[0]) for block in blocks)
    return repeating or len(column.names) == len(starts) > 2


def could_be_ditto(column: Column) -> bool:
    """Whoever leaves out repeats fills in the first row, and writes no value twice running."""
    written = column.codes[np.array([bool(cell) for cell in column.cells])]
    return bool(column.cells[0]) and bool(np.diff(written).all())
