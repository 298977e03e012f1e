"""How well some reactions cover the levels, and the pairs of levels, that the candidates have."""

from itertools import combinations

import numpy as np
import pandas as pd

from screenvoi import limits
from screenvoi.arrays import Indices
from screenvoi.studies.study import Study


def runs_by_level(study: Study, conditions: Indices) -> pd.DataFrame:
    """One row for each level that some candidate has, with its number of `runs`."""
    rows = [
        (factor.name, factor.labels[level], np.sum(study.conditions[conditions, column] == level))
        for column, factor in enumerate(study.factors)
        for level in np.flatnonzero(np.bincount(study.conditions[study.space.candidates, column]))
    ]
    return pd.DataFrame(rows, columns=["factor", "level", "runs"])


def pairs_covered(study: Study, conditions: Indices) -> pd.DataFrame:
    """For every two factors, the pairs of levels `covered` and those that candidates have."""
    factors, rows = study.factors, []
    both = [
        np.asfortranarray(study.conditions[each]) for each in (study.space.candidates, conditions)
    ]
    for f, g in combinations([i for i, each in enumerate(factors) if len(each.declared) > 1], 2):
        possible, run = (x[:, f].astype(np.intp) * limits.LEVELS + x[:, g] for x in both)
        possible = np.flatnonzero(np.bincount(possible))
        rows.append((factors[f].name, factors[g].name, np.isin(possible, run).sum(), len(possible)))
    return pd.DataFrame(rows, columns=["factor", "with", "covered", "possible"])
