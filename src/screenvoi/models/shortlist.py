"""The one way to choose the few conditions that get enough draws to price a round on."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from screenvoi.arrays import NO_CONDITIONS, Floats, Indices
from screenvoi.models.forecast import in_slices
from screenvoi.models.patterns import scaled_settings
from screenvoi.studies.study import Study

USUAL_SIZE = 240
CONTENDERS = 24  # conditions already tried that a noisy round could still send to the plant
SOFTNESS = 3  # points
FEWEST_CHOICES = 16  # conditions, each on every substrate
TWINS = 0.1  # of a continuous factor's range


def usual_size(study: Study) -> int:
    """Each substrate needs a place of its own, and each tolerance several draws for one place."""
    if study.plant.across:
        substrates = len(study.factors[study.plant.column(study.factors)].declared)
        return max(USUAL_SIZE, FEWEST_CHOICES * substrates)
    return USUAL_SIZE // 5 if study.plant.tolerance else USUAL_SIZE


def spaced(study: Study, ranked: Indices, size: int) -> Indices:
    """Without near-twins: of a better candidate or, at half the distance, of a run."""
    if not study.is_continuous:
        return ranked

    def places(conditions: Indices) -> Floats:
        return np.array(
            [
                scaled_settings(factor, len(factor.levels))[codes] if factor.continuous else codes
                for factor, codes in zip(study.factors, study.conditions[conditions].T, strict=True)
            ]
        )

    own, kept = places(ranked), list[int]()
    left = np.ones(len(ranked), bool)
    for run in places(study.tried).T:
        left &= np.abs(own - run[:, None]).max(0) >= TWINS / 2
    while left.any() and len(kept) < size:
        kept.append(int(left.argmax()))
        left &= np.abs(own - own[:, [kept[-1]]]).max(0) >= TWINS
    return ranked[kept]


def by_expected_improvement(conditions: Indices, margins: Callable[[slice], Floats]) -> Indices:
    """Best first, from each slice's draws of the margin over the result to beat.

    The improvement is softened below zero, so that few draws still rank the near misses.
    """
    score = np.zeros(len(conditions))
    for part in in_slices(len(conditions)):
        margin = margins(part)
        softened = np.maximum(margin, 0) + SOFTNESS * np.exp(np.minimum(margin, 0) / SOFTNESS)
        score[part] = softened.mean(0)
    return conditions[np.argsort(-score, kind="stable")]


def shortlist(
    ranked: Indices,
    size: int,
    required: Indices = NO_CONDITIONS,
    cheap: Indices = NO_CONDITIONS,
    contenders: Indices = NO_CONDITIONS,
) -> Indices:
    """The `required`, then `size` of the `ranked`, then the `contenders`, each only once.

    Up to half of the places go to the best of the `cheap`, which may pay where better ones do not.
    """
    wanted = np.concatenate([required, ranked[: size // 2], cheap[: size // 2], ranked[:size]])
    return pd.unique(np.append(pd.unique(wanted)[: len(required) + size], contenders))
