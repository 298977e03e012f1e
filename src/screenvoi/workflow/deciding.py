"""`decide` and `save`, which need no PDF library."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from screenvoi.analysis import Analysis, analyse, with_history, with_two_rounds
from screenvoi.arguments import checked
from screenvoi.arrays import Indices
from screenvoi.decision.decision import Incumbent
from screenvoi.models.fit import Fit, up_to_date
from screenvoi.output import frames
from screenvoi.output.files import write_analysis
from screenvoi.output.terminal import summary


@dataclass(frozen=True, repr=False)
class Advice(Analysis):
    """An analysis that prints, with its headline figures and its tables to hand."""

    @property
    def verdict(self) -> str:
        return self.decision.verdict

    @property
    def recommended_k(self) -> int | None:
        return self.decision.recommended_k

    @property
    def expected_net(self) -> float:
        return self.decision.chosen.expected_net if self.study.economics.value_known else np.nan

    @property
    def p_pays(self) -> float:
        return self.decision.chosen.p_pays if self.study.economics.value_known else np.nan

    @property
    def incumbent(self) -> Incumbent | None:
        return self.decision.incumbent

    @property
    def value_table(self) -> pd.DataFrame:
        """One row for each round size, from zero up."""
        return frames.value_table(self)

    @property
    def batch(self) -> pd.DataFrame:
        """The reactions to run, with their forecasts. Empty unless a round is recommended."""
        return self.predictions(self.decision.to_run)

    def predictions(self, conditions: Indices | slice = slice(None)) -> pd.DataFrame:
        """One row a condition."""
        return frames.predictions(self, conditions)

    def __repr__(self) -> str:
        return summary(self)


@checked
def decide(fit: Fit, two_rounds: bool = True, **economics: Any) -> Advice:
    """Price a fit. Keywords such as `value_per_point=8000` replace the study's economics.

    A study with none needs `cost_per_reaction` and `cost_per_round`, and for advice a value.
    The plan of two rounds takes most of the time, and `two_rounds=False` leaves it out.
    """
    economics = {
        name: x.item() if isinstance(x, np.generic) else x for name, x in economics.items()
    }
    analysis = analyse(up_to_date(fit), **economics)
    return Advice(**vars(with_two_rounds(analysis) if two_rounds else analysis))


@checked
def save(analysis: Analysis, out: str | Path) -> dict[str, Path]:
    """Write the data files, and return where each went."""
    return write_analysis(with_history(analysis, Path(out)), Path(out), {})
