"""Replays of what is no plain yield: ratios, an ee, a limit on an ee, and general conditions.

Usage: python benchmarks/responses.py TABLES_FOLDER [objectives] [limit] [across]
"""

from copy import deepcopy
from pathlib import Path

import numpy as np
import pandas as pd
from paired import JOURNAL, ONE_ATTEMPT, PLATEAU, quick_fit, run_parts

import screenvoi as sv
from screenvoi.decision.valuation import valuation_of
from screenvoi.evaluation.jobs import EXAMPLE_ECONOMICS, Job, Plan, planned_jobs
from screenvoi.evaluation.workers import run_jobs
from screenvoi.validation import changed

SCREENS = 40
# Each table's column, and the arbitrary constant that it is multiplied by.
OBJECTIVES = {
    "heck": ("P/IS", 0.0317),
    "merck_nucleophiles": ("P/IS", 41.3),
    "alkylation_ee": ("ee", 1),
}
LEAST_EE = 50  # about a fifth of the wells reach it
SCRATCH = JOURNAL.parent
ACROSS, SUBSTRATES, ACROSS_SCREEN = ("amide", "chan_lam", "suzuki"), 6, 48


def read(path: Path) -> pd.DataFrame:
    return pd.read_csv(path, keep_default_na=False)


def with_error(values: pd.Series) -> str:
    return f"{values.mean():.3f} ({values.sem():.3f})"


def objectives(folder: Path) -> None:
    """The value of a unit is divided by the constant, so the economics are the example's."""
    for name, (column, constant) in OBJECTIVES.items():
        table = read(folder / "other" / f"{name}.csv")
        table[column] = table.pop("yield") * constant
        table.to_csv(file := SCRATCH / f"{name}.csv", index=False)
        economics = changed(EXAMPLE_ECONOMICS, value_per_point=5000 / constant)
        objective = {"either_hand": column == "ee"}  # that table has no signs
        plan = {"response": column, "objective": objective, "economics": economics}
        screens = sv.replay(file, out=JOURNAL, screens=SCREENS, **plan).screens
        sound, bought = screens[screens.verdict != "checks_failed"], screens[screens.k > 0]
        figures = {
            "coverage": sound.coverage,
            "results with a PIT from 0.05 to 0.95": sound.pit_inside,
            "first 8 less a random 8, $k": (sound.always_8 - sound.random_8) / 1000,
            "promised, $k": screens.promised / 1000,
            "realised, $k": screens.realised / 1000,
            f"stated odds less paid, {len(bought)} rounds": bought.stated_odds
            - (bought.realised > 0),
        }
        print(f"\n{name}, {len(sound)} sound fits")
        print(*(f"  {what}: {with_error(x)}" for what, x in figures.items()), sep="\n", flush=True)


def chances_of_meeting(job: Job) -> pd.DataFrame:
    study, lab = job.screened()
    advice = sv.decide(sv.fit(study.with_sampler(**ONE_ATTEMPT)), two_rounds=False)
    proposed = [each for each in advice.decision.rounds if each.size <= 8][-1].conditions
    columns = {
        "screen": job.number,
        "proposed": np.isin(study.untried, proposed),
        "stated": advice.grid["p_qualifies"][study.untried],
        "met": lab.meets_limits[study.untried],
    }
    return pd.DataFrame(columns)


def limit(folder: Path) -> None:
    signal, ee = (read(folder / "other" / f"alkylation{end}.csv") for end in ("", "_ee"))
    both = signal.rename(columns={"yield": "P/IS"}).merge(ee.rename(columns={"yield": "ee"}))
    both.to_csv(file := SCRATCH / "alkylation.csv", index=False)
    needed = {"response": "ee", "at_least": LEAST_EE, "either_hand": True}
    plan = Plan(screens=SCREENS, response="P/IS", requirements=[needed])
    rows = pd.concat(run_jobs(chances_of_meeting, planned_jobs(file, [PLATEAU], plan)))
    for label, part in (("every untried condition", rows), ("the first 8", rows[rows.proposed])):
        gaps = (part.stated - part.met).groupby(part.screen.to_numpy()).mean()
        print(f"\nee of at least {LEAST_EE}, {label}: stated less met {with_error(gaps)}")
        bands = part.groupby(np.minimum(part.stated.to_numpy() * 5, 4).astype(int))
        print(bands[["stated", "met"]].mean().assign(count=bands.size()).round(3), flush=True)


def against_a_random_round(job: Job) -> dict:
    """The best round is run whether or not it is advised, so that every screen is compared."""
    study, lab = job.screened()
    decision = sv.decide(sv.fit(study.with_sampler(**ONE_ATTEMPT)), two_rounds=False).decision
    ours = decision.best_round
    by_chance = np.random.default_rng(job.number).choice(study.untried, ours.size, replace=False)

    def true_mean_after(conditions: np.ndarray) -> float:
        fit = quick_fit(deepcopy(lab).with_results(study, conditions))
        return lab.at_plant(study, valuation_of(fit).incumbent.condition)

    before, after = (
        lab.at_plant(study, decision.incumbent.condition),
        true_mean_after(ours.conditions),
    )
    return {
        "table": job.problem.family,
        "reactions": ours.size,
        "ours less random": after - true_mean_after(by_chance),
        "promised gain": ours.expected_gain,
        "true gain": after - before,
        "stated mean less true": decision.incumbent.expected - before,
    }


def across(folder: Path) -> None:
    jobs = []
    for name in ACROSS:
        table = read(folder / f"{name}.csv")
        first = sorted(table.substrate.unique())[:SUBSTRATES]
        table[table.substrate.isin(first)].to_csv(file := SCRATCH / f"{name}.csv", index=False)
        plan = Plan(screens=SCREENS, size=ACROSS_SCREEN, objective={"across": "substrate"})
        jobs += planned_jobs(file, [PLATEAU], plan)
    rows = pd.DataFrame(run_jobs(against_a_random_round, jobs))
    print(
        pd.concat([rows, rows.assign(table="all")]).groupby("table").agg(with_error).T.to_string()
    )


if __name__ == "__main__":
    JOURNAL.mkdir(parents=True, exist_ok=True)
    run_parts(objectives, limit, across)
