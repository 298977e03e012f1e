"""Ways to hold reactions out, none of which lets a replicate of a test row into the fit."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from screenvoi.arrays import Mask
from screenvoi.errors import InputError
from screenvoi.studies.factors import factor_index
from screenvoi.studies.similarity import family_numbers
from screenvoi.studies.study import Study

MOST_FOLDS = 24


@dataclass(frozen=True)
class Fold:
    train: Mask
    test: Mask


def folds_of(study: Study, split: str = "random", count: int = 5) -> list[Fold]:
    kind, _, factor = split.partition(":")
    if not 2 <= count <= 200:
        raise InputError(f"--folds is {count}. Give a number from 2 to 200.")
    if split == "round":
        folds = _forward(study)
    elif split == "random":
        order = np.random.default_rng(study.modelling.sampler.seed).permutation(len(study.tried))
        folds = _leaving_out(order[np.searchsorted(study.tried, study.screen.condition)] % count)
    elif kind in ("level", "family") and factor:
        column = factor_index(study.factors, factor, "--split")
        codes = study.conditions[study.screen.condition, column]
        groups = np.unique(codes, return_inverse=True)[1] % MOST_FOLDS
        if kind == "family":  # a level in none is never held out
            groups = family_numbers(study.factors[column], study.space.families.get(factor, {}))[
                codes
            ]
        folds = _leaving_out(groups)
    else:
        raise InputError(
            f"--split is '{split}'. Give random, level:FACTOR, family:FACTOR or round."
        )
    if usable := [fold for fold in folds if fold.train.any() and fold.test.any()]:
        return usable
    problem = f"--split {split} leaves nothing to test, because the screen has only one such group."
    if split == "round":
        problem += " List a file a round, or name a `round` column under [screen]."
    raise InputError(problem)


def _leaving_out(group: NDArray[np.integer]) -> list[Fold]:
    return [Fold(group != each, group == each) for each in np.unique(group[group >= 0])]


def _forward(study: Study) -> list[Fold]:
    """Each round is forecast from earlier rounds alone."""
    screen, folds = study.screen, []
    rounds = int(screen.round.max()) + 1
    time = screen.round * min(MOST_FOLDS, rounds) // rounds
    for now in np.unique(time)[1:]:
        new = ~np.isin(screen.condition, screen.condition[time < now])
        folds.append(Fold(time < now, (time == now) & new))
    return folds
