"""Save a fit with its study, and load it again without sampling.

The schema is the `Fit` dataclass itself. A file is a NumPy archive in which `described` is that
tree as JSON, with each array replaced by the name that it is stored under. So a change to any
dataclass that a Fit holds is a new format, and needs a step in `migrations`.
"""

import json
import os
import zipfile
from collections.abc import Callable, Iterable
from dataclasses import fields, is_dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel, ConfigDict, TypeAdapter

from screenvoi.arguments import checked
from screenvoi.engine.program import SHIPPED, Header
from screenvoi.engine.settings import SamplerSettings
from screenvoi.errors import InputError
from screenvoi.files import STAN
from screenvoi.models.fit import Fit, fit_key
from screenvoi.models.model import Model
from screenvoi.saved.migrations import ARRAY, FORMAT_VERSION, stored_as, upgraded
from screenvoi.saved.names import MAIN_FIT
from screenvoi.studies.study import Study

_UNREADABLE = (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile)


def write_fit(fit: Fit, path: Path, home: Path) -> None:
    """`home` is the folder in which the file will end up. Its paths are relative to that."""
    arrays: dict[str, Any] = {}

    def plain(value: Any, name: str) -> Any:
        if isinstance(value, np.ndarray):
            arrays[name] = value
            return stored_as(name)
        if isinstance(value, BaseModel):  # a sampler setting left unset is the program's to choose
            return value.model_dump(exclude_unset=isinstance(value, SamplerSettings | Header))
        if is_dataclass(value):
            value = {field.name: getattr(value, field.name) for field in fields(value)}
        if isinstance(value, dict):
            # Keys can be the user's text, so an array is named by its place instead.
            items = enumerate(value.items())
            return {str(key): plain(item, f"{name}.{place}") for place, (key, item) in items}
        if isinstance(value, list | tuple):
            return [plain(item, f"{name}.{place}") for place, item in enumerate(value)]
        return value

    portable = _with_paths(fit, lambda file: Path(os.path.relpath(file.resolve(), home.resolve())))
    described = {
        "format_version": FORMAT_VERSION,
        "key": fit_key(fit.study, fit.model),
        "fit": plain(portable, "fit"),
    }
    text = json.dumps(described, default=str)
    with path.open("wb") as file:
        np.savez(file, described=np.frombuffer(text.encode(), np.uint8), **arrays)


@checked
def load_fit(path: str | Path) -> Fit:
    """The fit that `decide` or `report` saved in an output folder, or one file under `fits/`."""
    path = Path(path) / MAIN_FIT if Path(path).is_dir() else Path(path)
    try:
        with np.load(path) as arrays:
            described = json.loads(arrays["described"].tobytes())
            if described["format_version"] > FORMAT_VERSION:
                raise InputError(f"{path} was saved by a newer screenvoi. Upgrade to read it.")
            tree = json.dumps(upgraded(described, arrays)["fit"])
            whole = json.loads(tree, object_hook=lambda x: arrays[x[ARRAY]] if ARRAY in x else x)
        (fit,) = _schema().validate_python([whole])
    except _UNREADABLE as error:
        raise InputError(
            f"{path} is not a saved fit ({error}). Name the output folder of `screenvoi decide`."
        ) from None
    return _with_paths(fit, lambda file: (path.parent / file).resolve(), shipped_in=STAN)


def saved_fit(paths: Iterable[Path], study: Study, model: Model) -> Fit | None:
    """The first of these fits that sampling again would only reproduce."""
    key = fit_key(study, model)
    for path in paths:
        try:
            with np.load(path) as arrays:
                if json.loads(arrays["described"].tobytes())["key"] != key:
                    continue
            if not (found := load_fit(path)).outdated:
                return found.for_study(study)
        except (*_UNREADABLE, InputError):
            continue
    return None


@cache
def _schema() -> TypeAdapter[tuple[Fit]]:
    # In a tuple, because pydantic takes no configuration for a bare dataclass.
    return TypeAdapter(tuple[Fit], config=ConfigDict(arbitrary_types_allowed=True))


def _with_paths(fit: Fit, moved: Callable[[Path], Path], shipped_in: Path = Path()) -> Fit:
    sources, program = fit.study.sources, fit.model.program
    sources = replace(
        sources,
        folder=moved(sources.folder),
        inputs={moved(file): digest for file, digest in sources.inputs.items()},
        template=sources.template and moved(sources.template),
    )
    path = shipped_in / program.path.name if program.name in SHIPPED else moved(program.path)
    model = replace(fit.model, program=replace(program, path=path))
    data = replace(fit.posterior.data, study=replace(fit.study, sources=sources), model=model)
    return replace(fit, posterior=replace(fit.posterior, data=data))
