"""Recognises the container that rows come in. Each kind has a file, and a line in `READERS`."""

from collections.abc import Callable
from typing import TYPE_CHECKING, cast

import numpy as np

from ...contract.labels import is_labelled
from ...contract.metric import Metric
from ..columns import find_columns
from ..features import as_table, unlabelled
from ..layout import PLAIN, Layout
from ..shapes import flattened
from ..table import Input
from . import dense, frames, sparse

if TYPE_CHECKING:
    from xarray import DataArray

# From a name for messages, the user's object and what is known of it; None if it is another kind.
Reader = Callable[[str, object, Layout], Input | None]


def is_lazy(X: object) -> bool:
    """Whether Dask computes it. An xarray object has the method even if it holds NumPy's arrays."""
    return hasattr(X, "__dask_graph__") and bool(getattr(X, "chunks", True))


def _read_dask(name: str, X: object, layout: Layout) -> Input | None:
    if not is_lazy(X):
        return None
    from .dask_arrays import read  # Dask is optional, and slow to import

    return read(name, X, layout)


def _read_xarray(name: str, X: object, layout: Layout) -> Input | None:
    """Text along the second dimension names the columns, as in a frame."""
    if not is_labelled(X):
        return None
    array, names = cast("DataArray", X), None
    if array.ndim == 2 and (dim := array.dims[1]) in array.indexes:
        ticks = tuple(array[dim].values.tolist())
        names = ticks if len({t for t in ticks if isinstance(t, str)}) == len(ticks) else None
    if names and layout.columns and names != layout.columns:
        array, names = array.sel({dim: find_columns(name, names, layout.columns)}), layout.columns
    rows = read(name, unlabelled(array), layout)
    rows.source.columns = names
    return rows


READERS: tuple[Reader, ...] = (
    _read_xarray,
    _read_dask,
    sparse.read,
    frames.read,
    dense.read_pieces,
)


def read(name: str, X: object, layout: Layout = PLAIN) -> Input:
    if type(X) is not np.ndarray:
        for reader in READERS:
            if found := reader(name, X, layout):
                return found
    return dense.read_array(name, X, layout)


def read_for(metric: Metric, name: str, X: object, layout: Layout = PLAIN) -> Input:
    """Rows that may lie in a cube, or may be matrices if the metric says so."""
    if isinstance(X, Input):  # from an interface that has read the rows and their names
        return X
    if type(X) is not np.ndarray and hasattr(X, "data_vars"):
        raise TypeError(f"{name} is a Dataset; pass one of its variables, or {name}.to_dataarray()")
    if layout.features:
        flat, features, row_axes = as_table(name, X, layout.features)
        rows = read(name, flat, layout)
        rows.source.features, rows.source.row_axes = features, row_axes
        rows.source.row_shape = features.axes.shape if features.axes else None
    elif metric.shape:
        flat, row_shape = flattened(name, X)
        rows = read(name, flat, layout)
        rows.source.row_shape = row_shape
    else:
        rows = read(name, X, layout)
    return rows
