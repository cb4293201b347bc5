"""A data frame or one of its columns: pandas, Polars, Arrow, or any other that Narwhals reads."""

import re
from collections.abc import Hashable
from typing import TYPE_CHECKING, Any

import numpy as np

from ...aliases import Columns, Values
from ..columns import find_columns
from ..inputs import is_gap, numeric_array
from ..layout import Layout
from ..source import Arrays
from ..table import Input
from .cells import BOOLEANS, Cells, Factors, source_of
from .dense import DenseTable

if TYPE_CHECKING:
    from narwhals import Series


def column_names(X: object) -> Columns | None:
    """None for anything but a frame."""
    if hasattr(X, "column_names") and hasattr(X, "select"):
        return tuple(X.column_names)
    return tuple(X.columns) if hasattr(X, "columns") and hasattr(X, "dtypes") else None


def holder_of(column: Hashable, present: set[Hashable]) -> Hashable:
    """The values in a column of vectors, v, are named v[0], v[1], and so on."""
    match = None if column in present else re.fullmatch(r"(?s)(.*)\[\d+\]", str(column))
    return next((name for name in present if str(name) == match[1]), column) if match else column


def with_columns(name: str, frame: Any, wanted: Columns | None) -> object:
    """Given the columns of a fit, take those by name."""
    if wanted is None or (present := column_names(frame) or ()) == wanted:
        return frame
    names = set(present)
    found = find_columns(name, present, list(dict.fromkeys(holder_of(c, names) for c in wanted)))
    return frame.select(found) if hasattr(frame, "column_names") else frame[found]


def is_plain_number(kind: object) -> bool:
    """For a column's type in any of the libraries."""
    return bool(re.match(r"(?i)u?int\d|float|double|bool", str(kind)))


def numbers_of(frame: Any) -> Values | None:
    """The frame's own array, often with no copy, if all its columns have one type of number."""
    kinds = set(frame.dtypes) if hasattr(frame, "dtypes") and hasattr(frame, "to_numpy") else set()
    if len(kinds) == 1 and is_plain_number(*kinds):
        array: Values = frame.to_numpy()
        return array if array.dtype.kind in "biuf" else None
    return None


def read(name: str, X: object, layout: Layout) -> Input | None:
    is_column = hasattr(X, "to_numpy") and column_names(X) is None
    if not is_column and column_names(X) is None:
        return None
    frame = X if is_column else with_columns(name, X, layout.columns)
    is_plain = not (is_column or layout.has_text) and layout.columns in (None, column_names(frame))
    if is_plain and (array := numbers_of(frame)) is not None:
        source, columns = Arrays(name, [array]), column_names(frame) or ()
        source.categories = (
            dict.fromkeys(range(len(columns)), BOOLEANS) if array.dtype == bool else {}
        )
        source.whole_numbers = tuple(range(len(columns))) if array.dtype.kind in "iu" else ()
    elif (by_name := _columns_of(name, frame, layout.columns or ())) is not None:
        if len(columns := tuple(by_name)) == 1 < len(layout.columns or ()) and layout.has_text:
            raise ValueError(f"{name} is one column; pass one row as a frame, such as X.iloc[[0]]")
        source = source_of(name, columns, list(by_name.values()), layout)
    else:
        return None
    if not is_column:
        source.columns = layout.columns if len(layout.columns or ()) == len(columns) else columns
    source.index = getattr(X, "index", None)
    return Input(source, DenseTable)


def _columns_of(name: str, frame: object, wanted: Columns) -> dict[Hashable, Cells] | None:
    import narwhals.stable.v2 as nw  # only frames pay for its import

    if len(set(names := column_names(frame) or ())) < len(names):
        raise ValueError(f"the columns of {name} must have distinct names")
    wrapped = nw.from_native(frame, eager_only=True, allow_series=True, pass_through=True)
    if not isinstance(wrapped, nw.DataFrame | nw.Series):
        return None
    columns: dict[Hashable, Cells] = {}
    for series in wrapped.iter_columns() if isinstance(wrapped, nw.DataFrame) else [wrapped]:
        cells = _cells(f"{name} column {series.name!r}", series)
        if f"{series.name}[0]" in wanted and series.is_null().all():  # no vector shows its length
            length = sum(holder_of(column, {series.name}) == series.name for column in wanted)
            cells = np.full((len(series), length), np.nan)
        if isinstance(cells, Factors) or cells.ndim == 1:
            added: dict[Hashable, Cells] = {series.name: cells}
        else:
            added = {f"{series.name}[{j}]": values for j, values in enumerate(cells.T)}
        if twice := columns.keys() & added.keys():
            raise ValueError(f"{name} would have two columns named {twice.pop()!r}")
        columns |= added
    return columns


def _cells(where: str, series: "Series[Any]") -> Cells:
    import narwhals.stable.v2 as nw

    kind, native = series.dtype, series.to_native()
    if kind.is_temporal():
        raise ValueError(f"{where} holds dates or times; convert it to numbers, or leave it out")
    if not isinstance(kind, nw.String | nw.Categorical | nw.Enum):
        values = series.to_numpy()
        if values.dtype != object:
            return numeric_array(where, values)
        if _holds_vectors(values):
            return _stacked(where, values)
    are_categories = isinstance(kind, nw.Categorical | nw.Enum)
    try:
        if hasattr(native, "factorize"):  # pandas finds the distinct values ten times as fast
            places, distinct = native.factorize()
            return Factors(places.astype(np.int32), distinct.tolist(), are_categories)
        return Factors.of(series.to_list(), are_categories=are_categories)
    except TypeError as error:
        raise ValueError(f"{where} must hold numbers, categories or vectors: {error}") from None


def _is_vector(cell: object) -> bool:
    return isinstance(cell, list | tuple | np.ndarray)


def _holds_vectors(cells: Values) -> bool:
    return _is_vector(next((c for c in cells if _is_vector(c) or not is_gap(c)), None))


def _stacked(where: str, cells: Values) -> Values:
    """A vector that is missing whole has a gap in each place."""
    first = next(cell for cell in cells if _is_vector(cell))
    gaps, vectors = np.full(len(first), np.nan, np.float32), []
    for row, cell in enumerate(cells):
        if len(cell) != len(first) if _is_vector(cell) else not is_gap(cell):
            raise ValueError(f"{where} has vectors of {len(first)} values, but not in row {row}")
        vectors.append(cell if _is_vector(cell) else gaps)
    stacked = numeric_array(where, vectors, takes_gaps=True)
    return stacked.reshape(len(cells), -1)
