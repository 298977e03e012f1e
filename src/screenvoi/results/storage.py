"""Save a fit with its study, and load it again without sampling."""

import json
import zipfile
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import TypeAdapter

from screenvoi.errors import InputError
from screenvoi.models.cmdstan import Chains
from screenvoi.models.diagnostics import Diagnostics
from screenvoi.models.fit import Fit, Posterior, fit, fit_key
from screenvoi.models.forecast import ROW_QUANTITIES, Draws
from screenvoi.models.model import Model
from screenvoi.models.stan_data import StanData
from screenvoi.progress import log
from screenvoi.study.factors import Factor
from screenvoi.study.knowledge import Knowledge, Known
from screenvoi.study.settings import (
    Economics,
    LevelCost,
    ModelSettings,
    Requirement,
    RoundRules,
    SamplerSettings,
)
from screenvoi.study.study import Screen, Study

FORMAT_VERSION = 3
FOLDER = "fits"
MAIN, SECOND = f"{FOLDER}/fit.npz", f"{FOLDER}/second-response.npz"
IF_NOISY = f"{FOLDER}/if-noisy.partial"  # not .npz: it forecasts too few conditions to be reused
_UNREADABLE = (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile)
_SECTIONS: dict[str, Any] = {
    "economics": Economics,
    "rules": RoundRules,
    "requirement": Requirement,
    "model": ModelSettings,
    "sampler": SamplerSettings,
}


def write_fit(fit: Fit, path: Path) -> None:
    study, model, posterior = fit.study, fit.model, fit.posterior
    described = {
        "format_version": FORMAT_VERSION,
        "key": fit_key(study, model),
        "study": {
            **{name: getattr(study, name) for name in ("title", "response", "account", "costs")},
            **{name: getattr(study, name) for name in _SECTIONS},
            "assay_error": study.assay_error,
            "knowledge": {
                kind: {name: known.source for name, known in found.items()}
                for kind, found in vars(study.knowledge).items()
            },
            "tops": {name: known.top for name, known in study.knowledge.predictors.items()},
            "factors": [asdict(factor) for factor in study.factors],
            "constants": [asdict(constant) for constant in study.constants],
            "columns": study.columns,
            "filled_down": study.filled_down,
            "inputs": {str(file): digest for file, digest in study.inputs.items()},
        },
        "independent_chains": fit.independent_chains,
        "model": asdict(model),
        "largest_block": posterior.data.largest_block,
        "settings": posterior.settings,
        "diagnostics": asdict(posterior.diagnostics),
        "columns": posterior.chains.columns,
    }
    text = json.dumps(described, default=lambda x: getattr(x, "model_dump", x.__str__)())
    arrays: dict[str, Any] = {
        "described": np.frombuffer(text.encode(), np.uint8),
        **{name: getattr(study, name) for name in ("conditions", "allowed", "under_way")},
        "chains": posterior.chains.values,
        **fit.simulated,
    }
    for kind, found in vars(study.knowledge).items():
        arrays |= {f"{kind}.{number}": each.values for number, each in enumerate(found.values())}
    for name, screen in (("screen", study.screen), ("second_screen", study.second_screen)):
        arrays |= {f"{name}.{field}": x for field, x in (vars(screen) if screen else {}).items()}
    for name, draws in (("survey", fit.survey), ("shortlist", fit.shortlist)):
        fields = vars(draws) | draws.rows | {"rows": None}
        arrays |= {f"{name}.{field}": values for field, values in fields.items()}
    with path.open("wb") as file:
        np.savez(file, **{name: values for name, values in arrays.items() if values is not None})


def load_fit(path: str | Path) -> Fit:
    """The fit that `decide` or `report` saved in an output folder, or one file under `fits/`."""
    path = Path(path) / MAIN if Path(path).is_dir() else Path(path)
    try:
        with np.load(path) as arrays:
            described = json.loads(arrays["described"].tobytes())
            if described["format_version"] > FORMAT_VERSION:
                raise InputError(f"{path} was saved by a newer screenvoi. Upgrade to read it.")
            return _fit(described, arrays)
    except _UNREADABLE as error:
        raise InputError(
            f"{path} is not a saved fit ({error}). Name the output folder of `screenvoi decide`."
        ) from None


