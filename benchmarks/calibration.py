"""Simulation-based calibration of the shipped programs, and of a prior that peeks at the data.

Usage: python benchmarks/calibration.py [SIMULATIONS]
"""

import sys
import tempfile
from pathlib import Path

import screenvoi as sv
from screenvoi.engine.loading import load_program
from screenvoi.engine.program import SHIPPED, editable_text

HONEST = "  depth ~ std_normal();"
# A tempting prior: the ceiling is probably a few points above the best yield seen.
PEEKING = f"{HONEST}\n  if (n_fitted > 0) ceiling ~ normal(max(y[1:n_fitted]) + 3, 5);"

if __name__ == "__main__":
    study = sv.load_study(Path(__file__).parents[1] / "data" / "arylation")
    with tempfile.TemporaryDirectory() as scratch:
        peeking = Path(scratch) / "peeking.stan"
        peeking.write_text(editable_text(load_program("plateau")).replace(HONEST, PEEKING))
        for model in (*SHIPPED, peeking):
            print(repr(sv.sbc(study, model, int((sys.argv[1:] or [100])[0]))), flush=True)
