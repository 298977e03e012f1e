"""What `check` leaves for `report` to quote, for as long as it stays true."""

import hashlib
import io
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from screenvoi.arrays import Floats
from screenvoi.models.fit import Fit, fit_key
from screenvoi.saved.names import CONFORMAL, FINDINGS

FORMAT_VERSION = 1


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
            files[CONFORMAL], saved["conformal"] = buffer.getvalue(), CONFORMAL
        return files | {FINDINGS: saved}


def decision_key(fits: Sequence[Fit]) -> str:
    """Changes with anything that the decision depends on."""
    study, keys = fits[0].study, [fit_key(fit.study, fit.model) for fit in fits]
    needed = [(each.response, each.at_least, each.at_most) for each in study.requirements]
    terms = [
        study.economics,
        study.lab.rules,
        study.lab.costs,
        needed,
        study.lab.under_way.tolist(),
    ]
    return hashlib.sha256(repr([keys, terms]).encode() + study.space.allowed.tobytes()).hexdigest()


def saved_findings(fits: Sequence[Fit], out: Path) -> Findings | None:
    try:
        saved = json.loads((out / FINDINGS).read_bytes())
        if saved.pop("format_version") != FORMAT_VERSION or saved["key"] != decision_key(fits):
            return None
        return Findings(**saved | {"conformal": saved["conformal"] and np.load(out / CONFORMAL)})
    except OSError, ValueError, KeyError:
        return None
