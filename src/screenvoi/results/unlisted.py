"""Sheets in the output folder that were filled in, but whose results the study lacks."""

import os
from collections import Counter
from pathlib import Path

import numpy as np

from screenvoi.errors import InputError
from screenvoi.reading.files import read_sheets
from screenvoi.reading.tables import table_with
from screenvoi.reading.workbooks import WORKBOOK_READERS
from screenvoi.reading.yields import Response
from screenvoi.results.folder import FIRST_SHEET, SHEET
from screenvoi.results.phrases import in_words
from screenvoi.study.results import read_results
from screenvoi.study.settings import ResultsFile
from screenvoi.study.study import Study, places_of


def unlisted_sheets(study: Study, out: Path) -> list[str]:
    """Each as it would be written in the study file. Excel may have saved one as a workbook."""
    found = [path for name in (SHEET, FIRST_SHEET) for path in out.glob(f"{Path(name).stem}*")]
    sheets = [path for path in found if path.suffix.lower() in (".csv", *WORKBOOK_READERS)]
    unlisted = [p for p in sorted(sheets) if p.resolve() not in study.inputs and _is_news(p, study)]
    return [Path(os.path.relpath(path, study.file.parent)).as_posix() for path in unlisted]


def unlisted_text(sheets: list[str]) -> str:
    if not sheets:
        return ""
    quoted = in_words([f'"{sheet}"' for sheet in sheets])
    return (
        f"Results have been filled in on {quoted}, but are not in the study, so this advice "
        "ignores them. Add that to the list of files under [screen] and run this again before "
        "acting."
    )


def _is_news(path: Path, study: Study) -> bool:
    """Its rows may have been pasted into a file that the study does read."""
    source = ResultsFile(file=str(path), unit="percent")
    try:
        reactions = read_results(source, Path(), study.factors, Response(study.response)).reactions
    except InputError:
        return _has_results(path, study.response)
    places = places_of(study, [reaction.settings for reaction in reactions]).tolist()
    values = np.clip([reaction.value for reaction in reactions], 0, 100)
    known = Counter(zip(study.screen.condition.tolist(), study.screen.value.round(1), strict=True))
    readings = (Counter(zip(places, (values * scale).round(1), strict=True)) for scale in (1, 100))
    return all(reading - known for reading in readings)


def _has_results(path: Path, response: str) -> bool:
    """For a sheet that does not fit the study as it now stands, or has a bad cell."""
    try:
        table = table_with(read_sheets(path), [response])
        column = table.index(response)
    except InputError:
        return False
    return any(row[column] for row in table.rows)
