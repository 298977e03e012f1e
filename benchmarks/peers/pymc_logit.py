"""The `logit` model in PyMC with nutpie, fitted to a screen. Prints its minimum ESS as JSON.

Usage: python pymc_logit.py screen.csv
"""

import json
import sys
from itertools import combinations

import arviz as az
import numpy as np
import pandas as pd
import pymc as pm

screen = pd.read_csv(sys.argv[1])
share = screen.pop("yield").clip(1, 99.5).to_numpy() / 100
codes = {name: pd.factorize(screen[name], sort=True)[0] for name in screen}
named = [name for name in screen if not pd.api.types.is_numeric_dtype(screen[name])]


def logit(p):
    return np.log(p / (1 - p))


with pm.Model():
    latent = pm.Normal("intercept", -1, 1.5)
    for term in [*((name,) for name in screen), *combinations(named, 2)]:
        label, shape = "_".join(term), [codes[name].max() + 1 for name in term]
        scale = pm.HalfNormal(f"scale_{label}", 1.5 if len(term) == 1 else 1)
        effect = pm.ZeroSumNormal(f"effect_{label}", shape=shape, n_zerosum_axes=len(term))
        latent = latent + scale * effect[tuple(codes[name] for name in term)]
    uncensored = pm.Normal.dist(latent, pm.HalfNormal("noise", 1.5))
    pm.Censored("y", uncensored, lower=logit(0.01), upper=logit(0.995), observed=logit(share))
    fit = pm.sample(chains=4, cores=2, nuts_sampler="nutpie", random_seed=1, progressbar=False)

ess = az.ess(fit)
print(json.dumps({"min_ess": min(float(ess[name].min()) for name in ess.data_vars)}))
