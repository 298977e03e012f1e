"""The true gain of BayBE's 8 reactions on the arylation screens, paired with a replay's.

Usage: python benchmarks/batch_choice.py TABLES_FOLDER [SCREENS]
"""

import json
import subprocess
import sys
from pathlib import Path

import pandas as pd
from rivals import rival

import screenvoi as sv

ROOT = Path(__file__).parents[1]

if __name__ == "__main__":
    table, screens = Path(sys.argv[1]) / "arylation.csv", int((sys.argv[2:] or [100])[0])
    command = [*rival("baybe_batch"), table, "60", *(str(1000 + i) for i in range(screens))]
    lines = subprocess.check_output(command, text=True).splitlines()
    replayed = sv.replay(table, size=60, screens=screens, out=ROOT / ".bench" / "replay")
    gains = pd.DataFrame({"BayBE": [json.loads(line)["gain"] for line in lines]})
    gains["plateau"] = replayed.screens.gain_of_8
    print(gains.assign(difference=gains.plateau - gains.BayBE).agg(["mean", "sem"]).round(2))
