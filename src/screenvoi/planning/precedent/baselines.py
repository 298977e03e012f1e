"""The classical ways to learn from a record of successes, on a one-hot logistic regression."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import expit, logit

from screenvoi.arrays import Floats, Indices, Mask
from screenvoi.planning.precedent.record import SUCCESS, UNKNOWN, Record

FOLDS = 4
CONFIDENT = 0.75  # self-training adopts a label that is this probable
MOST_PASSES = 10


@dataclass(frozen=True)
class ElkanNoto:
    """A recorded-or-not classifier, divided by its mean on held-out successes."""

    p_recorded: Floats
    c: float

    @property
    def p_success(self) -> Floats:
        return np.minimum(self.p_recorded / self.c, 1)


def elkan_noto(record: Record) -> ElkanNoto:
    features, recorded, fold = _one_hot(record), record.outcome == SUCCESS, folds(record)
    held_out = np.empty(len(recorded))
    for number in range(FOLDS):
        held_out[fold == number] = _log_odds(features, recorded, fold != number)[fold == number]
    p_recorded = expit(_log_odds(features, recorded, np.ones_like(recorded)))
    return ElkanNoto(p_recorded, float(expit(held_out[recorded]).mean()))


def self_training(record: Record) -> Floats:
    """Fit successes against failures, adopt the confident predictions as labels, and repeat."""
    features = _one_hot(record)
    success, labelled = record.outcome == SUCCESS, record.outcome != UNKNOWN
    for _ in range(MOST_PASSES):
        odds = _log_odds(features, success, labelled)
        adopted = ~labelled & (np.abs(odds) > logit(CONFIDENT))
        if not adopted.any():
            break
        success, labelled = success | adopted & (odds > 0), labelled | adopted
    return expit(odds)


def folds(record: Record) -> Indices:
    """A random fold for each condition, with the successes dealt out evenly."""
    shuffle = np.random.default_rng(record.study.modelling.sampler.seed).random(len(record.outcome))
    return np.argsort(np.lexsort((shuffle, record.outcome))) % FOLDS


def _one_hot(record: Record) -> sparse.csr_array:
    blocks = [
        sparse.eye_array(len(factor.levels), format="csr")[codes]
        for factor, codes in zip(record.study.factors, record.study.conditions.T, strict=True)
    ]
    return sparse.hstack(blocks, "csr")


def _log_odds(features: sparse.csr_array, label: Mask, fitted: Mask) -> Floats:
    """Of every condition, by a regression on the fitted ones with the usual unit ridge penalty."""
    x, y = features[fitted], label[fitted]

    def loss(weights: Floats) -> tuple[float, Floats]:
        odds = weights[0] + x @ weights[1:]
        error = expit(odds) - y
        value = np.sum(np.logaddexp(0, odds) - y * odds) + weights[1:] @ weights[1:] / 2
        return value, np.r_[error.sum(), error @ x + weights[1:]]

    weights = minimize(loss, np.zeros(x.shape[1] + 1), jac=True, method="L-BFGS-B").x
    return weights[0] + features @ weights[1:]
