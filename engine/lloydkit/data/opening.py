"""From a caller's arguments to a table."""

from typing import Any

import numpy as np

from ..compiler import threads as thread_pool
from ..contract.lookup import as_metric
from .inputs import as_weights, whole_number
from .sources import as_source
from .space import Space
from .table import Table

_FIRST_ROW = np.zeros(1, np.intp)
_MOST_ROWS = 2**31 - 2048  # kernels number rows in int32


def thread_count(threads: int | None) -> int:
    return thread_pool.available(None if threads is None else whole_number("threads", threads))


def open_table(X: Any, metric: Any, weights: Any, threads: int | None) -> Table:
    """Data to fit."""
    source = as_source("X", X)
    n, width = source.shape
    if n == 0 or width == 0:
        raise ValueError(f"X has no {'columns' if n else 'rows'}: its shape is {source.shape}")
    if n > _MOST_ROWS:
        raise ValueError(f"X has {n} rows; above {_MOST_ROWS}, pass it as a Dask array")
    space = Space(as_metric(metric), source.dtype, source.take(_FIRST_ROW))
    return Table(source, space, as_weights(weights, n), thread_count(threads))


def open_like(Y: Any, space: Space, columns: Any, threads: int | None) -> Table:
    """New data, in the space of an earlier fit."""
    source, width = as_source("Y", Y), space.example.shape[1]
    if source.shape[1] != width:
        hint = "; pass one row as shape (1, d)" if source.shape == (width, 1) else ""
        raise ValueError(f"Y has {source.shape[1]} columns, but the fit has {width}{hint}")
    return Table(source, space, None, thread_count(threads))
