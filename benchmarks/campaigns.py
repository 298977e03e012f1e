"""Two rounds, designed screens and chemists' screens, by replay.

Usage: python benchmarks/campaigns.py FOLDER [PART ...]
FOLDER holds tables/ and knowledge/.
"""

from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
from paired import PLATEAU, jobs, run_parts, show

import screenvoi as sv
from screenvoi.evaluation.campaign import SimulatedLab, followed
from screenvoi.evaluation.jobs import EXAMPLE_ECONOMICS, Job, Plan, planned_jobs
from screenvoi.evaluation.workers import run_jobs
from screenvoi.validation import changed

PROMISES = ["promised", "realised", "overpromise", "promise_error"]
OUTCOMES = ["final_value", "final_yield", "spent", "rounds"]
CHEAP_ROUNDS = changed(EXAMPLE_ECONOMICS, cost_per_round=2000)


def both_plans(job: Job, truths: int = 0) -> list[dict[str, float]]:
    """Play the two-round plan whether or not it is recommended: on the table, or on draws."""
    study, table = job.screened()
    advice, labs = sv.decide(sv.fit(study)), [table]
    if not (plan := advice.two_rounds):
        return []
    if truths:
        draws = advice.fit.model.limits.read(advice.fit.survey.yields)
        yields = np.tile(job.problem.yields, (truths, 1))
        yields[:, study.untried] = draws[np.linspace(0, len(draws) - 1, truths).astype(int)]
        labs = [SimulatedLab(truth[:, None]) for truth in yields]
    value, best, rows = study.economics.value_per_point, study.screen.value.max(), []
    for lab in labs:
        campaign = followed(advice, lab, 2, plan.first)
        earned = value * (lab.truth(campaign.sent) - best) - campaign.spent
        first = value * (max(best, *map(lab.truth, plan.first)) - best) - plan.first_round.cost
        single = value * (max([best, *map(lab.truth, advice.decision.to_run)]) - best)
        rows.append(
            {
                "two promised": plan.expected_net,
                "two realised": earned,
                "second promised": plan.expected_net - plan.first_round.expected_net,
                "second realised": earned - first,
                "second's chance": plan.p_second,
                "second was run": campaign.rounds > 1,
                "single promised": advice.expected_net,
                "single realised": single - advice.decision.chosen.cost,
                "recommended": plan.recommended,
            }
        )
    return rows


def two_rounds_simulated(folder: Path) -> None:
    families = ["suzuki", "amide", "buchwald"]
    planned = jobs(folder / "tables", families, screens=4, economics=CHEAP_ROUNDS)
    found = pd.DataFrame(chain(*run_jobs(partial(both_plans, truths=10), planned)))
    print(len(found), found.agg(["mean", "sem"]).T.round(2), sep="\n")


def two_rounds(folder: Path) -> None:
    found = pd.DataFrame(chain(*run_jobs(both_plans, jobs(folder / "tables"))))
    # Like the single round, the plan is played only where it is expected to pay.
    found.loc[found["two promised"] <= 0, ["two promised", "two realised"]] = 0
    found["two less single"] = found["two realised"] - found["single realised"]
    print(len(found), found.agg(["mean", "sem"]).T.round(2), sep="\n")


def designed(folder: Path) -> None:
    designs = jobs(folder / "tables", start="design")
    smaller = [replace(job, rows=job.rows[: len(job.rows) * 3 // 4]) for job in designs]
    variants = {"random": jobs(folder / "tables"), "designed": designs, "a quarter fewer": smaller}
    show(variants, ["crps", "final_value", *PROMISES])


def whole_campaign(folder: Path) -> None:
    plan = Plan(size=24, start="design", rounds=10)
    show(
        {"designed 24": planned_jobs(folder / "tables" / "arylation.csv", [PLATEAU], plan)},
        OUTCOMES,
    )


def chemists(folder: Path) -> None:
    table, own = folder / "tables" / "arylation.csv", folder / "knowledge" / "chemist_campaigns.csv"
    chosen = planned_jobs(table, [PLATEAU], Plan(screens=50, size=20, start=own))
    random = planned_jobs(table, [PLATEAU], Plan(screens=len(chosen), size=20))
    figures = [*PROMISES, *OUTCOMES, "crps", "pit_inside", "stated_odds", "paid"]
    show({"chemists": chosen, "random": random}, figures)


if __name__ == "__main__":
    run_parts(two_rounds_simulated, two_rounds, designed, whole_campaign, chemists)
