"""An array, a memory map, or a list of them."""

from collections.abc import Iterable, Iterator

import numpy as np

from ...aliases import Doubles, Labels, Points, RowNumbers, Values
from ...kernels.arrays import BATCH, Rows, aligned_zeros, tasks_for
from ...kernels.spans import copy_rows
from ...thresholds import (
    COMPILED_CONVERT_VALUES,
    CONVERT_VALUES,
    JOIN_LEAST_PIECES,
    JOIN_MOST_VALUES,
    JOIN_PIECE_VALUES,
    LEAST_SHARED_COPY,
)
from .. import magnitudes
from ..conversion import Converter
from ..inputs import as_rows, numeric_array
from ..layout import PLAIN, Layout
from ..memory import require_memory
from ..source import Arrays
from ..space import Space
from ..table import Block, Input, LocalTable, Table
from .cells import as_text, read_mixed


class DenseTable(LocalTable):
    """It uses arrays in place, or converts one in memory once, or else converts on each pass."""

    noun, is_dense = "an array", True

    def _open(self) -> None:
        source, space = self._arrays, self.space
        self._held: list[Block] | None = None
        self._converter: Converter | None = None
        self._has_passed = False  # whether all the rows have been through the checks of `embed`
        self.n_pieces = len(source.pieces)
        if self.n_pieces == 1 and space.takes_as_is(source.pieces[0]) and not space.metric.domain:
            self._hold(source.pieces[0])
        elif all(map(space.takes_as_is, source.pieces)):
            for start, chunk in source.chunks(CONVERT_VALUES) if space.metric.domain else ():
                self._embed(start, chunk)
            spans = map(slice, source.edges, source.edges[1:])
            self._held = [
                (span, Rows(piece)) for span, piece in zip(spans, source.pieces, strict=True)
            ]
            if self.n_pieces == 1:
                self._hold(source.pieces[0])
        else:
            is_large = self.n * space.width >= COMPILED_CONVERT_VALUES
            if is_large and all(Converter.suits(space, piece) for piece in source.pieces):
                self._converter = Converter(space.scaling, space.n_columns, self.threads)
            if source.in_memory is not None:
                self._hold(self._all_converted())

    def _all_converted(self) -> Points:
        source, space = self._arrays, self.space
        require_memory(f"{source.name} as {space.dtype}", (self.n, space.width), space.dtype)
        points = np.empty((self.n, space.width), space.dtype)
        if self._converter:
            return self._converter.write(source.pieces[0], points)
        for start, chunk in source.chunks(CONVERT_VALUES):
            points[start : start + len(chunk)] = self._embed(start, chunk)
        return points

    @property
    def _arrays(self) -> Arrays:
        assert isinstance(self.source, Arrays)  # a subset holds its points, which are checked
        return self.source

    def _embed(self, start: int, chunk: Values) -> Points:
        return self.space.embed(self.source.name, chunk, self.source.first_row + start)

    def _hold(self, points: Values) -> None:
        self.matrix, self.n_pieces = points, 1  # type: ignore[assignment]  # of the working type
        self._held = [(slice(0, len(points)), Rows(points))]

    def _hold_subset(self, indices: RowNumbers) -> None:
        self._hold(self.points(indices))

    def _hold_after(self, points: Points) -> None:
        self._hold(np.concatenate([points, *(rows.values for _, rows in self.blocks())]))

    @classmethod
    def checks_in_passing(cls, space: Space) -> bool:
        return space.degree is not None

    def _locate_bad_value(self) -> None:
        source, space = self.source, self.space
        for start, chunk in source.chunks() if isinstance(source, Arrays) else ():
            points, first = self._embed(start, chunk), source.first_row + start
            magnitudes.locate_bad_value(space, source.name, chunk, points, first, space.anchor)

    def blocks(self) -> Iterable[Block]:
        return self._converted() if self._held is None else self._held

    def _converted(self) -> Iterator[Block]:
        for start, chunk in self._arrays.chunks():
            if self._converter:
                points = self._converter.write(chunk, np.empty(chunk.shape, self.space.dtype))
            elif self._has_passed:
                points = self.space.embed_again(self._as_working_type(chunk))
            else:
                points = self._embed(start, chunk)
            yield slice(start, start + len(chunk)), Rows(points)
        self._has_passed = True

    def _as_working_type(self, rows: Values) -> Points:
        dtype = self.space.dtype
        if rows.dtype == np.float16 and rows.flags.c_contiguous:  # which NumPy is slow to widen
            return Converter(None, self.space.n_columns, self.threads).write(
                rows, np.empty(rows.shape, dtype)
            )
        return np.asarray(rows, dtype, order="C")

    def blocks_that_differ(
        self, before: Labels, after: Labels
    ) -> Iterable[tuple[slice | RowNumbers, Rows]]:
        """Where few rows have moved, this spares converting the rest."""
        if self._held is not None:
            return self._held
        rows, size = np.flatnonzero(before != after), 1 + CONVERT_VALUES // self.space.width
        if 2 * len(rows) > self.n:
            return self._converted()
        parts = np.split(rows, range(size, len(rows), size))
        return ((part, Rows(self.points(part))) for part in parts if len(part))

    def points(self, indices: RowNumbers) -> Points:
        if self.matrix is not None:
            return self._copy_of(self.matrix, indices)
        rows = self.source.take(indices)
        if self._converter and Converter.suits(self.space, rows):
            return self._converter.write(rows, np.empty(rows.shape, self.space.dtype))
        if self._has_passed:
            return self.space.embed_again(self._as_working_type(rows))
        return self.space.embed(self.source.name, rows)

    def _copy_of(self, matrix: Points, indices: RowNumbers) -> Points:
        size = len(indices) * matrix.shape[1]
        if size < LEAST_SHARED_COPY or not 0 <= indices.min() <= indices.max() < len(matrix):
            return matrix.take(indices, axis=0)
        out = aligned_zeros((len(indices), matrix.shape[1]), matrix.dtype, np.empty)
        rows, team = np.ascontiguousarray(indices, np.int64), self.threads.for_work(16 * size)
        self.space.kernels[copy_rows](tasks_for(len(rows), BATCH), team, matrix, rows, out)
        return out


