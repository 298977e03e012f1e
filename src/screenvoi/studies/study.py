"""A study: the conditions, the screen, the economics, and how they are to be modelled."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from screenvoi.arrays import NO_CONDITIONS, Codes, Floats, Indices, Mask
from screenvoi.engine.settings import SamplerSettings
from screenvoi.reading.text import Level
from screenvoi.reading.yields import EXACT
from screenvoi.studies.blocks import TELLING, linked
from screenvoi.studies.factors import Factor
from screenvoi.studies.knowledge import Knowledge
from screenvoi.studies.plant import Plant
from screenvoi.studies.requirements import Requirement
from screenvoi.studies.response import Response
from screenvoi.studies.screen import NO_SCREEN, Screen
from screenvoi.studies.settings import (
    NO_ECONOMICS,
    PER_UNIT,
    Economics,
    LevelCost,
    ModelSettings,
    RoundRules,
)
from screenvoi.studies.space import Space
from screenvoi.validation import changed


@dataclass(frozen=True)
class Lab:
    """What the lab can run, what levels cost extra, and what it has already started."""

    rules: RoundRules = field(default_factory=RoundRules)
    costs: dict[str, dict[str, LevelCost]] = field(default_factory=dict)  # by factor and label
    under_way: Indices = field(default_factory=NO_CONDITIONS.copy)

    def costs_of(self, kind: str) -> list[tuple[str, float]]:
        """Each level that has this kind of cost, with the amount."""
        costs = [
            (f"each unit of {name}" if label == PER_UNIT else label, cost)
            for name, levels in self.costs.items()
            for label, cost in levels.items()
        ]
        return [(label, getattr(cost, kind)) for label, cost in costs if getattr(cost, kind)]


@dataclass(frozen=True)
class Modelling:
    model: ModelSettings = field(default_factory=ModelSettings)
    sampler: SamplerSettings = field(default_factory=SamplerSettings)
    assay_error: float | None = None  # standard; 0 takes results as exact, even with replicates
    knowledge: Knowledge = field(default_factory=Knowledge)


@dataclass(frozen=True)
class Sources:
    """The files that a study came from, and what reading them showed."""

    folder: Path = Path()
    inputs: dict[Path, str] = field(default_factory=dict)  # each file read, and its hash
    template: Path | None = None  # the study's own, for the memo
    account: tuple[str, ...] = ()  # what became of every row
    columns: dict[str, tuple[str, str]] = field(default_factory=dict)  # the role, and the reason
    filled_down: tuple[tuple[int, float, str], ...] = ()  # condition, result, and the sign of it
    blocks: tuple[str, ...] = ()  # their names

    @property
    def file(self) -> Path:
        """The study file, which is the first input."""
        return next(iter(self.inputs), Path("study.toml"))


@dataclass(frozen=True)
class Study:
    """Before its first screen, a study is a title and a space."""

    title: str
    space: Space
    screen: Screen = NO_SCREEN
    response: Response = field(default_factory=Response)
    requirements: tuple[Requirement, ...] = ()
    plant: Plant = field(default_factory=Plant)
    economics: Economics = NO_ECONOMICS
    lab: Lab = field(default_factory=Lab)
    modelling: Modelling = field(default_factory=Modelling)
    sources: Sources = field(default_factory=Sources)

    @property
    def factors(self) -> tuple[Factor, ...]:
        return self.space.factors

    @property
    def conditions(self) -> Codes:
        return self.space.conditions

    @cached_property
    def listed(self) -> Study:
        """As the user described it, for saying what was screened and what is listed."""
        return replace(self, space=self.space.listed) if self.space.is_new.any() else self

    @cached_property
    def run_counts(self) -> Indices:
        """How often each condition has been run."""
        return np.bincount(self.screen.condition, minlength=len(self.conditions))

    @cached_property
    def tried(self) -> Indices:
        return np.flatnonzero(self.run_counts)

    @cached_property
    def untried(self) -> Indices:
        return np.flatnonzero(self.run_counts == 0)

    @property
    def shared(self) -> list[int]:
        """The factors that every well of a plate has in common."""
        names = [factor.name for factor in self.factors]  # a constant is among them only if widened
        return [names.index(name) for name in self.lab.rules.shared if name in names]

    @cached_property
    def noisy(self) -> bool:
        """Is anything known of the repeat noise? Repeated failures say nothing about it."""
        if self.modelling.assay_error is not None:
            return self.modelling.assay_error > 0
        screen = self.screen
        formed = (screen.side == EXACT) & self.response.formed(screen.value)
        return bool((self.run_counts[screen.condition[formed]] > 1).any())

    @property
    def block_count(self) -> int:
        return int(self.screen.block.max(initial=0)) + 1

    @cached_property
    def linked_blocks(self) -> Mask:
        """Those whose shift can be told from a real improvement."""
        screen = self.screen
        telling = screen.assured > TELLING * screen.value.max(initial=0)
        return linked(screen.block, screen.condition, telling & self.noisy, self.block_count)

    @cached_property
    def group(self) -> Indices:
        """For each condition, a number that it shares only with itself on other substrates."""
        return self.plant.groups(self.factors, self.conditions)

    @cached_property
    def representatives(self) -> Indices:
        """One tried reaction to stand for each choice that the plant could make today."""
        return np.sort(self.tried[np.unique(self.group[self.tried], return_index=True)[1]])

    def choice(self, condition: int) -> dict[str, Level]:
        """The levels of a condition that are ours to choose."""
        levels = self.space.condition(condition)
        return {name: level for name, level in levels.items() if name != self.plant.across}

    @property
    def is_continuous(self) -> bool:
        return any(factor.continuous for factor in self.factors)

    def condition_means(self, values: Floats) -> Floats:
        """From one value a reaction, along the last axis, to one for each of `tried`."""
        starts = np.searchsorted(self.screen.condition, self.tried)
        return np.add.reduceat(values, starts, axis=-1, dtype=float) / self.run_counts[self.tried]

    def level_cost(self, kind: str, indices: Indices) -> Floats:
        """What the levels of each condition add: `per_reaction`, `once` or at the `plant`.

        Where the poor end of the scale is no true zero, no process can be said to lose money. Plant
        costs then count from the cheapest condition tried.
        """
        total = self._level_cost(kind, indices)
        if (
            kind == "plant"
            and len(self.tried)
            and (self.response.ends[0] or self.response.direction < 0)
        ):
            return total - self._level_cost(kind, self.tried).min()
        return total

    def _level_cost(self, kind: str, indices: Indices) -> Floats:
        total = np.zeros(len(indices))
        for column, factor in enumerate(self.factors):
            if costs := self.lab.costs.get(factor.name):
                amounts = [getattr(costs.get(label), kind, 0) for label in factor.labels]
                total += np.array(amounts)[self.conditions[indices, column]]
                if rate := getattr(costs.get(PER_UNIT), kind, 0):
                    total += rate * np.array(factor.levels, float)[self.conditions[indices, column]]
        return total

    @property
    def limited(self) -> list[Requirement]:
        """The requirements on responses other than the objective."""
        return [each for each in self.requirements if each.name != self.response.name]

    def of_limited(self, requirement: Requirement) -> Study:
        """The same conditions, with that response as the objective. It must hold everywhere."""
        other = replace(
            self,
            response=requirement.response,
            screen=requirement.screen,
            requirements=(),
            plant=replace(self.plant, summary="worst"),
        )
        likeness = self.modelling.knowledge.likeness  # the predictors are of the objective alone
        return other.with_modelling(assay_error=0, knowledge=Knowledge(likeness))

    def with_lab(self, **changes: Any) -> Study:
        return replace(self, lab=replace(self.lab, **changes))

    def with_modelling(self, **changes: Any) -> Study:
        return replace(self, modelling=replace(self.modelling, **changes))

    def with_sampler(self, **changes: Any) -> Study:
        """A setting given as None stays as it is."""
        given = {name: value for name, value in changes.items() if value is not None}
        return self.with_modelling(sampler=changed(self.modelling.sampler, **given))

    def to_frame(self) -> pd.DataFrame:
        """The screen, one row a reaction."""
        frame, response = self.space.listed.frame(self.screen.condition), self.response
        frame[response.name] = response.natural(self.screen.value)
        sides = response.direction * self.screen.side
        frame["censored"] = np.array(["below", "no", "above"])[sides + 1]
        return frame

    def __repr__(self) -> str:
        listed = self.space.listed
        shape = " x ".join(f"{len(f.declared)} {f.name}" for f in listed.factors)
        size = (
            f"{len(self.screen):,} reactions among {len(listed.conditions):,} conditions ({shape})"
        )
        known = [f"{source}." for source in self.modelling.knowledge.sources(self.response)]
        return "\n".join([self.title, size, *self.sources.account, *known])
