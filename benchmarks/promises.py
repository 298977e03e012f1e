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
from screenvoi.evaluation.track_record import RECORD
from screenvoi.models.model import Model

HERE = Path(__file__).parent


def write_track_record(scorecard: Scorecard, model: Model) -> None:
    screens = scorecard.screens[scorecard.screens.model == model.name]
    answered = screens[screens.verdict != "checks_failed"]
    figures = scorecard.figures.set_index(["family", "model", "figure"])
    record = {
        "fingerprint": model.fingerprint,
        "economics": scorecard.economics.model_dump(exclude_none=True),
        "screen_size": screens.groupby("family", sort=False)["size"].first().to_dict(),
        "screens": len(screens),
        "promised": round(screens.promised.mean()),
        "realised": round(screens.realised.mean()),
        "realised_error": round(figures.se["all", model.name, "realised"]),
        "stated": answered.best_round_p_pays.round(3).tolist(),
        "paid": (answered.best_round_realised > 0).astype(int).tolist(),
    }
    lines = (f" {json.dumps(name)}: {json.dumps(value)}" for name, value in record.items())
    RECORD.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    screenvoi.show_progress()
    benchmark, screens = Path(sys.argv[1]) / "benchmark.toml", int((sys.argv[2:] or [100])[0])
    scorecard = screenvoi.replay(benchmark, [PLATEAU, "logit"], JOURNAL, screens=screens)
    print(scorecard)
    (HERE / "results").mkdir(exist_ok=True)
    scorecard.figures.round(4).to_csv(HERE / "results" / "promises.csv", index=False)
    write_track_record(scorecard, PLATEAU)
