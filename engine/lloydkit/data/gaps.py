"""Missing cells: whether data has any, which rows have nothing else, and what they weigh."""

from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from ..aliases import Doubles, Scalar, Values
from ..kernels.arrays import tasks_for
from ..kernels.scan import count_observed
from .costs import LIKE_COSTS, total
from .source import Arrays, DenseSource, Source
from .space import Space
from .table import LocalTable, Table

SomeTable = TypeVar("SomeTable", bound=Table)
_FEW_ROWS = 64  # they nearly always have a value in every column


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
        found = _chunk_values(0, source.pieces[0][:_FEW_ROWS], None)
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


def observed_counts(table: LocalTable) -> NDArray[np.int32]:
    counts = np.empty(table.n, np.int32)
    for span, rows in table.blocks():
        tasks, team = tasks_for(len(rows.values)), table.team_for(span, 0)
        table.space.kernels[count_observed](tasks, team, rows.values, counts[span])
    return counts


def _has_empty_rows(table: LocalTable) -> bool:
    return not observed_counts(table).all()


def _weights_if_observed(table: LocalTable) -> Doubles:
    return np.where(observed_counts(table) == 0, 0, table.all_weights)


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
    is_empty = (observed_counts(table) == 0).reshape(-1, *[1] * (values.ndim - 1))
    return np.where(is_empty, values.dtype.type(fill), values) if is_empty.any() else values


def _weight_of_each_cell(table: LocalTable) -> Doubles:
    return table.all_weights * table.space.width / np.maximum(observed_counts(table), 1)


def for_centers(table: SomeTable) -> SomeTable:
    """With the weights that rows have in a centre. In a mean of fewer terms, each is heavier."""
    if not table.space.averages_gaps:
        return table
    return table.reweighted(table.keep(table.by_row(LIKE_COSTS, _weight_of_each_cell)))


def _observed_shares(table: LocalTable) -> Doubles:
    space = table.space
    lacking = 0 if space.unobserved is None else np.count_nonzero(space.unobserved)
    return observed_counts(table) / (space.width - lacking)


def as_if_complete(table: Table, costs: Doubles) -> Doubles:
    """The costs with an average cell in each gap, so that gaps do not make a row look typical."""
    if not table.space.has_gaps:
        return costs
    shares, metric = table.by_row(LIKE_COSTS, _observed_shares), table.space.metric
    if not metric.term or metric.fold != "sum":  # it does not grow with the number of cells
        costs = costs * shares
    return costs + (1 - shares) * (total(table, costs) / (total(table, shares) or 1))
