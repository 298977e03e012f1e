"""A study: the factors, the screen, the candidate conditions and the economics."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from screenvoi.arrays import NO_CONDITIONS, Codes, Floats, Indices, Mask, distinct, positions
from screenvoi.reading.dates import in_time_order
from screenvoi.reading.text import Level
from screenvoi.reading.yields import DETECTION_LIMIT, EXACT
from screenvoi.study.candidates import on_grid
from screenvoi.study.factors import Factor, factor_index, level_text
from screenvoi.study.knowledge import Knowledge
from screenvoi.study.results import Reaction
from screenvoi.study.settings import (
    Economics,
    LevelCost,
    ModelSettings,
    Requirement,
    RoundRules,
    SamplerSettings,
)
from screenvoi.study.validation import changed

if TYPE_CHECKING:  # pandas loads while Stan samples
    import pandas as pd


@dataclass(frozen=True)
class Screen:
    """The reactions run, in an order that does not depend on their order in the files."""

    condition: Indices  # row of Study.conditions
    value: Floats  # percent, within 0 to 100; the limit of a censored row
    side: NDArray[np.int8]
    round: Indices  # in order of time: by file, or by the study's round column

    def __len__(self) -> int:
        return len(self.value)

    def only(self, rows: Mask | Indices) -> "Screen":
        return Screen(**{name: values[rows] for name, values in vars(self).items()})

    def joined(self, other: "Screen") -> "Screen":
        whole = Screen(**{name: np.append(x, vars(other)[name]) for name, x in vars(self).items()})
        return whole.ordered()

    def ordered(self) -> "Screen":
        return self.only(np.lexsort((self.round, self.side, self.value, self.condition)))


@dataclass(frozen=True)
class Study:
    title: str
    factors: tuple[Factor, ...]
    conditions: Codes  # every candidate and every condition run, sorted
    allowed: Mask  # false for a condition that was run but that a rule excludes
    screen: Screen
    economics: Economics
    response: str = "yield"
    constants: tuple[Factor, ...] = ()  # each with the one level that it was held at
    columns: dict[str, tuple[str, str]] = field(default_factory=dict)  # the role, and the reason
    rules: RoundRules = field(default_factory=RoundRules)
    costs: dict[str, dict[str, LevelCost]] = field(default_factory=dict)  # by factor and label
    under_way: Indices = field(default_factory=NO_CONDITIONS.copy)
    requirement: Requirement | None = None
    second_screen: Screen | None = None  # of the required response, on a scale of 0 to 100
    model: ModelSettings = field(default_factory=ModelSettings)
    sampler: SamplerSettings = field(default_factory=SamplerSettings)
    families: dict[str, dict[str, list[Level]]] = field(default_factory=dict)
    assay_error: float | None = None  # 0 takes yields as exact, even with replicates
    knowledge: Knowledge = field(default_factory=Knowledge)
    template: Path | None = None  # the study's own memo template
    folder: Path = Path()
    filled_down: tuple[tuple[int, float, str], ...] = ()  # condition, yield, and the sign of it
    account: tuple[str, ...] = ()  # what became of every row
    inputs: dict[Path, str] = field(default_factory=dict)  # each file read, and its hash

    @property
    def file(self) -> Path:
        """The study file, which is the first input."""
        return next(iter(self.inputs), Path("study.toml"))

    @cached_property
    def open(self) -> Indices:
        """The conditions not yet run."""
        return np.flatnonzero(self.runs == 0)

    @cached_property
    def runs(self) -> Indices:
        return np.bincount(self.screen.condition, minlength=len(self.conditions))

    @cached_property
    def run(self) -> Indices:
        """The conditions that have been run."""
        return np.flatnonzero(self.runs)

    @cached_property
    def candidates(self) -> Indices:
        """The allowed conditions on the declared grid, run or not."""
        return np.flatnonzero(self.allowed & on_grid(self.factors, self.conditions))

    @property
    def shared(self) -> list[int]:
        """The factors that every well of a plate has in common."""
        return [factor_index(self.factors, name, "round.shared") for name in self.rules.shared]

    @cached_property
    def noisy(self) -> bool:
        """Is anything known of the repeat noise? Repeated failures say nothing about it."""
        if self.assay_error is not None:
            return self.assay_error > 0
        screen = self.screen
        formed = (screen.side == EXACT) & (screen.value >= DETECTION_LIMIT)
        return bool((self.runs[screen.condition[formed]] > 1).any())

    def condition_means(self, values: Floats) -> Floats:
        """From one value a reaction, along the last axis, to one for each of `run`."""
        starts = np.searchsorted(self.screen.condition, self.run)
        return np.add.reduceat(values, starts, axis=-1, dtype=float) / self.runs[self.run]

    def costs_of(self, kind: str) -> list[tuple[str, float]]:
        """Each level that has this kind of cost, with the amount."""
        costs = [item for levels in self.costs.values() for item in levels.items()]
        return [(label, getattr(cost, kind)) for label, cost in costs if getattr(cost, kind)]

    def level_cost(self, kind: str, indices: Indices) -> Floats:
        """What the levels of each condition add: `per_reaction`, `once` or at the `plant`."""
        total = np.zeros(len(indices))
        for column, factor in enumerate(self.factors):
            if costs := self.costs.get(factor.name):
                amounts = [getattr(costs.get(label), kind, 0) for label in factor.labels]
                total += np.array(amounts)[self.conditions[indices, column]]
        return total

    def of_second_response(self) -> "Study | None":
        """The same conditions, with the required response in the place of the yield."""
        if not self.requirement or not self.second_screen:
            return None
        return replace(
            self,
            response=self.requirement.response,
            screen=self.second_screen,
            requirement=None,
            second_screen=None,
            assay_error=0,
            knowledge=Knowledge(self.knowledge.likeness),  # the predictors are of the yield
        )

    def with_seed(self, seed: int | None) -> "Study":
        if seed is None:
            return self
        return replace(self, sampler=changed(self.sampler, seed=seed))

    def condition(self, index: int) -> dict[str, Level]:
        codes = self.conditions[index]
        return {f.name: f.levels[code] for f, code in zip(self.factors, codes, strict=True)}

    def frame(self, indices: Indices | slice = slice(None)) -> "pd.DataFrame":
        """Conditions with one column a factor: numbers as numbers, names as categories."""
        import pandas as pd

        columns: dict[str, Any] = {}
        for factor, codes in zip(self.factors, self.conditions[indices].T, strict=True):
            if factor.numeric:
                columns[factor.name] = np.array(factor.levels)[codes]
            else:
                columns[factor.name] = pd.Categorical.from_codes(codes, pd.Index(factor.labels))
        return pd.DataFrame(columns)

    def to_frame(self) -> "pd.DataFrame":
        """The screen, one row a reaction."""
        frame = self.frame(self.screen.condition)
        frame[self.response] = self.screen.value
        frame["censored"] = np.array(["below", "no", "above"])[self.screen.side + 1]
        return frame

    def __repr__(self) -> str:
        shape = " x ".join(f"{len(f.declared)} {f.name}" for f in self.factors)
        size = f"{len(self.screen):,} reactions among {len(self.conditions):,} conditions ({shape})"
        known = [f"{source}." for source in self.knowledge.sources]
        return "\n".join([self.title, size, *self.account, *known])


def exact_screen(conditions: Indices, values: Floats, round: int = 0) -> Screen:
    return Screen(conditions, values, np.zeros(len(values), np.int8), np.full(len(values), round))


def codes_of(factors: Sequence[Factor], reactions: Sequence[Reaction]) -> Codes:
    codes = [list(map(Factor.code, factors, reaction.settings)) for reaction in reactions]
    return np.array(codes, np.int16).reshape(-1, len(factors))


def including(
    factors: Sequence[Factor], candidates: Codes, reactions: Sequence[Reaction]
) -> tuple[tuple[Factor, ...], Codes]:
    """The factors and the sorted conditions, once these reactions are among them."""
    grown = tuple(f.including(r.settings[i] for r in reactions) for i, f in enumerate(factors))
    everything = np.vstack([codes_of(grown, reactions), candidates])
    return grown, everything[distinct(everything)[0]]


def places_of(study: Study, conditions: Sequence[Sequence[Level]]) -> Indices:
    """The study's number for each condition given by its levels, or -1 where it has none."""
    numbers = [{label: n for n, label in enumerate(factor.labels, 1)} for factor in study.factors]
    codes = [
        [known.get(level_text(level), 0) for known, level in zip(numbers, levels, strict=True)]
        for levels in conditions
    ]
    return positions(study.conditions + 1, np.array(codes, np.int16).reshape(-1, len(numbers)))


def screen_of(
    factors: Sequence[Factor], conditions: Codes, rounds: Sequence[Sequence[Reaction]]
) -> Screen:
    reactions = [reaction for batch in rounds for reaction in batch]
    condition = positions(conditions, codes_of(factors, reactions))
    value = np.clip([reaction.value for reaction in reactions], 0.0, 100.0)
    side = np.array([reaction.side for reaction in reactions], np.int8)
    origin = np.array([number for number, batch in enumerate(rounds) for _ in batch], np.intp)
    dated = np.isin(origin, origin[np.array([bool(r.when) for r in reactions], bool)])
    if dated.any():  # a file without the column, such as next_round.csv, comes after those with it
        times = in_time_order([r.when for r, known in zip(reactions, dated, strict=True) if known])
        origin += times.max() + 1
        origin[dated] = times
    return Screen(condition, value, side, origin).ordered()
