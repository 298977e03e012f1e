"""The one way to choose the few conditions that get enough draws to price a round on."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from screenvoi.arrays import NO_CONDITIONS, Floats, Indices
from screenvoi.models.forecast import in_slices

USUAL_SIZE = 240
CONTENDERS = 24  # conditions already tried that a noisy round could still send to the plant
SOFTNESS = 3  # points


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
