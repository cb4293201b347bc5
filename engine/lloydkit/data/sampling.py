"""Weighted draws of rows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def draw(masses: NDArray[Any], uniforms: NDArray[np.float64]) -> NDArray[np.intp]:
    """One row for each number in [0, 1), in proportion to the masses; never one of zero mass."""
    return rows_at(masses.cumsum(dtype=np.float64), uniforms)


def rows_at(cumulative: NDArray[np.float64], uniforms: NDArray[np.float64]) -> NDArray[np.intp]:
    total = cumulative[-1]
    return cumulative.searchsorted(np.minimum(uniforms * total, np.nextafter(total, 0)), "right")


def coreset(
    weights: Any, n: int, size: int, rng: np.random.Generator, labels: Any = None, costs: Any = None
) -> tuple[NDArray[np.intp], NDArray[Any]]:
    """About `size` distinct rows, with weights that make their cost an unbiased estimate.

    Given a rough clustering, half of the draws follow cost and half are shared equally among its
    clusters, so a few far rows are kept whether or not they have a centre (Bachem, Lucic and
    Krause, "Practical coreset constructions for machine learning", 2017).
    """
    if size >= n or (weights is not None and not weights.any()):
        rows = np.arange(n) if weights is None else np.flatnonzero(weights)
        return rows, np.ones(n) if weights is None else weights[rows]
    strata = (np.arange(size) + rng.random(size)) / size
    if weights is None and labels is None:
        rows, counts = np.unique(
            np.minimum((strata * n).astype(np.intp), n - 1), return_counts=True
        )
        return rows, counts * (n / size)
    if labels is None:
        masses = weights
    else:
        sizes = np.bincount(labels, weights)
        masses = bounded(costs, weights)
        masses *= np.count_nonzero(sizes) / (masses.sum() or 1)
        shares = np.divide(1, sizes, out=np.zeros(len(sizes)), where=sizes > 0).take(labels)
        masses += shares if weights is None else shares * weights
    cumulative = masses.cumsum()
    rows, counts = np.unique(rows_at(cumulative, strata), return_counts=True)
    own = 1.0 if weights is None else weights[rows]
    return rows, counts * (own / masses[rows]) * (cumulative[-1] / size)


def bounded(costs: NDArray[np.float64], weights: Any) -> NDArray[np.float64]:
    """Weighted costs to draw by. Infinite ones are made finite, and still take all the draws."""
    masses = np.minimum(costs, 1e200)
    return masses if weights is None else masses * weights
