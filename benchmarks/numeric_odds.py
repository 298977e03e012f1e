"""The stated odds on random screens of the tables whose factors are all numeric.

Usage: python benchmarks/numeric_odds.py TABLES_FOLDER
Few of these screens buy a round, so it takes more of them than promises.py plays.
"""

import sys
from pathlib import Path

import pandas as pd
from paired import JOURNAL, jobs

from screenvoi.evaluation.replay import played

TABLES = ["elimination", "ugi", "fullerene", "merck_doe"]
SCREENS = 60

if __name__ == "__main__":
    screens = played(jobs(Path(sys.argv[1]), TABLES, screens=SCREENS), JOURNAL).screens
    screens = pd.concat([screens, screens.assign(family="all")])
    screens["gap"] = screens.stated_odds - (screens.realised > 0)
    figures = screens.groupby("family")[["gap", "promised", "realised"]]
    print(figures.agg(["count", "mean", "sem"]).round(3).to_string())
