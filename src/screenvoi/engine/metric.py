"""A dense metric for the sampler, from the few draws of a short warm-up."""

import numpy as np

from screenvoi.arrays import Floats

SHRINKAGE = 0.5  # towards a diagonal, for each parameter per draw


def dense_metric(draws: Floats, gradients: Floats) -> Floats | None:
    """The inverse metric, from unconstrained draws in rows. None if some parameter never moved.

    For a normal, the covariance of the gradients is the inverse of that of the draws. The geometric
    mean of the two estimates is far less noisy than either, as nutpie also finds.
    """
    with np.errstate(all="ignore"):
        scale = np.sqrt(draws.std(0) / gradients.std(0))
    if not np.all(np.isfinite(scale) & (scale > 0)):
        return None
    count, size = draws.shape
    ridge = SHRINKAGE * size / count * np.eye(size)
    spread, curvature = (np.cov(x.T, ddof=0) + ridge for x in (draws / scale, gradients * scale))
    root, inverse_root = _power(curvature, 0.5), _power(curvature, -0.5)
    metric = inverse_root @ _power(root @ spread @ root, 0.5) @ inverse_root
    return np.outer(scale, scale) * (metric + metric.T) / 2


def _power(symmetric: Floats, exponent: float) -> Floats:
    values, vectors = np.linalg.eigh(symmetric)
    return vectors * values**exponent @ vectors.T
