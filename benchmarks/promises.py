"""Replay the benchmark tables, and write the memo's track record and the table in the docs.

Usage: python benchmarks/promises.py TABLES_FOLDER [SCREENS]
The folder holds benchmark.toml and a CSV a family. A stopped run resumes.
"""

import json
import sys
from pathlib import Path

from paired import JOURNAL, PLATEAU

import screenvoi
from screenvoi.evaluation.scorecard import Scorecard
from screenvoi.models.model import Model
from screenvoi.track_record import RECORD, fingerprint

HERE = Path(__file__).parent


# The default model's priors were chosen on these.
SEEN = ("arylation", "suzuki", "amination", "amide", "buchwald", "chan_lam", "elimination")


def write_track_record(scorecard: Scorecard, model: Model) -> None:
    screens = scorecard.screens[scorecard.screens.model == model.name]
    answered = screens[screens.verdict != "checks_failed"]
    tables = {
        family: {
            "screen_size": int(part["size"].iloc[0]),
            **{name: round(part[name].mean()) for name in ("promised", "realised", "always_8")},
            "shaped_the_priors": family in SEEN,
        }
        for family, part in screens.groupby("family", sort=False)
    }
    record = {
        "fingerprint": fingerprint(model),
        "economics": scorecard.economics.model_dump(exclude_none=True),
        "screens": len(screens),
        "tables": tables,
        "stated": answered.best_round_p_pays.round(3).tolist(),
        "paid": (answered.best_round_realised > 0).astype(int).tolist(),
    }
    lines = (f" {json.dumps(name)}: {json.dumps(value)}" for name, value in record.items())
    RECORD.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    screenvoi.show_progress()
    benchmark, screens = Path(sys.argv[1]) / "benchmark.toml", int((sys.argv[2:] or [40])[0])
    scorecard = screenvoi.replay(benchmark, [PLATEAU, "logit"], JOURNAL, screens=screens)
    print(scorecard)
    (HERE / "results").mkdir(exist_ok=True)
    scorecard.figures.round(4).to_csv(HERE / "results" / "promises.csv", index=False)
    write_track_record(scorecard, PLATEAU)
