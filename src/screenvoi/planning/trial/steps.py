"""A head-to-head of finalists on a few costly units: assign the treatments, then test."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd

from screenvoi.errors import InputError, listing
from screenvoi.planning.trial import balance, significance
from screenvoi.planning.trial.units import Units, read_units
from screenvoi.results.bench import write_table
from screenvoi.results.folder import new_file
from screenvoi.results.phrases import in_words
from screenvoi.study.text import fold, number_text
from screenvoi.study.yields import Response

RHO, LARGEST_RHO = 0.5, 100
RESAMPLES, MOST_RESAMPLES = 1000, 20_000
# The sheet carries its own settings, in columns, which survive sorting and saving as a workbook.
TREATMENT, BALANCED_ON, RHO_COLUMN = "treatment", "balanced on", "rho"
JOINT = " & "


@dataclass(frozen=True)
class Assignment:
    sheet: pd.DataFrame  # the units as given, their treatments, and yields to fill in
    groups: pd.DataFrame  # each covariate's mean and sd under each treatment
    discrepancy: float
    gap: float  # the least possible discrepancy is at most this much lower
    random_discrepancy: float  # the median
    notes: list[str]

    def save(self, path: str | Path) -> None:
        with new_file(Path(path)) as file:
            write_table(self.sheet, file)

    def __repr__(self) -> str:
        quality = f"optimality gap at most {self.gap:.2g}" if self.gap else "the least possible"
        lines = [
            f"{len(self.sheet)} units in {len(self.groups)} equal groups, balanced on "
            f"{self.sheet[BALANCED_ON][0]} (rho {self.sheet[RHO_COLUMN][0]}).",
            f"Discrepancy {self.discrepancy:.4g}, {quality}. The median random split has "
            f"{self.random_discrepancy:.2f}.",
            self.groups.to_string(float_format="{:.5g}".format),
        ]
        return "\n".join(lines + self.notes)


@dataclass(frozen=True)
class TrialResult:
    means: pd.Series  # by treatment
    differences: pd.DataFrame  # a row for each pair of treatments
    notes: list[str]

    def __repr__(self) -> str:
        means = ", ".join(f"{name} {mean:.5g}" for name, mean in self.means.items())
        wins = [
            f"{first} is {'above' if difference > 0 else 'below'} {second}"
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
            lines.append("The last column, p, is adjusted for the number of pairs.")
        return "\n".join(lines + self.notes)


def assign_trial(
    file: str | Path,
    treatments: Sequence[str],
    *,
    covariates: Sequence[str] | None = None,
    rho: float = RHO,
    response: str = "yield",
    seed: int = 1,
    sheet: str | None = None,
) -> Assignment:
    """Split the units in `file` into matched groups, and give those their treatments at random."""
    rng, units = _generator(seed), read_units(Path(file), sheet, covariates)
    names, count = [str(name).strip() for name in treatments], len(units.table.rows)
    _check_treatments(names, "--treatments")
    groups, where = len(names), units.table.sheet.name
    if count % groups or count < 2 * groups:
        raise InputError(
            f"{where} lists {count} units, which do not make {groups} equal groups of two or "
            f"more. Add or remove units to have a multiple of {groups}, at least {2 * groups}."
        )
    added = [TREATMENT, response, BALANCED_ON, RHO_COLUMN]
    uses = Counter(map(fold, added + [column.name for column in units.filled]))
    if taken := [*filter(units.has, added), *(name for name in uses if uses[name] > 1)]:
        raise InputError(
            f"The sheet would have two columns named '{taken[0]}'. Rename one, in {where} or with "
            "--response. If the trial has been run, use `trial test`."
        )
    values = units.covariates(covariates)
    if joined := [name for name in values if JOINT in name]:
        raise InputError(f"{where}: the covariate '{joined[0]}' has '&' in its name. Rename it.")
    features = _features(values, rho)
    split = balance.best_splits(features[None], groups, rng)[0]
    given = pd.Series(np.array(names)[split], name=TREATMENT)
    kept = {column.name: column.cells for column in units.filled}
    new = dict(zip(added, [given, "", JOINT.join(values), number_text(rho)], strict=True))
    at_random = balance.discrepancy(
        features, balance.random_splits(4000, count, groups, rng), groups
    )
    unused = [name for name in kept if name not in values]
    notes = [f"Not balanced on: {listing(unused)}."] if unused else []
    return Assignment(
        sheet=pd.DataFrame(kept | new),
        groups=values.groupby(given).agg(["mean", ("sd", "std")]).loc[names],
        discrepancy=float(balance.discrepancy(features, split, groups)),
        gap=balance.optimality_gap(features, split, groups),
        random_discrepancy=float(np.median(at_random)),
        notes=units.notes + notes + _too_few(values, groups),
    )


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
    rng, units = _generator(seed), read_units(Path(file), sheet, [TREATMENT, response])
    names, split = _groups(units)
    values, rho = _design(units, covariates, rho)
    if units.column(response).name in values:
        raise InputError(f"'{response}' is the response. Leave it out of --covariates.")
    features, groups, yields = _features(values, rho), len(names), np.array(units.numbers(response))
    # Sorting the sheet must not change the answer.
    order = np.lexsort([yields, split, *features.T])
    features, split, yields = features[order], split[order], yields[order]

    observed = significance.differences(yields, split, groups)
    drawn, splits = significance.resample(features, groups, resamples, rng)
    resampled = significance.differences(yields[drawn], splits, groups)
    table = pd.DataFrame(combinations(names, 2), columns=[TREATMENT, "against"]).assign(
        difference=observed,
        bootstrap_sd=resampled.std(axis=0, ddof=1),
        bootstrap_p=significance.bootstrap_p(observed, resampled),
    )
    measured, altered = values.to_numpy()[order], _is_altered(features, split, groups, rng)
    if significance.is_small(measured) or altered:
        table["regression_p"] = significance.regression_p(yields, measured, split, groups)
    table["p"] = significance.holm(table.filter(like="_p").to_numpy().max(axis=1))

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
    return TrialResult(means, table, notes + _too_few(values, groups) + units.notes)


def _generator(seed: int) -> np.random.Generator:
    if seed < 0:
        raise InputError(f"--seed is {seed}. Give 0 or more.")
    return np.random.default_rng(seed)


def _features(values: pd.DataFrame, rho: float) -> balance.Floats:
    if not 0 <= rho <= LARGEST_RHO:
        raise InputError(f"rho is {rho:g}. Give 0 to {LARGEST_RHO}; {RHO} is usual.")
    return balance.moments(values.to_numpy(), rho)


def _check_treatments(names: Sequence[str], where: str) -> None:
    if len(names) not in balance.BLOCK or len(set(map(fold, names)) - {""}) < len(names):
        raise InputError(
            f"{where} has {listing([repr(name) for name in names])}. A trial takes 2 to "
            f"{max(balance.BLOCK)} treatments, each with a name of its own."
        )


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
    _check_treatments(names, where)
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
    features: balance.Floats, split: balance.Splits, groups: int, rng: np.random.Generator
) -> bool:
    """Is this split worse than any that `assign_trial` would give?"""
    # A search gives another split each time, so it gets a margin.
    tries, margin = (1, 1) if balance.is_enumerated(len(split), groups) else (50, 1.5)
    given = balance.best_splits(np.tile(features, (tries, 1, 1)), groups, rng)
    found = balance.discrepancy(features, np.vstack([split, given]), groups)
    return found[0] > margin * found[1:].max() + 1e-6


def _too_few(values: pd.DataFrame, groups: int) -> list[str]:
    if len(values) >= max(6, groups + values.shape[1] + 2):
        return []
    return ["Warning: too few units to establish even a large difference. Add units if you can."]
