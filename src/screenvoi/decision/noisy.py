"""What a round is worth when its results are noisy, so that the winner has to be inferred."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from screenvoi.arrays import Floats, Indices, Mask
from screenvoi.decision.terms import Batch


def credited(results: Floats, value: Floats, measured: Floats) -> Floats:
    """What each condition is expected to be worth given one result, by regression on the draws."""
    mean, usual = value.mean(0, dtype=float), measured.mean(0, dtype=float)
    slope = ((value - mean) * (measured - usual)).mean(0) / (measured.var(0, dtype=float) + 1e-6)
    return mean + slope * (results - usual)


@dataclass(frozen=True)
class NoisyGains:
    """The plant gets the condition with the best expected value among those run, given the round.

    That expectation is linear in the round's results. It is learned on the first `choosing` draws
    and scored on the rest, so a poor rule can only lower the price.
    """

    value: Floats  # true, in points
    measured: Floats  # a new run's yield
    usable: Mask  # by draw and condition: could it go to the plant, once run?
    tried: Mask
    under_way: Mask  # these are never proposed; a batch numbers the other columns
    incumbent: Floats  # its true value, by draw
    choosing: int

    @cached_property
    def _moments(self) -> tuple[Floats, Floats, Floats, Floats]:
        """Means of value and of results, and the covariances of results with results and value."""
        value, measured = (table[: self.choosing] for table in (self.value, self.measured))
        centres = value.mean(0, dtype=float), measured.mean(0, dtype=float)
        value, measured = value - centres[0], measured - centres[1]
        return *centres, measured.T @ measured / len(value), measured.T @ value / len(value)

    @cached_property
    def improvement(self) -> Floats:
        """A stand-in for each candidate's gain when it is run alone, to choose batches by."""
        mean, choosing = self._moments[0], slice(self.choosing)
        believed = credited(self.measured, self.value[choosing], self.measured[choosing])
        standing = np.where(self.tried & self.usable[0], mean, -np.inf)
        best = max(standing.max(), self.incumbent[: self.choosing].mean())
        gain = np.where(self.usable, believed - best, 0)
        if (ranked := np.argsort(-standing))[1:].size and np.isfinite(standing[ranked[1]]):
            # Repeating the leader gains only when it falls behind the runner-up.
            gain[:, ranked[0]] = standing[ranked[1]] - believed[:, ranked[0]]
        return np.maximum(gain[:, ~self.under_way], 0).astype(np.float32)

    def of_batches(self, batches: Sequence[Batch], draws: slice) -> Floats:
        """The true value sent to the plant after each batch, less that with no batch."""
        columns = np.flatnonzero(~self.under_way)
        sent = np.array([self._sent(columns[batch], draws) for batch in batches])
        return sent - self._sent(columns[:0], draws)

    def once_run(self, draws: Indices, usable: Mask, choosing: int) -> NoisyGains:
        """On these draws, with the first conditions now run and found `usable` or not."""
        value, tried, now_usable = self.value[draws], self.tried.copy(), self.usable[draws]
        tried[: len(usable)], now_usable[:, : len(usable)] = True, usable
        standing = np.where(tried & now_usable[0], value[:choosing].mean(0), -np.inf)
        best = value[:, standing.argmax()] if standing.max() > 0 else self.incumbent[draws]
        measured = self.measured[draws]
        return NoisyGains(value, measured, now_usable, tried, self.under_way, best, choosing)

    def _sent(self, batch: Batch, draws: slice) -> Floats:
        seen = np.union1d(batch, np.flatnonzero(self.under_way))
        if not len(seen):
            return self.incumbent[draws]
        options = np.union1d(seen, np.flatnonzero(self.tried))
        mean, usual, variance, covariance = self._moments

        def steadied(moment: Floats, columns: Batch) -> Floats:
            # Many results and few draws would fit noise, so lean on each condition's own result.
            trust = self.choosing / (self.choosing + 4 * len(seen))
            return moment[np.ix_(seen, columns)] * np.where(seen[:, None] == columns, 1, trust)

        spread = steadied(variance, seen) + 1e-6 * np.eye(len(seen))
        slopes = np.linalg.solve(spread, steadied(covariance, options))
        believed = mean[options] + (self.measured[draws, seen] - usual[seen]) @ slopes
        usable = self.usable[draws, options]
        winner = options[np.where(usable, believed, -np.inf).argmax(1)]
        sent = np.take_along_axis(self.value[draws], winner[:, None], 1)[:, 0]
        if (self.tried & self.usable[0]).any():
            return sent
        # With no process yet, the plant can also go without.
        return np.where((usable & (believed > 0)).any(1), sent, self.incumbent[draws])
