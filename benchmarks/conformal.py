"""Coverage of conformal 90% intervals on the unscreened conditions of replayed screens.

Usage: python benchmarks/conformal.py TABLES_FOLDER [SCREENS]
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from screenvoi.evaluation.conformal import conformal
from screenvoi.evaluation.jobs import Job, Plan, planned_jobs
from screenvoi.evaluation.splits import folds_of
from screenvoi.evaluation.workers import run_jobs
from screenvoi.models.fit import sample_posterior
from screenvoi.models.model import configure
from screenvoi.models.program import DEFAULT_MODEL, load_program
from screenvoi.models.stan_data import StanData


def coverage(job: Job) -> dict:
    study = job.screened()[0]
    folds = folds_of(study)
    posteriors = [sample_posterior(StanData(study, job.model, fold.train)) for fold in folds]
    low, high = conformal(posteriors, folds, 0.9).bounds[study.open].T
    truth = job.problem.yields[study.open]
    covered = np.mean((low <= truth) & (truth <= high))
    return {"family": job.problem.family, "coverage": covered, "width": np.mean(high - low)}


if __name__ == "__main__":
    plan = Plan(screens=int((sys.argv[2:] or [10])[0]))
    model = configure(load_program(DEFAULT_MODEL))
    jobs = planned_jobs(Path(sys.argv[1]) / "benchmark.toml", [model], plan)
    found = pd.DataFrame(run_jobs(coverage, jobs))
    print(found.groupby("family").mean().round(3))
    print(found[["coverage", "width"]].agg(["mean", "sem"]).round(3))
