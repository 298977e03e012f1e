"""Replay the benchmark tables, and write the memo's track record and the table in the docs.

Usage: python benchmarks/promises.py TABLES_FOLDER [SCREENS]
The folder holds benchmark.toml and a CSV a family. A stopped run resumes.
"""

import sys
from pathlib import Path

import screenvoi
from screenvoi.evaluation.track_record import write_track_record
from screenvoi.models.model import configure
from screenvoi.models.program import DEFAULT_MODEL, load_program

HERE = Path(__file__).parent

if __name__ == "__main__":
    screenvoi.show_progress()
    benchmark, screens = Path(sys.argv[1]) / "benchmark.toml", int((sys.argv[2:] or [100])[0])
    scorecard = screenvoi.replay(
        benchmark, [DEFAULT_MODEL, "logit"], HERE.parent / ".bench" / "replay", screens=screens
    )
    print(scorecard)
    (HERE / "results").mkdir(exist_ok=True)
    scorecard.figures.round(4).to_csv(HERE / "results" / "promises.csv", index=False)
    write_track_record(scorecard, configure(load_program(DEFAULT_MODEL)))
