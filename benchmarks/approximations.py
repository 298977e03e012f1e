"""How far the Laplace fit, the parts and the shortlist move the price, against exact answers.

Usage: python benchmarks/approximations.py TABLES_FOLDER
"""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from studies import from_table, simulated

import screenvoi as sv
from screenvoi.models import parts
from screenvoi.models.forecast import pricing_request

SCREENS = [("suzuki", 288), ("amination", 288), ("chan_lam", 288), (None, 288), ("suzuki", 384)]


def compare(label: str, *fits) -> None:
    both = [sv.decide(fit, two_rounds=False) for fit in fits]
    rough, exact = (x.decision.best_round.expected_net for x in both)
    error = np.hypot(*(x.decision.best_round.net_error for x in both))
    cells = f"{rough:,.0f} | {exact:,.0f} | {rough - exact:,.0f} ({error:,.0f})"
    print(f"| {label} | {cells} |", *(x.decision.diagnostics for x in both), flush=True)


if __name__ == "__main__":
    tables = Path(sys.argv[1])
    print("| approximation | approximate | exact | difference (Monte Carlo error) |")
    with tempfile.TemporaryDirectory() as scratch:

        def screen(family: str | None, size: int):
            if family:
                return sv.load_study(from_table(Path(scratch), tables / f"{family}.csv", size, 301))
            return sv.load_study(simulated(Path(scratch), 4, size, 301))

        for family, size in SCREENS:
            study = screen(family, size)
            label = f"Laplace, {size} {family or 'simulated'} reactions"
            compare(label, sv.fit(study), sv.fit(study, exact=True))

        fit = sv.fit(screen(None, 96))
        whole = replace(fit, shortlist=fit.posterior.draw(pricing_request(fit.study.untried), 9))
        compare("Shortlist of 240, against all 10,000 conditions", fit, whole)

        study = screen("suzuki", 1200)
        whole = sv.fit(study)
        parts.LARGEST_WHOLE = 0
        compare("Two parts against one, 1,200 suzuki reactions", sv.fit(study), whole)
