"""Euclidean distance in a box whose columns may wrap around."""

from functools import partial
from typing import Any

import numpy as np

import lloydkit as lk


def _wrapped_square(x: float, c: float, period: float, frequency: float) -> float:
    gap = (x - c) - period * round((x - c) * frequency)
    return gap * gap


def _circular_mean(values: Any, weights: Any, period: float) -> float:
    """Exact: the best centre is the plain mean after cutting the circle in one of its gaps."""
    order = np.argsort(values := values % period)
    first = values[order[0]]
    values, shares = values[order] - first, weights[order] / weights.sum()
    lifted = np.cumsum(shares) - shares  # the share that comes before each cut, and gains a period
    lifted_sums = np.cumsum(shares * values) - shares * values
    mean = (shares * values).sum()
    extra_variance = 2 * (lifted_sums - lifted * mean) + period * lifted * (1 - lifted)
    center = first + mean + period * lifted[np.argmin(extra_variance)]
    return float(center % period)


def _center(periods: Any, points: Any, weights: Any) -> Any:
    center = points[0] + np.average(points - points[0], axis=0, weights=weights)
    for j, period in enumerate(np.broadcast_to(periods, center.shape)):
        if period:
            center[j] = _circular_mean(points[:, j], weights, period)
            # Keep to the data's convention: -180 to 180 for signed angles, else 0 to 360.
            if center[j] > period / 2 and points[:, j].min() < 0:
                center[j] -= period
    return center


def periodic(*, period: Any) -> lk.Metric:
    """`period` is one number or one for each column; None, 0 or infinity is not periodic."""
    periods = np.nan_to_num(np.array(period, float), posinf=0, neginf=-1)
    if np.any(periods < 0):
        raise ValueError(f"period must not be negative, but is {period}")
    frequencies = np.divide(1, periods, out=np.zeros_like(periods), where=periods > 0)
    return lk.Metric(
        term=_wrapped_square,
        params={"period": periods, "frequency": frequencies},
        power=2,
        center=partial(_center, periods),
        triangle=True,
        scalable=False,
    )
