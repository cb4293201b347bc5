"""The share of columns that differ, for categories coded as numbers."""

import numpy as np

import lloydkit as lk

from .floats import Floats


def _differs(x: float, c: float) -> float:
    return x != c


def _mode(points: Floats, weights: Floats, *, columns: slice) -> Floats:
    """Pickles of format version 1 name this function. It finds what `center="mode"` does."""
    found = (np.unique(column, return_inverse=True) for column in points.T)
    return np.array([values[np.bincount(places, weights).argmax()] for values, places in found])


hamming = lk.Metric(term=_differs, center="mode", triangle=True, fold="mean", scalable=False)
