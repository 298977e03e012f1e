"""Whether a fit can be trusted."""

from dataclasses import dataclass

import numpy as np

from screenvoi.arrays import Floats
from screenvoi.models.cmdstan import Chains

MOST_DIVERGENT = 0.001
HIGHEST_RHAT = 1.01
LOWEST_ESS = 400
# The checks of an approximate fit.
COVERAGE_RANGE = (0.80, 0.98)  # of leave-one-out 90% intervals
LARGEST_SHIFT = 0.75  # of a parameter by the importance weights, in standard deviations


@dataclass(frozen=True)
class Diagnostics:
    divergences: int
    draws: int
    max_rhat: float
    min_ess: float
    coverage: float | None = None  # only for an approximate fit
    attempts: int = 1
    shift: float | None = None  # only for a Laplace fit, which has no chains to check

    @property
    def laplace(self) -> bool:
        return self.shift is not None

    @property
    def rows(self) -> list[tuple[str, str, str, bool]]:
        """Each check: what it is, what was found, what is needed, and whether it passed."""
        if self.shift is None:
            rows = [
                (
                    "Divergent transitions",
                    f"{self.divergences:,} of {self.draws:,}",
                    f"at most {MOST_DIVERGENT:.1%}",
                    self.divergences <= MOST_DIVERGENT * self.draws,
                ),
                (
                    "Highest R-hat",
                    f"{self.max_rhat:.3f}",
                    f"at most {HIGHEST_RHAT}",
                    self.max_rhat <= HIGHEST_RHAT,
                ),
                (
                    "Lowest effective sample size",
                    f"{self.min_ess:,.0f}",
                    f"at least {LOWEST_ESS}",
                    self.min_ess >= LOWEST_ESS,
                ),
            ]
        else:
            name, needed = "Largest importance correction", f"at most {LARGEST_SHIFT}"
            rows = [(name, f"{self.shift:.2f} sd", needed, self.shift <= LARGEST_SHIFT)]
        if self.coverage is not None:
            (low, high), name = COVERAGE_RANGE, "Leave-one-out coverage of 90% intervals"
            inside = low <= self.coverage <= high
            rows.append((name, f"{self.coverage:.0%}", f"{low:.0%} to {high:.0%}", inside))
        return rows

    @property
    def faults(self) -> list[str]:
        return [
            f"{name[0].lower()}{name[1:]} {found} ({needed} is accepted)"
            for name, found, needed, passed in self.rows
            if not passed
        ]

    @property
    def passed(self) -> bool:
        return not self.faults

    @property
    def remedy(self) -> str:
        if self.laplace:
            return "Set exact = true under [sampler], which can take hours."
        return "Raise draws or adapt_delta under [sampler], or tighten the priors."

    def __str__(self) -> str:
        if self.faults:
            return f"Checks failed: {'; '.join(self.faults)}."
        found = (f"{name[0].lower()}{name[1:]} {found}" for name, found, *_ in self.rows)
        return f"Checks passed: {', '.join(found)}."


def rhat_and_ess(draws: Floats) -> tuple[Floats, Floats]:
    """Rank-normalised R-hat and bulk effective sample size, from (chain, draw, quantity)."""
    from arviz_stats.base import array_stats

    with np.errstate(all="ignore"):
        rhat = array_stats.rhat(draws, chain_axis=0, draw_axis=1)
        ess = array_stats.ess(draws, chain_axis=0, draw_axis=1)
    return np.nan_to_num(rhat, nan=99.0, posinf=99.0), np.nan_to_num(ess)


def diagnose(chains: Chains, parameters: set[str]) -> Diagnostics:
    divergent = chains.values[..., chains.columns.index("divergent__")]
    rhat, ess = rhat_and_ess(chains.values[..., chains.columns_of(parameters)])
    return Diagnostics(int(divergent.sum()), divergent.size, float(rhat.max()), float(ess.min()))
