"""Build the data block of `stan/blocks/data.stan`. Nothing else does."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from screenvoi.models.blocks import blocks_of
from screenvoi.models.lattice import lattice_data
from screenvoi.models.model import Limits, Model
from screenvoi.study.candidates import distinct
from screenvoi.study.factors import Factor
from screenvoi.study.study import Screen, Study
from screenvoi.study.yields import ABOVE, BELOW, DETECTION_LIMIT, EXACT

# Settings are placed to a thousandth of their range, which bounds the number of distinct gaps.
POSITIONS = 1000
LOG_SPACING_RATIO = 100  # settings that span this many times over are compared by their ratios


@dataclass(frozen=True)
class StanData:
    study: Study
    model: Model
    fitted: NDArray[np.bool_]  # the reactions in the likelihood; the others are held out
    scoring: Limits | None = None  # limits for the held-out rows, so that models score alike
    exact: bool = False  # one block, however large the screen

    @cached_property
    def censored(self) -> tuple[NDArray[np.float64], NDArray[np.int8]]:
        """Each reaction's yield or limit, and its side, under the model's limits."""
        own = censor(self.study.screen, self.model.limits)
        value, side = censor(self.study.screen, self.scoring or self.model.limits)
        return np.where(self.fitted, own[0], value), np.where(self.fitted, own[1], side)

    @cached_property
    def blocks(self) -> list[NDArray[np.intp]]:
        rows, side = np.flatnonzero(self.fitted), self.censored[1]
        found = [rows[b] for b in blocks_of(self._levels[rows], self.exact)]
        return [block[np.argsort(side[block] != EXACT, kind="stable")] for block in found]

    @property
    def in_blocks(self) -> bool:
        return len(self.blocks) > 1

    @cached_property
    def order(self) -> NDArray[np.intp]:
        """The reactions in the order in which Stan has them."""
        return np.concatenate([*self.blocks, np.flatnonzero(~self.fitted)])

    @property
    def _levels(self) -> NDArray[np.int16]:
        return self.study.conditions[self.study.screen.condition]

    def for_sampling(self) -> dict[str, Any]:
        return self.for_forecast(np.zeros(0, np.intp), surfaces=0)

    def for_forecast(
        self, conditions: NDArray[np.intp], surfaces: int, watched: int = 0
    ) -> dict[str, Any]:
        points = np.vstack([self._levels[self.order], self.study.conditions[conditions]])
        sizes = {"n_surfaces": surfaces, "n_candidates": len(conditions), "n_watched": watched}
        return self._screen | sizes | lattice_data(points, surfaces)

    @cached_property
    def _screen(self) -> dict[str, Any]:
        factors, (value, side) = self.study.factors, self.censored
        gaps, gap_factor, tables = _gaps(factors)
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
            "is_numeric": [int(factor.numeric) for factor in factors],
            "n_gaps": len(gaps),
            "gap": gaps,
            "gap_factor": gap_factor + 1,
            "n_level_pairs": sum(table.size for table in tables),
            "level_gap": np.concatenate([table.ravel() for table in tables]) + 1,
            "n_pairs": len(pairs),
            "pair": pairs + 1,
            "n_rows": len(value),
            "n_fitted": int(self.fitted.sum()),
            "y": value[self.order],
            "side": side[self.order],
            "n_blocks": len(self.blocks),
            "block_size": [len(block) for block in self.blocks],
            "block_censored": [int(np.count_nonzero(side[block])) for block in self.blocks],
            "n_patterns": len(first),
            "pattern_gap": row_gaps[first].T + 1,
            "n_row_pairs": len(pattern),
            "row_pattern": pattern + 1,
        }
        priors = {f"prior_{name}": prior for name, prior in self.model.priors.items()}
        return self.model.extra_data | priors | block


def censor(screen: Screen, limits: Limits) -> tuple[NDArray[np.float64], NDArray[np.int8]]:
    undetected = (screen.side == BELOW) & (screen.value == 0)
    value = np.where(undetected, limits.below or DETECTION_LIMIT, screen.value)
    low, high = limits.below or -np.inf, limits.above or np.inf
    beyond = np.select([value < low, value > high], [BELOW, ABOVE], EXACT)
    side = np.where(screen.side == EXACT, beyond, screen.side).astype(np.int8)
    return np.clip(value, low, high), side


def _gaps(
    factors: tuple[Factor, ...],
) -> tuple[NDArray[np.float64], NDArray[np.intp], list[NDArray[np.intp]]]:
    """The distinct gaps, the factor of each, and for each factor a table of their numbers."""
    gaps: list[float] = []
    owners, tables = [], []
    for number, factor in enumerate(factors):
        found, table = np.unique(_distances(factor), return_inverse=True)
        tables.append(table + len(gaps))
        gaps += found.tolist()
        owners += [number] * len(found)
    return np.array(gaps), np.array(owners), tables


def _distances(factor: Factor) -> NDArray[np.float64]:
    different = 1 - np.eye(len(factor.levels))
    if not factor.numeric or len(factor.levels) == 1:
        return different
    values = np.array(factor.levels, float)
    # The declared range sets the scale, so that one more off-grid setting moves no other.
    spanning = slice(len(factor.declared) if len(factor.declared) > 1 else None)
    if values.min() > 0 and values[spanning].max() >= LOG_SPACING_RATIO * values[spanning].min():
        values = np.log(values)
    position = np.round(POSITIONS * (values - values[spanning].min()) / np.ptp(values[spanning]))
    return np.maximum(np.abs(position[:, None] - position) / POSITIONS, 1e-6 * different)
