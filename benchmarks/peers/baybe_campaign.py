"""BayBE's default recommender, following on from given screens with rounds of given sizes.

Usage: python baybe_campaign.py < campaigns.jsonl
Each line has a table's `conditions` by factor, its `yields`, the `screen`'s rows and the `sizes`.
Prints the best yield found for each.
"""

import json
import sys

import pandas as pd
from baybe import Campaign, Settings
from baybe.parameters import CategoricalParameter, NumericalDiscreteParameter
from baybe.searchspace import SearchSpace
from baybe.targets import NumericalTarget

for seed, line in enumerate(sys.stdin):
    given = json.loads(line)
    conditions = pd.DataFrame(given["conditions"])
    table = conditions.assign(**{"yield": given["yields"]})
    parameters = [
        NumericalDiscreteParameter(name, levels.unique())
        if pd.api.types.is_numeric_dtype(levels)
        else CategoricalParameter(name, list(levels.unique()))
        for name, levels in conditions.items()
    ]
    Settings(random_seed=seed).activate()
    campaign = Campaign(
        SearchSpace.from_dataframe(conditions, parameters),
        NumericalTarget("yield").to_objective(),
        allow_recommending_already_measured=False,
    )
    campaign.add_measurements(table.iloc[given["screen"]])
    for size in given["sizes"]:
        campaign.add_measurements(campaign.recommend(size).merge(table, on=list(conditions)))
    print(campaign.measurements["yield"].max(), flush=True)
