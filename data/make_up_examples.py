"""Write the screens of the made-up examples. No figure in them was measured."""

from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

DATA = Path(__file__).parent


def effects(rng: np.random.Generator, screen: pd.DataFrame, sizes: dict[str, float]) -> np.ndarray:
    """The sum of a random effect for each level, or for each pair of levels as in `a*b`."""
    groups = {name: screen.groupby(name.split("*")).ngroup().to_numpy() for name in sizes}
    return sum(rng.normal(0, sizes[name], x.max() + 1)[x] for name, x in groups.items())


def sample(rng: np.random.Generator, levels: dict[str, list], size: int) -> pd.DataFrame:
    grid = pd.DataFrame(product(*levels.values()), columns=list(levels))
    return grid.iloc[np.sort(rng.choice(len(grid), size, replace=False))].reset_index(drop=True)


def asymmetric(rng: np.random.Generator) -> pd.DataFrame:
    levels = {
        "ligand": [f"L{number}" for number in range(1, 9)],
        "solvent": ["MeOH", "THF", "toluene", "EtOAc"],
        "additive": ["none", "AcOH", "NEt3"],
        "Temp (°C)": [20, 40, 60],
    }
    screen = sample(rng, levels, 48)
    heat = (screen["Temp (°C)"] - 40) / 20
    sizes = {"ligand": 1, "solvent": 0.6, "additive": 0.4, "ligand*solvent": 0.4}
    screen["yield"] = (94 * expit(effects(rng, screen, sizes) + 0.7 * heat)).round(1)
    screen["ee"] = (99 * np.tanh(1.3 + 0.45 * effects(rng, screen, sizes) - 0.2 * heat)).round(1)
    impurity = np.exp(-0.8 + 0.6 * effects(rng, screen, sizes) + 0.5 * heat).round(2)
    return screen.assign(**{"impurity (%)": np.where(impurity < 0.1, "n.d.", impurity)})


def substrates(rng: np.random.Generator) -> pd.DataFrame:
    levels = {
        "substrate": [f"amine {letter}" for letter in "ABCDEF"],
        "activator": ["HATU", "T3P", "EDC", "TCFH", "CDI", "DPPCl"],
        "base": ["DIPEA", "NMM", "lutidine"],
        "solvent": ["DMF", "MeCN", "2-MeTHF"],
    }
    screen = sample(rng, levels, 60)
    sizes = {"substrate": 1.1, "activator": 1, "base": 0.5, "solvent": 0.4}
    sizes |= {"substrate*activator": 0.6, "activator*base": 0.5}
    return screen.assign(**{"yield": (96 * expit(effects(rng, screen, sizes) - 0.3)).round(1)})


def doe(rng: np.random.Generator) -> pd.DataFrame:
    """A face-centred composite design with four centre points."""
    coded = np.array([*product((-1, 1), repeat=3), *np.eye(3), *-np.eye(3), *np.zeros((4, 3))])
    settings = (np.array([70, 6, 2]) + coded * [20, 4, 1]).round(3)
    screen = pd.DataFrame(settings, columns=["Temp (°C)", "Time (h)", "Catalyst (mol%)"])
    heat, time, catalyst = coded.T
    yields = 82 + 7 * heat + 5 * time + 4 * catalyst - 9 * heat**2 - 5 * time**2 - 3 * catalyst**2
    return screen.assign(**{"yield": (yields - 4 * heat * time + rng.normal(0, 0.8, 18)).round(1)})


if __name__ == "__main__":
    for example in (asymmetric, substrates, doe):
        (DATA / example.__name__).mkdir(exist_ok=True)
        example(np.random.default_rng(1)).to_csv(
            DATA / example.__name__ / "screen.csv", index=False
        )
