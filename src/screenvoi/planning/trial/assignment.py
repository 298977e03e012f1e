"""Split a trial's units into matched groups, and write the sheet to fill in."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from screenvoi.arguments import checked
from screenvoi.arrays import Floats
from screenvoi.errors import InputError, listing
from screenvoi.planning.trial import balance
from screenvoi.planning.trial.units import read_units
from screenvoi.reading.text import fold, number_text
from screenvoi.saved.folder import new_file
from screenvoi.saved.tables import write_table

RHO, LARGEST_RHO = 0.5, 100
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


@checked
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
    rng, units = generator(seed), read_units(Path(file), sheet, covariates)
    names, count = [str(name).strip() for name in treatments], len(units.table.rows)
    check_treatments(names, "--treatments")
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
    features = features_of(values, rho)
    split = balance.best_splits(features[None], groups, rng)[0]
    given = pd.Series(np.array(names)[split], name=TREATMENT)
    kept = {column.name: column.cells for column in units.filled}
    new = dict(zip(added, [given, "", JOINT.join(values), number_text(rho)], strict=True))
    shuffled = balance.random_splits(4000, count, groups, rng)
    at_random = balance.discrepancy(features, shuffled, groups)
    unused = [name for name in kept if name not in values]
    notes = [f"Not balanced on: {listing(unused)}."] if unused else []
    return Assignment(
        sheet=pd.DataFrame(kept | new),
        groups=values.groupby(given).agg(["mean", ("sd", "std")]).loc[names],
        discrepancy=float(balance.discrepancy(features, split, groups)),
        gap=balance.optimality_gap(features, split, groups),
        random_discrepancy=float(np.median(at_random)),
        notes=units.notes + notes + too_few(values, groups),
    )


def generator(seed: int) -> np.random.Generator:
    if seed < 0:
        raise InputError(f"--seed is {seed}. Give 0 or more.")
    return np.random.default_rng(seed)


def features_of(values: pd.DataFrame, rho: float) -> Floats:
    if not 0 <= rho <= LARGEST_RHO:
        raise InputError(f"rho is {rho:g}. Give 0 to {LARGEST_RHO}; {RHO} is usual.")
    return balance.moments(values.to_numpy(), rho)


def check_treatments(names: Sequence[str], where: str) -> None:
    if len(names) not in balance.BLOCK or len(set(map(fold, names)) - {""}) < len(names):
        raise InputError(
            f"{where} has {listing([repr(name) for name in names])}. A trial takes 2 to "
            f"{max(balance.BLOCK)} treatments, each with a name of its own."
        )


def too_few(values: pd.DataFrame, groups: int) -> list[str]:
    in_a_pair = 2 * len(values) // groups  # all that a test has to go on
    if in_a_pair >= max(6, values.shape[1] + 4):
        return []
    return ["Warning: too few units to establish even a large difference. Add units if you can."]
