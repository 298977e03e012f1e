"""Choose a first screen, before any data exists."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from screenvoi import limits
from screenvoi.arguments import checked
from screenvoi.arrays import NO_CONDITIONS, Indices
from screenvoi.errors import InputError, listing
from screenvoi.models.model import Model, chosen_model
from screenvoi.phrases import counted, money
from screenvoi.planning.design.plating import affordable, cheapest_start, cost_of, terms_of
from screenvoi.planning.design.prior import prior_likeness
from screenvoi.planning.design.spread import Likeness, evened, shortlist, spread
from screenvoi.studies.coverage import pairs_covered, runs_by_level
from screenvoi.studies.study import Study
from screenvoi.studies.worksheet import placed, plate_settings, sheet_to_fill
from screenvoi.validation import changed


@dataclass(frozen=True)
class Design:
    study: Study
    model: Model
    conditions: Indices  # of study.conditions, sorted

    @property
    def sheet(self) -> pd.DataFrame:
        """The reactions to run, with a blank column for each response."""
        return sheet_to_fill(self.study, self.conditions)

    @property
    def cost(self) -> float:
        return cost_of(self.study, self.conditions)

    def balance(self) -> pd.DataFrame:
        return runs_by_level(self.study, self.conditions)

    def pairs(self) -> pd.DataFrame:
        return pairs_covered(self.study, self.conditions)

    def __repr__(self) -> str:
        study, runs = self.study, len(self.conditions)
        size = f"{runs:,} runs among {len(study.space.candidates):,} conditions"
        if study.lab.rules.wells:
            size += f" on {counted(placed(study, self.conditions)['plate'].max(), 'plate')}"
        lines = [f"{size}, spread for the prior of {self.model.name}."]
        if self.cost:
            lines.append(f"They cost {money(self.cost, study.economics.currency, None)} in all.")
        for name, part in self.balance().groupby("factor", sort=False):
            used, unused = part[part["runs"] > 0], part["level"][part["runs"] == 0].tolist()
            low, high = used["runs"].min(), used["runs"].max()
            each = f"{low:,} to {counted(high, 'run')}" if low < high else counted(high, "run")
            left = f"; not run: {listing(unused, 6)}" if unused else ""
            lines.append(f"  {name}: {counted(len(used), 'level')}, {each} each{left}")
        if len(pairs := self.pairs()):
            lines.append(
                f"Pairs of levels run together: {pairs['covered'].sum():,} of "
                f"{pairs['possible'].sum():,}. No {runs:,} runs can hold more than "
                f"{pairs['possible'].clip(upper=runs).sum():,}."
            )
        return "\n".join(lines)


@checked
def design(
    study: Study, runs: int, model: Model | str | Path | None = None, seed: int | None = None
) -> Design:
    """A screen that is balanced, spread for the model's prior and within the study's rules.

    Any results that the study holds are ignored.
    """
    rules = changed(study.lab.rules, reference_wells=0, most_reagents=None)  # are for later rounds
    study = study.listed.with_sampler(seed=seed).with_lab(under_way=NO_CONDITIONS, rules=rules)
    candidates = study.space.candidates
    most = min(len(candidates), limits.LARGEST_ROUND)
    if not isinstance(runs, int | np.integer) or not limits.FEWEST_REACTIONS <= runs <= most:
        raise InputError(
            f"--runs is {runs}. Give a whole number from {limits.FEWEST_REACTIONS} to "
            f"{limits.LARGEST_ROUND:,}, and no more than the study's "
            f"{counted(len(candidates), 'allowed condition')}."
        )
    model = chosen_model(study, model)
    return Design(study, model, choose(study, runs, prior_likeness(study, model)))


def choose(study: Study, runs: int, likeness: Likeness) -> Indices:
    rng, candidates = np.random.default_rng(study.modelling.sampler.seed), study.space.candidates
    start = cheapest_start(study, candidates, runs, likeness, rng)
    setting = plate_settings(study, candidates)
    candidates = candidates[np.isin(setting, setting[np.searchsorted(candidates, start)])]
    levels = study.conditions[candidates]

    pool = shortlist(levels, np.searchsorted(candidates, start), rng)
    terms = terms_of(study, candidates[pool])
    if plates := terms.plates:
        terms = replace(terms, plates=replace(plates, most=plates.needed(np.arange(runs))))
    chosen = pool[spread(levels[pool], likeness, runs, rng, lambda rest: terms.with_each(rest)[1])]

    free = [i for i in range(len(study.factors)) if i not in study.shared]
    chosen = evened(levels, chosen, free, lambda rows: affordable(study, candidates[rows]))
    return np.sort(candidates[chosen])
