"""Prior and posterior predictive checks, aimed at what the price of a round depends on."""

import numpy as np
import pandas as pd

from screenvoi.arrays import Floats
from screenvoi.models.fit import Fit
from screenvoi.models.prior import with_prior_screens
from screenvoi.studies.response import GOOD

SURPRISE = 0.025  # a tail probability under this is a misfit


def predictive_checks(fit: Fit) -> pd.DataFrame:
    """One row for each statistic of each simulated screen, beside the real screen's."""
    limits, screen = fit.scoring_limits, fit.study.screen
    response = fit.study.response
    filled = fit.shortlist.per_draw("y_filled").mean(0)
    real = limits.read(np.where(screen.side == 0, screen.value, filled))
    # "High" has to mean something for a screen whose best is 5%, too.
    high = GOOD if real.max() >= GOOD else max(1, int(0.75 * real.max()))
    good = f"{response.exactly(high)} or {'more' if response.direction > 0 else 'less'}"
    good = f"Yields of {good}" if response.quantity == "yield" else f"At {good}"
    poor = "Failed reactions" if response.ends[0] == 0 else "At the poor end"

    best = response.labelled(f"{response.best_word.title()} {response.quantity}")

    def statistics(screens: Floats) -> dict[str, Floats]:
        failed = screens < limits.lowest
        return {
            f"{poor} (%)": 100 * failed.mean(-1),
            f"{good} (%)": 100 * (screens >= high).mean(-1),
            best: response.natural(screens.max(-1)),
        }

    observed, replicated = statistics(real), fit.shortlist.rows["y_rep"].reshape(-1, len(screen))
    before = with_prior_screens(fit).prior_screens
    assert before is not None
    simulated = {"Before the data": before, "After": replicated}
    return pd.concat(
        pd.DataFrame(
            {"stage": stage, "statistic": name, "value": value, "real": observed[name]}
        ).assign(tie=0.5 * response.units_per_hundredth if name == best else 0.5)
        for stage, screens in simulated.items()
        if len(screens)
        for name, value in statistics(fit.model.limits.read(screens)).items()
    )


def misfits(checks: pd.DataFrame) -> dict[str, str]:
    """The statistics on which the fitted model misses the screen, and whether `low` or `high`."""
    found = {}
    for name, part in checks[checks.stage == "After"].groupby("statistic", sort=False):
        if (part.value >= part.real - part.tie).mean() < SURPRISE:
            found[str(name)] = "low"
        elif (part.value <= part.real + part.tie).mean() < SURPRISE:
            found[str(name)] = "high"
    return found
