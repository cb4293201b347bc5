"""Weighted draws of rows."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..compiler.kernel import plain
from ..kernels import drawing
from ..kernels.arrays import NO_WEIGHTS
from .inputs import FLOAT64

LARGEST_COST = 1e280  # what an infinite cost counts for, so that sums stay finite

_GOLDEN = (5**0.5 - 1) / 2
_FAR = 256  # times the mean cost
_RING_BITS = 4  # a ring holds the costs within a factor of 2 ** this


def spread_evenly(count: int) -> NDArray[np.float64]:
    """Numbers in [0, 1) that leave no wide gap, and fall in with no period in the rows."""
    return np.mod(np.arange(1.0, count + 1) * _GOLDEN, 1)


def draw(masses: NDArray[Any], uniforms: NDArray[np.float64]) -> NDArray[np.intp]:
    """One row for each number in [0, 1), in proportion to the masses; never one of zero mass."""
    return rows_at(masses.cumsum(dtype=np.float64), uniforms)


def rows_at(cumulative: NDArray[np.float64], uniforms: NDArray[np.float64]) -> NDArray[np.intp]:
    return cumulative.searchsorted(uniforms * math.nextafter(cumulative[-1], 0), "right")


def weigh_clusters(labels: Any, costs: Any, cap: float, weights: Any, k: int) -> NDArray[Any]:
    """Each cluster's weight, and its weighted cost with no row's above `cap`: shape (2, k)."""
    totals, weights = np.zeros((2, k)), NO_WEIGHTS if weights is None else weights
    plain(FLOAT64)[drawing.weigh_clusters](labels, costs, cap, weights, totals)
    return totals


def draw_in_each(labels: Any, costs: Any, cap: float, weights: Any, marks: Any) -> NDArray[Any]:
    """One row from each cluster: that at which its running weighted cost passes its mark."""
    marks = marks.copy()  # the kernel counts them down
    rows, weights = np.zeros(len(marks), np.int64), NO_WEIGHTS if weights is None else weights
    plain(FLOAT64)[drawing.draw_in_each](labels, costs, cap, weights, marks, rows)
    return rows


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
    if labels is not None and (weights is None or 1e-250 < weights.sum() < np.inf):
        drawn, chances, mean = _draw_by_cost_and_cluster(weights, labels, costs, strata)
        if 4 * np.count_nonzero(costs[drawn] / _FAR > mean) > size:
            evened = _evened_by_ring(costs, weights)
            drawn, chances, _ = _draw_by_cost_and_cluster(weights, labels, evened, strata)
    elif weights is not None:
        drawn = draw(weights, strata)
        chances = weights[drawn] / weights.sum()
    else:
        drawn, chances = np.minimum((strata * n).astype(np.intp), n - 1), np.full(size, 1 / n)
    firsts = np.flatnonzero(np.diff(drawn, prepend=-1))
    rows, own = drawn[firsts], np.add.reduceat(1 / (size * chances), firsts)
    return rows, own if weights is None else own * weights[rows]


def _draw_by_cost_and_cluster(
    weights: Any, labels: Any, costs: Any, marks: Any
) -> tuple[Any, Any, float]:
    """The rows at rising marks in [0, 1), each one's chance in a draw, and the mean cost."""
    sizes, masses = weigh_clusters(labels, costs, LARGEST_COST, weights, labels.max() + 1)
    mass = float(masses.sum())
    scale = 0.5 / mass if 1e-300 < mass < np.inf else 0.0
    share = (0.5 if scale else 1.0) / np.count_nonzero(sizes)
    shares = share / np.maximum(sizes, 1e-300)
    rows, chances = np.empty(len(marks), np.int64), np.empty(len(marks))
    given = labels, costs, LARGEST_COST, NO_WEIGHTS if weights is None else weights
    count = plain(FLOAT64)[drawing.draw_mixed](*given, scale, shares, marks, rows, chances)
    return rows[:count], chances[:count], mass / float(sizes.sum())


def _evened_by_ring(costs: NDArray[np.float64], weights: Any) -> NDArray[np.float64]:
    """Costs to draw by where a few very far rows would take all the draws, and hide those less far.

    Rows fall into rings by the magnitude of their cost, and each ring beyond the median cost gets
    the same total.
    """
    costs = abs(np.minimum(costs, LARGEST_COST))
    rings = (costs.view(np.int64) >> 52).astype(np.int32) // _RING_BITS  # from the exponent's bits
    sizes = weigh_clusters(rings, costs, LARGEST_COST, weights, rings.max() + 1)[0]
    np.maximum(rings, sizes.cumsum().searchsorted(sizes.sum() / 2), out=rings, casting="unsafe")
    masses = weigh_clusters(rings, costs, LARGEST_COST, weights, len(sizes))[1]
    with np.errstate(over="ignore"):  # only for a row of no weight, and the draw caps it
        costs /= np.where(masses > 0, masses, np.inf)[rings]
    return costs


def bounded(costs: NDArray[np.float64], weights: Any) -> NDArray[np.float64]:
    """Weighted costs to draw by."""
    masses = np.minimum(costs, LARGEST_COST)
    return masses if weights is None else masses * weights
