"""Whether a fit can be trusted."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np

from screenvoi.arrays import Floats
from screenvoi.engine.arviz_process import statistic
from screenvoi.engine.chains import Chains


@dataclass(frozen=True)
class Standard:
    """What a sampled fit must meet."""

    most_divergent: float
    highest_rhat: float
    lowest_ess: int


FULL = Standard(0.001, 1.01, 400)
# For a refit that only tests the advice: a scenario, or a fold of a cross-validation.
# Also for a large noisy screen, which is too slow to sample in full.
BRIEF = Standard(0.005, 1.05, 100)
LARGEST_MISMATCH = 2  # between the screen and its replicates, in times over
# The checks of an approximate fit.
COVERAGE_RANGE = (0.80, 0.98)  # of leave-one-out 90% intervals
LARGEST_SHIFT = 0.75  # of a parameter by the importance weights, in standard deviations
HIGHEST_K = 0.7  # Pareto k, above which importance weights are unreliable


@dataclass(frozen=True)
class Diagnostics:
    divergences: int
    draws: int
    max_rhat: float
    min_ess: float
    coverage: float | None = None  # only for an approximate fit
    attempts: int = 1
    shift: float | None = None  # only for a Laplace fit, which has no chains to check
    # Of a Laplace fit's importance weights. An older saved fit has neither.
    pareto_k: float | None = None
    tempering_power: float | None = None  # 1 uses the weights in full, 0 would ignore them
    mismatch: float | None = None  # see models/replicates.py
    brief: bool = False  # judged by the BRIEF standard
    held: int = 0  # censored runs that a Laplace fit held at the mode

    @property
    def laplace(self) -> bool:
        return self.shift is not None

    @property
    def fully_corrected(self) -> bool | None:
        """Were a Laplace fit's weights both reliable and used in full? None if not recorded."""
        if self.pareto_k is None:
            return None
        return self.pareto_k <= HIGHEST_K and self.tempering_power == 1

    @property
    def rows(self) -> list[tuple[str, str, str, bool]]:
        """The checks, then the figures that are shown beside them and cannot fail a fit."""
        if self.pareto_k is None:
            return self._checks
        k, power = f"{self.pareto_k:.2f}", f"{self.tempering_power:.2f}"
        return [
            *self._checks,
            ("Pareto k of the weights", k, f"not a check; reliable up to {HIGHEST_K}", True),
            ("tempering power of the weights", power, "not a check; 1 is untempered", True),
        ]

    @property
    def _checks(self) -> list[tuple[str, str, str, bool]]:
        """Each check: what it is, what was found, what is needed, and whether it passed."""
        rows: list[tuple[str, str, str, bool]] = []

        def check(name: str, found: str, needed: str, passed: bool) -> None:
            rows.append((name, found, needed, passed))

        rhat, ess, shift = self.max_rhat, self.min_ess, self.shift
        if shift is None:
            bar, count = BRIEF if self.brief else FULL, f"{self.divergences:,} of {self.draws:,}"
            few = self.divergences <= bar.most_divergent * self.draws
            check("divergent transitions", count, f"at most {bar.most_divergent:.1%}", few)
            needed = f"at most {bar.highest_rhat}"
            check("highest R-hat", f"{rhat:.3f}", needed, rhat <= bar.highest_rhat)
            needed = f"at least {bar.lowest_ess}"
            check("lowest effective sample size", f"{ess:,.0f}", needed, ess >= bar.lowest_ess)
        else:
            name, needed = "largest importance correction", f"at most {LARGEST_SHIFT}"
            check(name, f"{shift:.2f} sd", needed, shift <= LARGEST_SHIFT)
        if (share := self.coverage) is not None:
            (low, high), name = COVERAGE_RANGE, "leave-one-out coverage of 90% intervals"
            check(name, f"{share:.0%}", f"{low:.0%} to {high:.0%}", low <= share <= high)
        if self.mismatch is not None:
            name, needed = "mismatch of forecasts and screen", f"at most {LARGEST_MISMATCH}-fold"
            check(name, f"{self.mismatch:.1f}-fold", needed, self.resembles_the_screen)
        return rows

    @property
    def resembles_the_screen(self) -> bool:
        return (self.mismatch or 1) <= LARGEST_MISMATCH

    @property
    def faults(self) -> list[str]:
        failed = (row for row in self._checks if not row[-1])
        return [f"{name} {found} ({needed} is accepted)" for name, found, needed, _ in failed]

    @property
    def passed(self) -> bool:
        return not self.faults

    @property
    def remedy(self) -> str:
        if not self.resembles_the_screen:
            return (
                "Forecasts of the screen's own runs are unlike its results. Check that `y_new` is "
                "in percent and includes the noise, and that the priors suit the screen."
            )
        if self.laplace:
            return "Set exact = true under [sampler], which can take hours."
        return "Raise draws or adapt_delta under [sampler], or tighten the priors."

    def __str__(self) -> str:
        if self.faults:
            return f"Checks failed: {'; '.join(self.faults)}."
        found = (f"{name} {found}" for name, found, *_ in self._checks)
        text = f"Checks passed: {', '.join(found)}."
        if self.fully_corrected is False:
            text += (
                f" The Laplace fit is only partly corrected (Pareto k {self.pareto_k:.2f}, "
                f"tempering power {self.tempering_power:.2f})."
            )
        return text


def rhat_and_ess(draws: Floats) -> tuple[Floats, Floats]:
    """Rank-normalised R-hat and bulk effective sample size, from (chain, draw, quantity)."""
    rhat, ess = (statistic(name, draws, chain_axis=0, draw_axis=1) for name in ("rhat", "ess"))
    return np.nan_to_num(rhat, nan=99.0, posinf=99.0), np.nan_to_num(ess)


def diagnose(chains: Chains, parameters: Collection[str], brief: bool = False) -> Diagnostics:
    divergent = chains.values[..., chains.columns.index("divergent__")]
    rhat, ess = rhat_and_ess(chains.values[..., chains.columns_of(parameters)])
    return Diagnostics(
        int(divergent.sum()), divergent.size, float(rhat.max()), float(ess.min()), brief=brief
    )


def inside_90(pit: Any) -> Any:
    """Which values fell inside their central 90% interval."""
    return abs(pit - 0.5) < 0.45
