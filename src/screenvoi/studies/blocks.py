"""Days, plates or files that may each read high or low."""

from collections.abc import Sequence

import numpy as np

from screenvoi.arrays import Indices, Mask
from screenvoi.errors import InputError
from screenvoi.reading.dates import in_time_order
from screenvoi.reading.text import fold
from screenvoi.studies.results import Reaction

TELLING = 0.25  # of the best result; a shared condition that gives less shows little of a shift


def blocks_of(files: Sequence[Sequence[Reaction]]) -> tuple[Indices, list[tuple[int, str]]]:
    """Each reaction's block, and each block's file and label. Files never share a block."""
    numbers: list[int] = []
    blocks: list[tuple[int, str]] = []
    for file, reactions in enumerate(files):
        labels = {fold(reaction.block): reaction.block for reaction in reactions}
        place = {key: len(blocks) + n for n, key in enumerate(_in_order(labels))}
        numbers += [place[fold(reaction.block)] for reaction in reactions]
        blocks += [(file, labels[key]) for key in place]
    return np.array(numbers, np.intp), blocks


def _in_order(labels: dict[str, str]) -> list[str]:
    """Numbers and dates by time, and names as the file has them."""
    keys = list(labels)
    try:
        return [keys[n] for n in np.argsort(in_time_order([*labels.values()]), kind="stable")]
    except InputError, ValueError:
        return keys


def linked(block: Indices, condition: Indices, telling: Mask, count: int) -> Mask:
    """Which blocks are tied to an earlier one by a chain of shared conditions."""
    earliest = np.arange(count)
    for shared in np.unique(condition[telling & (np.bincount(condition)[condition] > 1)]):
        joined = np.isin(earliest, earliest[block[condition == shared]])
        earliest[joined] = earliest[joined].min()
    return earliest != np.arange(count)
