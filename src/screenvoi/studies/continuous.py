"""Continuous factors: the settings that a person would dial, and the candidates made from them."""

import math
from collections.abc import Sequence
from itertools import count

import numpy as np

from screenvoi.arrays import Codes, Floats
from screenvoi.reading.text import number_text

LARGEST_GRID = 18_000  # conditions; beyond it, the candidates are a sample
MOST_SETTINGS, FEWEST_SETTINGS, SAMPLED_SETTINGS = 26, 7, 13  # of one factor
LOG_SPACING_RATIO = 100  # settings that span this many times over are compared by their ratios
SAMPLED_ROWS = 75  # for each half of the factors
NEAR_THE_BEST = 0.15  # the sd of a step from a good run, in shares of the range


def settings_for_each(listed_sizes: Sequence[int], continuous: int) -> int:
    """How many settings each continuous factor gets, beside factors with so many levels."""
    room = int((LARGEST_GRID / math.prod(listed_sizes)) ** (1 / max(continuous, 1)))
    return min(room, MOST_SETTINGS) if room >= FEWEST_SETTINGS else SAMPLED_SETTINGS


def dialled(low: float, high: float, most: int) -> tuple[float, ...]:
    """The two ends, and up to `most` in all of the round settings between them."""
    if low > 0 and high >= LOG_SPACING_RATIO * low:
        between = [float(f"{x:.1g}") for x in np.geomspace(low, high, most)[1:-1]]
    else:
        first_power = math.floor(math.log10((high - low) / most))
        steps = (size * 10.0**power for power in count(first_power) for size in (1, 2, 5))
        step = next(step for step in steps if (high - low) / step <= most - 1 + 1e-9)
        multiples = range(math.ceil(low / step + 0.4), math.floor(high / step - 0.4) + 1)
        between = [float(number_text(round(multiple * step, 12))) for multiple in multiples]
    values = sorted({low, high, *(x for x in between if low < x < high)})
    return tuple(int(x) if float(x).is_integer() else x for x in values)


def crossed_sample(sizes: Sequence[int], ordered: Sequence[bool], good: Floats) -> Codes:
    """Every pairing of a sample of the first half of the factors with a sample of the second.

    That keeps the forecast as cheap as a grid's. A third of each sample lies near the `good` runs,
    whose places are given in shares of each factor's levels.
    """
    rng, halves = np.random.default_rng(0), []
    cut = 1 + int(np.abs(np.cumsum(np.log(sizes))[:-1] - np.log(sizes).sum() / 2).argmin())
    for columns in (slice(cut), slice(cut, None)):
        own = np.array(sizes[columns])
        rows = max(SAMPLED_ROWS, own[~np.array(ordered[columns])].max(initial=0))
        spread = (rng.random((rows, len(own))).argsort(0) + 0.5) / rows  # a Latin hypercube
        near = good[np.arange(rows // 2) % len(good), columns] if len(good) else spread[:0]
        stepped = near + np.where(ordered[columns], rng.normal(0, NEAR_THE_BEST, near.shape), 0)
        shares = np.vstack([spread, good[:, columns], stepped])
        halves.append(np.unique(np.clip(shares * own, 0, own - 1).astype(np.int16), axis=0))
    first, second = halves
    return np.hstack([first.repeat(len(second), 0), np.tile(second, (len(first), 1))])
