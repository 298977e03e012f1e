"""Rebuild the example data from the source distribution of baybe 0.15.0.

Usage: python data/build_examples.py path/to/baybe-0.15.0
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

HERE = Path(__file__).parent
SHORT_NAMES = {
    "Di-tert-butylphenylphosphine": "PPhtBu2",
    "(t-Bu)PhCPhos": "tBPh-CPhos",
    "Tricyclohexylphosphine": "PCy3 HBF4",
    "XPhos": "X-Phos",
    "P(2-furyl)3": "P(fur)3",
    "Methyldiphenylphosphine": "PPh2Me",
    "1268824-69-6": "GorlosPhos HBF4",
    "SCHEMBL15068049": "CgMe-PPh",
    "Me2PPh": "PPhMe2",
    "Potassium acetate": "KOAc",
    "Potassium pivalate": "KOPiv",
    "Cesium acetate": "CsOAc",
    "Cesium pivalate": "CsOPiv",
    "Butyornitrile": "BuCN",
    "Butyl Ester": "BuOAc",
}
COLUMNS = {
    "Ligand": "ligand",
    "Base": "base",
    "Solvent": "solvent",
    "Concentration": "concentration",
    "Temp_C": "temperature",
    "yield": "yield",
}


def screen(table: pd.DataFrame, seed: int, size: int) -> pd.DataFrame:
    return table.iloc[np.random.default_rng(seed).choice(len(table), size, replace=False)]


def with_purity(runs: pd.DataFrame) -> pd.DataFrame:
    """Made up, since none was published: heat and concentration cost purity."""
    scatter = np.random.default_rng(0).normal(0, 1, len(runs))
    purity = 97 - (runs.temperature - 90) / 6 - 25 * (runs.concentration - 0.057) + scatter
    return runs.assign(purity=purity.round(1).where(runs["yield"] >= 1))


if __name__ == "__main__":
    source = Path(sys.argv[1]) / "benchmarks" / "data" / "direct_arylation" / "data.csv"
    table = pd.read_csv(source)[list(COLUMNS)].rename(columns=COLUMNS).replace(SHORT_NAMES)
    table = table.sort_values(list(COLUMNS.values())[:-1])
    table.to_csv(HERE / "arylation" / "all_yields.csv", index=False)
    screen(table, 13, 60).to_csv(HERE / "arylation" / "screen.csv", index=False)
    with_purity(screen(table, 4, 48)).to_csv(HERE / "plates" / "screen.csv", index=False)

    amination = pd.read_csv(source.parents[1] / "aryl_halide" / "data.csv").dropna(
        subset="additive"
    )
    one_halide = amination[amination.aryl_halide == "1-iodo-4-(trifluoromethyl)benzene"]
    one_halide = one_halide[["additive", "base", "ligand", "yield"]].round(1)
    screen(one_halide, 1, 48).to_csv(HERE / "lock-in" / "screen.csv", index=False)
