"""Recognises the container that rows come in. Each kind has a file, and a line in `READERS`."""

from collections.abc import Callable

import numpy as np

from ...aliases import Columns
from ...contract.metric import Metric
from ..shapes import flattened
from ..table import Input
from . import dense, frames, sparse

# From a name for messages, the user's object and any columns to pick; None if it is another kind.
Reader = Callable[[str, object, Columns | None], Input | None]


def is_lazy(X: object) -> bool:
    """Whether Dask computes it. An xarray object has the method even if it holds NumPy's arrays."""
    return hasattr(X, "__dask_graph__") and bool(getattr(X, "chunks", True))


def _read_dask(name: str, X: object, columns: Columns | None) -> Input | None:
    if not is_lazy(X):
        return None
    from .dask_arrays import read  # Dask is optional, and slow to import

    return read(name, X, columns)


def _read_xarray(name: str, X: object, columns: Columns | None) -> Input | None:
    is_labelled = hasattr(X, "dims") and hasattr(X, "coords")
    return read(name, X.data, columns) if is_labelled and hasattr(X, "data") else None


READERS: tuple[Reader, ...] = (
    _read_xarray,
    _read_dask,
    sparse.read,
    frames.read,
    dense.read_pieces,
)


def read(name: str, X: object, columns: Columns | None = None) -> Input:
    if type(X) is not np.ndarray:
        if isinstance(X, Input):  # from an interface that has read the rows and their names
            return X
        for reader in READERS:
            if found := reader(name, X, columns):
                return found
    return dense.read_array(name, X)


def read_for(metric: Metric, name: str, X: object, columns: Columns | None = None) -> Input:
    """Rows that may be matrices, if the metric says so."""
    if metric.shape is None or isinstance(X, Input):
        return read(name, X, columns)
    flat, row_shape = flattened(name, X)
    rows = read(name, flat, columns)
    rows.source.row_shape = row_shape
    return rows
