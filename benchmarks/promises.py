"""Replay the benchmark tables, and write the memo's track record and the figures for the docs.

Usage: python benchmarks/promises.py TABLES_FOLDER [random] [plate] [blind] [logit]
The folder holds benchmark.toml and a CSV a family. A stopped run resumes.
"""

import json
import sys
from pathlib import Path

from paired import JOURNAL, PLATEAU

import screenvoi
from screenvoi.evaluation.scorecard import Scorecard
from screenvoi.track_record import RECORD, fingerprint

RESULTS = Path(__file__).with_name("results")
# The default model's form was chosen on these.
SEEN = ("arylation", "suzuki", "amination", "amide", "buchwald", "chan_lam", "elimination")
SCREENS = 20
PLANS = {
    "random": {"screens": SCREENS},
    "plate": {"screens": SCREENS, "start": "plate"},
    "blind": {"screens": SCREENS, "start": "plate", "blind": True},
    "logit": {"screens": 5, "models": [PLATEAU, "logit"]},
}


def write_track_record(start: str, scorecard: Scorecard) -> None:
    screens = scorecard.screens
    answered = screens[screens.verdict != "checks_failed"]
    if start == "blind":  # a round that the table could not supply tests no odds
        answered = answered[answered.best_round_run > 0]
    tables = {
        family: {
            "screen_size": int(part["size"].iloc[0]),
            **{name: round(part[name].mean()) for name in ("promised", "realised", "always_8")},
            "shaped_the_priors": family in SEEN,
        }
        for family, part in screens.groupby("family", sort=False)
    }
    records = json.loads(RECORD.read_text())
    records[start] = {
        "fingerprint": fingerprint(PLATEAU, start == "blind"),
        "economics": scorecard.economics.model_dump(exclude_defaults=True),
        "screens": len(screens),
        "tables": tables,
        "stated": answered.best_round_p_pays.round(3).tolist(),
        "paid": (answered.best_round_realised > 0).astype(int).tolist(),
    }
    lines = (f" {json.dumps(name)}: {json.dumps(record)}" for name, record in records.items())
    RECORD.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    screenvoi.show_progress()
    RESULTS.mkdir(exist_ok=True)
    for name in sys.argv[2:] or PLANS:
        scorecard = screenvoi.replay(
            Path(sys.argv[1]) / "benchmark.toml", out=JOURNAL, **PLANS[name]
        )
        print(f"\n## {name}\n{scorecard}", flush=True)
        scorecard.figures.round(4).to_csv(RESULTS / f"promises-{name}.csv", index=False)
        if name != "logit":
            write_track_record(name, scorecard)
