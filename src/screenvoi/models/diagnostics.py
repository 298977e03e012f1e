"""Whether a fit can be trusted."""

from dataclasses import dataclass
from functools import cache
from importlib import import_module
from threading import Thread

import numpy as np
from numpy.typing import NDArray

from screenvoi.models.cmdstan import Chains

MOST_DIVERGENT = 0.001
HIGHEST_RHAT = 1.01
LOWEST_ESS = 400
COVERAGE_RANGE = (0.80, 0.98)  # of leave-one-out 90% intervals, for a fit made in blocks


@dataclass(frozen=True)
class Diagnostics:
    divergences: int
    draws: int
    max_rhat: float
    min_ess: float
    coverage: float | None = None  # only for a fit made in blocks
    attempts: int = 1

    @property
    def faults(self) -> list[str]:
        low, high = COVERAGE_RANGE
        found = {
            f"{self.divergences:,} of {self.draws:,} transitions diverged "
            f"(at most {MOST_DIVERGENT:.1%} may)": self.divergences <= MOST_DIVERGENT * self.draws,
            f"R-hat reaches {self.max_rhat:.3f} (at most {HIGHEST_RHAT} is accepted)": (
                self.max_rhat <= HIGHEST_RHAT
            ),
            f"the effective sample size falls to {self.min_ess:,.0f} (it needs {LOWEST_ESS})": (
                self.min_ess >= LOWEST_ESS
            ),
        }
        if self.coverage is not None:
            found[
                f"90% intervals cover {self.coverage:.0%} of the reactions left out one at a time "
                f"({low:.0%} to {high:.0%} is accepted)"
            ] = low <= self.coverage <= high
        return [fault for fault, passed in found.items() if not passed]

    @property
    def passed(self) -> bool:
        return not self.faults

    def __str__(self) -> str:
        if self.faults:
            return f"Checks failed: {'; '.join(self.faults)}."
        return (
            f"Checks passed: {self.divergences} divergent of {self.draws:,} draws, "
            f"R-hat up to {self.max_rhat:.3f}, effective sample size {self.min_ess:,.0f} or more."
        )


@cache
def load_diagnostics_meanwhile() -> None:
    """ArviZ takes most of a second to import, which can pass while Stan samples."""
    Thread(target=import_module, args=["arviz_stats.base"]).start()


def rhat_and_ess(draws: NDArray[np.floating]) -> tuple[NDArray[np.floating], NDArray[np.floating]]:
    """Rank-normalised R-hat and bulk effective sample size, from (chain, draw, quantity)."""
    from arviz_stats.base import array_stats

    with np.errstate(all="ignore"):
        rhat = array_stats.rhat(draws, chain_axis=0, draw_axis=1)
        ess = array_stats.ess(draws, chain_axis=0, draw_axis=1)
    return np.nan_to_num(rhat, nan=99.0, posinf=99.0), np.nan_to_num(ess)


def diagnose(chains: Chains, parameters: set[str]) -> Diagnostics:
    columns = [i for i, name in enumerate(chains.columns) if name.split(".")[0] in parameters]
    divergent = chains.values[..., chains.columns.index("divergent__")]
    rhat, ess = rhat_and_ess(chains.values[..., columns])
    return Diagnostics(int(divergent.sum()), divergent.size, float(rhat.max()), float(ess.min()))
