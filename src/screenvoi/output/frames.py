"""An analysis as data frames, in the response's own unit."""

import numpy as np
import pandas as pd

from screenvoi.analysis import Analysis
from screenvoi.arrays import Indices
from screenvoi.decision.grid import GridSummary
from screenvoi.studies.response import Response

ROUND_COLUMNS = ("cost", "expected_gain", "p_gain", "expected_net", "net_05", "net_95", "p_pays")


def value_table(analysis: Analysis) -> pd.DataFrame:
    """One row for each round size, from zero up."""
    table = pd.DataFrame(
        {"k": each.size} | {name: getattr(each, name) for name in ROUND_COLUMNS}
        for each in analysis.decision.rounds
    )
    if not analysis.study.economics.value_known:
        table[["expected_net", "net_05", "net_95", "p_pays"]] = np.nan
    return table.assign(
        expected_gain=table.expected_gain * analysis.study.response.units_per_hundredth
    )


def predictions(analysis: Analysis, conditions: Indices | slice = slice(None)) -> pd.DataFrame:
    """One row a condition."""
    response = analysis.study.response
    if isinstance(conditions, slice):  # of those that are listed
        conditions = np.arange(len(analysis.study.listed.conditions))[conditions]
    columns = {name: values[conditions] for name, values in analysis.grid.items()}
    columns = _in_units(columns, response)
    for each in analysis.study.limited:
        found = {name: x[conditions] for name, x in analysis.limit_grids[each.name].items()}
        columns |= {f"{name} {each.name}": x for name, x in _in_units(found, each.response).items()}
    return analysis.study.space.frame(conditions).assign(**columns)


def _in_units(columns: GridSummary, response: Response) -> GridSummary:
    found = {
        name: values if name.startswith("p_") else response.natural(values)
        for name, values in columns.items()
    }
    for low, high in (("q05", "q95"), ("overall_q05", "overall_q95")):
        if low in found and response.direction < 0:
            found[low], found[high] = found[high], found[low]
    return found
