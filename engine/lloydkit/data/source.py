"""Rows in the user's own units and types, read a chunk at a time and never copied whole."""

import functools
import mmap
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from types import MappingProxyType
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from ..aliases import Columns, Doubles, FloatType, RowNumbers, Scalar, Values
from ..compiler.kernel import plain
from ..kernels.arrays import NO_WEIGHTS, padded
from ..kernels.column_statistics import WIDTH, column_bounds
from ..thresholds import CHUNK_VALUES, OVERVIEW_LEAST_ROWS, OVERVIEW_VALUES
from .features import Axes, Features
from .inputs import as_weights, numeric_array, require_finite, working_type
from .layout import Categories
from .strata import sample_by_weight

T = TypeVar("T")
ChunkFunction = Callable[[int, Values, Doubles | None], T]  # of its first row, it and its weights


class Source(ABC):
    name: str  # what messages call it
    shape: tuple[int, int]
    dtype: FloatType  # the working type
    columns: Columns | None = None
    categories: Categories = MappingProxyType({})
    whole_numbers: tuple[int, ...] = ()  # the places of a frame's columns of integers
    features: Features | None = None  # if it was a cube: the axes that make up a row,
    row_axes: Axes | None = None  # and the others
    index: object = None  # that of a pandas frame
    has_gaps = False  # whether NaN has been found in it, and is to be ignored
    row_shape: tuple[int, ...] | None = None  # if the rows were matrices before they were made flat
    first_row = 0  # its number in the whole, if this is one chunk of a Dask array

    @abstractmethod
    def take(self, indices: RowNumbers) -> Values:
        """Dense copies of these rows."""

    def as_weights(self, weights: object) -> Doubles | None:
        return as_weights(weights, self.shape[0])

    def in_place(self, values: NDArray[Scalar]) -> NDArray[Scalar]:
        """Results for each row, in the shape that the rows lay in."""
        return self.row_axes.by_row(values) if self.row_axes else values

    def bounds(self, weights: Doubles | None) -> tuple[Doubles, Doubles]:
        """The lowest and highest value in each column, over the rows of positive weight."""
        rows = self.take(np.arange(self.shape[0]))
        return bounds_of(_chunk_bounds(self.has_gaps, 0, rows, weights))


