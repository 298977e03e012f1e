"""`screenvoi precedent` against its baselines, on seeded recordings of the arylation table.

Usage: python benchmarks/precedents.py [RECORDINGS [CHANCE_THAT_A_FAILURE_IS_RECORDED]]
"""

import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from screenvoi.planning.precedent.ranking import MODEL, precedent

DATA = Path(__file__).parents[1] / "data"
TRUTH = DATA / "arylation" / "all_yields.csv"
SUCCESS, RECORDED = 60, 0.3


def recording(table: pd.DataFrame, seed: int, failures: float = 0) -> pd.DataFrame:
    """Seed 0 gives data/precedent/successes.csv."""
    chance = np.where(table["yield"] >= SUCCESS, RECORDED, failures)
    return table[np.random.default_rng(seed).random(len(table)) < chance]


def replayed(table: pd.DataFrame, seed: int, failures: float) -> dict:
    with tempfile.TemporaryDirectory() as folder:
        shutil.copy(DATA / "precedent" / "study.toml", folder)
        recording(table, seed, failures).to_csv(Path(folder) / "successes.csv", index=False)
        found = precedent(folder, TRUTH)
    precision, (share, c) = found.scores.average_precision, found.intervals.loc[["share", "c"]].iloc
    return {
        **precision,
        **{f"gain over {name}": precision[MODEL] - x for name, x in precision.iloc[1:].items()},
        "hit rate of shortlist": found.scores.precision[MODEL],
        "promised hit rate": found.shortlist.p_given_record.mean(),
        **share.add_prefix("share "),
        "share covered": share.q05 <= np.mean(table["yield"] >= SUCCESS) <= share.q95,
        "c median": c["median"],
        "c covered": c.q05 <= RECORDED <= c.q95,
        "Elkan-Noto share": found.baseline.p_success.mean(),
        "Elkan-Noto c": found.baseline.c,
        "checks passed": found.diagnostics.passed,
        "attempts": found.diagnostics.attempts,
    }


if __name__ == "__main__":
    count, failures = int((sys.argv[1:] or [20])[0]), float((sys.argv[2:] or [0])[0])
    table = pd.read_csv(TRUTH)
    results = pd.DataFrame([replayed(table, seed, failures) for seed in range(count)])
    print(results.astype(float).agg(["mean", "sem"]).T.round(3))
