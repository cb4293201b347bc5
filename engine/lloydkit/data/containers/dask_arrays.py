"""A Dask array or frame. Each operation runs the in-memory one on every chunk, where it lies.

Tasks are pure and single-threaded. Labels and bounds stay on the workers, so a lost worker costs
only the time to repeat the run on its chunks.
"""

import zlib
from collections.abc import Callable, Sequence
from typing import Any, Concatenate, NamedTuple

import dask
import dask.array as da
import numpy as np
from dask.delayed import Delayed
from numpy.typing import NDArray

from ...aliases import Doubles, Points, RowNumbers, Values
from ...thresholds import DASK_FAN_IN
from ..inputs import as_rows, numeric_array, require_real, require_weights, working_type
from ..layout import Layout
from ..source import Arrays, ChunkFunction, DenseSource
from ..space import Space
from ..table import Input, LocalTable, P, Scalar, T, Table
from .dask_graphs import chunks_of, compute, joined, persist
from .dense import DenseTable, table_like
from .frames import column_names, with_columns


class Held(NamedTuple):
    """A result for each chunk, which stays on its worker."""

    chunks: Sequence[Delayed]


class DaskSource(DenseSource):
    def __init__(self, name: str, X: da.Array, takes_gaps: bool) -> None:
        self._takes_gaps = takes_gaps
        require_real(name, X.dtype)
        X = as_rows(name, X[:, None] if X.ndim == 1 else X)
        X = X.rechunk({1: -1}) if len(X.chunks[1]) > 1 else X
        self.pieces, self.sizes = _filled_chunks(X)
        self.edges: list[int] = np.cumsum([0, *self.sizes]).tolist()
        self.name, self.shape = name, (self.edges[-1], X.shape[1])
        self.dtype = working_type(X.dtype)

    def calls(self, function: Callable[..., object], *args: object) -> list[Delayed]:
        """`function(first row, chunk, *args)` for each chunk. Dask arguments go by chunk."""
        count, task = len(self.sizes), dask.delayed(_call)
        by_chunk = [_by_chunk(arg, count) for arg in args]
        calls = zip(self.sizes, self.edges[:-1], self.pieces, *by_chunk, strict=True)
        return [
            task(function, self.name, (size, self.shape[1]), self._takes_gaps, *call)
            for size, *call in calls
        ]

    def take(self, indices: RowNumbers) -> Values:
        owners = np.searchsorted(self.edges, indices, side="right") - 1
        calls = self.calls(_pick, indices)
        picked = compute([calls[owner] for owner in np.unique(owners)])
        rows = np.concatenate([np.empty((0, self.shape[1]), self.dtype), *picked])
        return rows[np.argsort(np.argsort(owners, kind="stable"))]

    def map_chunks(self, function: ChunkFunction[T], weights: Doubles | None) -> list[T]:
        return compute(self.calls(function, weights))

    def as_weights(self, weights: object) -> Doubles | None:
        if weights is None:
            return None
        if not isinstance(weights, da.Array):
            return da.from_array(super().as_weights(weights), chunks=(self.sizes,))
        lazy: da.Array = weights
        if lazy.ndim == 1:
            lazy = joined(*_filled_chunks(lazy), (), lazy.dtype)
        if lazy.shape != self.shape[:1]:
            raise ValueError(f"weights must have shape {self.shape[:1]}, not {lazy.shape}")
        require_real("weights", lazy.dtype)
        lazy = lazy.astype(np.float64).rechunk((self.sizes,)).map_blocks(np.ascontiguousarray)
        if not any(compute(self.calls(_check_weights, lazy))):
            raise ValueError("weights are all zero; at least one must be positive")
        return lazy


def _by_chunk(argument: object, count: int) -> Sequence[object]:
    if isinstance(argument, Held):
        return argument.chunks
    return chunks_of(argument) if isinstance(argument, da.Array) else [argument] * count


def _filled_chunks(array: da.Array) -> tuple[list[Delayed], tuple[int, ...]]:
    """Those that have rows, or else the first; and how many rows each has."""
    chunks, sizes = chunks_of(array, optimize=True), array.chunks[0]
    if np.isnan(sizes).any():
        sizes = compute([dask.delayed(len)(chunk) for chunk in chunks])
    filled = np.flatnonzero(sizes).tolist() or [0]
    return [chunks[at] for at in filled], tuple(sizes[at] for at in filled)


def _call(
    function: Callable[..., T],
    name: str,
    shape: tuple[int, int],
    takes_gaps: bool,
    start: int,
    chunk: object,
    *args: object,
) -> T:
    return function(
        start, _as_declared(name, numeric_array(name, chunk, takes_gaps=takes_gaps), shape), *args
    )


