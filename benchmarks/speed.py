"""Time whole processes with warm caches, beside PyMC and BayBE, and print the table in the docs.

Usage: python benchmarks/speed.py [--tables FOLDER] [--only WORD ...]
With --tables, the plates are screens of its suzuki.csv; without, they are simulated.
"""

import argparse
import json
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import psutil
from rivals import rival
from studies import from_table, simulated

DATA = Path(__file__).parents[1] / "data"
COMMAND = str(Path(sys.executable).with_name("screenvoi"))
SEEDS = [101, 102, 103, 104, 105]


@dataclass
class Run:
    seconds: float
    peak_bytes: int  # of the process and its children together
    printed: str


def timed(*command: object, status: int = 0) -> Run:
    with tempfile.TemporaryFile("w+") as printed:
        start, peak = time.perf_counter(), 0
        process = psutil.Popen(list(map(str, command)), stdout=printed, stderr=subprocess.DEVNULL)
        while True:
            try:
                process.wait(0.25)
                break
            except psutil.TimeoutExpired:
                peak = max(peak, memory_of(process))
        seconds = time.perf_counter() - start
        if process.returncode != status:
            sys.exit(f"{command} ended with status {process.returncode}")
        printed.seek(0)
        return Run(seconds, peak, printed.read())


def memory_of(process: psutil.Process) -> int:
    try:
        return sum(each.memory_info().rss for each in [process, *process.children(True)])
    except psutil.NoSuchProcess:
        return 0


def show(label: str, runs: list[Run], note: str = "") -> float:
    times = [run.seconds for run in runs]
    spread = f" ({min(times):.2f} to {max(times):.2f})" * (len(times) > 1)
    peak = max(run.peak_bytes for run in runs)
    memory = f"{peak / 1e9:.2f} GB" if peak else ""
    print(f"| {label} | {statistics.median(times):.2f} s{spread} | {memory} | {note} |", flush=True)
    return statistics.median(times)


def fresh(command: str, study: Path, out: Path, *options: object) -> Run:
    """With no saved fit to reuse."""
    shutil.rmtree(out, ignore_errors=True)
    return timed(COMMAND, command, study, "--out", out, *options)


def diagnostics(out: Path) -> dict:
    return json.loads((out / "decision.json").read_text())["diagnostics"]


def against_rivals(work: Path, _: Path | None) -> None:
    example, out = DATA / "arylation", work / "out"
    baybe = [*rival("baybe_batch"), example / "all_yields.csv", 60, 13]
    pymc = [*rival("pymc_logit"), example / "screen.csv"]
    timed(*baybe), timed(*pymc)  # warm their caches
    runs = {name: [] for name in ("baybe", "plateau", "pymc", "logit")}
    rates = {"pymc": [], "logit": []}
    for seed in SEEDS:  # interleaved, so that a busy moment hits both sides
        runs["baybe"].append(timed(*baybe))
        runs["plateau"].append(fresh("decide", example, out, "--seed", seed))
        runs["pymc"].append(run := timed(*pymc))
        rates["pymc"].append(json.loads(run.printed.splitlines()[-1])["min_ess"] / run.seconds)
        runs["logit"].append(
            run := fresh("decide", example, out, "--seed", seed, "--model", "logit")
        )
        rates["logit"].append(diagnostics(out)["min_ess"] / run.seconds)
    theirs, ours = (statistics.median(rates[name]) for name in ("pymc", "logit"))
    median = {name: statistics.median(run.seconds for run in runs[name]) for name in runs}
    show("BayBE 0.15 recommending 8", runs["baybe"])
    show("`decide`", runs["plateau"], f"{median['plateau'] / median['baybe']:.2f} of BayBE's time")
    show("PyMC with nutpie, `logit`, fit alone", runs["pymc"], f"{theirs:.0f} minimum ESS a second")
    note = (
        f"{median['logit'] / median['pymc']:.2f} of PyMC's time; {ours / theirs:.0f}× its ESS rate"
    )
    show("`decide --model logit`", runs["logit"], note)


def everyday(work: Path, _: Path | None) -> None:
    study, out = shutil.copytree(DATA / "arylation", work / "example"), work / "out"
    toml = study / "study.toml"
    text = toml.read_text()
    show(
        "`report`, with four compared models",
        [fresh("report", study, out, "--seed", s) for s in SEEDS[:2]],
    )
    again = []
    for value in (6000, 7000, 8000):
        toml.write_text(text.replace("= 5000", f"= {value}"))
        again.append(timed(COMMAND, "report", study, "--out", out, "--seed", SEEDS[1]))
    show("the same with only the economics changed", again)
    toml.write_text(text.split("[model]")[0])
    show(
        "`report`, no compared models",
        [fresh("report", study, out, "--seed", s) for s in SEEDS],
    )
    show("`--help`", [timed(COMMAND, "--help") for _ in SEEDS])
    toml.write_text(text.replace("= 1500", "= -1"))
    show("refusing a bad study file", [timed(COMMAND, "decide", study, status=2) for _ in SEEDS])


def checks(work: Path, _: Path | None) -> None:
    show("`check`, with four compared models", [fresh("check", DATA / "arylation", work / "out")])


def constraints(work: Path, _: Path | None) -> None:
    study = shutil.copytree(DATA / "plates", work / "plates")
    text = (study / "study.toml").read_text()
    for label, kept in (
        ("`decide` on `data/plates` with no rules", text.split("[round]")[0]),
        ("with its plates, budget and level costs", text.split("[requirement]")[0]),
        ("and its second response", text),
    ):
        (study / "study.toml").write_text(kept)
        show(label, [fresh("decide", study, work / "out", "--seed", seed) for seed in SEEDS[:3]])


def sized(label: str, study: Path) -> None:
    run = fresh("decide", study, study / "out")
    found = diagnostics(study / "out")
    form = "sampled" if found["laplace_shift"] is None else "Laplace"
    form += f" in {found['blocks']} blocks" * (found["blocks"] > 1)
    show(label, [run], f"{form}; checks passed at attempt {found['attempts']}")


def plates(work: Path, tables: Path | None) -> None:
    for size in (96, 384, 1536):
        folder, seed = work / str(size), SEEDS[0]
        made = (
            from_table(folder, tables / "suzuki.csv", size, seed)
            if tables
            else simulated(folder, 4, size, seed)
        )
        sized(f"{size:,} reactions", made)


def grids(work: Path, _: Path | None) -> None:
    for factors in (5, 6):
        sized(
            f"96 reactions, {10**factors:,} conditions",
            simulated(work / "grid", factors, 96, SEEDS[0]),
        )


def largest(work: Path, _: Path | None) -> None:
    sized("6,000 reactions, 10,000 conditions", simulated(work / "largest", 4, 6000, SEEDS[0]))


if __name__ == "__main__":
    parts = {
        f.__name__: f
        for f in (against_rivals, everyday, checks, constraints, plates, grids, largest)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=Path)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    arguments = parser.parse_args()
    print("| | time | memory | |\n| --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as scratch:
        for name in arguments.only:
            parts[name](Path(scratch), arguments.tables)
