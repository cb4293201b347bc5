"""Reads the containers that rows come in, a chunk at a time, without copying the whole."""

import mmap
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import scaling
from .columns import find_columns
from .inputs import as_rows, as_weights, numeric_array, working_type

_CHUNK_VALUES = 1 << 19


class Source:
    """Rows in the user's own units and types, as one or more arrays laid end to end."""

    indices: NDArray[Any]  # only for a subset: its rows' numbers in the whole
    categorical: tuple[Any, ...] = ()  # the columns whose numbers stand for categories
    first_row = 0  # the number of its first row in the whole, if it is one chunk of a Dask array

    def __init__(
        self, name: str, pieces: list[Any], columns: tuple[Any, ...] | None = None
    ) -> None:
        self.name, self.pieces, self.columns = name, pieces, columns
        self.edges = [0]
        for piece in pieces:
            self.edges.append(self.edges[-1] + piece.shape[0])
        self.shape: tuple[int, int] = self.edges[-1], pieces[0].shape[1]
        self.dtype = max(working_type(piece.dtype) for piece in pieces)

    @property
    def given(self) -> Any:
        """The rows, if they are one array."""
        return self.pieces[0]

    @property
    def resident(self) -> bool:
        """Whether this is one array in memory, of which a converted copy would fit too."""
        base = self.pieces[0]
        while isinstance(base, np.ndarray):
            base = base.base
        return len(self.pieces) == 1 and not isinstance(base, mmap.mmap)

    def chunks(self, values: int = _CHUNK_VALUES) -> Iterator[tuple[int, Any]]:
        size = max(values // self.shape[1], 1)
        for first, piece in zip(self.edges, self.pieces, strict=False):
            for start in range(0, len(piece), size):
                yield first + start, piece[start : start + size]

    def take(self, indices: NDArray[Any]) -> NDArray[Any]:
        if len(self.pieces) == 1:
            return self.pieces[0][indices]
        rows = np.empty(
            (len(indices), self.shape[1]), np.result_type(*{p.dtype for p in self.pieces})
        )
        owners = np.searchsorted(self.edges, indices, side="right") - 1
        for owner in np.unique(owners):
            rows[owners == owner] = self.pieces[owner][indices[owners == owner] - self.edges[owner]]
        return rows

    def bounds(self, weights: Any) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The lowest and highest value in each column, over the rows of positive weight."""
        low, negated_high = np.min(self.map_chunks(scaling.chunk_bounds, weights), axis=0)
        return low, -negated_high

    def map_chunks(self, function: Callable[..., Any], weights: Any, *args: Any) -> list[Any]:
        """The results of `function(first row, chunk, its weights, *args)`."""
        return [
            function(
                start,
                chunk,
                None if weights is None else weights[start : start + len(chunk)],
                *args,
            )
            for start, chunk in self.chunks()
        ]

    def as_weights(self, weights: Any) -> Any:
        return as_weights(weights, self.shape[0])

    def emptied(self) -> "Source":
        """One that has these columns, and holds on to no rows."""
        return Source(self.name, [np.empty((0, self.shape[1]), self.dtype)], self.columns)

    def subset(self, indices: NDArray[Any]) -> "Source":
        return _Subset(self, indices)


class _Subset(Source):
    """Some rows of another source, which are fetched only if they are asked for."""

    def __init__(self, whole: Source, indices: NDArray[Any]) -> None:
        self.name, self.columns, self.dtype = whole.name, whole.columns, whole.dtype
        self.whole, self.indices, self.shape = whole, indices, (len(indices), whole.shape[1])

    def chunks(self, values: int = _CHUNK_VALUES) -> Iterator[tuple[int, Any]]:
        yield 0, self.whole.take(self.indices)

    def take(self, indices: NDArray[Any]) -> NDArray[Any]:
        return self.whole.take(self.indices[indices])


def from_pieces(name: str, arrays: Any) -> Source:
    """A list of arrays, such as one for each file. Empty ones are skipped."""
    pieces = [as_rows(name, numeric_array(f"{name}[{i}]", array)) for i, array in enumerate(arrays)]
    filled = [piece for piece in pieces if len(piece)] or pieces[:1]
    for i, piece in enumerate(pieces):
        if len(piece) and piece.shape[1] != filled[0].shape[1]:
            raise ValueError(
                f"{name}[{i}] has {piece.shape[1]} columns, not {filled[0].shape[1]} as before"
            )
    if len(filled) > 16 and sum(piece.size for piece in filled) < min(4096 * len(filled), 1 << 22):
        # A pass over so small a piece would cost less than the call that starts it.
        filled = [np.concatenate(filled, dtype=Source(name, filled).dtype)]
    return Source(name, filled)


def is_list_of_pieces(X: Any) -> bool:
    """As opposed to a list of rows, which are one-dimensional and never empty."""
    if not isinstance(X, list | tuple) or not X or not isinstance(X[0], np.ndarray):
        return False
    return any(np.ndim(item) == 2 or np.size(item) == 0 for item in X)


def column_names(X: Any) -> tuple[Any, ...] | None:
    """Those of a pandas or Polars frame, or of an Arrow table; None for anything else."""
    if hasattr(X, "column_names") and hasattr(X, "select"):
        return tuple(X.column_names)
    return tuple(X.columns) if hasattr(X, "columns") and hasattr(X, "dtypes") else None


def categorical_columns(frame: Any) -> tuple[Any, ...]:
    kinds = frame.dtypes if hasattr(frame, "dtypes") else frame.schema.types
    pairs = zip(column_names(frame) or (), kinds, strict=True)
    return tuple(name for name, kind in pairs if hasattr(kind, "ordered"))


def with_columns(name: str, frame: Any, wanted: tuple[Any, ...] | None) -> Any:
    """Given the columns of a fit, take those by name."""
    if wanted is None or (present := column_names(frame) or ()) == wanted:
        return frame
    found = find_columns(name, present, wanted)
    return frame.select(found) if hasattr(frame, "column_names") else frame[found]


def from_frame(name: str, frame: Any, wanted: tuple[Any, ...] | None) -> Source:
    frame = with_columns(name, frame, wanted)
    columns = column_names(frame) or ()
    source = Source(name, [_frame_values(name, frame, columns)], wanted or columns)
    source.categorical = categorical_columns(frame)
    return source


def _frame_values(name: str, frame: Any, columns: tuple[Any, ...]) -> NDArray[Any]:
    is_uniform = hasattr(frame, "to_numpy") and len(set(map(str, frame.dtypes))) <= 1
    if is_uniform and (array := frame.to_numpy()).dtype.kind in "biuf":
        return array
    arrays = [numeric_array(f"{name} column {c!r}", np.asarray(frame[c])) for c in columns]
    if not arrays or any(array.ndim != 1 for array in arrays):
        raise ValueError(f"{name} must have columns of numbers, with distinct names")
    return np.stack(arrays, dtype=max(working_type(array.dtype) for array in arrays)).T
