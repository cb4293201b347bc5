"""From a caller's arguments to a table."""

from typing import Any

import numpy as np

from ..compiler.threads import Threads
from ..contract.lookup import as_metric
from . import sources
from .agreement import agrees_with_python
from .columns import column_order, require_no_categories
from .deadline import NEVER, Deadline
from .inputs import as_rows, numeric_array, whole_number
from .scaling import find_scaling
from .space import Space
from .sparse import SparseSource, SparseTable
from .table import Table
from .triangle import require_triangle
from .trimming import as_trim

_FIRST_ROW = np.zeros(1, np.intp)
_MOST_ROWS = 2**31 - 2048  # kernels number rows in int32


def _as_threads(threads: int | None) -> Threads:
    return Threads(None if threads is None else whole_number("threads", threads))


def is_lazy(X: Any) -> bool:
    """Whether Dask computes it. An xarray object has the method even if it holds NumPy's arrays."""
    return hasattr(X, "__dask_graph__") and (not hasattr(X, "chunks") or bool(X.chunks))


def recognise(
    name: str, X: Any, columns: Any, local_for: str = "", dense_for: str = ""
) -> tuple[sources.Source, type[Table]]:
    """A container's source and its kind of table. The last two name a job that cannot take all."""
    if type(X) is sources.Source:  # from an interface that has read the rows and their names
        return X, Table
    if type(X) is not np.ndarray:
        if hasattr(X, "dims") and hasattr(X, "coords") and hasattr(X, "dtype"):  # from xarray
            return recognise(name, X.data, columns, local_for, dense_for)
        if is_lazy(X) or isinstance(X, sources.Source):
            if job := local_for or dense_for:
                raise TypeError(
                    f"{job} cannot be reduced across the chunks of a Dask array; use kmeans, or "
                    "compute a sample of the rows"
                )
            from .distributed import DaskSource, DaskTable

            return X if isinstance(X, DaskSource) else DaskSource(name, X, columns), DaskTable
        if hasattr(X, "tocsr"):
            if dense_for:
                raise TypeError(
                    f"{dense_for} needs dense rows, and does not make sparse {name} dense"
                )
            return SparseSource(name, X), SparseTable
        if hasattr(getattr(X, "dtype", None), "ordered") and hasattr(X, "to_frame"):
            X = X.to_frame()  # a Series of categories, which must be known for that
        if sources.column_names(X) is not None:
            return sources.from_frame(name, X, columns), Table
        if sources.is_list_of_pieces(X):
            return sources.from_pieces(name, X), Table
    return sources.Source(name, [as_rows(name, numeric_array(name, X))]), Table


def open_table(
    X: Any,
    metric: Any,
    weights: Any,
    threads: Any,
    scale: Any = None,
    trim: Any = 0.0,
    deadline: Deadline = NEVER,
    **job: str,
) -> Table:
    """Data to fit."""
    metric, threads, trim = as_metric(metric), _as_threads(threads), trim and as_trim(trim)
    source, kind = recognise("X", X, None, **job)
    n, width = source.shape
    if n == 0 or width == 0:
        raise ValueError(f"X has no {'columns' if n else 'rows'}: its shape is {source.shape}")
    if n > _MOST_ROWS and kind.is_local:
        raise ValueError(f"X has {n} rows; above {_MOST_ROWS}, pass it as a Dask array")
    kind.require_supported(metric, scale, trim)
    weights = source.as_weights(weights)
    scaling = find_scaling(source, weights, scale, metric)
    example, order = source.take(_FIRST_ROW), column_order(metric, source.columns)
    space = Space(metric, source.dtype, example, scaling, order)
    require_no_categories(source, space)
    table = kind(source, space, weights, threads, trim or 0.0)
    while not agrees_with_python(table):
        table = kind(source, table.space.slower(), weights, threads, trim or 0.0)
    require_triangle(table)
    table.origin, table.deadline = X, deadline
    return table


def open_like(
    Y: Any, space: Space, columns: Any, threads: Any, weights: Any = None, **job: str
) -> Table:
    """New data, in the space of an earlier fit."""
    (source, kind), width = recognise("Y", Y, columns, **job), space.example.shape[1]
    if source.shape == (0, 1) and kind is Table:  # an empty list
        source = sources.Source("Y", [np.empty((0, width))])
    if source.shape[1] != width:
        hint = "; pass one row as shape (1, d)" if source.shape == (width, 1) else ""
        raise ValueError(f"Y has {source.shape[1]} columns, but the fit has {width}{hint}")
    kind.require_applicable(space)
    is_checked = kind.checks_in_passing(space) and not job and weights is None
    weights, threads = source.as_weights(weights), _as_threads(threads)
    return kind(source, space, weights, threads, is_checked=is_checked)
