"""Cosine and correlation for rows with gaps: two points meet in the cells that both have."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import ArrayLike, NDArray

import lloydkit as lk

from .floats import Floats


def _compare(x: Floats, c: Floats, w: Floats, centred: float) -> tuple[float, float, float]:
    """Over the shared cells: the cosine, and the mean and squared length of the centre."""
    total = x_sum = c_sum = xx = xc = cc = 0.0
    for j in range(len(x)):
        weight, own, other = w[min(j, len(w) - 1)], float(x[j]), float(c[j])
        if not math.isnan(own + other):
            total, x_sum, c_sum = total + weight, x_sum + weight * own, c_sum + weight * other
            xx, xc, cc = (
                xx + weight * own * own,
                xc + weight * own * other,
                cc + weight * other * other,
            )
    share = centred / max(total, 1e-300)
    x_square, c_square = xx - share * x_sum * x_sum, cc - share * c_sum * c_sum
    if x_square <= 1e-12 * xx or c_square <= 1e-12 * cc:  # there is no direction, so no agreement
        return 0.0, share * c_sum, 1.0
    return (xc - share * x_sum * c_sum) / math.sqrt(x_square * c_square), share * c_sum, c_square


def _distance(x: Floats, c: Floats, w: Floats, centred: float) -> float:
    return max(1 - _compare(x, c, w, centred)[0], 0.0)


def _towards(x: Floats, c: Floats, w: Floats, centred: float) -> tuple[Floats, Floats]:
    """A step along the cosine's gradient, of a length that gives complete rows their mean."""
    cosine, mean, square = _compare(x, c, w, centred)
    length, damping = math.sqrt(square), max(cosine, 0.25) / square
    vector, weight = np.zeros(len(x)), np.zeros(len(x))
    for j in range(len(x)):
        if not math.isnan(x[j]):
            vector[j] = x[j] / length - cosine * (c[j] - mean) / square + damping * c[j]
            weight[j] = damping
    return vector, weight


def _unit(rows: Floats, *, w: Floats, centred: float) -> Floats:
    """A row with no direction, such as a single cell under correlation, becomes all NaN."""
    is_observed, weights = ~np.isnan(rows), np.broadcast_to(w, rows.shape[1])
    rows = np.where(is_observed, rows, 0)
    rows = rows / np.einsum("ij,j", abs(rows), weights / weights.sum())[:, None]
    if centred:
        means = np.einsum("ij,j", rows, weights) / np.einsum("ij,j", is_observed, weights)
        rows = (rows - means[:, None]) * is_observed
    lengths = np.sqrt(np.einsum("ij,ij,j->i", rows, rows, weights))
    return np.where(is_observed & (lengths > 1e-14)[:, None], rows / lengths[:, None], np.nan)


def _unless_gaps(holds: Callable[[Floats], ArrayLike], rows: Floats) -> NDArray[np.bool_]:
    verdict = np.asarray(holds(rows), bool)
    return verdict | np.isnan(np.einsum("ij->i", rows)) if verdict.ndim else verdict


def for_gaps(metric: lk.Metric, *, is_centred: bool, w: ArrayLike = (1.0,)) -> lk.Metric:
    return lk.Metric(
        distance=_distance,
        pull=_towards,
        params={"w": w, "centred": is_centred},
        prepare=_unit,
        domain={words: partial(_unless_gaps, holds) for words, holds in metric.domain.items()},
        missing=True,
    )
