"""Rerun the whole decision on random screens of complete tables."""

import hashlib
import json
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from screenvoi.errors import InputError, SamplerError
from screenvoi.evaluation.campaign import Campaign, Lab, followed, next_step
from screenvoi.evaluation.problems import (
    Problem,
    assay_error,
    families,
    given_screens,
    read_problems,
)
from screenvoi.evaluation.scorecard import Scorecard
from screenvoi.evaluation.scores import Outcome, forecast_scores
from screenvoi.evaluation.workers import run_jobs
from screenvoi.models.compiler import executable
from screenvoi.models.fit import fit, fit_key
from screenvoi.models.model import Model, configure
from screenvoi.models.program import DEFAULT_MODEL, load_program
from screenvoi.planning.design.choice import design
from screenvoi.progress import log, progress_bar
from screenvoi.results.recommendation import Recommendation, decide
from screenvoi.study import limits
from screenvoi.study.settings import Economics, RoundRules, changed
from screenvoi.study.study import Study

EXAMPLE_ECONOMICS = Economics(value_per_point=5000, cost_per_reaction=1500, cost_per_round=10000)
JOURNAL = ".journal.jsonl"
FIXED_ROUND = 8
MOST_ROUNDS = 20


@dataclass(frozen=True)
class Plan:
    """What to play. Screen i is from problem i modulo their number, with seed + i."""

    screens: int = 20
    size: int | None = None
    seed: int = 1000
    response: str = "yield"
    by: str | None = None
    economics: Economics = EXAMPLE_ECONOMICS
    start: str | Path = "random"  # or "design", or a file of screens
    rounds: int = 1  # the most that may follow the screen
    rule: str = "joint"
    hide_replicates: bool = False
    assay_error: float | None = None  # by default, with hidden replicates, the other problems'


@dataclass(frozen=True)
class Job:
    problem: Problem
    number: int
    study: Study  # with no results yet
    rows: NDArray[np.intp]  # its first screen, unless that is to be designed
    model: Model
    plan: Plan

    @property
    def key(self) -> str:
        plan, study = self.plan, self.study
        labels = [self.problem.family, self.problem.name, self.number, study.economics, study.rules]
        labels += [self.rows.tolist(), plan.start == "design", plan.rounds, plan.hide_replicates]
        described = repr(labels) + fit_key(study, self.model)
        return hashlib.sha256(described.encode() + self.problem.runs.tobytes()).hexdigest()

    def screened(self) -> tuple[Study, Lab]:
        lab, rows = self.problem.lab(self.study.sampler.seed, self.plan.hide_replicates), self.rows
        if self.plan.start == "design":
            rows = design(self.study, len(rows), self.model).conditions
        return lab.with_results(self.study, rows), lab


def replay(
    table: str | Path,
    models: Sequence[Model | str | Path] = (DEFAULT_MODEL,),
    out: str | Path = "replay",
    scheduler: str | None = None,
    **plan: Any,
) -> Scorecard:
    """Keywords are those of `Plan`. Screens that `out` already holds are not run again."""
    configured = [m if isinstance(m, Model) else configure(load_program(m)) for m in models]
    if len({model.name for model in configured}) < len(configured):
        raise InputError("Two of the models have the same name. Drop or rename one.")
    return played(planned_jobs(Path(table), configured, Plan(**plan)), out, scheduler)


def played(planned: Sequence[Job], out: str | Path, scheduler: str | None = None) -> Scorecard:
    jobs = {job.key: job for job in planned}
    journal = Path(out) / JOURNAL
    done = _finished(journal)
    waiting = [job for key, job in jobs.items() if key not in done]
    log.info("Replaying %d fits; %d are done already", len(jobs), len(jobs) - len(waiting))
    for program in {job.model.name: job.model.program for job in waiting}.values():
        executable(program)
    with (
        journal.open("a", buffering=1) as file,
        progress_bar("Replaying", len(jobs), len(jobs) - len(waiting)) as bar,
        closing(run_jobs(play, waiting, scheduler)) as results,
    ):
        for key, row in results:
            file.write("\n" + json.dumps([key, row]))
            done[key] = row
            bar.update()
    return Scorecard(pd.DataFrame([done[key] for key in jobs]), planned[0].study.economics)


