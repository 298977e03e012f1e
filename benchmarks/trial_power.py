"""How often `trial test` rejects at the 5% level, with no effect and with one, beside rivals.

Usage: python benchmarks/trial_power.py [SETS [PART ...]]
The parts are power, null and arms.

Each set of covariates is split and resampled once and given several draws of noise, so standard
errors are taken over sets. Rates are in percent.
"""

import sys

import numpy as np
import pandas as pd
from scipy.stats import truncnorm

from screenvoi.planning.trial import balance, significance

RESAMPLES, NOISE_DRAWS, LEVEL = 199, 4, 0.05
# Units, groups and covariates.
SIZES = [(4, 2, 1), (6, 2, 1), (6, 2, 2), (8, 2, 1), (8, 2, 2), (8, 2, 4), (10, 2, 1), (12, 2, 2)]
SIZES += [(20, 2, 1), (20, 2, 2), (30, 2, 3), (9, 3, 2), (12, 3, 1), (8, 4, 2)]
ARM_SIZES = [(9, 3, 1), (12, 3, 1), (12, 3, 2), (24, 3, 1), (16, 4, 1)]
# From what the last arm would have given, and more noise, to what it gives.
LAST_ARMS = {
    "alike": lambda yields, noise: yields,
    "far off": lambda yields, noise: yields - 50,
    "dead": lambda yields, noise: np.full_like(yields, -50),
    "erratic": lambda yields, noise: yields - 50 + 20 * noise,
}
ARM_EFFECT = 2  # with the linear shape, four times the sd of the noise
# From standard normal covariates and noise to yields.
SHAPES = {
    "noise": lambda x, noise: noise,
    "linear": lambda x, noise: x.sum(axis=1) / np.sqrt(x.shape[1]) + 0.5 * noise,
    "curved": lambda x, noise: np.exp(x[:, 0]) + 0.1 * noise,
    "skewed": lambda x, noise: -np.exp(noise),
    "wavy": lambda x, noise: np.sin(3 * x[:, 0]) + 0.1 * noise,
}


def grown(weight):
    """dw/dt = w (1 + max(0, 5 ln(400 / w))) after one time unit, in closed form."""
    start = np.log(weight / 400)
    below = np.minimum(start, 0)
    reaches_400 = np.log(1 - 5 * below) / 5
    late = 0.2 + (below - 0.2) * np.exp(-5)
    return 400 * np.exp(np.where(reaches_400 < 1, start - below + 1 - reaches_400, late))


def optimised(x, groups, rng):
    """The split, and from yields to which pairs the bootstrap alone, and `trial test`, reject."""
    features = balance.moments(x, 0.5)
    split = balance.best_splits(features[None], groups, rng)[0]
    drawn = significance.resample(features, split, RESAMPLES, rng)

    def rejects(yields):
        found = significance.tested(yields, split, drawn, x)
        return [p <= LEVEL for p in (significance.holm(found["bootstrap_p"]), found["p"])]

    return split, rejects


def blocked(x, size, rng):
    """Halve each block of neighbours at random. Returns the split and its re-randomisations."""
    splits = balance.random_splits((RESAMPLES + 1) * len(x) // size, size, 2, rng)
    splits = splits.reshape(-1, len(x))[:, x.argsort().argsort()]
    return splits[0], splits[1:]


def null_rates(units, groups, covariates, rng):
    x = rng.normal(size=(units, covariates))
    rejects = optimised(x, groups, rng)[1]
    for _ in range(NOISE_DRAWS):
        for shape, yields in SHAPES.items():
            alone, both = map(np.any, rejects(yields(x, rng.normal(size=units))))
            yield from [("bootstrap alone", shape, alone), ("trial test", shape, both)]


def unequal_arms(units, groups, covariates, rng):
    """Whatever the last arm gives: are any of the equal others told apart, and is a better one?"""
    x = rng.normal(size=(units, covariates))
    split, rejects = optimised(x, groups, rng)
    others = np.triu_indices(groups, 1)[1] < groups - 1  # the pairs without the last arm
    for shape, outcome in SHAPES.items():
        untreated, noise = outcome(x, rng.normal(size=units)), rng.normal(size=units)
        for name, last in LAST_ARMS.items():
            yields = np.where(split == groups - 1, last(untreated, noise), untreated)
            yield f"false positives, {name}", shape, rejects(yields)[1][others].any()
            yield f"power, {name}", shape, rejects(yields + ARM_EFFECT * (split == 0))[1][0]


def power(rng):
    """On 20 units from the reference's population."""
    weight = truncnorm(-2 / 3, np.inf, loc=200, scale=300).rvs(20, random_state=rng)
    split, rejects = optimised(weight[:, None], 2, rng)
    sizes = {"random": 20, "stratified": 4, "paired": 2}
    rivals = {name: blocked(weight, size, rng) for name, size in sizes.items()}
    cases = [("growth", grown(weight), effect) for effect in (0, 50, 250)]
    for _ in range(NOISE_DRAWS):
        noise = rng.normal(size=20)
        cases += [("noisy growth", grown(weight) + 100 * noise, effect) for effect in (0, 250)]
        cases += [("noise", noise, effect) for effect in (0, 1)]
    for shape, untreated, effect in cases:
        case = f"{shape}, effect {effect}"
        alone, both = map(np.any, rejects(untreated - effect * (split == 1)))
        yield from [(case, "bootstrap alone", alone), (case, "trial test", both)]
        for name, (given, others) in rivals.items():
            yields = untreated - effect * (given == 1)
            found = [significance.difference(yields, s) for s in (given, others)]
            yield case, name, significance.bootstrap_p(*found) <= LEVEL


def rates(simulate, sets, *arguments):
    rows = [
        (seed, *row)
        for seed in range(1000, 1000 + sets)
        for row in simulate(*arguments, np.random.default_rng([seed, *arguments]))
    ]
    by_set = 100 * pd.DataFrame(rows).groupby([0, 1, 2]).mean()[3]
    cells = by_set.groupby(level=[1, 2]).agg(lambda r: f"{r.mean():.1f} ({r.sem():.1f})")
    return cells.unstack().rename_axis(index=None, columns=None)


if __name__ == "__main__":
    sets = int((sys.argv[1:] or [300])[0])
    parts = sys.argv[2:] or ["power", "null", "arms"]
    if "power" in parts:
        print(rates(power, sets).to_string(), flush=True)
    for part, simulate, sizes in [("null", null_rates, SIZES), ("arms", unequal_arms, ARM_SIZES)]:
        for size in sizes if part in parts else []:
            heading = "{} units, {} groups, {} covariates".format(*size)
            print(f"\n{heading}\n{rates(simulate, sets, *size).to_string()}", flush=True)
