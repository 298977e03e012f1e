"""Time every command at its usual size and at ten times that, as a process and in Python.

Usage: python benchmarks/scaling.py TABLES_FOLDER [COMMAND ...]
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from speed import COMMAND, timed
from studies import from_table, simulated

import screenvoi as sv

SEED = 401
AS_A_REAGENT = ["--role", "substrate=names"]
ECONOMICS = ["--value-per-point", 1, "--cost-per-reaction", 1, "--cost-per-round", 1]


def cases(work: Path, tables: Path, scale: int) -> dict[str, tuple]:
    """For each command: its size, its arguments, and the same in Python (None if there is none)."""
    rng, suzuki, n = np.random.default_rng(SEED), tables / "suzuki.csv", 60 * scale
    study, out = from_table(work / "screen", suzuki, n, SEED), work / "out"
    later, units, trial = (work / f"{name}.csv" for name in ("later", "units", "trial"))
    pd.read_csv(suzuki).sample(360 * scale, random_state=0).to_csv(later, index=False)
    batches = pd.DataFrame(rng.normal(size=(6 * scale, 2)), columns=["water", "purity"])
    batches.to_csv(units, index=False)
    sheet = sv.assign_trial(units, ["A", "B"]).sheet
    sheet.assign(**{"yield": rng.normal(50, 5, len(sheet))}).to_csv(trial, index=False)
    record = simulated(work / "record", 3 + (scale > 1), 300 * scale, SEED)
    with (record / "study.toml").open("a") as file:
        file.write("[precedent]\nat_least = { yield = 70 }\n")
    rows = pd.read_csv(record / "screen.csv")
    rows[rows["yield"] >= 70].to_csv(record / "screen.csv", index=False)

    def advice():
        return sv.decide(sv.fit(sv.load_study(study)))

    return {
        "init": (
            f"{n} rows",
            ["init", study / "screen.csv", "--out", work / "new", *ECONOMICS, *AS_A_REAGENT],
            None,
        ),
        "design": (
            f"{n} runs",
            ["design", study, "--runs", n, "--out", work / "design.csv"],
            lambda: sv.design(sv.load_study(study), n),
        ),
        "decide": (f"{n} rows", ["decide", study], lambda: sv.save(advice(), work / "saved")),
        "report": (
            f"{n} rows",
            ["report", study, "--out", out],
            lambda: sv.report(advice(), work / "api"),
        ),
        "audit": (f"{360 * scale:,} rows", ["audit", out, later], lambda: sv.audit(out, later)),
        "check": (
            f"{n} rows",
            ["check", study, "--out", out],
            lambda: sv.check(sv.decide(sv.load_fit(out))),
        ),
        "replay": (
            f"{2 * scale} screens",
            ["replay", suzuki, "--screens", 2 * scale, "--seed", SEED, "--out", work / "replay"],
            lambda: sv.replay(suzuki, out=work / "again", screens=2 * scale, seed=SEED),
        ),
        "trial assign": (
            f"{6 * scale} units",
            ["trial", "assign", units, "--treatments", "A", "B", "--out", work / "assigned.csv"],
            lambda: sv.assign_trial(units, ["A", "B"]),
        ),
        "trial test": (
            f"{6 * scale} units",
            ["trial", "test", trial],
            lambda: sv.analyse_trial(trial),
        ),
        "precedent": (
            f"{1000 * scale:,} conditions",
            ["precedent", record],
            lambda: sv.precedent(record),
        ),
    }


if __name__ == "__main__":
    print("| command | size | process | Python |")
    for scale in (1, 10):
        with tempfile.TemporaryDirectory() as scratch:
            for name, (size, words, call) in cases(Path(scratch), Path(sys.argv[1]), scale).items():
                if sys.argv[2:] and name not in sys.argv[2:]:
                    continue
                print(f"| `{name}` | {size} | {timed(COMMAND, *words).seconds:.1f} s | ", end="")
                start, done = time.perf_counter(), call and call()
                print(f"{time.perf_counter() - start:.1f} s |" if done else "|", flush=True)
