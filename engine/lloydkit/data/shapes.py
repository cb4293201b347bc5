"""Rows that are matrices. The engine holds them flat, and a metric's functions see their shape."""

import math

import numpy as np
from numpy.typing import NDArray

from ..aliases import Scalar
from ..contract.metric import Metric

Shape = tuple[int, ...]


def flattened(name: str, X: object) -> tuple[object, Shape | None]:
    """X with flat rows, and the shape that they had if they were matrices."""
    if isinstance(X, list | tuple) and X and all(getattr(part, "ndim", 0) == 3 for part in X):
        pieces, shapes = zip(*(flattened(name, part) for part in X), strict=True)
        if len(set(shapes)) > 1:
            raise ValueError(f"the arrays in {name} have rows of different shapes: {set(shapes)}")
        return list(pieces), shapes[0]
    try:
        array = np.asanyarray(X) if isinstance(X, list | tuple) else X
    except ValueError:
        raise ValueError(f"the rows of {name} must all have one shape") from None
    shape: Shape = getattr(array, "shape", ())
    if len(shape) < 3:
        return array, None
    values = array.data if hasattr(array, "coords") else array  # type: ignore[attr-defined]
    size = math.prod(shape[1:])
    return values.reshape(-1 if size else shape[0], size), tuple(shape[1:])  # type: ignore[union-attr]


def as_matrix_shape(row_shape: Shape) -> Shape:
    """A flat row is one channel."""
    return (*row_shape, 1) if len(row_shape) == 1 else row_shape


def require_shape(
    metric: Metric, name: str, row_shape: Shape, wanted: tuple[int | None, ...]
) -> None:
    found = as_matrix_shape(row_shape)
    if len(found) != 2 or any(n not in (None, own) for n, own in zip(wanted, found, strict=True)):
        words = ", ".join("any" if n is None else str(n) for n in wanted)
        raise ValueError(
            f"metric {metric.name!r} needs rows of shape ({words}), but those of {name} have "
            f"shape {row_shape}"
        )


def require_same_shape(metric: Metric, name: str, row_shape: Shape) -> None:
    """As that of the rows that the metric was fitted to."""
    assert metric._row_shape
    require_shape(metric, name, row_shape, as_matrix_shape(metric._row_shape))


def for_functions(metric: Metric, rows: NDArray[Scalar]) -> NDArray[Scalar]:
    """Flat rows, or one, as the metric's own functions take them."""
    if metric._row_shape is None:
        return rows
    return rows.reshape(*rows.shape[:-1], *as_matrix_shape(metric._row_shape))


def for_users(metric: Metric, rows: NDArray[Scalar]) -> NDArray[Scalar]:
    """Flat rows in the shape that the rows of X had."""
    return rows if metric._row_shape is None else rows.reshape(len(rows), *metric._row_shape)
