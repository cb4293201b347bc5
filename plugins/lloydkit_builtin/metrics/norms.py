"""The other p-norms of the difference."""

import math
import numbers
from functools import partial

import numpy as np

import lloydkit as lk

from .floats import Floats
from .quadratic import euclidean


def _absolute_difference(x: float, c: float) -> float:
    return abs(x - c)


manhattan = lk.Metric(term=_absolute_difference, center="median", triangle=True)

# Its best centre has no closed form, so it keeps the default, the medoid.
chebyshev = lk.Metric(term=_absolute_difference, fold="max", triangle=True)


def _powered(x: float, c: float, p: float) -> float:
    return abs(x - c) ** p


def _towards(x: float, c: float, p: float) -> tuple[float, float]:
    """Newton's step for p above 2. Below, that would overshoot, so it is a reweighted mean."""
    curvature = max(abs(x - c), 1e-9 * abs(c), 1e-100) ** abs(p - 2)
    weight = curvature if p > 2 else 1 / curvature
    return weight * (c + (x - c) / max(p - 1, 1.0)), weight


def _least_powers(p: float, points: Floats, weights: Floats, *, columns: slice) -> Floats:
    """The cost is convex in each column: Newton's method, which bisects where that is slow."""
    scaled = np.array(points.T, np.float64, order="C")
    low, span = scaled.min(axis=1), np.ptp(scaled, axis=1)
    scaled -= low[:, None]
    scaled /= np.where(span > 0, span, 1)[:, None]
    center = np.einsum("ij,j", scaled, weights / weights.sum())
    left, right, last = np.zeros_like(center), np.ones_like(center), np.ones_like(center)
    gaps, curves = np.empty_like(scaled), np.empty_like(scaled)
    for _ in range(100):
        np.abs(np.subtract(center[:, None], scaled, out=gaps), out=curves)
        if p < 2:
            np.maximum(curves, 1e-100, out=curves)
        # For p < 2 the curvature is unbounded at each point, so a tiny step there proves nothing.
        on_point = curves.min(axis=1) < 1e-9 if p < 2 else np.False_
        curves **= abs(p - 2)
        (np.divide if p < 2 else np.multiply)(weights, curves, out=curves)
        slope = np.einsum("ij,ij->i", curves, gaps)
        left, right = np.where(slope <= 0, center, left), np.where(slope >= 0, center, right)
        step = slope / np.maximum((p - 1) * curves.sum(axis=1), 1e-300)
        trusted = (
            (left <= center - step) & (center - step <= right) & (abs(step) <= last / 2 + 1e-11)
        )
        step = np.where(trusted & ~on_point, step, center - (left + right) / 2)
        center, last = center - step, abs(step)
        if last.max() < 1e-10:
            break
    return low + span * center


def minkowski(*, p: float = 2.0) -> lk.Metric:
    """The p-norm, for p of at least 1. The cost is its p-th power."""
    if not isinstance(p, numbers.Real) or not p >= 1:
        raise ValueError(f"p must be a number of at least 1, not {p!r}")
    if p in (1, 2, math.inf):
        return {1: manhattan, 2: euclidean, math.inf: chebyshev}[p]
    center = partial(_least_powers, p)
    return lk.Metric(
        term=_powered, params={"p": p}, power=p, center=center, pull=_towards, triangle=True
    )
