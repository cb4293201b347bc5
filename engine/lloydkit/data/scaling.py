"""An offset and a unit for each column, from weighted statistics. A constant keeps unit 1."""

import functools
from typing import Literal, get_args

import numpy as np

from ..aliases import Doubles, Values
from .source import DenseSource, Source

Scale = Literal["standard", "minmax", "robust"]


def as_scale(scale: Scale) -> Scale:
    if not isinstance(scale, str) or scale not in get_args(Scale):
        raise ValueError(f"scale must be None or one of {get_args(Scale)}, not {scale!r}")
    return scale


def find_scaling(source: Source, weights: Doubles | None, scale: Scale) -> Doubles:
    """The offsets, and below them the units."""
    assert isinstance(source, DenseSource)  # as `require_scalable` has seen to
    low, high = source.bounds(weights)
    offset, unit = low, np.where(high > low, high - low, 1.0)
    if not np.isfinite(unit).all():
        raise ValueError("the magnitude of X overflows float64; rescale it")
    if scale != "minmax":
        moments = source.map_chunks(functools.partial(_chunk_moments, offset, unit), weights)
        mean, deviation = _merge_moments(moments)
        offset, unit = offset + unit * mean, np.where(deviation > 0, unit * deviation, 1.0)
    if scale == "robust":
        first, offset, third = _quartiles(source, weights)
        unit = np.where(third > first, third - first, unit)
    return np.stack([offset, unit])


def _chunk_moments(
    offset: Doubles, unit: Doubles, start: int, chunk: Values, weights: Doubles | None
) -> tuple[float, Doubles, Doubles]:
    """The weight, the mean and the sum of squared deviations of (chunk - offset) / unit."""
    if weights is not None:
        chunk, weights = chunk[weights > 0], weights[weights > 0]
    rows = (chunk - offset) / unit
    weights = np.ones(len(chunk)) if weights is None else weights
    mean = np.einsum("i,ij", weights, rows) / (weights.sum() or 1)
    rows -= mean
    return weights.sum(), mean, np.einsum("i,ij,ij->j", weights, rows, rows)


def _merge_moments(parts: list[tuple[float, Doubles, Doubles]]) -> tuple[Doubles, Doubles]:
    """The mean and the standard deviation."""
    weights, means, squares = map(np.array, zip(*parts, strict=True))
    mean = np.average(means, axis=0, weights=weights)
    between = np.einsum("i,ij", weights, (means - mean) ** 2)
    return mean, np.sqrt((squares.sum(axis=0) + between) / weights.sum())


def _quartiles(source: DenseSource, weights: Doubles | None) -> Doubles:
    """As `numpy.quantile` gives them, with a weight read as that many copies of its row."""
    n, width = source.shape
    rows, weights = source.overview(weights)
    shares = np.array([0.25, 0.5, 0.75])
    if weights is None:  # sorting first is quicker than the selection that quantile would make
        columns = (np.sort(column).astype(np.float64) for column in rows.T)
        return np.array([np.interp(shares * (n - 1), np.arange(n), c) for c in columns]).T
    copies = weights / min(weights[weights > 0].min(), 1.0)
    places, quartiles = shares * (copies.sum() - 1), np.empty((3, width))
    for j, column in enumerate(rows.T):
        order = np.flatnonzero(copies)[np.argsort(column[copies > 0])]
        ends = np.cumsum(copies[order])[:-1]
        below, above = (
            column[order[ends.searchsorted(place, "right")]].astype(np.float64)
            for place in (np.floor(places), np.ceil(places))
        )
        quartiles[:, j] = below + (above - below) * (places % 1)
    return quartiles