def _as_declared(name: str, chunk: object, shape: tuple[int, ...]) -> Values:
    """Dask does not check what `map_blocks` returns, and kernels trust shapes."""
    rows = numeric_array(name, chunk)
    if rows.shape != shape:
        raise ValueError(
            f"a chunk of {name} has shape {rows.shape}, but its array declares {shape}"
        )
    return rows


def _pick(start: int, chunk: Values, indices: RowNumbers) -> Values:
    return chunk[indices[(start <= indices) & (indices < start + len(chunk))] - start]


def _check_weights(start: int, chunk: Values, weights: Doubles) -> bool:
    _as_declared("weights", weights, chunk.shape[:1])
    require_weights(weights, start)
    return bool(weights.any())


class _Opener:
    """Opens a chunk as a table, inside its task. Dask would take a tuple apart."""

    def __init__(self, name: str, space: Space, *, is_checked: bool) -> None:
        self.name, self.space, self.is_checked = name, space, is_checked

    def __call__(
        self,
        start: int,
        chunk: Values,
        weights: Doubles | None,
        function: Callable[..., T],
        *args: object,
    ) -> T:
        source = Arrays(self.name, [chunk])
        source.first_row = start
        return function(
            DenseTable(source, self.space, weights, defer_checks=self.is_checked), *args
        )


class DaskTable(Table):
    noun, is_local, is_dense = "a Dask array", False, True
    source: DaskSource

    def _open(self) -> None:
        self._opener = _Opener(self.source.name, self.space, is_checked=False)

    def check_values(self) -> int:
        checksums = np.array(self.each(_checksum))
        self._opener = _Opener(self.source.name, self.space, is_checked=True)
        return zlib.crc32(checksums.data)

    @classmethod
    def checks_in_passing(cls, space: Space) -> bool:
        return True  # until all have been checked, each task checks its own chunk

    def points(self, indices: RowNumbers) -> Points:
        return self.space.embed(self.source.name, self.source.take(indices))

    def subset(self, indices: RowNumbers, weights: Doubles | None) -> LocalTable:
        return table_like(self, self.source.take(indices), weights)

    def _tasks(self, function: Callable[..., object], *args: object) -> list[Delayed]:
        return self.source.calls(self._opener, self.weights, function, *args)

    def each(
        self, function: Callable[Concatenate[LocalTable, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> list[T]:
        return compute(self._tasks(function, *args))

    def by_row(
        self,
        like: NDArray[Scalar],
        function: Callable[Concatenate[LocalTable, P], NDArray[Scalar]],
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> NDArray[Scalar]:
        return joined(self._tasks(function, *args), self.source.sizes, like.shape[1:], like.dtype)

    def reduce(
        self,
        combine: Callable[[list[T]], T],
        function: Callable[Concatenate[LocalTable, P], T],
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> list[T]:
        tasks = self._tasks(function, *args)
        while len(tasks) > DASK_FAN_IN:
            starts = range(0, len(tasks), DASK_FAN_IN)
            tasks = [dask.delayed(combine)(tasks[at : at + DASK_FAN_IN]) for at in starts]
        return compute(tasks)

    def hold(
        self, function: Callable[Concatenate[LocalTable, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> Held:
        return Held(dask.persist(*self._tasks(function, *args), optimize_graph=False))

    def keep(self, values: NDArray[Scalar]) -> NDArray[Scalar]:
        return persist(values)


def _checksum(table: LocalTable) -> int | None:
    return table.checksum


def _frame_as_array(name: str, frame: "dask.dataframe.DataFrame") -> da.Array:
    kinds = frame.dtypes.items() if frame.ndim == 2 else [(frame.name, frame.dtype)]
    dtypes = []
    for column, declared in kinds:
        kind = getattr(getattr(declared, "categories", declared), "dtype", declared)
        if getattr(kind, "kind", "O") not in "biuf":
            raise ValueError(f"{name} column {column!r} must hold real numbers, not {kind}")
        dtypes.append(working_type(getattr(kind, "numpy_dtype", kind)))
    return frame.astype(max(dtypes, default=float)).to_dask_array()


def read(name: str, X: Any, layout: Layout) -> Input:
    columns, categories = column_names(X), {}
    if columns is not None:
        X, columns = with_columns(name, X, layout.columns), layout.columns or columns
        categories = dict.fromkeys(
            at for at, kind in enumerate(X.dtypes) if hasattr(kind, "ordered")
        )
    if hasattr(X, "to_dask_array"):
        X = _frame_as_array(name, X)
    elif not hasattr(X, "rechunk"):
        raise TypeError(f"{name} is a Dask collection, but neither an array nor a data frame")
    if layout.has_text:
        raise TypeError(f"the fit has columns of text, so {name} cannot be a Dask collection")
    source = DaskSource(name, X, layout.ignores_missing)
    source.columns, source.categories = columns, categories
    return Input(source, DaskTable)
