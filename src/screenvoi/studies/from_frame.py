"""A study from a DataFrame, read by the same rules as a results file."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from screenvoi.arguments import checked
from screenvoi.errors import InputError, Question, unknown
from screenvoi.reading.doubts import Answers
from screenvoi.reading.yields import Unit
from screenvoi.scratch import temporary_folder
from screenvoi.studies.draft import draft
from screenvoi.studies.loading import study_from
from screenvoi.studies.settings import ResultsFile, StudyFile
from screenvoi.studies.study import Study
from screenvoi.validation import validated

NAME = "the frame"  # stands for a file's name in messages


@checked
def study(
    frame: pd.DataFrame,
    response: str = "yield",
    factors: Sequence[str] | Mapping[str, Any] | None = None,
    unit: Unit | None = None,
    **settings: Any,
) -> Study:
    """A study of the reactions in `frame`, with no file and no economics.

    `factors` names the columns that were set, or maps each to its levels, tried or not. A
    categorical column's levels are its categories. By default the columns are judged as `init`
    judges them. `unit` is "percent" or "fraction". Other keywords are a study file's tables, such
    as `model={"name": "logit"}`.
    """
    frame = frame.reset_index(drop=not any(frame.index.names)).rename(columns=str)
    for name in [response, *(() if factors is None else factors)]:
        if name not in frame:
            raise InputError(f"The frame has no column {name!r}. {unknown(str(name), [*frame])}")
    screen = {"response": response, "unit": unit} | settings.pop("screen", {})
    with temporary_folder() as folder:
        file = folder / NAME
        try:
            if isinstance(factors, Mapping):
                drafted = {"factors": {name: _plain(levels) for name, levels in factors.items()}}
            else:
                drafted = _drafted(frame, response, factors, unit, file, screen)
            frame.to_csv(file, index=False)
            given = (
                {"title": "Screen"} | drafted | settings | {"screen": screen | {"file": str(file)}}
            )
            loaded = study_from(validated(StudyFile, given, "the arguments"), Path("the arguments"))
        except Question as question:
            answers = " or ".join(f'{question.setting}="{answer}"' for answer in question.answers)
            raise InputError(f"{question.problem} Say which, with {answers}.") from None
    inputs = {path: digest for path, digest in loaded.sources.inputs.items() if path.name != NAME}
    return replace(loaded, sources=replace(loaded.sources, inputs=inputs))


def _drafted(
    frame: pd.DataFrame,
    response: str,
    factors: Sequence[str] | None,
    unit: Unit | None,
    file: Path,
    screen: dict[str, Any],
) -> dict[str, Any]:
    named = None if factors is None else list(factors)
    if named and screen.get("across") in frame and screen["across"] not in named:
        named.append(screen["across"])
    (frame if named is None else frame[[*named, response]]).to_csv(file, index=False)
    source = validated(ResultsFile, {"file": str(file), "unit": unit}, "the arguments")
    objective = {name: x for name, x in screen.items() if name in ("goal", "range", "across")}
    found = draft(source, Answers(response, named, objective=objective))
    if found.doubts:
        raise InputError(
            f"{found.doubts[0].question} Name the `factors`, or map each to its levels; or give "
            "the `unit` of the response."
        )
    for name, value in {"blanks": found.source.blanks, **found.objective}.items():
        screen.setdefault(name, value)
    listed = {
        name: _plain(frame[name].cat.categories)
        for name in found.factors
        if name in frame and isinstance(frame[name].dtype, pd.CategoricalDtype)
    }
    tables = {name: getattr(found, name) for name in ("constants", "units", "columns")}
    return tables | {"factors": found.factors | listed}


def _plain(levels: Any) -> Any:
    """NumPy's and pandas's values as Python's."""
    if isinstance(levels, Mapping | str) or not np.iterable(levels):
        return levels
    return [level.item() if isinstance(level, np.generic) else level for level in levels]