def table_like(other: Table, rows: Values, weights: Doubles | None = None) -> DenseTable:
    """Rows in the user's coordinates, in the space of another table."""
    source = Arrays("X", [rows])
    source.has_gaps = other.space.has_gaps
    return DenseTable(source, other.space, weights, other.threads)


def read_array(name: str, X: object, layout: Layout = PLAIN) -> Input:
    if (mixed := as_text(X)) is not None or (layout.categories and layout.has_text):
        cells = np.asarray(X, object) if mixed is None else mixed
        return Input(read_mixed(name, as_rows(name, cells), layout), DenseTable)
    rows = as_rows(name, numeric_array(name, X, takes_gaps=layout.ignores_missing))
    return Input(Arrays(name, [rows]), DenseTable)


def read_pieces(name: str, X: object, layout: Layout) -> Input | None:
    """A list of arrays, such as one for each file. Empty ones are skipped."""
    if not isinstance(X, list | tuple) or not X or not isinstance(X[0], np.ndarray):
        return None
    if not any(np.ndim(item) == 2 or np.size(item) == 0 for item in X):
        return None  # a list of rows, which are one-dimensional and never empty
    arrays = (
        numeric_array(f"{name}[{i}]", array, takes_gaps=layout.ignores_missing)
        for i, array in enumerate(X)
    )
    pieces = [as_rows(name, array) for array in arrays]
    filled = [piece for piece in pieces if len(piece)] or pieces[:1]
    for i, piece in enumerate(pieces):
        if len(piece) and piece.shape[1] != filled[0].shape[1]:
            raise ValueError(
                f"{name}[{i}] has {piece.shape[1]} columns, not {filled[0].shape[1]} as before"
            )
    size, most = sum(piece.size for piece in filled), JOIN_PIECE_VALUES * len(filled)
    if len(filled) > JOIN_LEAST_PIECES and size < min(most, JOIN_MOST_VALUES):
        filled = [np.concatenate(filled, dtype=Arrays(name, filled).dtype)]
    return Input(Arrays(name, filled), DenseTable)
