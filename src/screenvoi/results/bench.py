"""Tables for a spreadsheet: the next round, laid out on plates, and any other."""

import math
from pathlib import Path

import numpy as np
import pandas as pd

from screenvoi.arrays import Indices
from screenvoi.reading.text import as_cell
from screenvoi.reading.units import header_unit
from screenvoi.results.rounds import plate_settings
from screenvoi.study.factors import level_text
from screenvoi.study.study import Study

STANDARD_ROWS = {6: 2, 8: 2, 12: 3, 24: 4, 48: 6, 96: 8, 384: 16, 1536: 32}


def plate_shape(wells: int) -> tuple[int, int]:
    rows = STANDARD_ROWS.get(wells) or max(1, round(math.sqrt(wells / 1.5)))
    return rows, math.ceil(wells / rows)


def row_letter(row: int) -> str:
    return "A" * (row // 26) + chr(ord("A") + row % 26)


def placed(study: Study, conditions: Indices) -> pd.DataFrame:
    """Each reaction's `condition` in working order, with `plate` and `well` where used."""
    if not (wells := study.rules.wells):
        return pd.DataFrame({"condition": conditions})
    settings, columns, rows, plate = plate_settings(study, conditions), plate_shape(wells)[1], [], 0
    for setting in pd.unique(settings):
        # Sorted, so that wells with the same reagent are neighbours.
        for slot, condition in enumerate(np.sort(conditions[settings == setting])):
            plate += slot % wells == 0
            row, column = divmod(slot % wells, columns)
            rows.append((condition, plate, f"{row_letter(row)}{column + 1}"))
    return pd.DataFrame(rows, columns=["condition", "plate", "well"]).astype({"condition": int})


def sheet_to_fill(study: Study, conditions: Indices) -> pd.DataFrame:
    places = placed(study, conditions)
    frame = study.frame(places.pop("condition").to_numpy())
    frame = frame.assign(**{constant.name: constant.declared[0] for constant in study.constants})
    for factor in (*study.factors, *study.constants):
        if factor.numeric and factor.unit and factor.unit != header_unit(factor.name):
            frame[factor.name] = [f"{level_text(x)} {factor.unit}" for x in frame[factor.name]]
    places.columns = pd.Index([f"new {name}" if name in frame else name for name in places])
    responses = [study.response, *([study.requirement.response] if study.requirement else [])]
    return pd.concat([places, frame], axis=1).assign(**dict.fromkeys(responses, ""))


def write_table(frame: pd.DataFrame, path: Path) -> None:
    """As CSV in which no text can run as a formula."""
    frame, texts = frame.rename(columns=as_cell), list(frame.columns)
    for name in frame.select_dtypes(exclude=["number", "bool"]):
        column = frame[name].astype("category")
        texts += map(str, column.cat.categories)
        frame[name] = column.cat.rename_categories(lambda text: as_cell(str(text)))
    # Excel reads UTF-8 only after a byte-order mark, which other tools would rather not see.
    frame.to_csv(path, index=False, encoding="utf-8" if "".join(texts).isascii() else "utf-8-sig")
