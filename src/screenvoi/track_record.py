"""How the default model's advice has fared in replays."""

import ast
import hashlib
import json
import math
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Literal

import numpy as np

from screenvoi.arrays import Indices
from screenvoi.models.model import Model
from screenvoi.studies.settings import Economics
from screenvoi.studies.study import Study

type Start = Literal["random", "plate", "blind"]

RECORD = Path(__file__).with_name("track_record.json")
# The code that turns draws into advice. Any change to it voids the record.
PRICING = {
    "decision": "appraisal batches gains noisy pricing shortlisting study_terms terms valuation",
    "models": "forecast shortlist",
}
WIDENING = {"studies": "widening"}  # and, for a round with new levels, this
PLATE_SHARE = 0.5  # of the combinations of its own levels, which a first plate has run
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

    start: Start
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
    start: Start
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
        return ReplayedOdds(
            self.start, stated, len(paid), float(paid.mean()), reach == SIMILAR_ODDS
        )


def start_of(study: Study, round_on_offer: Indices) -> Start:
    """The kind of replay that this screen and this round resemble most."""
    if study.space.is_new[round_on_offer].any():
        return "blind"
    own_grid = math.prod(len(np.unique(codes)) for codes in study.conditions[study.tried].T)
    return "plate" if len(study.tried) >= PLATE_SHARE * own_grid else "random"


def record_for(study: Study, model: Model, round_on_offer: Indices) -> TrackRecord | None:
    """Only the percent yield of one reaction, among listed levels and with no limit, has one."""
    other_kind = study.requirements or study.plant.varies or study.is_continuous
    if other_kind or not study.response.is_yield:
        return None
    return track_record(model, study.lab.rules.rule, start_of(study, round_on_offer))


def track_record(model: Model, rule: str = "joint", start: Start = "random") -> TrackRecord | None:
    """None for any model or pricing but the one that was replayed, down to its last prior."""
    saved = json.loads(RECORD.read_text()).get(start)
    if rule != "joint" or not saved or saved["fingerprint"] != fingerprint(model, start == "blind"):
        return None
    tables = {name: TableRecord(**table) for name, table in saved["tables"].items()}
    return TrackRecord(
        start, **saved | {"economics": Economics(**saved["economics"]), "tables": tables}
    )


def fingerprint(model: Model, blind: bool = False) -> str:
    """Changes with the model or the pricing, but not with their comments or layout."""
    bare = replace(model, program=replace(model.program, code=model.program.declared.code_hash))
    return hashlib.sha256((bare.fingerprint + pricing_code(blind)).encode()).hexdigest()


@cache
def pricing_code(blind: bool = False) -> str:
    package, parts = Path(__file__).parent, PRICING | WIDENING if blind else PRICING
    files = [package / part / f"{name}.py" for part in parts for name in parts[part].split()]
    return "".join(without_comments(file.read_text("utf-8")) for file in files)


def without_comments(python: str) -> str:
    tree = ast.parse(python)
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(
            node
        ):
            del node.body[0]
    return ast.unparse(tree)
