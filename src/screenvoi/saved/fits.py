"""Save a fit with its study, and load it again without sampling.

The schema is the `Fit` dataclass itself. A file is a NumPy archive in which `described` is that
tree as JSON, with each array replaced by the name that it is stored under. So a change to any
dataclass that a Fit holds is a new format, and needs a step in `migrations`.

A fit that only backs a scenario is saved as its `Posterior`, and forecasts again when it is loaded.
"""

import json
import os
import zipfile
from collections.abc import Callable, Iterable
from compression.zstd import ZstdError
from contextlib import suppress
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
from screenvoi.models.fit import Fit, Posterior, fit_key, with_forecasts
from screenvoi.models.forecast import LARGEST_YIELD, STEPS
from screenvoi.models.model import Model
from screenvoi.saved.migrations import ARRAY, FORMAT_VERSION, stored_as, upgraded
from screenvoi.saved.names import MAIN_FIT
from screenvoi.studies.study import Study

_UNREADABLE = (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile, ZstdError)


def write_fit(fit: Fit | Posterior, path: Path, home: Path) -> None:
    """`home` is the folder in which the file will end up. Its paths are relative to that."""
    arrays: dict[str, Any] = {}

    def plain(value: Any, name: str) -> Any:
        if isinstance(value, np.ndarray):
            steps = _as_steps(value)
            arrays[name] = value if steps is None else steps
            return stored_as(name) | ({} if steps is None else {"steps": STEPS})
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
    data = posterior_of(fit).data
    described = {
        "format_version": FORMAT_VERSION,
        "key": fit_key(data.study, data.model),
        "fit": plain(portable, "fit"),
    }
    text = json.dumps(described, default=str)
    arrays["described"] = np.frombuffer(text.encode(), np.uint8)
    # As `np.savez_compressed` would, whose deflate is many times slower.
    with zipfile.ZipFile(path, "w", zipfile.ZIP_ZSTANDARD) as archive:
        for name, values in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as file:
                np.save(file, values)


def _as_steps(values: np.ndarray) -> np.ndarray | None:
    """Draws of yields as whole steps, where that loses nothing.

    The low bytes come first and then the high ones, which compress far better apart.
    """
    if values.dtype != np.float32 or not np.all(np.abs(values) <= LARGEST_YIELD):
        return None
    steps = (values * STEPS).astype(np.int16)
    if not np.array_equal(steps / np.float32(STEPS), values):
        return None
    return np.stack([steps.astype(np.uint8), (steps >> 8).astype(np.uint8)])


def _from_steps(stored: np.ndarray, steps: int) -> np.ndarray:
    low, high = stored
    return (high.astype(np.int16) << 8 | low) / np.float32(steps)


@checked
def load_fit(path: str | Path) -> Fit:
    """The fit that `decide` or `report` saved in an output folder, or one file under `fits/`."""
    found = _load(Path(path) / MAIN_FIT if Path(path).is_dir() else Path(path))
    return found if isinstance(found, Fit) else with_forecasts(found)


def _load(path: Path) -> Fit | Posterior:
    def with_array(entry: dict[str, Any]) -> Any:
        if ARRAY not in entry:
            return entry
        stored = arrays[entry[ARRAY]]
        return _from_steps(stored, entry["steps"]) if "steps" in entry else stored

    try:
        with np.load(path) as arrays:
            described = json.loads(arrays["described"].tobytes())
            if described["format_version"] > FORMAT_VERSION:
                raise InputError(f"{path} was saved by a newer screenvoi. Upgrade to read it.")
            tree = json.dumps(upgraded(described, arrays)["fit"])
            whole = json.loads(tree, object_hook=with_array)
        (fit,) = _schema(Fit if "posterior" in whole else Posterior).validate_python([whole])
    except _UNREADABLE as error:
        raise InputError(
            f"{path} is not a saved fit ({error}). Name the output folder of `screenvoi decide`."
        ) from None
    return _with_paths(fit, lambda file: (path.parent / file).resolve(), shipped_in=STAN)


def saved_fit(paths: Iterable[Path], study: Study, model: Model) -> Fit | None:
    """The first of these fits that sampling again would only reproduce."""
    found = _matching(paths, study, model)
    if isinstance(found, Posterior):
        return None if found.diagnostics.brief else with_forecasts(found.for_study(study))
    return found and found.for_study(study)


def saved_posterior(paths: Iterable[Path], study: Study, model: Model) -> Posterior | None:
    found = _matching(paths, study, model)
    return posterior_of(found).for_study(study) if found else None


def _matching(paths: Iterable[Path], study: Study, model: Model) -> Fit | Posterior | None:
    key = fit_key(study, model)
    for path in paths:
        with suppress(*_UNREADABLE, InputError):
            with np.load(path) as arrays:
                described = json.loads(arrays["described"].tobytes())
            if (described["key"], described["format_version"]) == (key, FORMAT_VERSION):
                return _load(path)
    return None


@cache
def _schema(kind: type) -> TypeAdapter[Any]:
    # In a tuple, because pydantic takes no configuration for a bare dataclass.
    return TypeAdapter(tuple[kind], config=ConfigDict(arbitrary_types_allowed=True))  # type: ignore[valid-type]


def posterior_of(fit: Fit | Posterior) -> Posterior:
    return fit.posterior if isinstance(fit, Fit) else fit


def _with_paths(
    fit: Fit | Posterior, moved: Callable[[Path], Path], shipped_in: Path = Path()
) -> Fit | Posterior:
    data = posterior_of(fit).data
    sources, program = data.study.sources, data.model.program
    sources = replace(
        sources,
        folder=moved(sources.folder),
        inputs={moved(file): digest for file, digest in sources.inputs.items()},
        template=sources.template and moved(sources.template),
    )
    path = shipped_in / program.path.name if program.name in SHIPPED else moved(program.path)
    model = replace(data.model, program=replace(program, path=path))
    data = replace(data, study=replace(data.study, sources=sources), model=model)
    posterior = replace(posterior_of(fit), data=data)
    return replace(fit, posterior=posterior) if isinstance(fit, Fit) else posterior
