"""A prediction for every condition, from a file that may cover only some of them."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from screenvoi.arrays import Floats, Indices, distinct, positions
from screenvoi.errors import InputError, listing
from screenvoi.reading.columns import Column, columns_of
from screenvoi.reading.numbers import numbers_in
from screenvoi.reading.tables import Table, read_table
from screenvoi.reading.text import Level, Unreadable, fold
from screenvoi.studies.factors import Factor
from screenvoi.studies.knowledge import KnownValues
from screenvoi.studies.response import BEST, WORST
from screenvoi.studies.settings import Predictor
from screenvoi.studies.study import Study

USUAL_COLUMNS = ("mean", "p_success")  # of a saved forecast, and of a ranking by precedent
FURTHEST = 4  # standard deviations; one wild value would otherwise become a sure winner
TOP_RANK = 5  # the forecast that stands for a screen's ceiling; those above it are partly luck
type Integers = NDArray[np.integer]


def predictor_file(given: Predictor, folder: Path) -> Path:
    path = folder / given.file
    return path / "predictions.csv" if path.is_dir() else path


def read_predictor(given: Predictor, study: Study) -> KnownValues:
    names = [*(f.name for f in study.factors), *filter(None, [given.column])]
    table = read_table(predictor_file(given, study.sources.folder), names, given.sheet)
    if not table.rows:
        raise InputError(f"{table.sheet.name} has no rows under its header. Add the predictions.")
    columns, places = columns_of(table), [table.column(f.name) for f in study.factors]
    if not (shared := {n: place for n, place in enumerate(places) if place is not None}):
        table.columns([factor.name for factor in study.factors])
    outcome = _value_column(table, columns, given.column, places)
    values = numbers_in(table.sheet, rows := table.rows, columns.index(outcome))
    filled = np.isfinite(values)

    theirs, ours, strays = [], [], []
    for number, place in shared.items():
        if (factor := study.factors[number]).numeric:
            settings = numbers_in(table.sheet, rows, place, f"Give each row's {factor.name}")
            codes, matching = _matched_settings(factor, settings)
        else:
            codes, matching = _matched_names(factor, columns[place].cells)
            strays += np.unique(np.array(columns[place].cells)[codes >= len(matching)]).tolist()
        theirs.append(codes[filled])
        ours.append(matching[study.conditions[:, number]])
    known, wanted = np.column_stack(theirs), np.column_stack(ours)
    scores = spread_over(known, values[filled], wanted)
    matched = positions(known + 1, wanted + 1) >= 0
    if not np.ptp(scores) > 1e-9 * np.abs(scores).max():
        raise InputError(
            f"'{outcome.name}' in {given.file} is the same for all of this study's conditions. "
            "Check that it names the levels as under [factors]."
        )
    top = None
    if (measured := table.column("measured")) is not None:  # a saved forecast
        seen = np.nan_to_num(numbers_in(table.sheet, rows, measured))[filled]
        _refuse_own_results(given, study, spread_over(known, seen, wanted))
        if fold(outcome.name) == "mean":
            # Good against bad carries over to another substrate better than the order of the best.
            scores = np.sqrt(scores - scores.min(initial=0))
            rank = min(TOP_RANK, 1 + int(filled.sum()) // 20)
            top = float(np.sort(values[filled])[-rank].clip(WORST, BEST))
    source = f"'{outcome.name}' in {given.file}, which names {matched.mean():.0%} of the conditions"
    absent = [f.name for f, place in zip(study.factors, places, strict=True) if place is None]
    if absent:
        source += f"; it has no column for {listing(absent, 3)}"
    if strays:
        source += f"; not in this study: {listing(strays, 3)}"
    return KnownValues(source, standardised(scores), top)


def standardised(scores: Floats) -> Floats:
    return np.clip((scores - scores.mean()) / scores.std(), -FURTHEST, FURTHEST)


def spread_over(known: Integers, values: Floats, wanted: Integers) -> Floats:
    """For each wanted row, the mean over known rows with its levels. A level of -1 matches any.

    Where there is none, the separate effects of its levels are added up.
    """
    found = np.full(len(wanted), values.mean() if len(values) else 0.0)
    if not len(values):
        return found
    for theirs, ours in zip(known.T, wanted.T, strict=True):
        size = max(theirs.max(), ours.max()) + 2  # the spare place is what -1 picks
        total = np.bincount(theirs, values - values.mean(), size)
        found += (total / np.maximum(np.bincount(theirs, minlength=size), 1))[ours]
    first, pattern = distinct((wanted >= 0).astype(np.int8))
    for number, named in enumerate(wanted[first] >= 0):
        cells, cell = distinct(known[:, named])
        rows = np.flatnonzero(pattern == number)
        place = positions(known[cells][:, named], wanted[rows][:, named])
        found[rows[place >= 0]] = (np.bincount(cell, values) / np.bincount(cell))[place[place >= 0]]
    return found


def nearest_settings(ours: Sequence[Level], theirs: Sequence[Level]) -> Indices:
    return np.abs(np.subtract.outer(np.array(ours, float), np.array(theirs, float))).argmin(1)


def _matched_settings(factor: Factor, given: Floats) -> tuple[Indices, Indices]:
    """The file's own number for each of its rows, and for each of the factor's levels."""
    (settings, codes), ours = np.unique(given, return_inverse=True), np.array(factor.levels, float)
    if np.ptp(settings) and (ours.min() > settings[-1] or ours.max() < settings[0]):
        raise InputError(
            f"A predictor has {factor.name} from {settings[0]:g} to {settings[-1]:g}, and the "
            f"study from {ours.min():g} to {ours.max():g}. Use one unit, or drop that column."
        )
    return codes, nearest_settings(factor.levels, settings.tolist())


def _matched_names(factor: Factor, given: list[str]) -> tuple[Indices, Indices]:
    """The same, with -1 for a level that the file lacks."""
    cells, codes = np.unique(given, return_inverse=True)
    own = len(factor.levels) + np.arange(len(cells))  # levels that this study does not have
    for number, cell in enumerate(cells.tolist()):
        with suppress(Unreadable):
            own[number] = factor.code(factor.read(cell))
    levels = np.arange(len(factor.levels))
    return own[codes], np.where(np.isin(levels, own), levels, -1)


def _value_column(
    table: Table, columns: list[Column], name: str | None, factors: list[int | None]
) -> Column:
    if name:
        return columns[table.index(name)]
    others = [c for place, c in enumerate(columns) if place not in factors and any(c.cells)]
    if len(usual := [c for c in others if fold(c.name) in USUAL_COLUMNS] or others) != 1:
        raise InputError(
            f"Say which column of {table.sheet.name} is the prediction, with `column` under "
            f"[[predictors]]. Beside the factors it has: {listing([c.name for c in others])}."
        )
    return usual[0]


def _refuse_own_results(given: Predictor, study: Study, measured: Floats) -> None:
    screen = study.screen
    telling = (screen.value > WORST) & (screen.value < BEST)
    same = np.isclose(measured[study.tried], study.condition_means(screen.value), rtol=0, atol=1e-6)
    if np.sum(same & (study.condition_means(telling * 1.0) > 0)) > max(2, telling.sum() / 4):
        raise InputError(
            f"The forecast in {given.file} was made from this screen's own results, so they would "
            "count twice. Use the forecast of another screen."
        )
