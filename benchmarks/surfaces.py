"""Composite designs with a known truth: the forecast beside a quadratic's, and the window's worth.

Usage: python benchmarks/surfaces.py
"""

from collections.abc import Callable
from itertools import combinations_with_replacement, product

import numpy as np
import pandas as pd
from paired import ONE_ATTEMPT

import screenvoi as sv
from screenvoi.evaluation.workers import run_jobs
from screenvoi.models.window import operating_window

DESIGNS, FIRST_SEED = 20, 1000
AXIAL = 1.682
DESIGN = np.array(
    [*product((-1, 1), repeat=3), *AXIAL * np.eye(3), *-AXIAL * np.eye(3), *np.zeros((4, 3))]
)
FINE_GRID = np.array([*product(np.linspace(-AXIAL, AXIAL, 9), repeat=3)])
NAMES, CENTRE, STEP = (
    ["temperature", "time", "equiv"],
    np.array([80, 20, 1.5]),
    np.array([15, 8, 0.25]),
)
UNDER_THE_BEST = 8  # points: the limit that the window is asked to hold
TRUTHS = ("quadratic", "levels off", "cliff")


def surface(kind: str, rng: np.random.Generator) -> Callable[[np.ndarray], np.ndarray]:
    """The yield at coded settings."""
    optimum, top = rng.uniform(-0.7, 0.7, 3), rng.uniform(70, 95)
    curvature, twist = np.sqrt(rng.uniform(1.5, 5.5, 3)), np.triu(rng.uniform(-0.3, 0.3, (3, 3)), 1)
    form = curvature[:, None] * (np.eye(3) + twist + twist.T) * curvature
    rates, edge = rng.uniform(0.3, 1, 3), rng.uniform(0.6, 1.2)

    def at(x: np.ndarray) -> np.ndarray:
        if kind == "levels off":
            return top * (1 - np.exp(-np.exp(0.6 + x @ rates)))
        hill = (top - np.einsum("ni,ij,nj->n", x - optimum, form, x - optimum)).clip(0)
        return hill / (1 + np.exp(5 * (x[:, 0] - edge))) if kind == "cliff" else hill

    return at


def quadratic_terms(x: np.ndarray) -> np.ndarray:
    padded = np.column_stack([np.ones(len(x)), x])
    return np.column_stack([a * b for a, b in combinations_with_replacement(padded.T, 2)])


def settings(coded: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame((CENTRE + STEP * coded).round(4), columns=NAMES)


def scored(job: tuple[str, int]) -> dict:
    kind, seed = job
    rng = np.random.default_rng(seed)
    truth = surface(kind, rng)
    results = (
        (truth(DESIGN) + rng.normal(0, rng.uniform(0.5, 1.5), len(DESIGN))).clip(0, 100).round(1)
    )
    limit = float(truth(FINE_GRID).max().round() - UNDER_THE_BEST)
    frame = settings(DESIGN).assign(**{"yield": results})
    ranges = {
        name: {"from": float(frame[name].min()), "to": float(frame[name].max())} for name in NAMES
    }
    study = sv.study(frame, factors=ranges, requirement={"response": "yield", "at_least": limit})
    fit = sv.fit(study.with_sampler(**ONE_ATTEMPT), seed=seed)

    def rmse(forecast: np.ndarray) -> float:
        return float(np.sqrt(np.mean((forecast - truth(FINE_GRID)) ** 2)))

    coefficients = np.linalg.lstsq(quadratic_terms(DESIGN), results)[0]
    forecast = sv.predict(fit, settings(FINE_GRID))
    best = fit.survey.conditions[fit.survey.at_plant.mean(0).argmax()]
    window, holds, volume = operating_window([fit], int(best)), np.nan, np.nan
    if window and window.ranges:
        low, high = np.array([window.ranges[name] for name in NAMES]).T
        inside = (rng.uniform(low, high, (2000, 3)) - CENTRE) / STEP
        holds, volume = np.mean(truth(inside) >= limit), np.prod((high - low) / (2 * AXIAL * STEP))
    return {
        "truth": kind,
        "rmse": rmse(forecast["mean"].to_numpy()),
        "quadratic's rmse": rmse((quadratic_terms(FINE_GRID) @ coefficients).clip(0, 100)),
        "window stated": float(np.isfinite(holds)),
        "share of it that holds": holds,
        "its share of the region": volume,
    }


if __name__ == "__main__":
    # The two truths that are no quadratic share the designs between them.
    jobs = [(TRUTHS[0], FIRST_SEED + n) for n in range(DESIGNS)]
    jobs += [(TRUTHS[1 + n % 2], FIRST_SEED + n) for n in range(DESIGNS)]
    table = pd.DataFrame(run_jobs(scored, jobs, None)).groupby("truth").mean()
    table.insert(2, "ratio", table["rmse"] / table["quadratic's rmse"])
    print(table.round(3).T.to_string())
