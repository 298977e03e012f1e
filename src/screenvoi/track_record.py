"""How the default model's advice has fared in replays."""

import ast
import hashlib
import json
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np

from screenvoi.models.model import Model
from screenvoi.studies.settings import Economics

RECORD = Path(__file__).with_name("track_record.json")
# The code that turns draws into advice. Any change to it voids the record.
PRICING = {
    "decision": "appraisal batches gains noisy pricing shortlisting study_terms terms valuation",
    "models": "forecast shortlist",
}
SIMILAR_ODDS = 0.1
FEWEST_SIMILAR = 30


@dataclass(frozen=True)
class TableRecord:
    """Money is for one screen, on average."""

    screen_size: int
    promised: float
    realised: float
    always_8: float  # from always running the model's first 8 reactions
    shaped_the_priors: bool


@dataclass(frozen=True)
class ReplayedOdds:
    """What became of the replayed rounds that were given about the same chance of paying."""

    stated: float
    rounds: int
    paid: float
    similar: bool  # false if there were too few, and these are only the nearest

    @property
    def overstated(self) -> bool:
        return round(self.stated, 2) - round(self.paid, 2) > SIMILAR_ODDS

    @property
    def understated(self) -> bool:
        return self.paid - self.stated > SIMILAR_ODDS


@dataclass(frozen=True)
class TrackRecord:
    fingerprint: str
    economics: Economics
    screens: int
    tables: dict[str, TableRecord]
    stated: list[float]  # for each sound fit, the chance given that its best round would pay
    paid: list[int]  # and whether it did

    def by_table(self, figure: str, unseen_only: bool = False) -> np.ndarray:
        tables = [t for t in self.tables.values() if not (unseen_only and t.shaped_the_priors)]
        return np.array([getattr(table, figure) for table in tables])

    def at_odds(self, stated: float) -> ReplayedOdds:
        distance = np.abs(np.array(self.stated) - stated)
        reach = max(SIMILAR_ODDS, np.sort(distance)[:FEWEST_SIMILAR][-1])
        paid = np.array(self.paid)[distance <= reach]
        return ReplayedOdds(stated, len(paid), float(paid.mean()), reach == SIMILAR_ODDS)


def track_record(model: Model, rule: str = "joint") -> TrackRecord | None:
    """None for any model or pricing but the one that was replayed, down to its last prior."""
    saved = json.loads(RECORD.read_text())
    if rule != "joint" or saved["fingerprint"] != fingerprint(model):
        return None
    tables = {name: TableRecord(**table) for name, table in saved["tables"].items()}
    return TrackRecord(**saved | {"economics": Economics(**saved["economics"]), "tables": tables})


def fingerprint(model: Model) -> str:
    """Changes with the model or the pricing, but not with their comments or layout."""
    bare = replace(model, program=replace(model.program, code=model.program.declared.code_hash))
    return hashlib.sha256((bare.fingerprint + pricing_code()).encode()).hexdigest()


@cache
def pricing_code() -> str:
    package = Path(__file__).parent
    files = [package / part / f"{name}.py" for part in PRICING for name in PRICING[part].split()]
    return "".join(without_comments(file.read_text("utf-8")) for file in files)


def without_comments(python: str) -> str:
    tree = ast.parse(python)
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(
            node
        ):
            del node.body[0]
    return ast.unparse(tree)
