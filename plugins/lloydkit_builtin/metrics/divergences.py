"""Divergences between distributions. Each row is divided by its sum, as in SciPy."""

import math
from typing import Any

import numpy as np

import lloydkit as lk


def _shares(rows: Any) -> Any:
    return rows / rows.sum(axis=1)[:, None]


def _is_distribution(rows: Any) -> Any:
    return (rows.min(axis=1) >= 0) & (rows.max(axis=1) > 0)


_DOMAIN = {"have no negative value, and a positive one": _is_distribution}


def _relative_entropy(x: float, c: float) -> float:
    # The extra c - x sums to zero over a row, and keeps each term from being negative.
    return c if x == 0 else max(x * math.log(x / c) + (c - x), 0.0)


# From the row to the centre. It is a Bregman divergence, so the mean is its best centre.
kullback_leibler = lk.Metric(term=_relative_entropy, center="mean", prepare=_shares, domain=_DOMAIN)


def _to_midpoint(x: float, c: float) -> float:
    middle = 0.5 * (x + c)
    return 0.5 * (_relative_entropy(x, middle) + _relative_entropy(c, middle))


def _center(points: Any, weights: Any) -> Any:
    """Alternate between the midpoints and the centre nearest to them, their geometric mean.

    Each such step goes about half of the way, so it is taken 1.9 times.
    """
    shares = weights / weights.sum()
    center = np.einsum("i,ij", shares, points)
    used = center > 0
    points = np.ascontiguousarray(points.T[used])
    sums = np.empty_like(points)
    for _ in range(200):
        old = center[used]
        logs = np.einsum("ij,j", np.log(np.add(points, old[:, None], out=sums), out=sums), shares)
        center[used] = np.maximum(_shares(np.exp(1.9 * logs - 0.9 * np.log(old))[None])[0], 1e-150)
        if abs(center[used] - old).max() < 1e-8:
            break
    return center


jensen_shannon = lk.Metric(
    term=_to_midpoint, power=2, center=_center, triangle=True, prepare=_shares, domain=_DOMAIN
)
