"""Divergences between distributions. Each row is divided by its sum, as in SciPy."""

import math

import numpy as np
from numpy.typing import NDArray

import lloydkit as lk

from .floats import Floats


def _shares(rows: Floats) -> Floats:
    return rows / rows.sum(axis=1)[:, None]


def _is_distribution(rows: Floats) -> NDArray[np.bool_]:
    is_positive: NDArray[np.bool_] = np.einsum("ij->i", rows) > 0
    return is_positive if rows.min(initial=0) >= 0 else is_positive & (rows.min(axis=1) >= 0)


_DOMAIN = {"have no negative value, and a positive one": _is_distribution}


# In these forms a logarithm reads x alone or c alone, so it is taken once and not for every pair.
def _relative_entropy(x: float, c: float) -> float:
    # The extra c - x sums to zero over a row, and keeps each term from being negative.
    if x == 0 or c == 0:
        return math.inf if x else c
    return max(x * (math.log(x) - math.log(c)) + (c - x), 0.0)


# From the row to the centre. It is a Bregman divergence, so the mean is its best centre.
kullback_leibler = lk.Metric(term=_relative_entropy, center="mean", prepare=_shares, domain=_DOMAIN)


def _log(share: float) -> float:
    return math.log(max(share, 1e-300))  # finite, so that it vanishes beside a factor of 0


def _to_midpoint(x: float, c: float) -> float:
    middle = _log(0.5 * (x + c))
    return max(0.5 * (x * (_log(x) - middle) + c * (_log(c) - middle)), 0.0)


def _towards(x: float, c: float) -> tuple[float, float]:
    """A step to where the mean of log(1 + x / c) is the same in every column. It stays above 0."""
    return c * (1 + 1.4 * math.log(0.5 + 0.5 * x / c)) if c > 0 else 0.5 * x, 1.0


def _center(points: Floats, weights: Floats) -> Floats:
    """At the best centre, the mean of log(1 + x / c) is the same in every column.

    That is convex in log c, where Newton's method finds it in a few steps.
    """
    shares = weights / weights.sum()
    mean = np.einsum("i,ij", shares, points)
    used = mean > 0
    points, center = np.ascontiguousarray(points.T[used]), mean[used]
    sums, ratios = np.empty_like(points), np.empty_like(points)
    for _ in range(100):
        np.add(points, center[:, None], out=sums)
        slopes = np.einsum("ij,j", np.divide(points, sums, out=ratios), shares) + 1e-150
        levels = np.einsum("ij,j", np.log(sums, out=sums), shares) - np.log(center)
        gaps = levels - (center / slopes * levels).sum() / (center / slopes).sum()
        steps = np.clip(gaps / slopes, -2, 2)
        old, center = center, np.maximum(center * np.exp(steps), 1e-150)
        center /= center.sum()
        if (old * steps * steps).max() < 1e-10:
            break
    mean[used] = center
    return mean


jensen_shannon = lk.Metric(
    term=_to_midpoint,
    power=2,
    center=_center,
    pull=_towards,
    triangle=True,
    prepare=_shares,
    domain=_DOMAIN,
)
