"""Metrics for tables of numbers and categories together. Each learns its columns' scales."""

import numbers
import re
from collections.abc import Hashable, Mapping, Sequence
from functools import partial

import numpy as np
from numpy.typing import ArrayLike, NDArray

import lloydkit as lk

from .floats import Floats, column_weights

Mask = NDArray[np.bool_]
Names = Sequence[Hashable] | None
Weights = ArrayLike | Mapping[Hashable, float] | None


def _weights_for(w: Weights, columns: Names, width: int) -> Floats:
    """A mapping may leave out the columns whose weight is 1, and may name one of vectors whole."""
    if isinstance(w, Mapping):
        names = list(columns or range(width))
        holders = [re.sub(r"\[\d+\]$", "", n) if isinstance(n, str) else n for n in names]
        if unknown := [name for name in w if name not in names and name not in holders]:
            raise ValueError(f"w names the column {unknown[0]!r}, but X has {names}")
        w = [w.get(name, w.get(holder, 1.0)) for name, holder in zip(names, holders, strict=True)]
    weights = np.ones(width) if w is None else column_weights(w)
    if weights.shape != (width,) or not weights.any():
        raise ValueError(f"w must have a weight for each of the {width} columns, and not all 0")
    return weights


def _observed(column: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Its values, and their shares of the weight."""
    counts = (column == column) & (weights > 0)
    if not counts.all():
        column, weights = column[counts], weights[counts]
    return column.astype(np.float64), weights / (weights.sum() or 1)


def _per(spreads: Floats) -> Floats:
    """A constant column costs nothing, whatever a new row has in it."""
    with np.errstate(over="ignore"):  # the engine refuses an infinite gain
        return np.divide(1, spreads, out=np.zeros(len(spreads)), where=spreads > 0)


def _gower_term(x: float, c: float, gain: float, is_category: float) -> float:
    return gain * (float(x != c) if is_category else abs(x - c))


def _learn_ranges(
    w: Weights, rows: Floats, weights: Floats, *, columns: Names, categorical: Mask
) -> dict[str, ArrayLike]:
    ranges = np.ones(rows.shape[1])
    for j in np.flatnonzero(~categorical):
        values = _observed(rows[:, j], weights)[0]
        ranges[j] = np.ptp(values) if len(values) else 0
    given = _weights_for(w, columns, len(ranges))
    return {"gain": given / given.mean() * _per(ranges), "is_category": categorical}


def gower(*, categorical: Names = None, w: Weights = None) -> lk.Metric:
    """The mean over the observed columns of a mismatch, or a difference over the column's range.

    Gower, "A general coefficient of similarity and some of its properties", 1971.
    """
    return lk.Metric(
        term=_gower_term,
        fold="mean",
        center="median",
        triangle=True,
        params={"gain": None, "is_category": None},
        learn=partial(_learn_ranges, w),
        categorical=True if categorical is None else categorical,
        missing=True,
    )


def _prototype_term(x: float, c: float, gain: float, is_category: float) -> float:
    return gain * (float(x != c) if is_category else (x - c) * (x - c))


def _variance(values: Floats, shares: Floats) -> float:
    offsets = values - values[:1]
    offsets -= np.einsum("i,i", shares, offsets)
    return float(np.einsum("i,i,i", shares, offsets, offsets))


def _impurity(values: Floats, shares: Floats) -> float:
    """The chance that two rows differ."""
    codes = values.astype(np.intp)
    if not np.array_equal(codes.clip(0, len(codes)), values):  # codes need no sorting
        codes = np.unique(values, return_inverse=True)[1]
    return float(shares.sum() - (np.bincount(codes, shares) ** 2).sum())


def _learn_balance(
    gamma: float | None,
    w: Weights,
    rows: Floats,
    weights: Floats,
    *,
    columns: Names,
    categorical: Mask,
) -> dict[str, ArrayLike]:
    spreads = np.array(
        [
            (_impurity if is_category else _variance)(*_observed(column, weights))
            for column, is_category in zip(rows.T, categorical, strict=True)
        ]
    )
    if gamma is None:
        impurities = spreads[categorical & (spreads > 1e-9)]
        gamma = 1 / impurities.mean() if len(impurities) else 1.0
    gains = np.where(categorical, gamma, _per(spreads)) * _weights_for(w, columns, len(spreads))
    return {"gain": gains, "is_category": categorical}


def prototypes(
    *, categorical: Names = None, gamma: float | None = None, w: Weights = None
) -> lk.Metric:
    """k-prototypes (Huang, 1998): squared differences in standard deviations, and gamma a mismatch.

    By default gamma is one over the mean chance that two rows differ in a column of categories
    (Szepannek, "clustMixType", 2018). Such a column then has about the say that a number has.
    """
    if gamma is not None and (not isinstance(gamma, numbers.Real) or not 0 <= gamma < np.inf):
        raise ValueError(f"gamma must be a number that is not negative, not {gamma!r}")
    return lk.Metric(
        term=_prototype_term,
        power=2,
        center="mean",
        triangle=True,
        params={"gain": None, "is_category": None},
        learn=partial(_learn_balance, gamma, w),
        categorical=True if categorical is None else categorical,
        missing=True,
    )
