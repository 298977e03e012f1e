"""How far the block likelihood and the shortlist move the price, against exact answers.

Usage: python benchmarks/approximations.py TABLES_FOLDER
"""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from studies import from_table, simulated

import screenvoi as sv
from screenvoi.models import blocks
from screenvoi.models.forecast import pricing_request


def compare(label: str, approximate, exact) -> None:
    nets = [x.pricing.expected_net[x.pricing.best_round] for x in (approximate, exact)]
    error = np.hypot(approximate.net_error, exact.net_error)
    cells = [f"{nets[0]:,.0f}", f"{nets[1]:,.0f}", f"{nets[0] - nets[1]:+,.0f}", f"{error:,.0f}"]
    print(f"| {label} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    tables, usual = Path(sys.argv[1]), blocks.LARGEST_EXACT
    print("| case | approximate | exact | difference | its Monte Carlo error |")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for family, size in (("suzuki", 480), (None, 480)):
            if family:
                study = sv.load_study(from_table(folder, tables / f"{family}.csv", size, 201))
            else:
                study = sv.load_study(simulated(folder, 4, size, 201))
            both = []
            for largest_exact in (usual, size):
                blocks.LARGEST_EXACT = largest_exact
                both.append(sv.decide(sv.fit(study)))
            compare(f"blocks: {size} reactions, {family or 'simulated'}", *both)

        blocks.LARGEST_EXACT = usual
        fit = sv.fit(sv.load_study(simulated(folder, 4, 96, 201)))
        whole = replace(fit, shortlist=fit.posterior.draw(pricing_request(fit.study.open), 9))
        compare("shortlist: 240 against all of 10,000 conditions", sv.decide(fit), sv.decide(whole))
