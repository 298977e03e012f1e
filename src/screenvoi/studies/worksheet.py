"""Reactions to run, laid out on plates and as a sheet to fill in."""

import math

import numpy as np
import pandas as pd

from screenvoi.arrays import NO_CONDITIONS, Codes, Indices, distinct
from screenvoi.reading.units import header_unit
from screenvoi.studies.factors import level_text
from screenvoi.studies.new_levels import NEW_LEVELS, SEPARATOR
from screenvoi.studies.study import Study

CROSSED = 0.5  # the share of a rectangle of wells that a batch must fill to be laid out as one
STANDARD_ROWS = {6: 2, 8: 2, 12: 3, 24: 4, 48: 6, 96: 8, 384: 16, 1536: 32}


def plate_shape(wells: int) -> tuple[int, int]:
    rows = STANDARD_ROWS.get(wells) or max(1, round(math.sqrt(wells / 1.5)))
    return rows, math.ceil(wells / rows)


def row_letter(row: int) -> str:
    return "A" * (row // 26) + chr(ord("A") + row % 26)


def plate_settings(study: Study, conditions: Indices) -> Indices:
    return distinct(study.conditions[conditions][:, study.shared])[1]


def placed(study: Study, conditions: Indices, leaders: Indices = NO_CONDITIONS) -> pd.DataFrame:
    """Each reaction's `condition` in working order, with `plate` and `well` where used.

    A plate's reference wells repeat the first of the `leaders` that has its shared settings or,
    failing that, the best result that has them.
    """
    rules = study.lab.rules
    if not rules.wells:
        return pd.DataFrame({"condition": conditions})
    by_result = study.tried[np.argsort(-study.condition_means(study.screen.value), kind="stable")]
    leaders = np.concatenate([leaders, by_result[study.space.allowed[by_result]]])
    settings, (n_rows, n_columns) = plate_settings(study, conditions), plate_shape(rules.wells)
    room, rows, plate = rules.wells - rules.reference_wells, [], 0
    for setting in pd.unique(settings):
        alike = np.sort(conditions[settings == setting])  # so that like wells are neighbours
        fitting = leaders[
            (study.conditions[leaders] == study.conditions[alike[0]])[:, study.shared].all(1)
        ]
        for start in range(0, len(alike), room):
            own, plate = alike[start : start + room], plate + 1
            slots = _slots(study.conditions[own], n_rows, n_columns, rules.wells)
            references = fitting[:1].repeat(rules.reference_wells)
            free = np.setdiff1d(range(rules.wells), slots)[::-1][: len(references)]
            for slot, condition in sorted(zip([*slots, *free], [*own, *references], strict=True)):
                row, column = divmod(int(slot), n_columns)
                rows.append((condition, plate, f"{row_letter(row)}{column + 1}"))
    return pd.DataFrame(rows, columns=["condition", "plate", "well"]).astype({"condition": int})


def _slots(levels: Codes, n_rows: int, n_columns: int, wells: int) -> Indices:
    """One factor along one side of the plate and the rest along the other, if they cross."""
    by_variety = sorted(range(levels.shape[1]), key=lambda f: -len(np.unique(levels[:, f])))
    for factor in by_variety if levels.shape[1] > 1 else ():
        one, rest = distinct(levels[:, [factor]])[1], distinct(np.delete(levels, factor, 1))[1]
        for row, column in ((rest, one), (one, rest)):
            slots = row * n_columns + column
            fits = row.max() < n_rows and column.max() < n_columns and slots.max() < wells
            if fits and len(levels) > CROSSED * (row.max() + 1) * (column.max() + 1):
                return slots
    return np.arange(len(levels))


def sheet_to_fill(
    study: Study, conditions: Indices, leaders: Indices = NO_CONDITIONS
) -> pd.DataFrame:
    places = placed(study, conditions, leaders)
    conditions = places.pop("condition").to_numpy()
    frame = study.space.frame(conditions)
    constants = [each for each in study.space.constants if each.name not in frame]
    frame = frame.assign(**{constant.name: constant.declared[0] for constant in constants})
    new_levels = [
        SEPARATOR.join(
            f.name for f, code in zip(study.factors, codes, strict=True) if code in f.new_codes
        )
        for codes in study.conditions[conditions].tolist()
    ]
    if any(new_levels):
        frame[NEW_LEVELS] = new_levels
    for factor in (*study.listed.factors, *study.space.constants):
        if factor.numeric and factor.unit and factor.unit != header_unit(factor.name):
            frame[factor.name] = [f"{level_text(x)} {factor.unit}" for x in frame[factor.name]]
    places.columns = pd.Index([f"new {name}" if name in frame else name for name in places])
    responses = [study.response.name, *(each.name for each in study.limited)]
    return pd.concat([places, frame], axis=1).assign(**dict.fromkeys(responses, ""))
