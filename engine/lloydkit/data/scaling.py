"""An offset and a unit for each column, from weighted statistics. A constant keeps unit 1."""

import functools
from typing import Literal, get_args

import numpy as np

from ..aliases import Doubles, Values
from ..compiler.kernel import plain
from ..kernels.arrays import NO_WEIGHTS, padded
from ..kernels.column_statistics import WIDTH, column_sums
from .inputs import working_type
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
) -> tuple[Doubles, Doubles, Doubles]:
    """Each column's weight, mean and sum of squared deviations, of (chunk - offset) / unit."""
    rows, width = np.ascontiguousarray(chunk, working_type(chunk.dtype)), chunk.shape[1]
    frame, first, second = np.zeros((3, 3, padded(width, WIDTH)))
    frame[:2, :width] = offset, 1 / np.maximum(unit, 1e-308)
    kernel, given = plain(rows.dtype)[column_sums], NO_WEIGHTS if weights is None else weights
    kernel(rows, given, frame, first)
    frame[2] = first[1] / np.where(first[0] > 0, first[0], 1)
    kernel(rows, given, frame, second)
    return first[0, :width], frame[2, :width], second[2, :width]


def _merge_moments(parts: list[tuple[Doubles, Doubles, Doubles]]) -> tuple[Doubles, Doubles]:
    """The mean and the standard deviation."""
    weights, means, squares = map(np.array, zip(*parts, strict=True))
    totals = np.where(weights.any(axis=0), weights.sum(axis=0), 1)
    mean = (weights * means).sum(axis=0) / totals
    between = (weights * (means - mean) ** 2).sum(axis=0)
    return mean, np.sqrt((squares.sum(axis=0) + between) / totals)


def _quartiles(source: DenseSource, weights: Doubles | None) -> Doubles:
    """As `numpy.quantile` gives them, with a weight read as that many copies of its row."""
    rows, weights = source.overview(weights)
    copies = None if weights is None else weights / min(weights[weights > 0].min(), 1.0)
    return np.array([_column_quartiles(column, copies) for column in rows.T]).T


def _column_quartiles(column: Values, copies: Doubles | None) -> Doubles:
    shares = np.array([0.25, 0.5, 0.75])
    counts = column == column if copies is None else (column == column) & (copies > 0)
    if not counts.any():
        return np.zeros(3)
    if copies is None:  # sorting first is quicker than the selection that quantile would make
        values = np.sort(column)[: np.count_nonzero(counts)].astype(np.float64)  # NaN sorts last
        return np.interp(shares * (len(values) - 1), np.arange(len(values)), values)
    order = np.flatnonzero(counts)[np.argsort(column[counts])]
    places, ends = shares * (copies[counts].sum() - 1), np.cumsum(copies[order])[:-1]
    below, above = (
        column[order[ends.searchsorted(place, "right")]].astype(np.float64)
        for place in (np.floor(places), np.ceil(places))
    )
    return below + (above - below) * (places % 1)
