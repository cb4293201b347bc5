"""An offset and a unit for each column, from weighted statistics. A constant keeps unit 1."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..contract.metric import Metric
from . import sampling
from .inputs import require_finite

_SCALES = ("standard", "minmax", "robust")
_QUANTILE_VALUES = 1 << 22  # data that is not in memory gives its quartiles from this many values


def is_scalable(metric: Metric) -> bool:
    return not (metric.prepare or metric.domain) if metric.scalable is None else metric.scalable


def find_scaling(source: Any, weights: Any, scale: Any, metric: Metric) -> NDArray[Any] | None:
    if scale is None:
        return None
    if not isinstance(scale, str) or scale not in _SCALES:
        raise ValueError(f"scale must be None or one of {_SCALES}, not {scale!r}")
    if not is_scalable(metric):
        raise ValueError(
            f"scale cannot be used with metric {metric.name!r}: it depends on the columns' own "
            "units or origin, which scaling would change"
        )
    low, high = source.bounds(weights)
    offset, unit = low, np.where(high > low, high - low, 1.0)
    if not np.isfinite(unit).all():
        raise ValueError("the magnitude of X overflows float64; rescale it")
    if scale != "minmax":
        mean, deviation = _merge_moments(source.map_chunks(_chunk_moments, weights, offset, unit))
        offset, unit = offset + unit * mean, np.where(deviation > 0, unit * deviation, 1.0)
    if scale == "robust":
        first, offset, third = _quartiles(source, weights)
        unit = np.where(third > first, third - first, unit)
    return np.stack([offset, unit])


def chunk_bounds(start: int, chunk: Any, weights: Any) -> NDArray[np.float64]:
    """The lowest value in each column, and the highest negated; so that minima merge chunks."""
    require_finite("X", chunk, start)
    rows = np.asarray(chunk if weights is None else chunk[weights > 0], np.float64)
    return np.stack([rows.min(axis=0, initial=np.inf), -rows.max(axis=0, initial=-np.inf)])


def _chunk_moments(
    start: int, chunk: Any, weights: Any, offset: Any, unit: Any
) -> tuple[float, Any, Any]:
    """The weight, the mean and the sum of squared deviations of (chunk - offset) / unit."""
    if weights is not None:
        chunk, weights = chunk[weights > 0], weights[weights > 0]
    rows, weights = (chunk - offset) / unit, np.ones(len(chunk)) if weights is None else weights
    mean = np.einsum("i,ij", weights, rows) / (weights.sum() or 1)
    rows -= mean
    return weights.sum(), mean, np.einsum("i,ij,ij->j", weights, rows, rows)


def _merge_moments(parts: list[tuple[float, Any, Any]]) -> tuple[Any, Any]:
    """The mean and the standard deviation."""
    weights, means, squares = map(np.array, zip(*parts, strict=True))
    mean = np.average(means, axis=0, weights=weights)
    between = np.einsum("i,ij", weights, (means - mean) ** 2)
    return mean, np.sqrt((squares.sum(axis=0) + between) / weights.sum())


def _chunk_sample(start: int, chunk: Any, weights: Any, share: float) -> tuple[Any, Any]:
    size, rng = int(share * len(chunk)) + 1, np.random.default_rng(start)
    rows, weights = sampling.coreset(weights, len(chunk), size, rng)
    return chunk[rows], weights


def _quartiles(source: Any, weights: Any) -> NDArray[np.float64]:
    """As `numpy.quantile` gives them, with a weight read as that many copies of its row."""
    n, width = source.shape
    if source.resident:
        rows = source.pieces[0]
    else:
        share = max(_QUANTILE_VALUES // width, 1000) / n
        samples, weights = zip(*source.map_chunks(_chunk_sample, weights, share), strict=True)
        rows, weights = np.concatenate(samples), np.concatenate(weights)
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
