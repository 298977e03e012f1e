"""Time whole processes with warm caches, beside PyMC and BayBE, and print the table in the docs.

Usage: python benchmarks/speed.py [--tables FOLDER] [--only WORD ...]
With --tables, the plates are screens of its suzuki.csv; without, they are simulated.
"""

import argparse
import compileall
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
RELEASE = "e014e51"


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


def median_time(runs: list[Run]) -> float:
    return statistics.median(run.seconds for run in runs)


def show(label: str, runs: list[Run], note: str = "") -> float:
    times = [run.seconds for run in runs]
    spread = f" ({min(times):.2f} to {max(times):.2f})" * (len(times) > 1)
    peak = max(run.peak_bytes for run in runs)
    memory = f"{peak / 1e9:.2f} GB" if peak else ""
    print(f"| {label} | {median_time(runs):.2f} s{spread} | {memory} | {note} |", flush=True)
    return median_time(runs)


def fresh(command: str, study: Path, out: Path, *options: object) -> Run:
    """With no saved fit to reuse."""
    shutil.rmtree(out, ignore_errors=True)
    return timed(COMMAND, command, study, "--out", out, *options)


def diagnostics(out: Path) -> dict:
    return json.loads((out / "decision.json").read_text())["diagnostics"]


def against_baybe(work: Path, _: Path | None) -> None:
    example = DATA / "arylation"
    baybe = [*rival("baybe_batch"), example / "all_yields.csv", 60, 13]
    timed(*baybe)  # warm its caches
    theirs, ours = [], []
    for seed in SEEDS:  # interleaved, so that a busy moment hits both sides
        theirs.append(timed(*baybe))
        ours.append(fresh("decide", example, work / "out", "--seed", seed))
    share = median_time(ours) / show("BayBE 0.15 recommending 8", theirs)
    show("`decide`", ours, f"{share:.2f} of BayBE's time")


def against_pymc(work: Path, _: Path | None) -> None:
    example, out = DATA / "arylation", work / "out"
    pymc = [*rival("pymc_logit"), example / "screen.csv"]
    timed(*pymc)
    theirs, ours, their_rates, our_rates = [], [], [], []
    for seed in SEEDS:
        theirs.append(run := timed(*pymc))
        their_rates.append(json.loads(run.printed.splitlines()[-1])["min_ess"] / run.seconds)
        ours.append(run := fresh("decide", example, out, "--seed", seed, "--model", "logit"))
        our_rates.append(diagnostics(out)["min_ess"] / run.seconds)
    rate = statistics.median(their_rates)
    show("PyMC with nutpie, `logit`, fit alone", theirs, f"{rate:.0f} minimum ESS a second")
    share, faster = median_time(ours) / median_time(theirs), statistics.median(our_rates) / rate
    show("`decide --model logit`", ours, f"{share:.2f} of PyMC's time; {faster:.0f}× its ESS rate")


def alone(work: Path) -> Path:
    """The example with no compared models."""
    study = shutil.copytree(DATA / "arylation", work / "alone", dirs_exist_ok=True)
    (study / "study.toml").write_text((study / "study.toml").read_text().split("[model]")[0])
    return study


def megabytes(folder: Path) -> str:
    return f"{sum(file.stat().st_size for file in folder.rglob('*')) / 1e6:.1f} MB"


def checked_out(commit: str, work: Path) -> Path:
    (folder := work / commit).mkdir()
    archive = subprocess.check_output(["git", "archive", commit], cwd=DATA.parent)
    subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
    return folder


def against_the_release(work: Path, _: Path | None) -> None:
    """That commit's source, run in this environment with a compiler of its own."""
    old = checked_out(RELEASE, work)
    compileall.compile_dir(old / "src", quiet=2)
    start = f"import sys; sys.path[0] = '{old}/src'; from screenvoi.cli.main import main; main()"
    cache = f"SCREENVOI_CACHE={DATA.parent / '.bench' / 'release'}"
    release, study, out = ["env", cache, sys.executable, "-c", start], alone(work), work / "out"
    timed(*release, "setup")
    timed(*release, "decide", study, "--out", out)  # warm its caches
    for command, tried in (("report", SEEDS), ("check", SEEDS[:1])):
        before, now, sizes = [], [], []
        for seed in tried:
            shutil.rmtree(out)
            before.append(timed(*release, command, study, "--out", out, "--seed", seed))
            size_before = megabytes(out)
            now.append(fresh(command, study, out, "--seed", seed))
            sizes.append(megabytes(out))
        theirs = show(f"`{command}` at {RELEASE}", before, size_before)
        share = median_time(now) / theirs
        show(f"`{command}`, no compared models", now, f"{share:.2f} of that; {', '.join(sizes)}")


def seeds(work: Path, _: Path | None) -> None:
    study = alone(work)
    runs = [fresh("decide", study, work / "out", "--seed", 200 + n) for n in range(20)]
    slowest = max(run.seconds for run in runs) / median_time(runs)
    note = f"the slowest is {slowest:.2f} times the median"
    show("`decide`, 20 seeds", runs, note)


def everyday(work: Path, _: Path | None) -> None:
    study, out = shutil.copytree(DATA / "arylation", work / "example"), work / "out"
    toml = study / "study.toml"
    text = toml.read_text()
    runs = [fresh("report", study, out, "--seed", seed) for seed in SEEDS[:2]]
    show("`report`, with four compared models", runs, megabytes(out))
    again = []
    for value in (6000, 7000, 8000):
        toml.write_text(text.replace("= 5000", f"= {value}"))
        again.append(timed(COMMAND, "report", study, "--out", out, "--seed", SEEDS[1]))
    show("the same with only the economics changed", again)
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


def failures(work: Path, _: Path | None) -> None:
    study = from_table(work / "failures", DATA / "arylation" / "all_yields.csv", 1536, SEEDS[0])
    sized("1,536 arylations, a third of them failures", study)


def noisy(work: Path, _: Path | None) -> None:
    study = from_table(work / "noisy", DATA / "arylation" / "all_yields.csv", 600, SEEDS[0])
    text = (study / "study.toml").read_text()
    (study / "study.toml").write_text(text.replace("[screen]", "[screen]\nassay_error = 5"))
    sized("600 arylations with an assay error", study)


def grids(work: Path, _: Path | None) -> None:
    for factors in (5, 6):
        sized(
            f"96 reactions, {10**factors:,} conditions",
            simulated(work / "grid", factors, 96, SEEDS[0]),
        )


def largest(work: Path, _: Path | None) -> None:
    sized("6,000 reactions, 10,000 conditions", simulated(work / "largest", 4, 6000, SEEDS[0]))


if __name__ == "__main__":
    comparisons = (against_baybe, against_pymc, against_the_release, seeds)
    sizes = (everyday, checks, constraints, plates, failures, noisy, grids, largest)
    parts = {f.__name__: f for f in (*comparisons, *sizes)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=Path)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    arguments = parser.parse_args()
    print("| | time | memory | |\n| --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as scratch:
        for name in arguments.only:
            parts[name](Path(scratch), arguments.tables)
