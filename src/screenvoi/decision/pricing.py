"""Price a round of every size, and say which to buy."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from screenvoi.arrays import NO_CONDITIONS, Floats, Indices, Mask
from screenvoi.decision.batches import choose_batches, ranked_batches
from screenvoi.decision.decision import Verdict
from screenvoi.decision.gains import Gains
from screenvoi.decision.terms import Batch, Terms

ERROR_GROUPS = 24
NEARLY = 0.1  # a size within this share of the best net value is nearly as good


@dataclass(frozen=True)
class Pricing:
    """One entry for each size priced. The first is locking in."""

    batches: list[Batch]
    gains: Floats  # size, draw
    costs: Floats
    value_per_hundredth: float

    @cached_property
    def sizes(self) -> Indices:
        return np.array([len(batch) for batch in self.batches])

    @cached_property
    def net(self) -> Floats:
        return self.value_per_hundredth * self.gains.astype(float) - self.costs[:, None]

    @cached_property
    def expected_gain(self) -> Floats:
        return self.gains.mean(1, dtype=float)

    @cached_property
    def expected_net(self) -> Floats:
        return self.value_per_hundredth * self.expected_gain - self.costs

    @cached_property
    def p_pays(self) -> Floats:
        return (self.net > 0).mean(1)

    @property
    def best(self) -> int:
        """The entry to buy: the best round if it is expected to pay, and otherwise locking in."""
        return self.best_round if self.expected_net[self.best_round] > 0 else 0

    @cached_property
    def best_round(self) -> int:
        """The smallest round within Monte Carlo error of the most valuable; 0 if there is none.

        A larger one would risk more for a lead that may be only noise. The smaller must have the
        same verdict, so that thrift never changes the advice.
        """
        if len(self.batches) == 1:
            return 0
        peak = int(self.expected_net[1:].argmax()) + 1
        top = self.expected_net[peak]
        least = top - monte_carlo_error(self.net[peak])
        return next(
            entry
            for entry in range(1, peak + 1)
            if self.expected_net[entry] >= least
            and (self.expected_net[entry] > 0) == (top > 0)
            and self._verdict_on(entry) == self._verdict_on(peak)
        )

    @property
    def verdict(self) -> Verdict:
        return self._verdict_on(self.best_round)

    def _verdict_on(self, entry: int) -> Verdict:
        net, error = self.expected_net[entry], monte_carlo_error(self.net[entry])
        if self.expected_gain[entry] > 0 and not is_clear(net, error, self.costs[entry]):
            return "too_close"
        return "buy" if net > 0 else "lock_in"

    @property
    def nearly_as_good(self) -> tuple[int, int]:
        """The smallest and largest size worth nearly as much as the one to buy."""
        top = self.expected_net[self.best]
        close = self.sizes[self.expected_net >= top - NEARLY * top]
        return (int(close.min()), int(close.max())) if self.best else (0, 0)

    @property
    def break_even(self) -> float | None:
        """The value of a point at which the first of these rounds starts to pay."""
        gaining = self.expected_gain > 0
        ratios = self.costs[gaining] / self.expected_gain[gaining]
        return float(ratios.min()) if gaining.any() else None


def is_clear(margin: float, error: float, cost: float) -> bool:
    """The one standard of evidence: beyond two Monte Carlo errors, and a tenth of the cost."""
    return bool(abs(margin) > max(2 * error, 0.1 * cost))


def price(
    gains: Gains, terms: Terms, ranking: Floats | None = None, references: Batch = NO_CONDITIONS
) -> Pricing:
    """Batches are chosen as sets or, given a `ranking` of the candidates, from its top."""
    cut = gains.choosing
    if ranking is None:
        chosen = choose_batches(np.ascontiguousarray(gains.improvement[:cut].T), terms)
    else:
        chosen = ranked_batches(ranking, terms)
    batches = [NO_CONDITIONS, *(_with_references(x, references, gains, terms) for x in chosen)]
    outcomes = gains.of_batches(batches, slice(cut, None))
    costs = np.array([terms.cost(batch) for batch in batches], float)
    return Pricing(batches, outcomes, costs, terms.value_per_hundredth)


def _with_references(batch: Batch, references: Batch, gains: Gains, terms: Terms) -> Batch:
    """A reference takes the place of the batch's last reaction wherever that is worth more."""
    options, added = [batch], references[~np.isin(references, batch)]
    for count in range(1, min(len(added), len(batch) - 1) + 1):
        rest = np.append(batch[:-count], added[: count - 1])
        if not terms.with_each(rest)[1][added[count - 1]]:
            break
        options.append(np.append(rest, added[count - 1]))
    if len(options) == 1:
        return batch
    value = terms.value_per_hundredth * gains.of_batches(options, slice(gains.choosing)).mean(1)
    return options[int(np.argmax(value - [terms.cost(option) for option in options]))]


def monte_carlo_error(draws: Floats | Mask) -> float:
    """Standard error of a mean, from runs of consecutive draws, since neighbours are correlated."""
    means = [group.mean(dtype=float) for group in np.array_split(draws, ERROR_GROUPS)]
    return float(np.std(means, ddof=1) / np.sqrt(ERROR_GROUPS))
