"""What prior knowledge adds, and what useless knowledge costs, by paired replay.

Usage: python benchmarks/knowledge.py FOLDER [PART ...]
FOLDER holds tables/ and knowledge/.
"""

import tempfile
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from paired import JOURNAL, jobs, run_parts, show

import screenvoi as sv
from screenvoi.evaluation.jobs import Job
from screenvoi.evaluation.problems import read_problems
from screenvoi.evaluation.scores import forecast_scores
from screenvoi.evaluation.workers import run_jobs
from screenvoi.saved.tables import write_table
from screenvoi.studies.knowledge import Knowledge, KnownValues
from screenvoi.studies.predictors import read_predictor, standardised
from screenvoi.studies.settings import Predictor, Similarity
from screenvoi.studies.similarity import likeness

FIGURES = ["crps", "promised", "realised", "promise_error"]
EARLIER_SCREEN = 96


def knowing(job: Job, **knowledge: dict[str, KnownValues]) -> Job:
    return replace(job, study=job.study.with_modelling(knowledge=Knowledge(**knowledge)))


def similarities(folder: Path, job: Job, source: str) -> dict[str, KnownValues]:
    """Descriptors exist for the arylation's ligands; structures for every named factor."""
    factors, family = job.problem.factors, job.problem.family
    return _similarities(folder / "knowledge", family, factors, source)


@cache
def _similarities(folder: Path, family: str, factors: tuple, source: str) -> dict[str, KnownValues]:
    if source == "descriptors":
        given = Similarity(descriptors=f"{family}_ligand_descriptors.csv")
        return {f.name: likeness(f, given, {}, folder) for f in factors if f.name == "ligand"}
    with tempfile.TemporaryDirectory() as scratch:
        table = pd.read_csv(folder / "structures.csv")
        table[table.table == family].to_csv(Path(scratch) / "own.csv", index=False)
        given = Similarity(smiles="own.csv", method=source)
        return {f.name: likeness(f, given, {}, Path(scratch)) for f in factors if not f.numeric}


def junk(folder: Path) -> None:
    def with_junk(job: Job) -> Job:
        values = np.random.default_rng(job.number).normal(size=len(job.problem.yields))
        return knowing(job, predictors={"junk": KnownValues("", standardised(values))})

    for screens in (20, 100):
        plain = jobs(folder / "tables", screens=screens)
        show({"junk predictor": list(map(with_junk, plain)), "none": plain}, FIGURES)


def shuffled(folder: Path) -> None:
    def with_shuffled(job: Job) -> Job:
        source = "descriptors" if job.problem.family == "arylation" else "message-passing"
        rng, found = np.random.default_rng(job.number), {}
        for name, known in similarities(folder, job, source).items():
            order = rng.permutation(len(known.values))
            found[name] = KnownValues("", known.values[np.ix_(order, order)])
        return knowing(job, likeness=found)

    plain = jobs(folder / "tables", ["arylation", "suzuki", "amination"])
    show({"shuffled": list(map(with_shuffled, plain)), "none": plain}, FIGURES, by_family=True)


def _saved_forecast(job: Job) -> None:
    advice = sv.decide(sv.fit(job.screened()[0]), two_rounds=False)
    write_table(advice.predictions().round(2), JOURNAL / f"forecast-{job.key[:16]}.csv")


def earlier_screen(folder: Path) -> None:
    """Each screen has its own earlier one, on the next substrate by name."""
    plain, sources = jobs(folder / "tables", ["suzuki", "amination"]), []
    problems = {
        family: read_problems(folder / "tables" / f"{family}.csv", EARLIER_SCREEN)
        for family in ("suzuki", "amination")
    }
    for job in plain:
        own, seed = problems[job.problem.family], 5000 + job.number
        other = own[(job.number + 1) % len(own)]
        rows = np.random.default_rng(seed).choice(len(other.yields), EARLIER_SCREEN, replace=False)
        study = other.unscreened(seed, job.study.economics)
        sources.append(replace(job, problem=other, study=study, rows=np.sort(rows)))
    files = [JOURNAL / f"forecast-{job.key[:16]}.csv" for job in sources]
    waiting = [job for job, file in zip(sources, files, strict=True) if not file.exists()]
    list(run_jobs(_saved_forecast, waiting))

    def informed(job: Job) -> Job:
        """Beyond the first 20, a screen shares the earlier one of the first on its substrate."""
        family = job.problem.family
        number = job.number if job.number < 20 else job.number % len(problems[family])
        given = Predictor(file=str(files[20 * list(problems).index(family) + number]))
        return knowing(job, predictors={"earlier": read_predictor(given, job.screened()[0])})

    for screens, seed in ((20, 1000), (100, 1000), (100, 3000)):
        plain = jobs(folder / "tables", list(problems), screens=screens, seed=seed)
        show({"earlier screen": list(map(informed, plain)), "none": plain}, FIGURES, by_family=True)


def _on_unseen_ligand(task: tuple[str, Job]) -> dict:
    """The screen is drawn without one ligand, and scored on that ligand alone."""
    source, job = task
    column = [factor.name for factor in job.problem.factors].index("ligand")
    ligand = job.problem.conditions[:, column]
    unseen = ligand == job.number % (ligand.max() + 1)
    rng = np.random.default_rng(job.study.modelling.sampler.seed)
    rows = rng.choice(np.flatnonzero(~unseen), len(job.rows), replace=False)
    advice = sv.decide(sv.fit(replace(job, rows=np.sort(rows)).screened()[0]), two_rounds=False)
    crps = forecast_scores(advice.fit, np.flatnonzero(unseen), job.problem.yields[unseen])["crps"]
    return {"family": job.problem.family, "screen": job.number, "source": source, "crps": crps}


def unseen_ligand(folder: Path) -> None:
    tasks = []
    for job in jobs(folder / "tables", ["arylation", "suzuki", "amination"]):
        tasks.append(("none", job))
        described = ["descriptors"] * (job.problem.family == "arylation")
        for source in [*described, "fingerprints", "message-passing"]:
            only = {"ligand": similarities(folder, job, source)["ligand"]}
            tasks.append((source, knowing(job, likeness=only)))
    found = pd.DataFrame(run_jobs(_on_unseen_ligand, tasks))
    crps = found.pivot(index=["family", "screen"], columns="source", values="crps")
    gaps = crps.drop(columns="none").sub(crps["none"], axis=0).add_suffix(" less none")
    table = crps.join(gaps)
    print(table.groupby("family").agg(["mean", "sem"]).T.round(2).to_string())
    print(table.agg(["mean", "sem"]).T.round(2).to_string())


if __name__ == "__main__":
    run_parts(junk, shuffled, earlier_screen, unseen_ligand)
