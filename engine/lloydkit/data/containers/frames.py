"""A pandas or Polars frame, or an Arrow table. None of them is imported, so none has a type."""

from typing import Any

import numpy as np

from ...aliases import Columns, Values
from ..columns import find_columns
from ..inputs import numeric_array, working_type
from ..source import Arrays
from ..table import Input
from .dense import DenseTable


def column_names(X: object) -> Columns | None:
    """None for anything but a frame."""
    if hasattr(X, "column_names") and hasattr(X, "select"):
        return tuple(X.column_names)
    return tuple(X.columns) if hasattr(X, "columns") and hasattr(X, "dtypes") else None


def categorical_columns(frame: Any) -> Columns:
    kinds = frame.dtypes if hasattr(frame, "dtypes") else frame.schema.types
    pairs = zip(column_names(frame) or (), kinds, strict=True)
    return tuple(name for name, kind in pairs if hasattr(kind, "ordered"))


def with_columns(name: str, frame: Any, wanted: Columns | None) -> object:
    """Given the columns of a fit, take those by name."""
    if wanted is None or (present := column_names(frame) or ()) == wanted:
        return frame
    found = find_columns(name, present, wanted)
    return frame.select(found) if hasattr(frame, "column_names") else frame[found]


def read(name: str, X: object, wanted: Columns | None) -> Input | None:
    if hasattr(getattr(X, "dtype", None), "ordered") and hasattr(X, "to_frame"):
        X = X.to_frame()  # a Series of categories, which must be known for that
    if column_names(X) is None:
        return None
    frame = with_columns(name, X, wanted)
    columns = column_names(frame) or ()
    source = Arrays(name, [_values(name, frame, columns)], wanted or columns)
    source.categorical = categorical_columns(frame)
    return Input(source, DenseTable)


def _values(name: str, frame: Any, columns: Columns) -> Values:
    is_uniform = hasattr(frame, "to_numpy") and len(set(map(str, frame.dtypes))) <= 1
    if is_uniform and (array := frame.to_numpy()).dtype.kind in "biuf":
        return array
    arrays = [numeric_array(f"{name} column {c!r}", np.asarray(frame[c])) for c in columns]
    if not arrays or any(array.ndim != 1 for array in arrays):
        raise ValueError(f"{name} must have columns of numbers, with distinct names")
    return np.stack(arrays, dtype=max(working_type(array.dtype) for array in arrays)).T
