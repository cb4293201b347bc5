"""The share of columns that differ, for categories coded as numbers."""

import numpy as np

import lloydkit as lk

from .floats import Floats


def _differs(x: float, c: float) -> float:
    return x != c


def _mode(points: Floats, weights: Floats, *, columns: slice) -> Floats:
    """The heaviest value in each column; the lowest on a tie."""
    center = np.empty(points.shape[1])
    are_equal = weights.min() == weights.max()
    for j, column in enumerate(points.T):
        if are_equal:
            values, totals = np.unique(column, return_counts=True)
        else:
            values, places = np.unique(column, return_inverse=True)
            totals = np.bincount(places, weights)
        center[j] = values[np.argmax(totals)]
    return center


hamming = lk.Metric(term=_differs, center=_mode, triangle=True, fold="mean", scalable=False)
