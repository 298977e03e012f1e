"""How far the block likelihood and the shortlist move the price, against exact answers.

Usage: python benchmarks/approximations.py TABLES_FOLDER
"""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from studies import from_table, simulated

import screenvoi as sv
from screenvoi.models.forecast import pricing_request
from screenvoi.results import recommendation


def compare(label: str, rough, exact) -> None:
    nets = [x.pricing.expected_net[x.pricing.best_round] for x in (rough, exact)]
    cells = [
        f"{net:,.0f} ({x.net_error:,.0f})" for net, x in zip(nets, (rough, exact), strict=True)
    ]
    gains = [x.pricing.expected_gain[exact.pricing.best_round] for x in (rough, exact)]
    cells += [f"{gains[0]:.2f} and {gains[1]:.2f}", "refitted" if rough.turns_on_blocks else "kept"]
    print(f"| {label} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    tables = Path(sys.argv[1])
    recommendation.LARGEST_EXACT = 0  # show the blocks' own answer, without the refit
    print("| case | approximate | exact | gains | by default |")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for family, size in (("suzuki", 144), ("arylation", 192), ("amination", 192), (None, 256)):
            if family:
                study = sv.load_study(from_table(folder, tables / f"{family}.csv", size, 201))
            else:
                study = sv.load_study(simulated(folder, 4, size, 201))
            both = [sv.decide(sv.fit(study, exact=exact)) for exact in (False, True)]
            compare(f"blocks: {size} reactions, {family or 'simulated'}", *both)

        fit = sv.fit(sv.load_study(simulated(folder, 4, 96, 201)))
        whole = replace(fit, shortlist=fit.posterior.draw(pricing_request(fit.study.open), 9))
        compare("shortlist: 240 of 10,000 conditions", sv.decide(fit), sv.decide(whole))
