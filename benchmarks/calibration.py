"""Simulation-based calibration of the shipped programs.

Usage: python benchmarks/calibration.py [SIMULATIONS]
"""

import sys
from pathlib import Path

import screenvoi as sv
from screenvoi.engine.program import SHIPPED, STARTER

if __name__ == "__main__":
    study = sv.load_study(Path(__file__).parents[1] / "data" / "arylation")
    for model in (*SHIPPED, STARTER):
        print(repr(sv.sbc(study, model, int((sys.argv[1:] or [100])[0]))), flush=True)
