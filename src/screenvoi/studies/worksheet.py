"""Reactions to run, laid out on plates and as a sheet to fill in."""

import math

import numpy as np
import pandas as pd

from screenvoi.arrays import Indices, distinct
from screenvoi.reading.units import header_unit
from screenvoi.studies.factors import level_text
from screenvoi.studies.study import Study

STANDARD_ROWS = {6: 2, 8: 2, 12: 3, 24: 4, 48: 6, 96: 8, 384: 16, 1536: 32}


def plate_shape(wells: int) -> tuple[int, int]:
    rows = STANDARD_ROWS.get(wells) or max(1, round(math.sqrt(wells / 1.5)))
    return rows, math.ceil(wells / rows)


def row_letter(row: int) -> str:
    return "A" * (row // 26) + chr(ord("A") + row % 26)


def plate_settings(study: Study, conditions: Indices) -> Indices:
    return distinct(study.conditions[conditions][:, study.shared])[1]


def placed(study: Study, conditions: Indices) -> pd.DataFrame:
    """Each reaction's `condition` in working order, with `plate` and `well` where used."""
    if not (wells := study.lab.rules.wells):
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
    frame = study.space.frame(places.pop("condition").to_numpy())
    frame = frame.assign(
        **{constant.name: constant.declared[0] for constant in study.space.constants}
    )
    for factor in (*study.factors, *study.space.constants):
        if factor.numeric and factor.unit and factor.unit != header_unit(factor.name):
            frame[factor.name] = [f"{level_text(x)} {factor.unit}" for x in frame[factor.name]]
    places.columns = pd.Index([f"new {name}" if name in frame else name for name in places])
    responses = [
        study.response.name,
        *([study.requirement.response.name] if study.requirement else []),
    ]
    return pd.concat([places, frame], axis=1).assign(**dict.fromkeys(responses, ""))
