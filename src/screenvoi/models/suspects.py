"""Results to repeat before trusting. None is ever dropped: a real lone hit looks the same."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from screenvoi.engine.importance import pareto_smoothed
from screenvoi.models.fit import Fit
from screenvoi.phrases import in_words
from screenvoi.reading.yields import EXACT
from screenvoi.studies.study import Study

# How often a sound screen would have a result so far out. A winner well clear of the rest is held
# to a stricter standard, since a slip there changes the advice.
RARE_WINNER, RARE_RESULT = 0.1, 0.003
LONE_LEAD = 10  # points
WILD_REPEATS = 30  # points apart, at the least
WILD_DEVIATIONS = 6  # of one run; a difference of two has 1.4


@dataclass(frozen=True)
class Suspect:
    condition: int
    measured: float  # on the standard scale
    reason: str


def suspects(fit: Fit) -> list[Suspect]:
    """One for each condition, highest result first."""
    study = fit.study
    copied = [Suspect(*each) for each in study.sources.filled_down]
    found = [*_contradicted(fit), *copied, *_wild_repeats(study)]
    by_condition = {suspect.condition: suspect for suspect in found}  # the plainest reason is last
    return sorted(by_condition.values(), key=lambda suspect: -suspect.measured)


def _wild_repeats(study: Study) -> Iterator[Suspect]:
    screen = study.screen
    repeats = {
        c: screen.value[screen.condition == c]
        for c in study.tried[study.run_counts[study.tried] > 1]
    }
    variances = {c: runs.var(ddof=1) for c, runs in repeats.items() if runs.mean() > 10}
    for condition, runs in repeats.items():
        others = [variance for c, variance in variances.items() if c != condition]
        usual = max(
            np.sqrt(np.mean(others)) if len(others) > 2 else 0, study.modelling.assay_error or 0
        )
        if np.ptp(runs) > max(WILD_REPEATS, WILD_DEVIATIONS * usual):
            gave = in_words([study.response.text(value) for value in runs])
            yield Suspect(int(condition), float(runs.max()), f"its repeats disagree, at {gave}")


def _contradicted(fit: Fit) -> Iterator[Suspect]:
    """Results far out in the forecast that the other reactions make of them."""
    screen, rows = fit.study.screen, fit.shortlist.rows
    count, top = len(screen), int(screen.value.argmax())
    pit = rows["pit"].reshape(-1, count).T.astype(float)
    unusual = np.flatnonzero((np.abs(pit.mean(1) - 0.5) > 0.4) & (screen.side == EXACT))
    below = pit[unusual].mean(1)
    if unusual.size and "log_lik" in rows:
        # The weights take out what a result did to the parameters, such as raising the ceiling.
        log_lik = rows["log_lik"].reshape(-1, count).T[unusual].astype(float)
        below = (pareto_smoothed(-log_lik)[0] * pit[unusual]).sum(1)
    lead = screen.value[top] - np.delete(screen.value, top).max()
    for row, share in zip(unusual, below, strict=True):
        lone_winner = row == top and lead >= LONE_LEAD and share > 0.5
        if count * min(share, 1 - share) < (RARE_WINNER if lone_winner else RARE_RESULT):
            way = "less" if share > 0.5 else "more"
            reason = f"the rest of the screen suggests far {way}"
            yield Suspect(int(screen.condition[row]), float(screen.value[row]), reason)
