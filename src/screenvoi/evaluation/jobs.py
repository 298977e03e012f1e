"""What a replay is to play: each screen, with its model and its stand-in for the lab."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from screenvoi import limits
from screenvoi.arrays import Indices
from screenvoi.errors import InputError
from screenvoi.evaluation.campaign import SimulatedLab
from screenvoi.evaluation.problems import (
    Problem,
    assay_error,
    families,
    first_plate,
    given_screens,
    read_problems,
)
from screenvoi.models.fit import fit_key
from screenvoi.models.model import Model
from screenvoi.planning.design.choice import design
from screenvoi.studies.settings import Economics, Objective, RequirementSettings, RoundRules
from screenvoi.studies.study import Study
from screenvoi.track_record import pricing_code
from screenvoi.validation import changed, validated

EXAMPLE_ECONOMICS = Economics(value_per_point=5000, cost_per_reaction=1500, cost_per_round=10000)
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
    start: str | Path = "random"  # or "plate", "design", or a file of screens
    blind: bool = False  # the model is told only of the levels that have been run
    rounds: int = 1  # the most that may follow the screen
    rule: str = "joint"
    hide_replicates: bool = False
    assay_error: float | None = None  # by default, with hidden replicates, the other problems'
    # As a study file has them: `goal`, `range`, `across` and the like, and each [[requirement]].
    objective: Mapping[str, Any] = field(default_factory=dict)
    requirements: Sequence[Mapping[str, Any]] = ()


@dataclass(frozen=True)
class Job:
    problem: Problem
    number: int
    study: Study  # with no results yet
    rows: Indices  # its first screen, unless that is to be designed
    model: Model
    plan: Plan

    @property
    def key(self) -> str:
        plan, study = self.plan, self.study
        labels = [
            self.problem.family,
            self.problem.name,
            self.number,
            study.economics,
            study.lab.rules,
        ]
        labels += [self.rows.tolist(), plan.start == "design", plan.rounds, plan.hide_replicates]
        if plan.objective or plan.requirements:
            labels += [self.problem.objective, [(x, y.tolist()) for x, y in self.problem.limited]]
        described = repr(labels) + fit_key(study, self.model) + pricing_code(plan.blind)
        return hashlib.sha256(described.encode() + self.problem.runs.tobytes()).hexdigest()

    def screened(self) -> tuple[Study, SimulatedLab]:
        lab, rows = (
            self.problem.lab(self.study.modelling.sampler.seed, self.plan.hide_replicates),
            self.rows,
        )
        if self.plan.start == "design":
            rows = design(self.study, len(rows), self.model).conditions
        return lab.with_results(self.study, rows), lab


def planned_jobs(table: Path, models: Sequence[Model], plan: Plan) -> list[Job]:
    if not 1 <= plan.screens <= 10_000 or not 0 <= plan.seed < 2**31:
        raise InputError("--screens must be from 1 to 10,000, and --seed from 0 to 2**31 - 1.")
    if not 1 <= plan.rounds <= MOST_ROUNDS:
        raise InputError(f"--rounds is {plan.rounds}. Give from 1 to {MOST_ROUNDS}.")
    if not 0 <= (plan.assay_error or 0) <= (np.inf if plan.objective else limits.ASSAY_ERROR):
        raise InputError(f"--assay-error is {plan.assay_error}. Give 0 to {limits.ASSAY_ERROR}.")
    if plan.blind and (plan.hide_replicates or plan.assay_error or plan.start == "design"):
        raise InputError(
            "--blind needs exact results and a random, plate or given start. Drop one."
        )
    objective = validated(Objective, {"response": plan.response, **plan.objective}, "the options")
    requirements = [validated(RequirementSettings, x, "the options") for x in plan.requirements]
    if plan.blind and (objective.across or requirements):
        raise InputError("--blind cannot be combined with limits or with --across. Drop one.")
    if plan.hide_replicates and plan.assay_error is None and not objective.as_response.is_yield:
        raise InputError("For a response that is no percent yield, give --assay-error too.")
    jobs, rules = [], changed(RoundRules(), rule=plan.rule, widen=plan.blind)
    for path, size in families(table, plan.size):
        problems = read_problems(path, size, objective, plan.by, requirements)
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
            study = study.with_lab(rules=rules).with_modelling(assay_error=error)
            jobs += [Job(problem, number, study, np.sort(rows), model, plan) for model in models]
    return jobs


def _first_screens(problems: Sequence[Problem], size: int, plan: Plan) -> list[Indices]:
    if plan.start == "plate":
        return [
            first_plate(problems[number % len(problems)].conditions, size, plan.seed + number)
            for number in range(plan.screens)
        ]
    if plan.start not in ("random", "design"):
        if len(problems) > 1:
            raise InputError(f"--start {plan.start} needs a table of one problem. Split the table.")
        return given_screens(Path(plan.start), problems[0], size)[: plan.screens]
    counts = [len(problems[number % len(problems)].yields) for number in range(plan.screens)]
    return [
        np.random.default_rng(plan.seed + number).choice(count, size, replace=False)
        for number, count in enumerate(counts)
    ]
