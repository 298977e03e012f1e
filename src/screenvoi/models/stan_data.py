"""Build a program's data, as docs/own-models.md lists it. Nothing else does."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from screenvoi.arrays import NO_CONDITIONS, Codes, Floats, Indices, Mask, Sides
from screenvoi.engine.cmdstan import densities_at_start
from screenvoi.engine.settings import SamplerSettings
from screenvoi.models.lattice import lattice_data
from screenvoi.models.model import Model
from screenvoi.models.parts import parts_of
from screenvoi.models.patterns import LevelPairs, level_pairs, pattern_data, scaled_settings
from screenvoi.reading.yields import ABOVE, BELOW, EXACT
from screenvoi.studies.factors import Factor
from screenvoi.studies.knowledge import Knowledge
from screenvoi.studies.response import USUAL_LIMITS, WORST, DetectionLimits
from screenvoi.studies.study import Study

NOT_RUN = -1
MOST_LEADERS = 48
LEADING = 0.3  # of the best result; a lower one is far from the ceiling


@dataclass(frozen=True)
class NewRuns:
    """What a program is asked to forecast."""

    conditions: Indices
    rows: Indices  # the screen's reaction that each stands for, or NOT_RUN
    surfaces: int = 1  # joint draws for each posterior draw
    simulated: Floats | None = None  # for each surface, results at the first few conditions


@dataclass(frozen=True)
class StanData:
    study: Study
    model: Model
    training: Mask | None = None  # the reactions that are fitted; Stan sees no other's result
    largest_part: int | None = None  # by default it follows from the screen's size
    # The factors as they were fitted, if the study's have since gained settings to forecast.
    fitted_factors: tuple[Factor, ...] | None = None

    @property
    def noisy(self) -> bool:
        return self.model.is_noisy(self.study)

    @property
    def inferred(self) -> bool:
        """Does a condition's result leave open what it would give at the plant?"""
        return self.noisy or self.study.plant.varies

    @property
    def shifted(self) -> bool:
        """Does the model learn that blocks read high or low?"""
        return self.model.program.takes("block_linked") and bool(self.study.linked_blocks.any())

    @property
    def knowledge(self) -> Knowledge:
        return self.model.knowledge(self.study)

    @property
    def sampler(self) -> SamplerSettings:
        return self.model.program.sampler(self.study.modelling.sampler)

    @cached_property
    def censored(self) -> tuple[Floats, Sides]:
        """Each reaction's yield or limit, and its side, under the model's limits."""
        return censor(self.study.screen.value, self.study.screen.side, self.model.limits)

    @cached_property
    def parts(self) -> list[Indices]:
        """The fitted reactions, in parts that the likelihood takes as independent."""
        rows, side = np.arange(len(self.study.screen)), self.censored[1]
        rows = rows if self.training is None else rows[self.training]
        whole = self.sampler.exact or not self.model.program.takes("run_patterns")
        found = parts_of(self._levels(rows), len(rows) if whole else self.largest_part)
        return [rows[part][np.argsort(side[rows[part]] != EXACT, kind="stable")] for part in found]

    @cached_property
    def order(self) -> Indices:
        """The fitted reactions in Stan's order, which has the censored ones last in each part."""
        return np.concatenate([NO_CONDITIONS, *self.parts])

    def _levels(self, rows: Indices) -> Codes:
        return self.study.conditions[self.study.screen.condition[rows]]

    def for_sampling(self) -> dict[str, Any]:
        program, usual = self.model.program, self.for_forecast(self.nothing_new)
        if program.is_shipped() or not np.isnan(densities_at_start(program, [usual])[0]):
            return usual
        # Stan crashes on normal_rng(mu, sigma) if mu is empty, so such a program gets one new run.
        return self.for_forecast(NewRuns(np.zeros(1, np.intp), np.full(1, NOT_RUN)))

    @property
    def nothing_new(self) -> NewRuns:
        # Effects that are integrated out can be drawn only from a likelihood in one part.
        return NewRuns(NO_CONDITIONS, NO_CONDITIONS, surfaces=int(len(self.parts) <= 1))

    def for_forecast(self, new: NewRuns) -> dict[str, Any]:
        """Only what the program declares."""
        offered = self.own_data | self.on_offer(new)
        return {name: value for name, value in offered.items() if self.model.program.takes(name)}

    @property
    def own_data(self) -> dict[str, Any]:
        """What the study gives under [model.data], less the names of columns."""
        return {name: x for name, x in self.model.extra_data.items() if not isinstance(x, str)}

    def on_offer(self, new: NewRuns) -> dict[str, Any]:
        fitted = self.study.screen.condition[self.order]
        points = np.concatenate([fitted, new.conditions])
        levels = self.study.conditions[new.conditions]
        offered = self._of_the_screen | self._columns(new.rows)
        offered |= {
            "M": len(levels),
            "S": new.surfaces,
            "level_new": levels + 1,
            "block_new": np.append(self.study.screen.block + 1, 0)[new.rows],
            "predictor": [known.values[points] for known in self.knowledge.predictors.values()],
        }
        offered |= self._substrates(points)
        if self.model.program.takes("x_new"):  # for a large grid it is a large table
            offered["x_new"] = self._scaled(levels)
        if self.model.program.takes("lattice"):
            offered |= self._lattice(self.study.conditions[points], new)
        if "level_pairs" in offered and not len(levels):
            kinds = self._level_pairs.kinds[: self._level_pairs.among_runs]
            offered |= {"n_level_pairs": len(kinds), "level_pairs": kinds}
        return offered

    @cached_property
    def _own_levels(self) -> list[int]:
        return [len(factor.levels) for factor in self.fitted_factors or self.study.factors]

    def _substrates(self, points: Indices) -> dict[str, Any]:
        """One that was added after the fit is numbered as none."""
        study = self.study
        if not study.plant.across:
            return {"n_substrates": 0, "substrate": np.ones(len(points), int)}
        column = study.plant.column(study.factors)
        count = self._own_levels[column]
        numbers = np.minimum(study.conditions[points, column], count) + 1
        return {"n_substrates": count, "substrate": numbers}

    def _scaled(self, levels: Codes) -> Floats:
        tables = map(scaled_settings, self.study.factors, self._own_levels, strict=True)
        return np.column_stack(
            [table[codes] for table, codes in zip(tables, levels.T, strict=True)]
        )

    @cached_property
    def _level_pairs(self) -> LevelPairs:
        return level_pairs(
            self.study.factors, self._own_levels, self.knowledge, self._levels(self.order)
        )

    @cached_property
    def _of_the_screen(self) -> dict[str, Any]:
        study, factors, knowledge = self.study, self.study.factors, self.knowledge
        (value, side), levels = self.censored, self._levels(self.order)
        pairs = np.array(self.model.pairs(study), int).reshape(-1, 2)
        data = {
            "N": len(self.order),
            "n_screened": len(study.screen),
            "K": len(factors),
            "n_levels": [len(factor.levels) for factor in factors],
            "level": levels + 1,
            "x": self._scaled(levels),
            "y": value[self.order],
            "cens": side[self.order],
            "n_held": 0,
            "held_z": [],
            "stretch": [0, 0],
            "B": study.block_count,
            "block": study.screen.block[self.order] + 1,
            "block_linked": study.linked_blocks.astype(int),
            "level_x": np.concatenate(
                [*map(scaled_settings, factors, self._own_levels, strict=True)]
            ),
            "is_numeric": [int(factor.numeric) for factor in factors],
            "level_value": [x if f.numeric else 0 for f in factors for x in f.levels],
            "n_listed_levels": [len(factor.declared) for factor in factors],
            "n_own_levels": self._own_levels,
            "below": self.model.limits.lowest,
            "above": self.model.limits.highest,
            "n_pairs": len(pairs),
            "pair": pairs + 1,
            "noisy": int(self.noisy),
            "assay_error": study.modelling.assay_error or 0,
            "n_related": len(knowledge.likeness),
            "n_predictors": len(knowledge.predictors),
            "any_earlier": int(knowledge.earlier_top is not None),
            "earlier_top": knowledge.earlier_top or 0,
        }
        data |= {f"prior_{name}": prior for name, prior in self.model.priors.items()}
        for role, names in self.model.cast(study).items():
            data[f"role_{role}"] = [int(factor.name in names) for factor in factors]
        if self.model.program.takes("run_patterns"):
            data |= pattern_data(self._level_pairs, [self._levels(part) for part in self.parts])
        return data | self._repeats()

    def _repeats(self) -> dict[str, Any]:
        """Which runs share a condition, and which conditions have the highest results."""
        conditions, values = self.study.screen.condition[self.order], self.censored[0][self.order]
        _, first, place, runs = np.unique(
            conditions, return_index=True, return_inverse=True, return_counts=True
        )
        means = np.bincount(place, values) / runs
        ranked = np.argsort(-means, kind="stable")[: MOST_LEADERS * self.noisy]
        leaders = np.sort(ranked[means[ranked] > LEADING * means.max(initial=0)])
        return {
            "first_run": first[place] + 1,
            "n_leaders": len(leaders),
            "leaders": (first[leaders] + 1, runs[leaders]),
        }

    def _columns(self, rows: Indices) -> dict[str, Any]:
        """The results file's own columns. A reaction that has not been run gets the median."""
        data: dict[str, Any] = {}
        for name, values in self.study.screen.columns.items():
            whole = np.array_equal(values, values.round())
            values = values.astype(int) if whole else values
            usual = np.quantile(values, 0.5, method="lower")
            data[name] = values[self.order]
            data[f"{name}_new"] = np.where(rows == NOT_RUN, usual, values[rows])
            if whole:
                data[f"n_{name}"] = int(values.max())
        return data

    def _lattice(self, points: Codes, new: NewRuns) -> dict[str, Any]:
        results = np.zeros((0, new.surfaces)) if new.simulated is None else new.simulated.T
        sides = np.zeros(results.shape, np.int8)
        known = len(self.order) + len(results)
        sizes = [len(part) for part in self.parts]
        return lattice_data(points, known, sizes, self._level_pairs.tables, new.surfaces) | {
            "n_simulated": len(results),
            "simulated": censor(results.astype(float), sides, self.model.limits),
        }


def censor(value: Floats, side: Sides, limits: DetectionLimits) -> tuple[Floats, Sides]:
    value = np.where((side == BELOW) & (value == WORST), limits.or_else(USUAL_LIMITS).lowest, value)
    low, high = limits.below or -np.inf, limits.above or np.inf
    beyond = np.select([value < low, value > high], [BELOW, ABOVE], EXACT)
    return np.clip(value, low, high), np.where(side == EXACT, beyond, side).astype(np.int8)
