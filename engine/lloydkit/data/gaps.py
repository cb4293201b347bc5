"""Missing cells: whether data has any, which rows have nothing else, and what they weigh."""

from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from ..aliases import Doubles, Mask, Points, RowNumbers, Scalar, Values
from ..thresholds import CONVERT_VALUES
from .costs import LIKE_COSTS
from .source import Arrays, DenseSource, Source
from .space import Space
from .table import LocalTable, Table

SomeTable = TypeVar("SomeTable", bound=Table)
_FEW = 8  # rows or columns that nearly always settle a question, before all are looked at


def _chunk_has_nan(start: int, chunk: Values, weights: Doubles | None) -> bool:
    return chunk.dtype.kind == "f" and bool(np.isnan(chunk.min(initial=0)))


def has_nan(source: Source) -> bool:
    """A sparse matrix has no way to leave a cell out, so NaN there is always an error."""
    if isinstance(source, Arrays):  # the first chunk that has one is enough
        return any(_chunk_has_nan(start, chunk, None) for start, chunk in source.chunks())
    return isinstance(source, DenseSource) and any(source.map_chunks(_chunk_has_nan, None))


def observed_values(source: Source, weights: Doubles | None) -> Values:
    """Some value of each column, from rows of positive weight, or else NaN; of shape (1, d)."""
    assert isinstance(source, DenseSource)
    if isinstance(source, Arrays) and weights is None:
        found = _chunk_values(0, source.pieces[0][: _FEW**2], None)
        if not np.isnan(found).any():
            return found[None]
    return np.fmax.reduce(source.map_chunks(_chunk_values, weights), keepdims=True)


def _chunk_values(start: int, chunk: Values, weights: Doubles | None) -> Doubles:
    rows = chunk if weights is None else chunk[weights > 0]
    if not len(rows):
        return np.full(chunk.shape[1], np.nan)
    # Infinity is refused later, with its row.
    return np.nan_to_num(np.fmax.reduce(rows).astype(np.float64), nan=np.nan, posinf=1, neginf=1)


def with_new_columns(space: Space, source: Source) -> Space:
    """For a later batch of a stream, which may have values in columns that had none so far."""
    if (
        space.unobserved is None
        or not isinstance(source, DenseSource)
        or source.shape[1] != space.n_columns
    ):
        return space
    return space.but(
        example=np.where(space.unobserved, observed_values(source, None), space.example)
    )


def _is_empty(points: Points) -> Mask:
    columns = np.linspace(0, points.shape[1] - 1, min(points.shape[1], _FEW)).astype(int)
    rows = np.flatnonzero(np.isnan(points[:, columns[0]]))
    for column in columns[1:]:
        rows = rows[np.isnan(points[rows, column])]
    is_empty, step = np.zeros(len(points), bool), 1 + CONVERT_VALUES // points.shape[1]
    for at in range(0, len(rows), step):
        is_empty[rows[at : at + step]] = np.isnan(points[rows[at : at + step]]).all(axis=1)
    return is_empty


def empty_rows(table: LocalTable) -> Mask:
    """Those with nothing observed."""
    return np.concatenate(
        [np.zeros(0, bool), *(_is_empty(rows.values) for _, rows in table.blocks())]
    )


def _has_empty_rows(table: LocalTable) -> bool:
    return bool(empty_rows(table).any())


def _weights_if_observed(table: LocalTable) -> Doubles:
    return np.where(empty_rows(table), 0, table.all_weights)


def with_empty_rows_idle(table: SomeTable) -> SomeTable:
    """A row with nothing observed gets no weight, so it is never a seed and fills no cluster."""
    if not table.space.has_gaps or not any(table.each(_has_empty_rows)):
        return table
    idle = table.reweighted(table.keep(table.by_row(LIKE_COSTS, _weights_if_observed)))
    idle.whole = None
    return idle


def filled_where_empty(table: Table, values: NDArray[Scalar], fill: float) -> NDArray[Scalar]:
    """The values, which are results for each row, with `fill` for those with nothing observed."""
    if not table.space.has_gaps:
        return values
    return table.by_row(np.empty((0, *values.shape[1:]), values.dtype), _filled, values, fill)


def _filled(table: LocalTable, values: NDArray[Scalar], fill: float) -> NDArray[Scalar]:
    is_empty = empty_rows(table).reshape(-1, *[1] * (values.ndim - 1))
    return np.where(is_empty, values.dtype.type(fill), values) if is_empty.any() else values


def observed_counts(table: Table, rows: RowNumbers) -> Doubles:
    counts, step = np.empty(len(rows)), 1 + CONVERT_VALUES // table.space.width
    for at in range(0, len(rows), step):
        points = table.points(rows[at : at + step])
        counts[at : at + step] = np.einsum("ij->i", points == points, dtype=np.int32)
    return counts


def _weight_of_each_cell(table: LocalTable) -> Doubles:
    counts = observed_counts(table, np.arange(table.n))
    return table.all_weights * table.space.width / np.maximum(counts, 1)


def for_centers(table: SomeTable) -> SomeTable:
    """With the weights that rows have in a centre. In a mean of fewer terms, each is heavier."""
    if not table.space.averages_gaps:
        return table
    return table.reweighted(table.keep(table.by_row(LIKE_COSTS, _weight_of_each_cell)))
