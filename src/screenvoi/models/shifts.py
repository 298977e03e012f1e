"""How high or low each day or plate reads, against the first."""

from dataclasses import dataclass

import numpy as np

from screenvoi.models.fit import Fit
from screenvoi.models.parameters import LATER_BLOCK


@dataclass(frozen=True)
class Shift:
    """On the standard scale, with a 90% interval."""

    name: str
    reactions: int
    shared: int  # conditions that another block has too
    linked: bool  # if not, it is taken as it reads, and the interval is the prior's
    at: float  # the level of result that the shift is given for
    shift: float
    low: float
    high: float

    @property
    def is_clear(self) -> bool:
        return self.linked and self.low * self.high > 0


def shifts(fit: Fit) -> list[Shift]:
    """Empty for one block, or for a model with no gain for each.

    The model's shift is a multiple. It is given at the level of the conditions that show it.
    """
    study, screen = fit.study, fit.study.screen
    labelled = fit.model.program.labelled(LATER_BLOCK)
    found = [each.draws for each in fit.parameters.values() if each.variable in labelled]
    if study.block_count == 1 or not found:
        return []
    later = found[0].reshape(-1, study.block_count - 1)
    gains = np.column_stack([np.ones(len(later)), later])
    aligned = screen.assured / np.where(study.linked_blocks, gains.mean(0), 1)[screen.block]
    names = study.sources.blocks or tuple(str(n + 1) for n in range(study.block_count))

    def shift(block: int) -> Shift:
        own = screen.block == block
        shared = np.intersect1d(screen.condition[own], screen.condition[~own])
        linked, showing = (
            bool(study.linked_blocks[block]),
            aligned[np.isin(screen.condition, shared)],
        )
        # High results show a multiple best, so they count for most.
        level = showing @ showing / showing.sum() if showing.sum() > 0 else aligned[own].max()
        draws = level * (gains[:, block] - 1)
        low, high = np.quantile(draws, [0.05, 0.95])
        mean = float(draws.mean()) if linked else 0.0
        return Shift(names[block], int(own.sum()), len(shared), linked, level, mean, low, high)

    return [shift(block) for block in range(study.block_count)]
