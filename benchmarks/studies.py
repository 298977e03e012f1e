"""Studies of every size for the benchmarks: random screens of a real table or a simulated one."""

import json
from pathlib import Path

import numpy as np
import pandas as pd

ECONOMICS = (
    "[economics]\nvalue_per_point = 5000\ncost_per_reaction = 1500\ncost_per_round = 10000\n"
)


def write_study(folder: Path, screen: pd.DataFrame, levels: dict[str, list]) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    screen.to_csv(folder / "screen.csv", index=False)
    factors = "".join(f"{name} = {json.dumps(values)}\n" for name, values in levels.items())
    text = f'[screen]\nfile = "screen.csv"\nresponse = "yield"\n[factors]\n{factors}{ECONOMICS}'
    (folder / "study.toml").write_text(text)
    return folder


def from_table(
    folder: Path, table: Path, reactions: int, seed: int, without_the_best: float = 0
) -> Path:
    """Every column is a factor, the substrate too. A share of the best results can be kept out."""
    everything = pd.read_csv(table, keep_default_na=False)
    levels = {name: sorted(everything[name].unique().tolist()) for name in everything.columns[:-1]}
    pool = everything[everything["yield"] <= everything["yield"].quantile(1 - without_the_best)]
    return write_study(folder, pool.sample(reactions, random_state=seed), levels)


def simulated(folder: Path, factors: int, reactions: int, seed: int) -> Path:
    """Ten levels a factor, the last two numeric, with pair interactions and a ceiling of 90%."""
    rng = np.random.default_rng(seed)
    codes = np.unravel_index(rng.choice(10**factors, reactions, replace=False), [10] * factors)
    latent, levels = rng.normal(-0.5, 0.3, reactions), {}
    for number, column in enumerate(codes):
        if number < factors - 2:
            levels[f"reagent_{number + 1}"] = [f"R{number + 1}{letter}" for letter in "abcdefghij"]
            latent += rng.normal(0, 1.2 / (1 + number / 2), 10)[column]
            latent += rng.normal(0, 0.4, (10, 10))[column, codes[number + 1]]
        else:
            levels[f"setting_{number + 1}"] = list(range(20, 120, 10))
            latent -= ((column - rng.uniform(2, 8)) / 5) ** 2 - 0.5
    screen = pd.DataFrame(
        {name: np.array(levels[name])[c] for name, c in zip(levels, codes, strict=True)}
    )
    screen["yield"] = np.clip(92 / (1 + np.exp(-latent)) - 2, 0, None).round(1)
    return write_study(folder, screen, levels)
