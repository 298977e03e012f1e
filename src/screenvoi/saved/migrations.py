"""Bring a saved fit's description up to today's format, one version at a time."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from screenvoi.reading.text import without_unit
from screenvoi.studies.response import Response

FORMAT_VERSION = 3
ARRAY = "$array"
type Described = dict[str, Any]


def stored_as(name: str) -> dict[str, str]:
    return {ARRAY: name}


def upgraded(described: Described, arrays: Mapping[str, Any]) -> Described:
    for step in (_from_1, _from_2)[described["format_version"] - 1 :]:
        described = step(described, arrays)
    return described


def _from_1(old: Described, arrays: Mapping[str, Any]) -> Described:
    """It had no noise or knowledge, and cut a screen of over 128 reactions into blocks of 48."""
    reactions = len(arrays["screen.value"])
    return old | {
        "study": old["study"] | {"assay_error": None, "knowledge": {}},
        "largest_block": reactions if old["exact"] or reactions <= 128 else 48,
    }


def _from_2(old: Described, arrays: Mapping[str, Any]) -> Described:
    """It had a flat study, and its chains' forecasts shared their random numbers."""

    def group(prefix: str) -> dict[str, Any]:
        names = [name for name in arrays if name.startswith(f"{prefix}.")]
        return {name.removeprefix(f"{prefix}."): stored_as(name) for name in names}

    def forecast(prefix: str) -> dict[str, Any]:
        found = group(prefix)
        rows = {name: found.pop(name) for name in ("y_filled", "y_rep", "log_lik", "pit")}
        return found | {"rows": rows}

    def known(kind: str, tops: dict[str, float]) -> dict[str, Any]:
        sources = enumerate(study["knowledge"].get(kind, {}).items())
        return {
            name: {"source": source, "values": stored_as(f"{kind}.{place}"), "top": tops.get(name)}
            for place, (name, source) in sources
        }

    def screen(prefix: str) -> dict[str, Any]:
        return group(prefix) | {"block": stored_as(f"{prefix}.round")}

    def response(name: str, **settings: Any) -> dict[str, Any]:
        found = Response.named(name, **settings)
        return vars(found) | {"limits": vars(found.limits)}

    study, requirements = old["study"], []
    if given := study["requirement"]:
        is_signed = without_unit(given["response"]).replace(".", "").strip("% ") in ("ee", "de")
        ends = given["range"] or (-100 if is_signed else 0, 100)
        limited = response(given["response"], ends=ends, written_as=given["unit"], is_limited=True)
        limits = {"at_least": given["at_least"], "at_most": None}
        requirements.append({"response": limited, "screen": screen("second_screen")} | limits)
    knowledge = {
        "likeness": known("likeness", {}),
        "predictors": known("predictors", study.get("tops", {})),
    }
    inputs = study["inputs"]
    data = {
        "study": {
            "title": study["title"],
            "space": {
                "factors": study["factors"],
                "conditions": stored_as("conditions"),
                "allowed": stored_as("allowed"),
            },
            "screen": screen("screen"),
            "response": {"name": study["response"]},
            "requirements": requirements,
            "economics": study["economics"],
            "lab": {
                "rules": study["rules"],
                "costs": study["costs"],
                "under_way": stored_as("under_way"),
            },
            "modelling": {
                **{name: study[name] for name in ("model", "sampler", "assay_error")},
                "knowledge": knowledge,
            },
            "sources": {
                "folder": str(Path(next(iter(inputs), "")).parent),
                "inputs": inputs,
                "account": study["account"],
            },
        },
        "model": old["model"]
        | {"program": _program_from_2(old["model"]["program"], old["columns"])},
        "largest_part": old["largest_block"],
    }
    posterior = {
        "data": data,
        "chains": {"columns": old["columns"], "values": stored_as("chains")},
        "settings": old["settings"],
        "diagnostics": old["diagnostics"],
    }
    fit = {
        "posterior": posterior,
        "survey": forecast("survey"),
        "shortlist": forecast("shortlist"),
        "prior_screens": stored_as("prior_screens") if "prior_screens" in arrays else None,
        "outdated": True,
    }
    return {"key": old["key"], "fit": fit}


def _program_from_2(old: Described, columns: list[str]) -> Described:
    """Its header listed the optional data that it used, and a vector's size was its label."""
    header, names = dict(old["header"]), {column.split(".")[0] for column in columns}
    uses = header.pop("uses", [])
    sizes = {
        "n_factors": "factor",
        "n_numeric": "numeric factor",
        "n_pairs": "pair",
        "n_related": "related factor",
        "n_predictors": "predictor",
        "n_rows": "reaction",
        "n_names": "named level",
        "any_earlier": "earlier screen",
        **dict.fromkeys(["noisy", "any_absent", "any_names"], "number"),
        **{f"n_{role}": role for role in header.get("roles", {})},
    }
    header["labels"] = {
        name: label
        for name in names
        for size, label in sizes.items()
        if any(f"[{size}] {name}{end}" in old["code"] for end in (";", " "))
    }
    working = {"depth", "latent_log_density"}
    header["hidden"] = [name for name in names if name.endswith("_free") or name in working]
    header["censored"] = header.get("below") is not None
    vector = {"kind": "real", "dimensions": 1}
    taken = ["run_patterns", *(["level_pairs", "predictor"] if "knowledge" in uses else [])]
    given = ["mu_new"] if "repeats" in uses else []
    declared = {"data": dict.fromkeys(taken, vector), "generated": dict.fromkeys(given, vector)}
    return old | {"header": header, "declared": declared}
