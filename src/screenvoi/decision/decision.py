"""A decision, as plain numbers. Nothing here samples or prices.

Yields and gains are in points of the standard scale (see `studies.response`), and a condition is
its number in the study's space.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from screenvoi.arrays import Floats, Indices, Mask
from screenvoi.engine.diagnostics import Diagnostics

type Verdict = Literal[
    "buy", "widen", "lock_in", "too_close", "needs_value", "nothing_listed", "checks_failed"
]
BUYING = ("buy", "widen")
UNUSABLE = -1e30  # the value of a condition that may not go to the plant


@dataclass(frozen=True)
class Tried:
    """The conditions that have been run, with an entry for each."""

    conditions: Indices  # sorted
    measured: Floats  # the mean of its runs, each censored one at its posterior mean
    expected: Floats  # at the plant: the same or, with noisy yields, its posterior mean
    plant_cost: Floats
    usable: Mask  # could it go to the plant as it stands?

    def place(self, condition: int) -> int:
        return int(np.searchsorted(self.conditions, condition))

    def values_at(self, yields: Floats) -> Floats:
        return np.where(self.usable, yields - self.plant_cost, UNUSABLE)

    @property
    def values(self) -> Floats:
        return self.values_at(self.expected)

    @cached_property
    def leaders(self) -> Indices:
        """The usable conditions, most valuable first."""
        order = np.argsort(-self.values, kind="stable")
        return self.conditions[order[self.usable[order]]]


@dataclass(frozen=True)
class Incumbent:
    """The condition that would go to the plant today."""

    condition: int
    mean: float  # as measured
    runs: int
    censored: bool
    expected: float
    repeat_sd: float  # the model's, for another run of it; 0 if yields are exact


@dataclass(frozen=True)
class Round:
    conditions: Indices  # none for locking in
    cost: float
    expected_gain: float
    p_gain: float
    expected_net: float
    net_05: float
    net_95: float
    p_pays: float

    @property
    def size(self) -> int:
        return len(self.conditions)


@dataclass(frozen=True)
class BestRound(Round):
    """The round on offer, whether or not it pays, in more detail."""

    gains: Floats  # by draw
    nets: Floats
    net_error: float  # Monte Carlo
    p_pays_error: float
    bill: dict[str, float]
    plates: int
    purchases: dict[str, float]  # levels to buy in, by name


@dataclass(frozen=True)
class Decision:
    verdict: Verdict
    diagnostics: Diagnostics  # of the worst fit, where there are several
    noisy: bool
    inferred: bool  # with noise, substrates or tolerances, results do not settle the winner
    value_per_hundredth: float
    tried: Tried
    incumbent: Incumbent | None
    rounds: list[Round]  # one for each size priced; the first is locking in
    best_round: BestRound  # of size 0 if no round can be run
    nearly_as_good: tuple[int, int]  # the smallest and the largest such size
    candidates: Indices  # the conditions that rounds were chosen from, best alone first
    choosing_draws: int
    best_yield: Floats  # by draw: the highest of any condition
    perfect_gain: float  # expected, from knowing every condition
    most_gain: float  # from the incumbent to a perfect yield

    @property
    def buying(self) -> bool:
        """Does the expected value favour the best round, however narrowly?"""
        return self.best_round.expected_net > 0

    @property
    def chosen(self) -> Round:
        return self.best_round if self.buying else self.rounds[0]

    @property
    def recommended_k(self) -> int | None:
        return None if self.verdict in ("checks_failed", "needs_value") else self.chosen.size

    @property
    def to_run(self) -> Indices:
        """Where no value is known, the round that needs the least."""
        if self.verdict == "needs_value":
            return self.best_round.conditions
        return (self.chosen if self.recommended_k else self.rounds[0]).conditions

    @property
    def priced(self) -> bool:
        """Is there a round to run, at a price that can be trusted?"""
        return self.verdict in (*BUYING, "lock_in", "too_close") and self.best_round.size > 0

    @property
    def has_process(self) -> bool:
        """Is there anything to lock in?"""
        return bool(self.incumbent and self.incumbent.mean)

    def opposes(self, other: Decision) -> bool:
        """Is this clearly the opposite of what the other leans towards?"""
        return self.verdict in (("lock_in",) if other.buying else BUYING)

    @property
    def in_brief(self) -> str:
        """For a cell of a table."""
        if self.verdict == "checks_failed":
            return "Checks failed"
        if self.verdict in ("nothing_listed", "needs_value"):
            return "No advice"
        step = "lock in" if self.has_process else "stop"
        if self.buying:
            step = f"{'widen with' if self.verdict == 'widen' else 'run'} {self.chosen.size}"
        return f"Too close ({step})" if self.verdict == "too_close" else step.capitalize()


@dataclass(frozen=True)
class TwoRounds:
    """A small round now, and then a fresh decision. It is an aside, and never the verdict."""

    first_round: Round
    expected_net: float
    p_pays: float
    second_sizes: Indices  # by simulated result of the first; 0 to stop
    advantage: float  # over the best of one round and locking in
    advantage_error: float  # Monte Carlo
    clearly_better: bool
    recommended: bool  # clearly better, where the verdict is to buy anyway

    @property
    def first(self) -> Indices:
        return self.first_round.conditions

    @property
    def p_second(self) -> float:
        return float((self.second_sizes > 0).mean())
