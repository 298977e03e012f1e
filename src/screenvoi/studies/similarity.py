"""How alike the levels of a factor are, from descriptors, families or structures."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from screenvoi.arrays import Floats, Indices, squared_distances
from screenvoi.errors import InputError, listing, optional_module
from screenvoi.reading.columns import Column
from screenvoi.reading.numbers import MISSING, numbers_in
from screenvoi.reading.sheets import Row
from screenvoi.reading.tables import Table, read_table, refuse
from screenvoi.reading.text import Level, Unreadable, fold, quantity
from screenvoi.studies.factors import Factor, level_code
from screenvoi.studies.knowledge import KnownValues
from screenvoi.studies.settings import Similarity

FEWEST_DESCRIBED = 3
TWINS, TWIN_CORRELATION = 0.999, 0.95  # levels correlated above the first get the second
_ODD_NUMBER = re.compile(r"[-+(]*\d[\d.,\s]*[-)]*")  # such as (0.19) or 1,476.7
type Gram = tuple[list[int], Floats]  # some levels, and inner products between them


def likeness(
    factor: Factor, given: Similarity, families: dict[str, list[Level]], folder: Path
) -> KnownValues:
    """Correlations between the levels: the mean over the sources given."""
    where = f"[similarity.{factor.name}]"
    if factor.numeric:
        raise InputError(f"{where} is for names; near numbers are alike already. Remove it.")
    sources, matrices, described = [], [], set[int]()
    for source, (codes, gram) in _sources(factor, given, families, folder):
        if len(codes) < FEWEST_DESCRIBED:
            raise InputError(
                f"In {where}, the file describes {len(codes)} of the levels, and it takes "
                f"{FEWEST_DESCRIBED}. Name them there as under [factors]: {listing(factor.labels)}."
            )
        matrices.append(np.eye(len(factor.levels)))
        matrices[-1][np.ix_(codes, codes)] = correlations(gram)
        sources.append(source)
        described |= set(codes)
    left = [label for code, label in enumerate(factor.labels) if code not in described]
    note = f" (none for {listing(left, 4)})" if left else ""
    return KnownValues(" and ".join(sources) + note, _kept_distinct(np.mean(matrices, 0)))


def _kept_distinct(correlation: Floats) -> Floats:
    """Two levels differ even where no source shows how, as with (R)- and (S)-BINAP.

    A level with such a twin gets some variance of its own, which keeps the matrix a valid one.
    """
    closest = (correlation - np.eye(len(correlation))).max(axis=1)
    shared = np.where(closest > TWINS, TWIN_CORRELATION, 1.0)
    return correlation * np.sqrt(np.outer(shared, shared)) + np.diag(1 - shared)


def correlations(gram: Floats) -> Floats:
    """Positive for levels nearer than usual, negative for those further, and zero on average.

    So a likeness says who borrows from whom, and not how much the factor matters.
    """
    count, (distance, usual) = len(gram), squared_distances(gram)
    if not usual:
        return np.eye(count)
    centre = np.eye(count) - 1 / count
    near = centre @ np.exp(-distance / usual) @ centre
    near /= np.sqrt(np.outer(np.diag(near), np.diag(near)))
    shift = max(0, -near[np.triu_indices(count, 1)].mean())
    return ((near + near.T) / 2 + shift) / (1 + shift)


def family_numbers(factor: Factor, families: dict[str, list[Level]]) -> Indices:
    """Each level's family, or -1."""
    if not families:
        raise InputError(
            f"The study has no families of {factor.name}. List them under "
            f'[families.{factor.name}], as in: biaryl = ["{factor.labels[0]}"].'
        )
    family = np.full(len(factor.levels), -1)
    for number, (name, levels) in enumerate(families.items()):
        where = f"families.{factor.name}.{name}"
        codes = [level_code(factor, level, where) for level in levels]
        if (family[codes] >= 0).any():
            raise InputError(f"{where} shares a level with another. Remove it.")
        family[codes] = number
    return family


def _sources(
    factor: Factor, given: Similarity, families: dict[str, list[Level]], folder: Path
) -> Iterator[tuple[str, Gram]]:
    if given.descriptors:
        table, rows = _rows_by_level(folder / given.descriptors, given.sheet, factor, [])
        features = _standardised(table, list(rows.values()), factor)
        source = f"{features.shape[1]:,} descriptors in {table.sheet.name}"
        yield source, (list(rows), features @ features.T)
    if given.families:
        family = family_numbers(factor, families)
        same = (family[:, None] == family) & (family >= 0)
        yield "families", (list(range(len(family))), np.maximum(same, np.eye(len(family))))
    if given.smiles:
        molecules = optional_module("screenvoi.studies.molecules", "SMILES need RDKit", "smiles")
        table, rows = _rows_by_level(folder / given.smiles, given.sheet, factor, ["smiles"])
        (column,), found, problems = table.columns(["smiles"]), {}, []
        for code, row in rows.items():
            try:
                if fold(row[column]) not in MISSING:
                    found[code] = molecules.molecule(row[column])
            except Unreadable as error:
                problems.append(f"{table.sheet.place(row, column)}: {error}")
        refuse(problems)
        compare = getattr(molecules, f"by_{given.method.replace('-', '_')}")
        source = f"structures in {table.sheet.name}, by {given.method.replace('-', ' ')}"
        yield source, (list(found), compare(list(found.values())) if found else np.eye(0))


def _rows_by_level(
    path: Path, tab: str | None, factor: Factor, needed: list[str]
) -> tuple[Table, dict[int, Row]]:
    """The file may describe other things too. A `factor` column says which rows are this one's."""
    table = read_table(path, [factor.name, *needed], tab)
    named = (table.column(name) for name in (factor.name, "level", "name"))
    column, owner = next((c for c in named if c is not None), 0), table.column("factor")
    rows: dict[int, Row] = {}
    for row in table.rows:
        with suppress(Unreadable):
            code = factor.code(factor.read(row[column]))
            if owner is not None and fold(row[owner]) != fold(factor.name):
                continue
            first = rows.setdefault(code, row)
            compared = table.columns(needed) or range(len(row.cells))
            if any(fold(first[c]) != fold(row[c]) for c in compared):
                raise InputError(
                    f"{table.sheet.name} describes {factor.name} '{row[column]}' differently in "
                    f"rows {first.line} and {row.line}. Keep one."
                )
    return table, rows


def _standardised(table: Table, rows: Sequence[Row], factor: Factor) -> Floats:
    """Each column of numbers that varies. A blank takes the column's mean."""
    columns = []
    for place, name in enumerate(table.header.cells):
        column = Column(name, [row[place] for row in rows])
        numeric = sum(bool(quantity(c) or _ODD_NUMBER.fullmatch(c)) for c in column.cells)
        if (
            2 * numeric > len(rows)
            and not column.header.is_bookkeeping
            and fold(name) != fold(factor.name)
        ):
            numbers = numbers_in(table.sheet, rows, place)
            if (spread := np.nanstd(numbers)) > 1e-9 * np.nanmax(np.abs(numbers)):
                columns.append(np.nan_to_num((numbers - np.nanmean(numbers)) / spread))
    if not columns and len(rows) >= FEWEST_DESCRIBED:
        raise InputError(
            f"{table.sheet.name} has no column of numbers that differ between the levels of "
            f"{factor.name}. For labels, use [families.{factor.name}] and `families = true`."
        )
    return np.array(columns).reshape(len(columns), len(rows)).T
