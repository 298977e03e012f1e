"""BayBE's default recommender choosing 8 reactions from a complete table's conditions.

Usage: python baybe_batch.py table.csv SIZE SEED...
Prints one line of JSON for each seed, with the true gain of the batch.
"""

import json
import sys

import numpy as np
import pandas as pd
from baybe import Campaign, Settings
from baybe.parameters import CategoricalParameter, NumericalDiscreteParameter
from baybe.searchspace import SearchSpace
from baybe.targets import NumericalTarget

table = pd.read_csv(sys.argv[1])
factors = [name for name in table if name != "yield"]
table = table.sort_values(factors, ignore_index=True)
space = SearchSpace.from_product(
    [
        NumericalDiscreteParameter(name, table[name].unique())
        if pd.api.types.is_numeric_dtype(table[name])
        else CategoricalParameter(name, list(table[name].unique()))
        for name in factors
    ]
)

for seed in map(int, sys.argv[3:]):
    Settings(random_seed=seed).activate()
    screen = table.iloc[np.random.default_rng(seed).choice(len(table), int(sys.argv[2]), False)]
    objective = NumericalTarget("yield").to_objective()
    campaign = Campaign(space, objective, allow_recommending_already_measured=False)
    campaign.add_measurements(screen)
    found = campaign.recommend(8).merge(table, on=factors)["yield"].max()
    print(json.dumps({"seed": seed, "gain": max(0, found - screen["yield"].max())}), flush=True)
