"""Test the differences between the treatments of a finished trial."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd

from screenvoi.arguments import checked
from screenvoi.arrays import Floats
from screenvoi.errors import InputError, listing
from screenvoi.phrases import in_words
from screenvoi.planning.trial import assignment, balance, significance
from screenvoi.planning.trial.assignment import BALANCED_ON, JOINT, RHO, RHO_COLUMN, TREATMENT
from screenvoi.planning.trial.units import Units, read_units
from screenvoi.reading.text import fold
from screenvoi.studies.response import Response

RESAMPLES, MOST_RESAMPLES = 1000, 20_000


@dataclass(frozen=True)
class TrialResult:
    means: pd.Series  # by treatment
    differences: pd.DataFrame  # a row for each pair of treatments
    notes: list[str]

    def __repr__(self) -> str:
        means = ", ".join(f"{name} {mean:.5g}" for name, mean in self.means.items())
        wins = [
            f"{first} is above {second}" if difference > 0 else f"{second} is above {first}"
            for first, second, difference, *_, p in self.differences.itertuples(index=False)
            if p <= 0.05
        ]
        formats = {"difference": "{:.5g}".format}
        lines = [
            f"At the 5% level, {in_words(wins) or 'no difference is established'}.",
            f"Mean {self.means.name}: {means}.",
            self.differences.to_string(
                index=False, formatters=formats, float_format="{:.3g}".format
            ),
        ]
        if "regression_p" in self.differences:
            lines.append("The bootstrap alone is not safe here, so p uses the larger p-value.")
        if len(self.differences) > 1:
            lines.append("Each pair is tested on its own units; p allows for the number of pairs.")
        return "\n".join(lines + self.notes)


@checked
def analyse_trial(
    file: str | Path,
    *,
    covariates: Sequence[str] | None = None,
    rho: float | None = None,
    response: str = "yield",
    resamples: int = RESAMPLES,
    seed: int = 1,
    sheet: str | None = None,
) -> TrialResult:
    """Test each pair of treatments in a filled sheet, by default on the sheet's own settings."""
    if not 99 <= resamples <= MOST_RESAMPLES:
        raise InputError(f"--resamples is {resamples}. Give 99 to {MOST_RESAMPLES:,}.")
    rng, units = assignment.generator(seed), read_units(Path(file), sheet, [TREATMENT, response])
    if not any(units.column(response).cells):
        raise InputError(f"{file} has no results yet. Fill in its {response} column.")
    names, split = _groups(units)
    values, rho = _design(units, covariates, rho)
    if units.column(response).name in values:
        raise InputError(f"'{response}' is the response. Leave it out of --covariates.")
    features, yields = assignment.features_of(values, rho), units.numbers(response)
    groups = len(names)
    # Sorting the sheet must not change the answer.
    order = np.lexsort([yields, split, *features.T])
    features, split, yields = features[order], split[order], yields[order]

    drawn = significance.resample(features, split, resamples, rng)
    altered = _is_altered(features, split, groups, rng)
    found = significance.tested(yields, split, drawn, values.to_numpy()[order], altered)
    table = pd.DataFrame(combinations(names, 2), columns=[TREATMENT, "against"]).assign(**found)

    notes = [f"{resamples:,} resamples, each balanced on {JOINT.join(values)} (rho {rho:g})."]
    low, high = Response(response).accepted
    if response == "yield" and (odd := [f"{y:g}" for y in yields if not low <= y <= high]):
        notes.append(f"Used as they are, but impossible in percent: {listing(odd, 3)}.")
    means = pd.Series(balance.group_means(yields, split, groups), names, name=response)
    if gap := balance.optimality_gap(features, split, groups):
        notes.append(f"This split's optimality gap is at most {gap:.2g}.")
    if altered:
        notes.append(
            "Warning: this is not the best split, which the bootstrap assumes. "
            "Were treatments, covariates or rho changed after `trial assign`?"
        )
    return TrialResult(means, table, notes + assignment.too_few(values, groups) + units.notes)


def _groups(units: Units) -> tuple[list[str], balance.Splits]:
    cells, where = units.column(TREATMENT).cells, units.table.sheet.name
    spelling = {fold(cell): cell for cell in sorted(cells, reverse=True)}
    keys, sizes = sorted(spelling), Counter(map(fold, cells))
    names = [spelling[key] for key in keys]
    if len(set(sizes.values())) > 1 or min(sizes.values()) < 2:
        found = listing([f"{sizes[key]} of '{spelling[key]}'" for key in keys])
        raise InputError(
            f"{where} needs equal groups of two or more, but has {found}. Keep every unit, with "
            "the treatment that `trial assign` gave it."
        )
    assignment.check_treatments(names, where)
    return names, np.array([keys.index(fold(cell)) for cell in cells], np.int8)


def _design(
    units: Units, covariates: Sequence[str] | None, rho: float | None
) -> tuple[pd.DataFrame, float]:
    if not covariates and not units.has(BALANCED_ON):
        raise InputError(
            f"{units.table.sheet.name} has no '{BALANCED_ON}' column, as `trial assign` writes. "
            "Name what the groups were balanced on with --covariates."
        )
    if rho is None and units.has(RHO_COLUMN):
        units.setting(RHO_COLUMN)
        rho = units.numbers(RHO_COLUMN)[0]
    values = units.covariates(covariates or units.setting(BALANCED_ON).split(JOINT))
    return values, RHO if rho is None else rho


def _is_altered(
    features: Floats, split: balance.Splits, groups: int, rng: np.random.Generator
) -> bool:
    """Is this split worse than any that `assign_trial` would give?"""
    # A search gives another split each time, so it gets a margin.
    tries, margin = (1, 1) if balance.is_enumerated(len(split), groups) else (50, 1.5)
    given = balance.best_splits(np.tile(features, (tries, 1, 1)), groups, rng)
    found = balance.discrepancy(features, np.vstack([split, given]), groups)
    return found[0] > margin * found[1:].max() + 1e-6
