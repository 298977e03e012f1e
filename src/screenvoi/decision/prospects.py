"""Joint draws of what candidates would gain, split so that choosing cannot flatter the price."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from screenvoi.decision.terms import Batch


class Prospects(Protocol):
    @property
    def choosing(self) -> int:
        """Batches are chosen on this many of the first draws, and priced on the others."""

    @property
    def promise(self) -> NDArray[np.floating]:
        """By draw and candidate: the points that it would gain alone, or zero."""

    def gains(self, batches: Sequence[Batch], draws: slice) -> NDArray[np.floating]:
        """By batch and draw: the points that it gains."""


class ExactRound:
    """Results are exact, so a batch gains what its best reaction does."""

    def __init__(self, promise: NDArray[np.floating], choosing: int) -> None:
        self.promise, self.choosing = np.asfortranarray(promise), choosing  # read by candidate

    def gains(self, batches: Sequence[Batch], draws: slice) -> NDArray[np.floating]:
        own = self.promise.T[:, draws]
        found = np.zeros((len(batches), own.shape[1]), own.dtype)
        for entry, (previous, batch) in enumerate(pairwise([batches[0][:0], *batches])):
            if np.array_equal(batch[: len(previous)], previous):
                batch, found[entry] = batch[len(previous) :], found[entry - 1]
            found[entry] = np.maximum(found[entry], own[batch].max(0, initial=0))
        return found
