"""Euclidean distance in a box whose columns may wrap around."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

import lloydkit as lk

from .floats import Floats, column_weights


def _wrapped_square(x: float, c: float, period: float, frequency: float) -> float:
    gap = (x - c) - period * round((x - c) * frequency)
    return gap * gap


def _circular_means(values: Floats, shares: Floats, periods: Floats) -> Floats:
    """Exact: the best centre is the plain mean after cutting the circle in one of its gaps.

    Each row of `values` is one column of the data, and `periods` is a column.
    """
    values = values - periods * np.floor(values / periods)
    if shares.min() == shares.max():
        values.sort(axis=1)
        lifted = np.arange(len(shares)) * shares  # the share before each cut, which gains a period
    else:
        order = values.argsort(axis=1)
        values, shares = np.take_along_axis(values, order, axis=1), shares[order]
        lifted = shares.cumsum(axis=1) - shares
    first = values[:, :1].copy()
    weighted = shares * (values - first)
    mean = weighted.sum(axis=1, keepdims=True)
    extra_variance = weighted.cumsum(axis=1) - weighted
    extra_variance += lifted * (periods / 2 * (1 - lifted) - mean)
    cuts = extra_variance.argmin(axis=1)
    best = (lifted[cuts] if lifted.ndim == 1 else lifted[np.arange(len(cuts)), cuts])[:, None]
    return ((first + mean + periods * best) % periods).ravel()


def _center(periods: Floats, points: Floats, weights: Floats, *, columns: slice) -> Floats:
    shares = weights / weights.sum()
    periods = np.broadcast_to(periods[columns] if np.ndim(periods) else periods, points.shape[1])
    center, wraps = np.empty(len(periods)), np.flatnonzero(periods)
    if len(wraps) < len(periods):
        center = points[0] + np.einsum("i,ij", shares, points - points[0])
    step = max(1, 16_384 // len(points))  # columns at a time, so that temporaries stay in cache
    for start in range(0, len(wraps), step):
        some = wraps[start : start + step]
        values = np.ascontiguousarray(points.T[some])
        means = _circular_means(values, shares, periods[some, None])
        # Keep to the data's convention: -180 to 180 for signed angles, else 0 to 360.
        is_negative = (means > periods[some] / 2) & (values.min(axis=1) < 0)
        center[some] = means - periods[some] * is_negative
    return center


def _weighted_square(x: float, c: float, period: float, frequency: float, w: float) -> float:
    return w * _wrapped_square(x, c, period, frequency)


def _unwrapped(
    x: float, c: float, period: float, frequency: float, w: float = 1
) -> tuple[float, float]:
    """The row's image that is nearest to the centre."""
    return x - period * round((x - c) * frequency), 1.0


def periodic(
    *, period: float | Sequence[float | None] | ArrayLike, w: ArrayLike | None = None
) -> lk.Metric:
    """`period` is one number or one for each column; None, 0 or infinity is not periodic.

    `w` has a weight for each column's squared difference.
    """
    periods = np.nan_to_num(np.array(period, float), posinf=0, neginf=-1)
    if np.any(periods < 0):
        raise ValueError(f"period must not be negative, but is {period!r}")
    frequencies = np.divide(1, periods, out=np.zeros_like(periods), where=periods > 0)
    params = {"period": periods, "frequency": frequencies}
    return lk.Metric(
        term=_wrapped_square if w is None else _weighted_square,
        params=params if w is None else params | {"w": column_weights(w)},
        power=2,
        center=partial(_center, periods),
        pull=_unwrapped,
        triangle=True,
        scalable=False,
    )
