"""Take in the levels that a chemist has named on a round's sheet."""

from contextlib import suppress
from pathlib import Path

from screenvoi.errors import InputError
from screenvoi.reading.files import read_sheets
from screenvoi.reading.tables import Table, has_columns, table_with
from screenvoi.reading.text import Level, Unreadable, fold, level_key, quantity
from screenvoi.reading.units import header_unit, plain_number
from screenvoi.studies.factors import Factor, declare_factor
from screenvoi.studies.settings import StudyFile

NEW_LEVELS = "new levels"  # the sheet's column that says which cells of a row have one
SEPARATOR = " + "


def with_named_levels(settings: StudyFile, path: Path) -> StudyFile:
    """Only there is an unknown level no typo. A constant that gains one becomes a factor."""
    factors, held = dict(settings.factors), {}
    for table in _sheets_with_places(settings, path.parent):
        for name in {**settings.factors, **settings.constants}:
            given = factors.get(name) or [settings.constants[name]]
            factor = declare_factor(name, given, str(path), settings.units)
            if added := _named_in(table, factor, settings.screen.response):
                levels = [*factor.declared, *added]
                factors[name] = sorted(levels) if factor.numeric else levels
                if factor.continuous:
                    factors[name] = {"from": factors[name][0], "to": factors[name][-1]}
                if name not in settings.factors:
                    held[name] = settings.constants[name]
    files = [file.model_copy(update={"fixed": held | file.fixed}) for file in settings.screen.file]
    screen = settings.screen.model_copy(update={"file": files})
    return settings.model_copy(update={"factors": factors, "screen": screen})


def _sheets_with_places(settings: StudyFile, folder: Path) -> list[Table]:
    """The study's first file is the screen, which no memo has written."""
    found = []
    for source in settings.screen.file[1:]:
        with suppress(InputError):  # it is reported when the results are read
            sheets = read_sheets(folder / source.file, source.sheet or settings.screen.sheet)
            if any(has_columns(sheet, [NEW_LEVELS]) for sheet in sheets):
                found.append(table_with(sheets, [NEW_LEVELS, settings.screen.response]))
    return found


def _named_in(table: Table, factor: Factor, response: str) -> list[Level]:
    if (column := table.column(factor.name)) is None:
        return []
    places, result = table.columns([NEW_LEVELS, response])
    known, added = {level_key(label) for label in factor.labels}, dict[str, Level]()
    for row in table.rows:
        cell = row[column]
        if not (cell and row[result]) or fold(factor.name) not in map(
            fold, row[places].split(SEPARATOR)
        ):
            continue
        if not factor.numeric:
            if level_key(cell) not in known:
                added.setdefault(level_key(cell), cell)
            continue
        try:
            number = quantity(plain_number(cell, factor.unit, header_unit(table.header[column])))
        except Unreadable:
            number = None
        if not number:
            raise InputError(
                f"{table.sheet.place(row, column)}: {factor.name} is still '{cell}', but the row "
                "has a result. Write the setting that was used."
            )
        if number[0] not in factor.levels:
            added[str(number[0])] = int(number[0]) if number[0].is_integer() else number[0]
    return list(added.values())
