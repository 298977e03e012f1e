"""Joint draws of what candidates would gain, split so that choosing cannot flatter the price."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from screenvoi.arrays import Floats
from screenvoi.decision.noisy import NoisyGains
from screenvoi.decision.terms import Batch


class ExactGains:
    """Results are exact, so a batch gains what its best reaction does.

    `improvement` is, by draw and candidate, the points that it would gain alone. Batches are chosen
    on the first `choosing` draws, and priced on the others.
    """

    def __init__(self, improvement: Floats, choosing: int) -> None:
        self.improvement, self.choosing = (
            np.asfortranarray(improvement),
            choosing,
        )  # read by candidate

    def of_batches(self, batches: Sequence[Batch], draws: slice) -> Floats:
        """By batch and draw: the points that it gains."""
        own = self.improvement.T[:, draws]
        found = np.zeros((len(batches), own.shape[1]), own.dtype)
        for entry, (previous, batch) in enumerate(pairwise([batches[0][:0], *batches])):
            if np.array_equal(batch[: len(previous)], previous):
                batch, found[entry] = batch[len(previous) :], found[entry - 1]
            found[entry] = np.maximum(found[entry], own[batch].max(0, initial=0))
        return found


type Gains = ExactGains | NoisyGains
