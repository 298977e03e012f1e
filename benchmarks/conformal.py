"""Coverage of conformal 90% intervals on the unscreened conditions of replayed screens.

Usage: python benchmarks/conformal.py TABLES_FOLDER [SCREENS]
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from paired import jobs

from screenvoi.evaluation.conformal import conformal
from screenvoi.evaluation.jobs import Job
from screenvoi.evaluation.splits import folds_of
from screenvoi.evaluation.workers import run_jobs
from screenvoi.models.fit import sample_posterior
from screenvoi.models.stan_data import StanData


def coverage(job: Job) -> dict:
    study = job.screened()[0]
    folds = folds_of(study)
    posteriors = [sample_posterior(StanData(study, job.model, fold.train)) for fold in folds]
    low, high = conformal(posteriors, folds, 0.9).bounds[study.untried].T
    truth = job.problem.yields[study.untried]
    covered = np.mean((low <= truth) & (truth <= high))
    return {"family": job.problem.family, "coverage": covered, "width": np.mean(high - low)}


if __name__ == "__main__":
    planned = jobs(Path(sys.argv[1]), screens=int((sys.argv[2:] or [10])[0]))
    found = pd.DataFrame(run_jobs(coverage, planned))
    print(found.groupby("family").mean().round(3))
    print(found[["coverage", "width"]].agg(["mean", "sem"]).round(3))
