"""Whole campaigns from a first plate, beside BayBE given as many rounds and reactions.

Usage: python benchmarks/from_a_plate.py TABLES_FOLDER [PLATES]
"""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
from paired import JOURNAL, jobs
from rivals import rival

from screenvoi.evaluation.replay import played

FAMILIES = ["arylation", "suzuki", "amination", "amide", "chan_lam"]
MOST_ROUNDS = 6

if __name__ == "__main__":
    plates = int((sys.argv[2:] or [8])[0])
    planned = jobs(Path(sys.argv[1]), FAMILIES, screens=plates, start="plate", rounds=MOST_ROUNDS)
    ours, lines = played(planned, JOURNAL).screens, []
    for job, row in zip(planned, ours.itertuples(), strict=True):
        rounds = np.array_split(range(row.reactions), row.rounds) if row.rounds else []
        campaign = {
            "conditions": job.study.space.frame().to_dict("list"),
            "yields": job.problem.yields.tolist(),
            "screen": job.rows.tolist(),
            "sizes": [len(each) for each in rounds],
        }
        lines.append(json.dumps(campaign))
    theirs = subprocess.check_output(rival("baybe_campaign"), input="\n".join(lines), text=True)
    ours["baybe"] = np.array(theirs.split(), float) / [job.problem.yields.max() for job in planned]
    ours["lead"] = ours.share_of_best - ours.baybe
    shown = ours.groupby("family", sort=False)[
        ["share_of_best", "baybe", "lead", "spent", "rounds"]
    ]
    print(shown.agg(["mean", "sem"]).round(3).to_string())
