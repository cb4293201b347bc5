"""Centres that a user or a plugin gives: read as rows are, checked, and copied into a space."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from ..aliases import Columns, Points, Values
from ..contract.labels import is_labelled
from ..kernels.arrays import aligned_copy
from .containers import frames
from .containers.cells import as_text, read_mixed
from .containers.dense import DenseTable
from .features import in_order_of, unlabelled
from .inputs import as_rows, numeric_array
from .shapes import require_same_shape
from .source import Arrays
from .space import Space


def given_rows(space: Space, name: str, centers: object, columns: Columns | None) -> Values:
    """Categories may come by name, or as the numbers that stand for them."""
    layout = space.layout
    if (
        type(centers) is np.ndarray
        and centers.ndim == 2
        and centers.dtype.kind == "f"
        and not layout.features
    ):
        return centers
    if frames.column_names(centers) is not None:
        rows = frames.read(name, centers, layout._replace(columns=columns))
        assert rows
        return rows.source.take(np.arange(rows.shape[0]))
    axes = layout.features.axes if layout.features else None
    if axes and axes.dims and is_labelled(centers) and set(axes.dims) < set(centers.dims):  # type: ignore[attr-defined]
        centers = in_order_of(name, centers, axes).transpose(..., *axes.dims)  # type: ignore[attr-defined]
    text = as_text(centers := unlabelled(centers)) if layout.has_text else None
    given = (
        numeric_array(name, centers, takes_gaps=layout.ignores_missing) if text is None else text
    )
    if axes and given.shape[1:] == axes.shape:
        given = given.reshape(len(given), space.n_columns)
    elif space.metric.shape and given.ndim > 2:
        require_same_shape(space.metric, name, given.shape[1:])
        given = given.reshape(len(given), space.n_columns)
    elif given.ndim > 2:
        raise ValueError(f"{name} must have shape (centres, {space.n_columns}), not {given.shape}")
    given = as_rows(name, given)
    return given if text is None else read_mixed(name, given, layout).pieces[0]  # type: ignore[return-value]


def embed_centers(
    space: Space,
    name: str,
    centers: object,
    columns: Columns | None = None,
    complete: Callable[[Points], Points] | None = None,
    *,
    keeps_gaps: bool = False,
) -> Points:
    """A frame is matched to `columns`. Where the rows have gaps, `complete` fills any in these."""
    rows = given_rows(space, name, centers, columns)
    if rows.shape[1] != space.n_columns or not len(rows):
        shape = np.shape(unlabelled(centers))
        raise ValueError(f"{name} must have shape (centres, {space.n_columns}), not {shape}")
    is_plain = not space.has_gaps and space.takes_as_is(rows) and not space.metric.domain
    if is_plain and np.abs(rows).max() < space.safe_magnitude:  # as is usual, and quick to see
        return aligned_copy(rows)
    table = DenseTable(Arrays(name, [rows]), space)
    points = table.points(np.arange(table.n)) if table.matrix is None else table.matrix
    if space.has_gaps and not keeps_gaps:
        points = complete(points) if complete else space.with_placeholders(points)
        if np.isnan(points).any():
            row = np.isnan(points).any(axis=1).argmax()
            raise ValueError(
                f"{name} has NaN in row {row}; only a column that no centre has may be"
            )
    return aligned_copy(points)


def are_equal(first: ArrayLike, second: ArrayLike) -> bool:
    """For centres, which may hold NaN and text."""
    first, second = np.asarray(first), np.asarray(second)
    if first.shape != second.shape:
        return False
    return first.tobytes() == second.tobytes() or bool(
        np.all((first == second) | ((first != first) & (second != second)))
    )
