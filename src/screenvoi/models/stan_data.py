"""Build the data block of `stan/blocks/data.stan`. Nothing else does."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from screenvoi.arrays import NO_CONDITIONS, Codes, Floats, Indices, Mask, distinct
from screenvoi.models.blocks import blocks_of
from screenvoi.models.lattice import lattice_data
from screenvoi.models.model import Model
from screenvoi.reading.yields import ABOVE, BELOW, EXACT
from screenvoi.studies.factors import Factor
from screenvoi.studies.knowledge import Knowledge
from screenvoi.studies.response import USUAL_LIMITS, WORST, DetectionLimits
from screenvoi.studies.study import Study

# Settings are placed to a thousandth of their range, which bounds the number of distinct gaps.
POSITIONS = 1000
LIKENESS_DIGITS = 10  # equal but for rounding is one gap
LOG_SPACING_RATIO = 100  # settings that span this many times over are compared by their ratios


@dataclass(frozen=True)
class StanData:
    study: Study
    model: Model
    training: Mask | None = None  # the reactions in the likelihood, if some are held out
    scoring: DetectionLimits | None = (
        None  # limits for the held-out rows, so that models score alike
    )
    largest_block: int | None = None  # by default it follows from the screen's size
    # The factors as they were fitted, if the study's have since gained settings to forecast.
    fitted_factors: tuple[Factor, ...] | None = None

    @cached_property
    def fitted(self) -> Mask:
        return np.ones(len(self.study.screen), bool) if self.training is None else self.training

    @property
    def noisy(self) -> bool:
        return self.model.is_noisy(self.study)

    @property
    def knowledge(self) -> Knowledge:
        return self.model.knowledge(self.study)

    @cached_property
    def censored(self) -> tuple[Floats, NDArray[np.int8]]:
        """Each reaction's yield or limit, and its side, under the model's limits."""
        screen = self.study.screen
        own = censor(screen.value, screen.side, self.model.limits)
        value, side = censor(screen.value, screen.side, self.scoring or self.model.limits)
        return np.where(self.fitted, own[0], value), np.where(self.fitted, own[1], side)

    @cached_property
    def blocks(self) -> list[Indices]:
        rows, side = np.flatnonzero(self.fitted), self.censored[1]
        largest = len(rows) if self.study.modelling.sampler.exact else self.largest_block
        found = [rows[b] for b in blocks_of(self._levels[rows], largest)]
        return [block[np.argsort(side[block] != EXACT, kind="stable")] for block in found]

    @cached_property
    def order(self) -> Indices:
        """The reactions in the order in which Stan has them."""
        return np.concatenate([*self.blocks, np.flatnonzero(~self.fitted)])

    @property
    def _levels(self) -> Codes:
        return self.study.conditions[self.study.screen.condition]

    def for_sampling(self) -> dict[str, Any]:
        return self.for_forecast(NO_CONDITIONS, surfaces=0)

    def for_forecast(
        self, conditions: Indices, surfaces: int, watched: int = 0, simulated: Floats | None = None
    ) -> dict[str, Any]:
        """`simulated` has, for each surface, results at the first few conditions."""
        points = np.concatenate([self.study.screen.condition[self.order], conditions])
        results = np.zeros((0, surfaces)) if simulated is None else simulated.T.astype(float)
        value, side = censor(results, np.zeros(results.shape, np.int8), self.model.limits)
        forecast = {
            "n_surfaces": surfaces,
            "n_candidates": len(conditions),
            "n_watched": watched,
            "n_simulated": len(results),
            "simulated_y": value,
            "simulated_side": side,
            "predictor": [known.values[points] for known in self.knowledge.predictors.values()],
        }
        return self._screen | forecast | lattice_data(self.study.conditions[points], surfaces)

    @cached_property
    def _screen(self) -> dict[str, Any]:
        factors, (value, side), knowledge = self.study.factors, self.censored, self.knowledge
        own_levels = [len(factor.levels) for factor in self.fitted_factors or factors]
        (gaps, likeness), gap_factor, tables = _gaps(factors, own_levels, knowledge)
        entries = [
            np.column_stack(
                [t[np.ix_(c, c)].ravel() for t, c in zip(tables, levels.T, strict=True)]
            )
            for levels in (self._levels[block] for block in self.blocks)
        ]
        row_gaps = np.vstack([np.zeros((0, len(factors)), int), *entries])
        first, pattern = distinct(row_gaps)
        pairs = np.array(self.model.pairs(self.study), int).reshape(-1, 2)
        block = {
            "n_factors": len(factors),
            "n_levels": [len(factor.levels) for factor in factors],
            "n_own_levels": own_levels,
            "is_numeric": [int(factor.numeric) for factor in factors],
            "n_gaps": len(gaps),
            "gap": gaps,
            "gap_factor": gap_factor + 1,
            "n_level_pairs": sum(table.size for table in tables),
            "level_gap": np.concatenate([table.ravel() for table in tables]) + 1,
            "level_value": [x if f.numeric else 0 for f in factors for x in f.levels],
            "n_pairs": len(pairs),
            "pair": pairs + 1,
            "n_rows": len(value),
            "n_fitted": int(self.fitted.sum()),
            "y": value[self.order],
            "side": side[self.order],
            "noisy": int(self.noisy),
            "assay_error": self.study.modelling.assay_error or 0,
            "n_blocks": len(self.blocks),
            "block_size": [len(block) for block in self.blocks],
            "block_censored": [int(np.count_nonzero(side[block])) for block in self.blocks],
            "n_patterns": len(first),
            "pattern_gap": row_gaps[first].T + 1,
            "n_row_pairs": len(pattern),
            "row_pattern": pattern + 1,
            "n_related": len(knowledge.likeness),
            "related": [n for n, f in enumerate(factors, 1) if f.name in knowledge.likeness],
            "gap_likeness": likeness,
            "n_predictors": len(knowledge.predictors),
            "any_earlier": int(knowledge.earlier_top is not None),
            "earlier_top": knowledge.earlier_top or 0,
        }
        priors = {f"prior_{name}": prior for name, prior in self.model.priors.items()}
        roles = {
            f"role_{role}": [int(factor.name in names) for factor in factors]
            for role, names in self.model.cast(self.study).items()
        }
        return self.model.extra_data | priors | roles | block


def censor(
    value: Floats, side: NDArray[np.int8], limits: DetectionLimits
) -> tuple[Floats, NDArray[np.int8]]:
    value = np.where((side == BELOW) & (value == WORST), limits.or_else(USUAL_LIMITS).lowest, value)
    low, high = limits.below or -np.inf, limits.above or np.inf
    beyond = np.select([value < low, value > high], [BELOW, ABOVE], EXACT)
    return np.clip(value, low, high), np.where(side == EXACT, beyond, side).astype(np.int8)


def _gaps(
    factors: tuple[Factor, ...], own_levels: list[int], knowledge: Knowledge
) -> tuple[Floats, Indices, list[Indices]]:
    """The distinct gaps with their likeness, their factors, and a table of them a factor."""
    gaps: list[complex] = []
    owners, tables = [], []
    for number, factor in enumerate(factors):
        known = knowledge.likeness.get(factor.name)
        likeness = known.values.round(LIKENESS_DIGITS) if known else 0
        distances = _distances(factor, own_levels[number])
        found, table = np.unique(distances + 1j * likeness, return_inverse=True)
        tables.append(table + len(gaps))
        gaps += found.tolist()
        owners += [number] * len(found)
    return np.array([np.real(gaps), np.imag(gaps)]), np.array(owners), tables


def _distances(factor: Factor, own: int) -> Floats:
    """Only the first `own` levels set the scale: the others were added after the fit."""
    different = 1 - np.eye(len(factor.levels))
    if not factor.numeric or own == 1:
        return different
    values = np.array(factor.levels, float)
    # The declared range sets the scale, so that one more off-grid setting moves no other.
    spanning = slice(len(factor.declared) if len(factor.declared) > 1 else own)
    lowest, ratio = values[:own].min(), LOG_SPACING_RATIO
    if lowest > 0 and values[spanning].max() >= ratio * values[spanning].min():
        values = np.log(np.maximum(values, lowest / ratio))  # an added zero has no logarithm
    position = np.round(POSITIONS * (values - values[spanning].min()) / np.ptp(values[spanning]))
    return np.maximum(np.abs(position[:, None] - position) / POSITIONS, 1e-6 * different)
