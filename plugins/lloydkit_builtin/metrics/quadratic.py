"""Squared Euclidean distance and its linear relatives. The mean minimises them all."""

from functools import partial

import numpy as np
from numpy.typing import ArrayLike

import lloydkit as lk

from .floats import Floats, column_weights


def squared_difference(x: float, c: float) -> float:
    return (x - c) * (x - c)


euclidean = lk.Metric(term=squared_difference, power=2, center="mean", triangle=True)


def _weighted(x: float, c: float, w: float) -> float:
    return w * (x - c) * (x - c)


def weighted_euclidean(*, w: ArrayLike) -> lk.Metric:
    """`w` has a weight for each column's squared difference, as in SciPy's `euclidean`."""
    column_weights(w)
    return lk.Metric(term=_weighted, params={"w": w}, power=2, center="mean", triangle=True)


def _times(matrix: Floats, rows: Floats) -> Floats:
    # Unlike BLAS, einsum rounds a row the same way whatever rows come with it.
    return np.einsum("ij,jk->ik", rows, matrix)


def _has_columns(count: int, rows: Floats) -> bool:
    return bool(rows.shape[1] == count)


has_columns = _has_columns  # pickles of format version 1 have the first name


def _whiten(rows: Floats, *, root: Floats) -> Floats:
    return _times(root, rows)


def _colour(rows: Floats, *, inverse_root: Floats) -> Floats:
    return _times(inverse_root, rows)


def _learn_covariance(rows: Floats, weights: Floats) -> dict[str, Floats]:
    """As `numpy.cov` gives it, with a weight read as that many copies of its row."""
    total, width = weights.sum(), rows.shape[1]
    blocks = [slice(at, at + 4096) for at in range(0, len(rows), 4096)]
    origin = rows[np.argmax(weights)].astype(np.float64)
    offset = sum(weights[block] @ (rows[block] - origin) for block in blocks) / total
    scatter = np.zeros((width, width))
    for block in blocks:
        apart = rows[block] - origin - offset
        scatter += (apart.T * weights[block]) @ apart
    spreads = np.sqrt(scatter.diagonal())
    if not spreads.all() or np.linalg.eigvalsh(scatter / np.outer(spreads, spreads))[0] < 1e-12:
        raise ValueError(
            'metric "mahalanobis" cannot invert the covariance of X: a column is constant or '
            "follows from the others, or there are too few rows; leave it out, or pass VI"
        )
    # Shares of a whole, which sum to about 1, are no counts that 1 could be taken from.
    lower = np.linalg.cholesky(scatter / (total - 1 if total >= 2 else total))
    return {"root": np.linalg.inv(lower).T, "inverse_root": lower.T}


def mahalanobis(*, VI: ArrayLike | None = None) -> lk.Metric:
    """`VI` is the inverse of the covariance matrix, as in SciPy; by default, of that of X."""
    whitened = partial(
        lk.Metric,
        term=squared_difference,
        power=2,
        center="mean",
        triangle=True,
        prepare=_whiten,
        restore=_colour,
    )
    if VI is None:
        return whitened(params={"root": None, "inverse_root": None}, learn=_learn_covariance)
    VI = np.atleast_2d(np.asarray(VI, float))
    if VI.shape != (len(VI), len(VI)) or not np.isfinite(VI).all():
        raise ValueError(f"VI must be a finite, square matrix, but has shape {VI.shape}")
    try:
        root = np.linalg.cholesky((VI + VI.T) / 2)
    except np.linalg.LinAlgError:
        raise ValueError("VI must be positive definite") from None
    return whitened(
        params={"root": root, "inverse_root": np.linalg.inv(root)},
        domain={f"have {len(VI)} columns, as VI does": partial(_has_columns, len(VI))},
    )
