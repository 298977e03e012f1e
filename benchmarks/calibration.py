"""Simulation-based calibration of the shipped programs.

Usage: python benchmarks/calibration.py [MODEL ...] [noisy] [quadratic]
"""

import sys
from pathlib import Path

import screenvoi as sv
from screenvoi.engine.program import SHIPPED, STARTER

if __name__ == "__main__":
    data, simulations = Path(__file__).parents[1] / "data", 100
    example = sv.load_study(data / "arylation")
    cases = {str(Path(model).stem): (example, model) for model in (*SHIPPED, STARTER)}
    cases["noisy"] = example.with_modelling(assay_error=5), "plateau"
    cases["quadratic"] = sv.load_study(data / "doe").with_modelling(assay_error=0), "plateau"
    for name in sys.argv[1:] or cases:
        print(name, repr(sv.sbc(*cases[name], simulations)), flush=True)
