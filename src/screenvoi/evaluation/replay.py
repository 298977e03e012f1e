"""Rerun the whole decision on random screens of complete tables."""

import hashlib
import json
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from screenvoi.errors import InputError, SamplerError
from screenvoi.evaluation.problems import Problem, families, read_problems
from screenvoi.evaluation.scorecard import Scorecard
from screenvoi.evaluation.scores import Outcome, forecast_scores
from screenvoi.evaluation.workers import run_jobs
from screenvoi.models.compiler import executable
from screenvoi.models.fit import fit, fit_key
from screenvoi.models.model import Model, configure
from screenvoi.models.program import DEFAULT_MODEL, load_program
from screenvoi.progress import log, progress_bar
from screenvoi.results.recommendation import decide
from screenvoi.study.settings import Economics
from screenvoi.study.study import Study

EXAMPLE_ECONOMICS = Economics(value_per_point=5000, cost_per_reaction=1500, cost_per_round=10000)
JOURNAL = ".journal.jsonl"
FIXED_ROUND = 8


@dataclass(frozen=True)
class Plan:
    """Which screens to draw. Screen i is from problem i modulo their number, with seed + i."""

    screens: int = 20
    size: int | None = None
    seed: int = 1000
    response: str = "yield"
    by: str | None = None
    economics: Economics = EXAMPLE_ECONOMICS


@dataclass(frozen=True)
class Job:
    problem: Problem
    number: int
    study: Study
    model: Model

    @property
    def key(self) -> str:
        labels = [self.problem.family, self.problem.name, self.number, self.study.economics]
        described = repr(labels) + fit_key(self.study, self.model)
        return hashlib.sha256(described.encode() + self.problem.yields.tobytes()).hexdigest()


def replay(
    table: str | Path,
    models: Sequence[Model | str | Path] = (DEFAULT_MODEL,),
    out: str | Path = "replay",
    scheduler: str | None = None,
    **plan: Any,
) -> Scorecard:
    """Keywords are those of `Plan`. Screens that `out` already holds are not run again."""
    chosen = Plan(**plan)
    configured = [m if isinstance(m, Model) else configure(load_program(m)) for m in models]
    if len({model.name for model in configured}) < len(configured):
        raise InputError("Two of the models have the same name. Drop or rename one.")
    jobs = {job.key: job for job in planned_jobs(Path(table), configured, chosen)}

    journal = Path(out) / JOURNAL
    done = _finished(journal)
    waiting = [job for key, job in jobs.items() if key not in done]
    log.info("Replaying %d fits; %d are done already", len(jobs), len(jobs) - len(waiting))
    for model in configured:
        executable(model.program)
    with (
        journal.open("a", buffering=1) as file,
        progress_bar("Replaying", len(jobs), len(jobs) - len(waiting)) as bar,
        closing(run_jobs(play, waiting, scheduler)) as results,
    ):
        for key, row in results:
            file.write("\n" + json.dumps([key, row]))
            done[key] = row
            bar.update()
    return Scorecard(pd.DataFrame([done[key] for key in jobs]), chosen.economics)


def planned_jobs(table: Path, models: Sequence[Model], plan: Plan) -> list[Job]:
    if not 1 <= plan.screens <= 10_000 or not 0 <= plan.seed < 2**31:
        raise InputError("--screens must be from 1 to 10,000, and --seed from 0 to 2**31 - 1.")
    jobs = []
    for path, size in families(table, plan.size):
        problems = read_problems(path, size, plan.response, plan.by)
        for number in range(plan.screens):
            problem = problems[number % len(problems)]
            study = problem.screened(size, plan.seed + number, plan.economics)
            jobs += [Job(problem, number, study, model) for model in models]
    return jobs


def _finished(journal: Path) -> dict[str, dict[str, Any]]:
    done = {}
    try:
        journal.parent.mkdir(parents=True, exist_ok=True)
        journal.touch()
    except OSError as error:
        raise InputError(f"Cannot write to {journal.parent}: {error}. Use another --out.") from None
    for line in journal.read_text().splitlines():
        if line.endswith("}]"):  # a kill can cut a line short
            key, row = json.loads(line)
            done[key] = row
    return done


def play(job: Job) -> tuple[str, dict[str, Any]]:
    """Decide from the screen alone, then turn over the other yields."""
    study, truth, economics = job.study, job.problem.yields, job.study.economics
    row: dict[str, Any] = {
        "family": job.problem.family,
        "problem": job.problem.name,
        "screen": job.number,
        "size": len(study.screen),
        "model": job.model.name,
        "incumbent": float(study.screen.value.max()),
    }
    try:
        advice = decide(fit(study, job.model))
    except SamplerError:
        return job.key, row | {"verdict": "checks_failed", "k": 0, "promised": 0, "realised": 0}

    outcome = Outcome(advice, truth)
    rounds = outcome.rounds(study.sampler.seed)
    taken = rounds.iloc[advice.pricing.best if advice.recommended_k else 0]
    best, fixed = rounds.iloc[advice.pricing.best_round], rounds[rounds.k <= FIXED_ROUND].iloc[-1]
    rng = np.random.default_rng(study.sampler.seed)
    by_chance = [outcome.gain(rng.choice(study.open, int(fixed.k), False)) for _ in range(200)]
    fixed_cost = economics.cost_per_round + fixed.k * economics.cost_per_reaction
    row |= {
        "verdict": advice.verdict,
        "attempts": advice.diagnostics.attempts,
        "k": int(taken.k),
        "promised": taken.expected_net,
        "realised": taken.realised_net,
        "best_round_k": int(best.k),
        "best_round_p_pays": best.p_pays,
        "best_round_promised": best.expected_net,
        "best_round_realised": best.realised_net,
        "gain_pit": best.gain_pit,
        "promised_gain_of_8": fixed.expected_gain,
        "gain_of_8": fixed.realised_gain,
        "always_8": fixed.realised_net,
        "random_8": economics.value_per_point * np.mean(by_chance) - fixed_cost,
    }
    return job.key, row | forecast_scores(advice, study.open, truth[study.open])
