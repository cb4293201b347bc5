"""Reads the containers that rows come in, a chunk at a time, without copying the whole."""

import mmap
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .inputs import as_rows, numeric_array, working_type

_CHUNK_VALUES = 1 << 20


class Source:
    """Rows in the user's own units and types, as one or more arrays laid end to end."""

    def __init__(self, name: str, pieces: list[Any], columns: tuple[Any, ...] | None = None) -> None:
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
        rows = np.empty((len(indices), self.shape[1]), np.result_type(*{p.dtype for p in self.pieces}))
        owners = np.searchsorted(self.edges, indices, side="right") - 1
        for owner in np.unique(owners):
            rows[owners == owner] = self.pieces[owner][indices[owners == owner] - self.edges[owner]]
        return rows

    def bounds(self, weights: Any) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        low, high = np.full(self.shape[1], np.inf), np.full(self.shape[1], -np.inf)
        for start, chunk in self.chunks():
            rows = chunk if weights is None else chunk[weights[start : start + len(chunk)] > 0]
            if len(rows):
                low, high = np.minimum(low, rows.min(axis=0)), np.maximum(high, rows.max(axis=0))
        return low, high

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


def as_source(name: str, X: Any) -> Source:
    return Source(name, [as_rows(name, numeric_array(name, X))])
