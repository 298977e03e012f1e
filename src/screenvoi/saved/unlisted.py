"""Sheets in the output folder that were filled in, but whose results the study lacks."""

import os
from collections import Counter
from pathlib import Path

import numpy as np

from screenvoi.errors import InputError
from screenvoi.reading.files import read_sheets
from screenvoi.reading.tables import table_with
from screenvoi.reading.workbooks import WORKBOOK_READERS
from screenvoi.saved.names import FIRST_SHEET, SHEET
from screenvoi.studies.results import read_results
from screenvoi.studies.settings import ResultsFile
from screenvoi.studies.study import Study

AS_FRACTIONS = 100


def unlisted_sheets(study: Study, out: Path) -> list[str]:
    """Each as it would be written in the study file. Excel may have saved one as a workbook."""
    found = [path for name in (SHEET, FIRST_SHEET) for path in out.glob(f"{Path(name).stem}*")]
    sheets = [path for path in found if path.suffix.lower() in (".csv", *WORKBOOK_READERS)]
    unlisted = [
        p for p in sorted(sheets) if p.resolve() not in study.sources.inputs and _is_news(p, study)
    ]
    return [Path(os.path.relpath(path, study.sources.file.parent)).as_posix() for path in unlisted]


def _is_news(path: Path, study: Study) -> bool:
    """Its rows may have been pasted into a file that the study does read."""
    source = ResultsFile(file=str(path), unit="percent")
    try:
        reactions = read_results(source, Path(), study.factors, study.response).reactions
    except InputError:
        return _has_results(path, study.response.name)
    places = study.space.find([reaction.settings for reaction in reactions]).tolist()
    values = np.array([reaction.value for reaction in reactions])
    known = Counter(zip(study.screen.condition.tolist(), study.screen.value.round(1), strict=True))
    readings = [study.response.standard(x).round(1) for x in (values, AS_FRACTIONS * values)]
    return all(Counter(zip(places, reading, strict=True)) - known for reading in readings)


def _has_results(path: Path, response: str) -> bool:
    """For a sheet that does not fit the study as it now stands, or has a bad cell."""
    try:
        table = table_with(read_sheets(path), [response])
        column = table.index(response)
    except InputError:
        return False
    return any(row[column] for row in table.rows)