def fit_or_reuse(study: Study, model: Model, out: Path) -> Fit:
    if saved := saved_fit(sorted((out / FOLDER).glob("*.npz")), study, model):
        log.info("Reusing the saved %s fit: its data and settings are unchanged", model.name)
        return saved
    log.info("Fitting %s to %s", model.name, study.response)
    return fit(study, model)


def saved_fit(paths: list[Path], study: Study, model: Model) -> Fit | None:
    """The first of these fits that sampling again would only reproduce."""
    key = fit_key(study, model)
    for path in paths:
        try:
            with np.load(path) as arrays:
                described = json.loads(arrays["described"].tobytes())
                if described["key"] == key and described["independent_chains"]:
                    return _fit(described, arrays).for_study(study)
        except _UNREADABLE:
            continue
    return None


def _fit(described: dict[str, Any], arrays: Any) -> Fit:
    def under(prefix: str) -> dict[str, Any]:
        names = [name for name in arrays if name.startswith(f"{prefix}.")]
        return {name.removeprefix(f"{prefix}."): arrays[name] for name in names}

    def draws(name: str) -> Draws:
        fields = under(name)
        return Draws(rows={row: fields.pop(row) for row in ROW_QUANTITIES}, **fields)

    if described["format_version"] == 1:
        _from_version_1(described, len(arrays["screen.value"]))
    saved, second = described["study"], under("second_screen")

    def known(kind: str, tops: dict[str, float | None]) -> dict[str, Known]:
        return {
            name: Known(source, arrays[f"{kind}.{number}"], tops.get(name))
            for number, (name, source) in enumerate(saved["knowledge"].get(kind, {}).items())
        }

    study = Study(
        title=saved["title"],
        response=saved["response"],
        account=tuple(saved["account"]),
        factors=_as(tuple[Factor, ...], saved["factors"]),
        constants=_as(tuple[Factor, ...], saved.get("constants", [])),
        columns=_as(dict[str, tuple[str, str]], saved.get("columns", {})),
        filled_down=tuple(map(tuple, saved.get("filled_down", []))),
        costs=_as(dict[str, dict[str, LevelCost]], saved["costs"]),
        inputs={Path(file): digest for file, digest in saved["inputs"].items()},
        assay_error=saved["assay_error"],
        knowledge=Knowledge(known("likeness", {}), known("predictors", saved.get("tops", {}))),
        screen=Screen(**under("screen")),
        second_screen=Screen(**second) if second else None,
        **{name: arrays[name] for name in ("conditions", "allowed", "under_way")},
        **{name: saved[name] and kind(**saved[name]) for name, kind in _SECTIONS.items()},
    )
    model, everything = _as(Model, described["model"]), np.ones(len(study.screen), bool)
    posterior = Posterior(
        StanData(study, model, everything, largest_block=described["largest_block"]),
        Chains(described["columns"], arrays["chains"]),
        SamplerSettings(**described["settings"]),
        Diagnostics(**described["diagnostics"]),
    )
    simulated = {name: arrays[name] for name in arrays if name == "prior_screens"}
    return Fit(
        posterior,
        draws("survey"),
        draws("shortlist"),
        simulated,
        described.get("independent_chains", False),
    )


def _as(kind: Any, saved: Any) -> Any:
    return TypeAdapter(kind).validate_python(saved)


def _from_version_1(described: dict[str, Any], reactions: int) -> None:
    """It had no noise or knowledge, and cut a screen of over 128 reactions into blocks of 48."""
    described["study"] |= {"assay_error": None, "knowledge": {}}
    described["largest_block"] = reactions if described["exact"] or reactions <= 128 else 48
