"""How far noise flatters the incumbent, and how well a block's shift is recovered.

Usage: python benchmarks/noise_and_blocks.py TABLES_FOLDER [noise] [blocks]
"""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from paired import PLATEAU, quick_fit, run_parts

from screenvoi.decision.valuation import valuation_of
from screenvoi.evaluation.jobs import Job, Plan, planned_jobs
from screenvoi.evaluation.problems import assay_error, read_problems
from screenvoi.evaluation.workers import run_jobs
from screenvoi.models.shifts import shifts
from screenvoi.studies.screen import exact_screen

SCREENS = {"chan_lam": 200, "merck_triplicate": 30}
SHIFTED_TABLES, SHIFTED_SCREENS = ("arylation", "suzuki", "amination", "amide"), 30
LARGEST_SHIFT, RUN_ERROR, REFERENCES, NEW = 12, 3, 3, 9


def flattery(job: Job) -> dict:
    study, lab = job.screened()
    best = valuation_of(quick_fit(study)).incumbent
    luckiest = int(study.screen.condition[study.screen.value.argmax()])
    return {
        "table": job.problem.family,
        "stated less true": best.expected - lab.truth(best.condition),
        "the same for the highest reading": study.screen.value.max() - lab.truth(luckiest),
        "repeat_sd": best.repeat_sd,
        "stated assay error": study.modelling.assay_error,
    }


def recovery(job: Job) -> dict:
    """A second day repeats the best few and adds good untried ones, all shifted by some points."""
    rng, truth = np.random.default_rng([job.number, 7]), job.problem.yields
    shift = rng.uniform(-LARGEST_SHIFT, LARGEST_SHIFT)

    def read(rows: np.ndarray, by: float) -> np.ndarray:
        formed = np.minimum(truth[rows] / 20, 1)  # a failure reads as one on any day
        return (truth[rows] + formed * (by + rng.normal(0, RUN_ERROR, len(rows)))).clip(0, 100)

    first = exact_screen(job.rows, read(job.rows, 0))
    untried = np.setdiff1d(np.argsort(-truth)[: len(truth) // 4], job.rows)
    rows = np.append(
        job.rows[np.argsort(-first.value)[:REFERENCES]], rng.choice(untried, NEW, False)
    )
    study = replace(job.study, screen=first.joined(exact_screen(rows, read(rows, shift), 1)))
    found = shifts(quick_fit(study))[1]
    return {
        "table": "all",
        "covered": float(found.low <= shift <= found.high),
        "error": abs(found.shift - shift),
        "width of the interval": found.high - found.low,
        "size of the shift": abs(shift),
    }


def show(rows: list[dict]) -> None:
    print(
        pd.DataFrame(rows).groupby("table").agg(["mean", "sem"]).round(2).T.to_string(), flush=True
    )


def noise(folder: Path) -> None:
    jobs = []
    for name, screens in SCREENS.items():
        problems = read_problems(folder / f"{name}.csv", 24)
        # With one substrate, the error has to come from its own replicates.
        error = assay_error(problems) if len(problems) == 1 else None
        plan = Plan(screens=screens, hide_replicates=True, assay_error=error)
        jobs += planned_jobs(folder / f"{name}.csv", [PLATEAU], plan)
    show(list(run_jobs(flattery, jobs)))


def blocks(folder: Path) -> None:
    plan = Plan(screens=SHIFTED_SCREENS)
    jobs = [x for n in SHIFTED_TABLES for x in planned_jobs(folder / f"{n}.csv", [PLATEAU], plan)]
    show(list(run_jobs(recovery, [replace(x, number=n) for n, x in enumerate(jobs)])))


if __name__ == "__main__":
    run_parts(noise, blocks)
