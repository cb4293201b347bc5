"""Squared Euclidean distance and its linear relatives. The mean minimises them all."""

from functools import partial

import numpy as np
from numpy.typing import ArrayLike

import lloydkit as lk

from .floats import Floats


def squared_difference(x: float, c: float) -> float:
    return (x - c) * (x - c)


euclidean = lk.Metric(term=squared_difference, power=2, center="mean", triangle=True)


def _weighted(x: float, c: float, w: float) -> float:
    return w * (x - c) * (x - c)


def weighted_euclidean(*, w: ArrayLike) -> lk.Metric:
    """`w` has a weight for each column's squared difference, as in SciPy's `euclidean`."""
    if not np.all(np.isfinite(w) & (np.asarray(w) >= 0)):
        raise ValueError("w must be finite and not negative")
    return lk.Metric(term=_weighted, params={"w": w}, power=2, center="mean", triangle=True)


def _times(matrix: Floats, rows: Floats) -> Floats:
    # Unlike BLAS, einsum rounds a row the same way whatever rows come with it.
    return np.einsum("ij,jk->ik", rows, matrix)


def _has_columns(count: int, rows: Floats) -> bool:
    return bool(rows.shape[1] == count)


def mahalanobis(*, VI: ArrayLike) -> lk.Metric:
    """`VI` is the inverse of the covariance matrix, as in SciPy."""
    VI = np.atleast_2d(np.asarray(VI, float))
    if VI.shape != (len(VI), len(VI)) or not np.isfinite(VI).all():
        raise ValueError(f"VI must be a finite, square matrix, but has shape {VI.shape}")
    try:
        root = np.linalg.cholesky((VI + VI.T) / 2)
    except np.linalg.LinAlgError:
        raise ValueError("VI must be positive definite") from None
    return lk.Metric(
        term=squared_difference,
        power=2,
        center="mean",
        triangle=True,
        prepare=partial(_times, root),
        restore=partial(_times, np.linalg.inv(root)),
        domain={f"have {len(VI)} columns, as VI does": partial(_has_columns, len(VI))},
    )
