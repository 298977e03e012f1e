"""Order reactions by what they teach about which condition serves every substrate best."""

import numpy as np

from screenvoi.arrays import Floats, Indices
from screenvoi.decision.noisy import NoisyGains

MOST_STEPS = 40  # later reactions are ranked by what they would add at that point
JUDGING_DRAWS = 400


def most_telling(gains: NoisyGains, group: Indices) -> Floats:
    """A score for each candidate, highest for the first to run. `group` is by column of `gains`.

    Each is the one that most raises the expected value of the condition that then looks best,
    given those before it. Beliefs are linear in the results, as they are when the round is priced.
    """
    _, first, option_of = np.unique(group, return_index=True, return_inverse=True)
    choosing, candidates = slice(gains.choosing), ~gains.under_way
    value, results = gains.value[choosing, first], gains.measured[choosing][:, candidates]
    judging = np.linspace(0, len(value) - 1, min(len(value), JUDGING_DRAWS)).astype(int)
    believed = np.tile(value.mean(0), (len(judging), 1))
    value, results = value - value.mean(0), results - results.mean(0)
    usable = np.zeros((len(first), len(judging)), bool)
    np.logical_or.at(usable, option_of, gains.usable[judging].T)
    was_run, option_of = np.isin(range(len(first)), option_of[gains.tried]), option_of[candidates]

    score, everything = np.zeros(len(option_of)), np.arange(len(option_of))
    steps = min(MOST_STEPS, len(option_of))
    for step in range(steps):
        variance = results.var(0) + 1e-3
        slopes, news = results.T @ value / (len(value) * variance[:, None]), results[judging]
        own = believed[:, option_of] + news * slopes[everything, option_of]
        best = np.maximum(own, 0) * usable[option_of].T
        for option in np.flatnonzero(was_run):
            revised = believed[:, [option]] + news * slopes[:, option]
            revised = revised * usable[option, :, None]
            np.maximum(best, revised, out=best)
        waiting = score < 1
        score[waiting] = best.mean(0)[waiting] / (1 + best.max())
        pick = int(np.where(waiting, score, -1).argmax())
        score[pick], was_run[option_of[pick]] = 1 + steps - step, True
        believed += news[:, [pick]] * slopes[pick]
        seen = results[:, pick].copy()
        results -= np.outer(seen, seen @ results / (len(seen) * variance[pick]))
    return score
