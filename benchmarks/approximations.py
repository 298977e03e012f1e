"""How far the Laplace fit, the parts and the shortlist move the price, against exact answers.

Usage: python benchmarks/approximations.py TABLES_FOLDER [laplace] [held] [shortlist] [in_parts]
"""

import tempfile
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
from paired import run_parts
from studies import from_table, simulated

import screenvoi as sv
from screenvoi.models import parts
from screenvoi.models.forecast import pricing_request

SCREENS = [("suzuki", 288), ("amination", 288), ("chan_lam", 288), (None, 288), ("suzuki", 384)]
WITH_FAILURES = [("arylation", 300), ("ni_photoredox", 300)]
IN_PARTS = [("amination", 1600), ("suzuki", 1600)]  # the parts are smallest just over the limit
SCRATCH = tempfile.TemporaryDirectory()


def compare(label: str, *fits) -> None:
    both = [sv.decide(fit, two_rounds=False) for fit in fits]
    rough, exact = (x.decision.best_round.expected_net for x in both)
    error = np.hypot(*(x.decision.best_round.net_error for x in both))
    cells = f"{rough:,.0f} | {exact:,.0f} | {rough - exact:,.0f} ({error:,.0f})"
    print(f"| {label} | {cells} |", *(x.decision.diagnostics for x in both), flush=True)


def screen(tables: Path, family: str | None, size: int, without_the_best: float = 0):
    folder = Path(SCRATCH.name)
    if family:
        made = from_table(folder, tables / f"{family}.csv", size, 301, without_the_best)
        return sv.load_study(made)
    return sv.load_study(simulated(folder, 4, size, 301))


def laplace(tables: Path) -> None:
    for family, size in SCREENS:
        study = screen(tables, family, size)
        label = f"Laplace, {size} {family or 'simulated'} reactions"
        compare(label, sv.fit(study), sv.fit(study, exact=True))


def held(tables: Path) -> None:
    """A third of these reactions failed, so the Laplace fit holds their values at the mode."""
    for family, size in WITH_FAILURES:
        study = screen(tables, family, size, without_the_best=0.03)
        compare(f"Held, {size} {family} reactions", sv.fit(study), sv.fit(study, exact=True))


def shortlist(tables: Path) -> None:
    fit = sv.fit(screen(tables, None, 96))
    whole = replace(fit, shortlist=fit.posterior.draw(pricing_request(fit.study.untried), 9))
    compare("Shortlist of 240, against all 10,000 conditions", fit, whole)


def in_parts(tables: Path) -> None:
    """So large a random screen would hold the best. Keeping that out leaves a gain to price."""
    for family, size in IN_PARTS:
        study = screen(tables, family, size, without_the_best=0.03)
        cut = sv.fit(study)
        with patch.object(parts, "LARGEST_WHOLE", size):
            whole = sv.fit(study)
        compare(f"{len(cut.posterior.data.parts)} parts, {size} {family} reactions", cut, whole)


if __name__ == "__main__":
    print("| approximation | approximate | exact | difference (Monte Carlo error) |")
    run_parts(laplace, held, shortlist, in_parts)
