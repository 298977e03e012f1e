"""Rerun the whole decision on many screens of complete tables."""

import json
from collections.abc import Sequence
from contextlib import closing
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from screenvoi.analysis import Analysis, analyse
from screenvoi.arguments import checked
from screenvoi.arrays import Floats, Indices, Mask
from screenvoi.decision.decision import UNUSABLE
from screenvoi.engine.compiler import compile_all
from screenvoi.engine.loading import load_program
from screenvoi.engine.program import DEFAULT_MODEL
from screenvoi.errors import InputError, SamplerError, unknown
from screenvoi.evaluation.blind import BlindLab
from screenvoi.evaluation.campaign import Campaign, followed
from screenvoi.evaluation.jobs import Job, Plan, planned_jobs
from screenvoi.evaluation.scorecard import Scorecard
from screenvoi.evaluation.scores import Outcome, forecast_scores
from screenvoi.evaluation.workers import run_jobs
from screenvoi.models.fit import fit
from screenvoi.models.model import Model, configure
from screenvoi.progress import log, progress_bar

JOURNAL = ".journal.jsonl"
FIXED_ROUND = 8


@checked
def replay(
    table: str | Path,
    models: Sequence[Model | str | Path] = (DEFAULT_MODEL,),
    out: str | Path = "replay",
    scheduler: str | None = None,
    **plan: Any,
) -> Scorecard:
    """Keywords are those of `Plan`. Screens that `out` already holds are not run again."""
    for name in plan.keys() - (known := [field.name for field in fields(Plan)]):
        raise InputError(f"replay has no option `{name}`. {unknown(name, known)}")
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
    compile_all({job.model.name: job.model.program for job in waiting}.values())
    with (
        journal.open("a", buffering=1) as file,
        progress_bar("Replaying", len(jobs), len(jobs) - len(waiting)) as bar,
        closing(run_jobs(play, waiting, scheduler)) as results,
    ):
        for key, row in results:
            file.write("\n" + json.dumps([key, row]))
            done[key] = row
            bar.update()
    return Scorecard(
        pd.DataFrame([done[key] for key in jobs]),
        planned[0].study.economics,
        planned[0].study.response,
    )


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
    rng = np.random.default_rng([study.modelling.sampler.seed, 2])
    blind = BlindLab(job.problem, job.study, rng) if job.plan.blind else None
    row: dict[str, Any] = {
        "family": job.problem.family,
        "problem": job.problem.name,
        "screen": job.number,
        "size": len(study.screen),
        "model": job.model.name,
        "incumbent": float(study.response.natural(study.screen.value.max())),
    }
    incumbent: int | None = int(study.screen.condition[study.screen.value.argmax()])
    try:
        analysis = analyse(fit(blind.study_of(job.rows) if blind else study, job.model))
    except SamplerError:
        row |= {"verdict": "checks_failed", "k": 0, "promised": 0}
        campaign = Campaign(0, 0, 0, incumbent)
    else:
        decision = analysis.decision
        bought = len(decision.to_run)
        if blind:
            supplied = blind.supplied(analysis.study, decision.best_round.conditions)
            offered = np.array([*supplied.values()], np.intp)
            campaign = blind.followed(
                analysis, job.rows, offered if bought else offered[:0], rounds
            )
            bought *= bool(len(offered))  # a round that the table cannot supply tests no promise
            if bought:
                row["odds_as_run"] = analysis.appraisal.pricing_of(np.array([*supplied])).p_pays[0]
            row |= _blind_rounds(analysis, blind, offered, row["incumbent"])
        else:
            campaign = followed(analysis, lab, rounds, decision.to_run)
            incumbent = best.condition if (best := decision.incumbent) else None
            row["incumbent"] = study.response.natural(best.expected) if best else np.nan
        row |= {
            "verdict": decision.verdict,
            "suspected": bool(analysis.suspects),
            "attempts": decision.diagnostics.attempts,
            "k": bought,
            "promised": decision.best_round.expected_net if bought else 0,
            "stated_odds": decision.best_round.p_pays if bought else np.nan,
        }
        if not (job.plan.hide_replicates or blind):
            row |= _against_the_table(analysis, job.problem.yields, lab.meets_limits)
    final, before = lab.at_plant(study, campaign.sent), lab.at_plant(study, incumbent)
    value = study.response.direction * study.economics.value_per_point
    plain = study.response.direction > 0 and not study.plant.across
    return job.key, row | {
        "realised": value * (final - before) - campaign.spent,
        "incumbent_truth": before,
        "rounds": campaign.rounds,
        "reactions": campaign.reactions,
        "spent": campaign.spent,
        "final_yield": final,
        "share_of_best": final / max(float(job.problem.yields.max()), 1e-9) if plain else np.nan,
        "final_value": value * final - campaign.spent,
    }


def _blind_rounds(
    analysis: Analysis, lab: BlindLab, offered: Indices, best: float
) -> dict[str, float]:
    """Rounds that were not necessarily bought."""

    def realised(rows: Indices) -> float:
        gain = (analysis.study.response.direction * (lab.problem.yields[rows] - best)).max(
            initial=0
        )
        return float(analysis.study.economics.value_per_point * gain - lab.cost(rows))

    decision = analysis.decision
    fixed = [each for each in decision.rounds if each.size <= FIXED_ROUND][-1]
    return {
        "best_round_k": decision.best_round.size,
        "best_round_run": len(offered),
        "best_round_p_pays": decision.best_round.p_pays,
        "best_round_promised": decision.best_round.expected_net,
        "best_round_realised": realised(offered),
        "always_8": realised(lab.rows_for(analysis.study, fixed.conditions)),
    }


def _against_the_table(analysis: Analysis, natural: Floats, meets: Mask) -> dict[str, float]:
    """The first forecast, and rounds that were not necessarily bought."""
    study, economics = analysis.study, analysis.study.economics
    truth, in_units = study.response.standard(natural), study.response.units_per_hundredth
    scores = forecast_scores(analysis.fit, study.untried, truth[study.untried])
    if study.requirements:
        offered = analysis.decision.best_round.conditions
        scores["stated_to_qualify"] = float(analysis.grid["p_qualifies"][offered].mean())
        scores["qualified"] = meets[offered].mean() if not study.plant.across else np.nan
    if study.plant.across:  # only a refit can say which condition a round would send to the plant
        return scores
    outcome = Outcome(analysis, np.where(meets, truth - study.response.no_process, UNUSABLE))
    rounds = outcome.rounds(study.modelling.sampler.seed)
    best = rounds[rounds.k == analysis.decision.best_round.size].iloc[0]
    fixed = rounds[rounds.k <= FIXED_ROUND].iloc[-1]
    rng, count = (
        np.random.default_rng(study.modelling.sampler.seed),
        min(int(fixed.k), len(study.untried)),
    )
    by_chance = [outcome.gain(rng.choice(study.untried, count, False)) for _ in range(200)]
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
        "random_8": economics.value_per_point * in_units * np.mean(by_chance) - fixed_cost,
    } | scores
