"""What `check` leaves for `report` to quote, for as long as it stays true."""

import hashlib
import io
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from screenvoi.arrays import Floats
from screenvoi.models.fit import fit_key
from screenvoi.results.recommendation import Recommendation
from screenvoi.results.storage import FOLDER

FORMAT_VERSION = 1
FILE, INTERVALS = "check.json", f"{FOLDER}/conformal.npy"


@dataclass(frozen=True)
class Findings:
    key: str
    verdicts: list[str]
    warnings: list[str]  # for page one
    conformal: Floats | None
    tables: dict[str, list[dict]]

    def files(self) -> dict[str, Any]:
        saved = {"format_version": FORMAT_VERSION, **vars(self), "conformal": None}
        files: dict[str, Any] = {}
        if self.conformal is not None:
            np.save(buffer := io.BytesIO(), self.conformal)
            files[INTERVALS], saved["conformal"] = buffer.getvalue(), INTERVALS
        return files | {FILE: saved}


def decision_key(advice: Recommendation) -> str:
    """Changes with anything that the decision depends on."""
    study = advice.study
    fits = [fit_key(fit.study, fit.model) for fit in (advice.fit, advice.second_fit) if fit]
    terms = [study.economics, study.rules, study.costs, study.requirement, study.under_way.tolist()]
    return hashlib.sha256(repr([fits, terms]).encode() + study.allowed.tobytes()).hexdigest()


def saved_findings(advice: Recommendation, out: Path) -> Findings | None:
    try:
        saved = json.loads((out / FILE).read_bytes())
        if saved.pop("format_version") != FORMAT_VERSION or saved["key"] != decision_key(advice):
            return None
        return Findings(**saved | {"conformal": saved["conformal"] and np.load(out / INTERVALS)})
    except (OSError, ValueError, KeyError):
        return None
