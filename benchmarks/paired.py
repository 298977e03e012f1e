"""Replay variants of the same screens, and print their figures with paired differences."""

import sys
from dataclasses import replace
from pathlib import Path

import pandas as pd

from screenvoi.engine.loading import load_program
from screenvoi.engine.program import DEFAULT_MODEL
from screenvoi.evaluation.jobs import Job, Plan, planned_jobs
from screenvoi.evaluation.replay import played
from screenvoi.models.fit import Fit, sample_posterior
from screenvoi.models.forecast import Request
from screenvoi.models.model import configure
from screenvoi.models.stan_data import StanData
from screenvoi.studies.study import Study

JOURNAL = Path(__file__).parents[1] / ".bench" / "replay"
PLATEAU = configure(load_program(DEFAULT_MODEL))
ONE_ATTEMPT = {"chains": 2, "retries": 0}  # enough for an average over many screens


def jobs(tables: Path, families: list[str] | None = None, **plan) -> list[Job]:
    planned = planned_jobs(tables / "benchmark.toml", [PLATEAU], Plan(**plan))
    return [job for job in planned if not families or job.problem.family in families]


def quick_fit(study: Study) -> Fit:
    """Unchecked, and of the tried conditions alone: enough to name the incumbent, on average."""
    data = StanData(study.with_sampler(**ONE_ATTEMPT), PLATEAU)
    posterior = sample_posterior(data)
    tried = posterior.draw(Request(study.tried, 800, 200))
    return Fit(posterior, tried, tried)


def show(variants: dict[str, list[Job]], figures: list[str], by_family: bool = False) -> None:
    cards = {name: played(planned, JOURNAL) for name, planned in variants.items()}
    screens = pd.concat(card.screens.assign(model=name) for name, card in cards.items())
    found = replace(next(iter(cards.values())), screens=screens).figures
    found = found[found.figure.isin(figures) & (by_family | (found.family == "all"))]
    found["cell"] = [
        f"{value:,.2f} ({se:,.2f})" for value, se in zip(found.value, found.se, strict=True)
    ]
    table = found.pivot_table("cell", ["family", "figure"], "model", aggfunc="first", sort=False)
    print(f"{len(screens) // len(cards)} screens\n{table.to_string()}", flush=True)


def run_parts(*parts) -> None:
    """The command line is a folder, then any of the parts by name."""
    for part in parts:
        if part.__name__ in sys.argv[2:] or not sys.argv[2:]:
            print(f"\n## {part.__name__}", flush=True)
            part(Path(sys.argv[1]))
