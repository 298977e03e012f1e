"""How good a ranking of the unrecorded conditions is, with the truth or without it."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from screenvoi.arrays import Floats, Indices, Mask
from screenvoi.planning.precedent.baselines import FOLDS, folds
from screenvoi.planning.precedent.record import SUCCESS, UNKNOWN, Record

type Ranker = Callable[[Record], Floats]


def truth_curve(score: Floats, success: Mask) -> pd.DataFrame:
    """The precision, or hit rate, and the recall of the top k. Ties share their successes."""
    tie = np.unique(-score, return_inverse=True)[1]
    hits = np.cumsum((np.bincount(tie, success) / np.bincount(tie))[np.sort(tie)])
    k = np.arange(1, len(score) + 1)
    return pd.DataFrame({"k": k, "precision": hits / k, "recall": hits / success.sum()})


def average_precision(score: Floats, success: Mask) -> float:
    wanted = score[success]
    return float(np.mean(_at_least(wanted, wanted) / _at_least(score, wanted)))


def held_out_curve(record: Record, rank: Ranker) -> pd.DataFrame:
    """The share of recorded successes that, once hidden, would be in the unrecorded top k."""
    fold, places = folds(record), []
    for number in range(FOLDS):
        hidden = (record.outcome == SUCCESS) & (fold == number)
        score = rank(replace(record, outcome=np.where(hidden, UNKNOWN, record.outcome)))
        places.append(1 + _at_least(score[record.unrecorded], score[hidden]))
    k, found = np.arange(1, len(record.unrecorded) + 1), np.sort(np.concatenate(places))
    return pd.DataFrame({"k": k, "recall": np.searchsorted(found, k, "right") / len(found)})


def _at_least(scores: Floats, bars: Floats) -> Indices:
    """How many of the scores reach each bar."""
    return len(scores) - np.searchsorted(np.sort(scores), bars)