class DenseSource(Source):
    """One that can be gone through as dense chunks."""

    @property
    def in_memory(self) -> Values | None:
        """The rows, if they are one array in memory, of which a converted copy would fit too."""
        return None

    @abstractmethod
    def map_chunks(self, function: ChunkFunction[T], weights: Doubles | None) -> list[T]: ...

    def bounds(self, weights: Doubles | None) -> tuple[Doubles, Doubles]:
        return bounds_of(*self.map_chunks(functools.partial(_chunk_bounds, self.has_gaps), weights))

    def overview(self, weights: Doubles | None) -> tuple[Values, Doubles | None]:
        """All the rows and their weights if they are in memory, or else a weighted sample."""
        if (rows := self.in_memory) is not None:
            return rows, weights
        share = max(OVERVIEW_VALUES // self.shape[1], OVERVIEW_LEAST_ROWS) / self.shape[0]
        parts = self.map_chunks(functools.partial(_chunk_sample, share), weights)
        samples, stands_for = zip(*parts, strict=True)
        return np.concatenate(samples), np.concatenate(stands_for)


def _chunk_sample(
    share: float, start: int, chunk: Values, weights: Doubles | None
) -> tuple[Values, Doubles]:
    size, rng = int(share * len(chunk)) + 1, np.random.default_rng(start)
    rows, stands_for = sample_by_weight(weights, len(chunk), size, rng)
    return chunk[rows], stands_for


def _chunk_bounds(
    has_gaps: bool, start: int, chunk: Values, weights: Doubles | None
) -> tuple[Doubles, Doubles]:
    require_finite("X", chunk, start, has_gaps=has_gaps)
    rows, width = np.ascontiguousarray(chunk, working_type(chunk.dtype)), chunk.shape[1]
    bounds = np.repeat([[np.inf], [-np.inf]], padded(width, WIDTH), axis=1)
    plain(rows.dtype)[column_bounds](rows, NO_WEIGHTS if weights is None else weights, bounds)
    return bounds[0, :width], bounds[1, :width]


def bounds_of(*parts: tuple[Doubles, Doubles]) -> tuple[Doubles, Doubles]:
    """Both are 0 for a column with no value."""
    lows, highs = zip(*parts, strict=True)
    low, high = np.min(lows, axis=0), np.max(highs, axis=0)
    return np.where(low <= high, low, 0), np.where(low <= high, high, 0)


class Arrays(DenseSource):
    """One or more arrays laid end to end, in memory or mapped from files."""

    def __init__(self, name: str, pieces: list[Values], columns: Columns | None = None) -> None:
        self.name, self.pieces, self.columns = name, pieces, columns
        self.edges, self.dtype = [0], working_type(pieces[0].dtype)
        for piece in pieces:
            self.edges.append(self.edges[-1] + len(piece))
            if piece.dtype != self.dtype:
                self.dtype = max(self.dtype, working_type(piece.dtype))
        self.shape = self.edges[-1], pieces[0].shape[1]

    @property
    def in_memory(self) -> Values | None:
        base: object = self.pieces[0]
        while isinstance(base, np.ndarray):
            base = base.base
        return None if len(self.pieces) > 1 or isinstance(base, mmap.mmap) else self.pieces[0]

    def as_weights(self, weights: object) -> Doubles | None:
        """They may come as the rows do, with an array for each piece."""
        if isinstance(weights, list | tuple) and weights and np.ndim(weights[0]) == 1:
            parts = [numeric_array("weights", part) for part in weights if len(part)]
            ends = set(np.cumsum([len(part) for part in parts]).tolist())
            if len(self.pieces) > 1 and ends != set(self.edges[1:]):
                raise ValueError(f"weights must have an array as long as each of {self.name}")
            weights = np.concatenate(parts) if len(parts) < self.shape[0] else weights
        return super().as_weights(weights)

    def chunks(self, values: int = CHUNK_VALUES) -> Iterator[tuple[int, Values]]:
        """Each with the number of its first row."""
        size = max(values // self.shape[1], 1)
        for first, piece in zip(self.edges, self.pieces, strict=False):
            for start in range(0, len(piece), size):
                yield first + start, piece[start : start + size]

    def map_chunks(self, function: ChunkFunction[T], weights: Doubles | None) -> list[T]:
        return [
            function(start, chunk, None if weights is None else weights[start : start + len(chunk)])
            for start, chunk in self.chunks()
        ]

    def take(self, indices: RowNumbers) -> Values:
        if len(self.pieces) == 1:
            return _rows_of(self.pieces[0], indices)
        dtype = np.result_type(*{piece.dtype for piece in self.pieces})
        rows = np.empty((len(indices), self.shape[1]), dtype)
        order = np.argsort(indices, kind="stable")  # quick, as they mostly rise already
        rising = indices[order]
        stops = rising.searchsorted(self.edges).tolist()
        for piece, first, start, stop in zip(
            self.pieces, self.edges, stops, stops[1:], strict=False
        ):
            if start < stop:
                rows[order[start:stop]] = _rows_of(piece, rising[start:stop] - first)
        return rows


def _rows_of(piece: Values, indices: RowNumbers) -> Values:
    """`take` is quicker, but would copy an array of any other order whole."""
    return np.asarray(piece).take(indices, axis=0) if piece.flags.c_contiguous else piece[indices]


class Subset(Source):
    """Some rows of another source, which are fetched only if they are asked for."""

    def __init__(self, whole: Source, indices: RowNumbers) -> None:
        self.name, self.columns, self.dtype = whole.name, whole.columns, whole.dtype
        self.whole, self.indices, self.has_gaps = whole, indices, whole.has_gaps
        self.shape = len(indices), whole.shape[1]

    def take(self, indices: RowNumbers) -> Values:
        return self.whole.take(self.indices[indices])


def in_whole(source: Source) -> RowNumbers:
    """The numbers that its rows have in the source that it was first taken from."""
    if isinstance(source, Subset):
        return in_whole(source.whole)[source.indices]
    return np.arange(source.shape[0])