def planned_jobs(table: Path, models: Sequence[Model], plan: Plan) -> list[Job]:
    if not 1 <= plan.screens <= 10_000 or not 0 <= plan.seed < 2**31:
        raise InputError("--screens must be from 1 to 10,000, and --seed from 0 to 2**31 - 1.")
    if not 1 <= plan.rounds <= MOST_ROUNDS:
        raise InputError(f"--rounds is {plan.rounds}. Give from 1 to {MOST_ROUNDS}.")
    if not 0 <= (plan.assay_error or 0) <= limits.ASSAY_ERROR:
        raise InputError(f"--assay-error is {plan.assay_error}. Give 0 to {limits.ASSAY_ERROR}.")
    jobs, rules = [], changed(RoundRules(), rule=plan.rule)
    for path, size in families(table, plan.size):
        problems = read_problems(path, size, plan.response, plan.by)
        for number, rows in enumerate(_first_screens(problems, size, plan)):
            problem, error = problems[number % len(problems)], plan.assay_error
            if plan.hide_replicates and np.isfinite(problem.runs).sum(1).min() < 2:
                raise InputError(
                    f"'{problem.name}' in {path} has conditions with one run, so there is no "
                    "replicate to hide. Remove them, or drop --hide-replicates."
                )
            if plan.hide_replicates and error is None:
                error = assay_error([other for other in problems if other is not problem])
            study = problem.unscreened(plan.seed + number, plan.economics)
            study = replace(study, rules=rules, assay_error=error)
            jobs += [Job(problem, number, study, np.sort(rows), model, plan) for model in models]
    return jobs


def _first_screens(problems: Sequence[Problem], size: int, plan: Plan) -> list[NDArray[np.intp]]:
    if plan.start not in ("random", "design"):
        if len(problems) > 1:
            raise InputError(f"--start {plan.start} needs a table of one problem. Split the table.")
        return given_screens(Path(plan.start), problems[0], size)[: plan.screens]
    counts = [len(problems[number % len(problems)].yields) for number in range(plan.screens)]
    return [
        np.random.default_rng(plan.seed + number).choice(count, size, replace=False)
        for number, count in enumerate(counts)
    ]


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
    """Decide from the screen alone, then follow the advice and see what it earns."""
    (study, lab), rounds = job.screened(), job.plan.rounds
    row: dict[str, Any] = {
        "family": job.problem.family,
        "problem": job.problem.name,
        "screen": job.number,
        "size": len(study.screen),
        "model": job.model.name,
        "incumbent": float(study.screen.value.max()),
    }
    incumbent = int(study.screen.condition[study.screen.value.argmax()])
    try:
        advice = decide(fit(study, job.model))
        step = next_step(advice, rounds)
        campaign = followed(advice, lab, rounds, step.conditions)
    except SamplerError:
        row |= {"verdict": "checks_failed", "k": 0, "promised": 0}
        campaign = Campaign(0, 0, 0, incumbent)
    else:
        if advice.incumbent:
            incumbent, row["incumbent"] = advice.incumbent.condition, advice.incumbent.expected
        row |= {
            "verdict": advice.verdict,
            "attempts": advice.diagnostics.attempts,
            "k": len(step.conditions),
            "promised": step.promised,
            "stated_odds": step.p_pays,
            "in_two_rounds": step.in_two_rounds,
        }
        if not job.plan.hide_replicates:
            row |= _against_the_table(advice, job.problem.yields)
    final, value = lab.truth(campaign.sent), study.economics.value_per_point
    return job.key, row | {
        "realised": value * (final - lab.truth(incumbent)) - campaign.spent,
        "incumbent_truth": lab.truth(incumbent),
        "rounds": campaign.rounds,
        "reactions": campaign.reactions,
        "spent": campaign.spent,
        "final_yield": final,
        "final_value": value * final - campaign.spent,
    }


def _against_the_table(advice: Recommendation, truth: NDArray[np.float64]) -> dict[str, float]:
    """The first forecast, and rounds that were not necessarily bought."""
    study, economics, outcome = advice.study, advice.study.economics, Outcome(advice, truth)
    rounds = outcome.rounds(study.sampler.seed)
    best, fixed = rounds.iloc[advice.pricing.best_round], rounds[rounds.k <= FIXED_ROUND].iloc[-1]
    rng, count = np.random.default_rng(study.sampler.seed), min(int(fixed.k), len(study.open))
    by_chance = [outcome.gain(rng.choice(study.open, count, False)) for _ in range(200)]
    fixed_cost = economics.cost_per_round + fixed.k * economics.cost_per_reaction
    return {
        "best_round_k": int(best.k),
        "best_round_p_pays": best.p_pays,
        "best_round_promised": best.expected_net,
        "best_round_realised": best.realised_net,
        "gain_pit": best.gain_pit,
        "promised_gain_of_8": fixed.expected_gain,
        "gain_of_8": fixed.realised_gain,
        "always_8": fixed.realised_net,
        "random_8": economics.value_per_point * np.mean(by_chance) - fixed_cost,
    } | forecast_scores(advice, study.open, truth[study.open])
