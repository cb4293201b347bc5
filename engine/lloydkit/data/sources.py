"""Reads the containers that rows come in, a chunk at a time, without copying the whole."""

import mmap
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import scaling
from .inputs import as_rows, as_weights, numeric_array, working_type

_CHUNK_VALUES = 1 << 19


class Source:
    """Rows in the user's own units and types, as one or more arrays laid end to end."""

    indices: NDArray[Any]  # only for a subset: its rows' numbers in the whole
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


def from_frame(name: str, frame: Any, wanted: tuple[Any, ...] | None) -> Source:
    """A pandas or Polars frame. Given the columns of a fit, take those by name."""
    columns = tuple(frame.columns)
    if wanted is not None and columns != wanted:
        if missing := [column for column in wanted if column not in columns]:
            raise ValueError(f"{name} lacks the columns {missing}, which the fit used")
        frame, columns = frame[list(wanted)], wanted
    if len(set(map(str, frame.dtypes))) <= 1 and (array := frame.to_numpy()).dtype.kind in "biuf":
        return Source(name, [array], columns)
    arrays = [numeric_array(f"{name} column {c!r}", frame[c].to_numpy()) for c in columns]
    if not arrays or any(array.ndim != 1 for array in arrays):
        raise ValueError(f"{name} must have columns of numbers, with distinct names")
    dtype = max(working_type(array.dtype) for array in arrays)
    return Source(name, [np.stack(arrays, dtype=dtype).T], columns)
