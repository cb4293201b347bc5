"""A Dask array as a table. Each operation runs the in-memory one on every chunk, where it lies.

Tasks are pure and single-threaded. Labels stay on the workers, and those of one iteration depend
only on a chunk and the centres, so a lost worker costs one pass over its chunks.
"""

import zlib
from collections.abc import Callable
from operator import attrgetter
from typing import Any

import dask
import dask.array as da
import numpy as np
from numpy.typing import NDArray

from ..kernels.sums import combined
from . import sampling
from .assigner import Assigner
from .centers import require_mean
from .chunks import chunks_of, compute, joined, persist
from .inputs import as_rows, numeric_array, require_real, require_weights, working_type
from .ledger import Ledger
from .sources import Source, categorical_columns, column_names, with_columns
from .table import Table

_SEEDING_ROWS = 16_384
_FAN_IN = 8  # partial sums that one task adds


def _calls(function: Callable[..., Any], source: "DaskSource", *args: Any) -> list[Any]:
    """`function(first row, chunk, *args)` for each chunk. Dask arguments go by chunk."""
    task, columns = dask.delayed(_call), [source.edges[:-1], source.pieces]
    for arg in args:
        if isinstance(arg, da.Array):
            columns.append(chunks_of(arg))
        else:
            columns.append([arg] * len(source.sizes))
    calls = zip(source.sizes, *columns, strict=True)
    return [task(function, source.name, (size, source.shape[1]), *call) for size, *call in calls]


def _call(function: Any, name: str, shape: Any, start: int, chunk: Any, *args: Any) -> Any:
    return function(start, _as_declared(name, chunk, shape), *args)


def _as_declared(name: str, chunk: Any, shape: tuple[int, ...]) -> NDArray[Any]:
    """Dask does not check what `map_blocks` returns, and kernels trust shapes."""
    chunk = numeric_array(name, chunk)
    if chunk.shape != shape:
        raise ValueError(
            f"a chunk of {name} has shape {chunk.shape}, but its array declares {shape}"
        )
    return chunk


def _as_array(name: str, X: Any) -> Any:
    if not hasattr(X, "to_dask_array"):
        if not hasattr(X, "rechunk"):
            raise TypeError(f"{name} is a Dask collection, but neither an array nor a data frame")
        return X
    kinds = X.dtypes.items() if X.ndim == 2 else [(X.name, X.dtype)]
    dtypes = []
    for column, kind in kinds:
        kind = getattr(getattr(kind, "categories", kind), "dtype", kind)
        if getattr(kind, "kind", "O") not in "biuf":
            raise ValueError(f"{name} column {column!r} must hold real numbers, not {kind}")
        dtypes.append(working_type(getattr(kind, "numpy_dtype", kind)))
    return X.astype(max(dtypes, default=float)).to_dask_array()


def _filled_chunks(array: Any) -> tuple[list[Any], tuple[int, ...]]:
    """Those that have rows, or else the first; and how many rows each has."""
    chunks, sizes = chunks_of(array, optimize=True), array.chunks[0]
    if np.isnan(sizes).any():
        sizes = compute([dask.delayed(len)(chunk) for chunk in chunks])
    filled = np.flatnonzero(sizes).tolist() or [0]
    return [chunks[at] for at in filled], tuple(sizes[at] for at in filled)


class DaskSource(Source):
    resident = False

    def __init__(self, name: str, X: Any, wanted: Any = None) -> None:
        columns = column_names(X)
        if columns is not None:
            X, columns = with_columns(name, X, wanted), wanted or columns
            self.categorical = categorical_columns(X)
        X = _as_array(name, X)
        require_real(name, X.dtype)
        X = as_rows(name, X[:, None] if X.ndim == 1 else X)
        X = X.rechunk({1: -1}) if len(X.chunks[1]) > 1 else X
        chunks, self.sizes = _filled_chunks(X)
        self.name, self.columns, self.pieces = name, columns, chunks
        self.edges = np.cumsum([0, *self.sizes]).tolist()
        self.shape, self.dtype = (self.edges[-1], X.shape[1]), working_type(X.dtype)
        self._given_type = X.dtype

    @property
    def given(self) -> Any:
        return joined(self.pieces, self.sizes, self.shape[1:], self._given_type)

    def take(self, indices: NDArray[Any]) -> NDArray[Any]:
        owners = np.searchsorted(self.edges, indices, side="right") - 1
        calls = _calls(_pick, self, indices)
        wanted = [calls[owner] for owner in np.unique(owners)]
        rows = np.concatenate([np.empty((0, self.shape[1]), self.dtype), *compute(wanted)])
        return rows[np.argsort(np.argsort(owners, kind="stable"))]

    def map_chunks(self, function: Callable[..., Any], weights: Any, *args: Any) -> list[Any]:
        return compute(_calls(function, self, weights, *args))

    def as_weights(self, weights: Any) -> Any:
        if weights is None:
            return None
        if not isinstance(weights, da.Array):
            return da.from_array(super().as_weights(weights), chunks=(self.sizes,))
        if weights.ndim == 1:
            weights = joined(*_filled_chunks(weights), (), weights.dtype)
        if weights.shape != self.shape[:1]:
            raise ValueError(f"weights must have shape {self.shape[:1]}, not {weights.shape}")
        require_real("weights", weights.dtype)
        weights = weights.astype(np.float64).rechunk((self.sizes,)).map_blocks(np.ascontiguousarray)
        if not any(self.map_chunks(_check_weights, weights)):
            raise ValueError("weights are all zero; at least one must be positive")
        return weights


def _pick(start: int, chunk: Any, indices: NDArray[Any]) -> Any:
    return chunk[indices[(start <= indices) & (indices < start + len(chunk))] - start]


def _check_weights(start: int, chunk: Any, weights: Any) -> bool:
    require_weights(_as_declared("weights", weights, chunk.shape[:1]), start)
    return bool(weights.any())


def _on_chunk(start: int, chunk: Any, weights: Any, setting: Any, function: Any, *args: Any) -> Any:
    source = Source(setting.name, [chunk])
    source.first_row = start
    return function(Table(source, setting.space, weights, is_checked=setting.is_checked), *args)


class _Setting:
    """What every task needs to open its chunk."""

    def __init__(self, name: str, space: Any, *, is_checked: bool = False) -> None:
        self.name, self.space, self.is_checked = name, space, is_checked


class DaskTable(Table):
    is_local = False
    source: DaskSource

    @staticmethod
    def require_supported(metric: Any, scale: Any, trim: float) -> None:
        require_mean(metric, "a fit of a Dask array is reduced across chunks")
        if trim:
            raise ValueError("trim ranks all rows, which cannot be reduced across Dask's chunks")

    @staticmethod
    def checks_in_passing(space: Any) -> bool:
        return True  # each task checks its own chunk

    def _hold(self) -> None:
        # Until a survey has passed, each task checks its own chunk.
        self._setting = _Setting(self.source.name, self.space)

    def survey(self) -> int:
        checksum = zlib.crc32(np.array(self.each(Table.survey)).data)
        self._setting = _Setting(self.source.name, self.space, is_checked=True)
        return checksum

    def tasks(self, function: Callable[..., Any], *args: Any) -> list[Any]:
        return _calls(_on_chunk, self.source, self.weights, self._setting, function, *args)

    def each(self, function: Callable[..., Any], *args: Any) -> list[Any]:
        return compute(self.tasks(function, *args))

    def _by_row(self, dtype: Any, tail: tuple[int, ...], function: Any, *args: Any) -> Any:
        return joined(self.tasks(function, *args), self.source.sizes, tail, dtype)

    def nearest(self, centers: NDArray[Any], cutoff: float = np.inf) -> Any:
        return self._by_row(np.int32, (), Table.nearest, centers, cutoff)

    def in_one_cluster(self) -> Any:
        return self._by_row(np.int32, (), Table.in_one_cluster)

    def own_costs(self, centers: NDArray[Any], labels: Any) -> Any:
        return self._by_row(np.float64, (), Table.own_costs, centers, labels)

    def distances(self, centers: NDArray[Any]) -> Any:
        return self._by_row(self.space.dtype, (len(centers),), Table.distances, centers)

    def relabelled(self, labels: Any, changes: dict[int, int]) -> Any:
        return persist(self._by_row(np.int32, (), Table.relabelled, labels, changes))

    def replaced(self, values: Any, costs: Any, cutoff: float, fill: float) -> Any:
        return self._by_row(values.dtype, (), Table.replaced, values, costs, cutoff, fill)

    @property
    def total_weight(self) -> float:
        return self.n if self.weights is None else sum(self.each(attrgetter("total_weight")))

    @property
    def n_weighted(self) -> int:
        if self._n_weighted is None:
            is_plain = self.weights is None
            self._n_weighted = self.n if is_plain else sum(self.each(attrgetter("n_weighted")))
        return self._n_weighted

    def total(self, costs: Any) -> float:
        return sum(self.each(Table.total, costs))

    def compare(self, old: Any, new: Any, labels: Any, changed: Any) -> NDArray[np.float64]:
        return np.sum(self.each(Table.compare, old, new, labels, changed.copy()), axis=0)

    def cluster_weights(self, centers: NDArray[Any]) -> NDArray[np.float64]:
        return np.sum(self.each(Table.cluster_weights, centers), axis=0)

    def costliest(self, costs: Any, labels: Any, count: int) -> list[tuple[float, int, int]]:
        return sorted(
            row for rows in self.each(Table.costliest, costs, labels, count) for row in rows
        )

    def subset(self, indices: NDArray[Any], weights: Any) -> Table:
        return self.like(self.source.take(indices)).reweighted(weights)

    def sample_by(self, size: int, rng: np.random.Generator, labels: Any, costs: Any) -> Table:
        parts = self.each(_sample, size / self.n, rng.integers(2**63), labels, costs)
        numbers, rows, weights = map(np.concatenate, zip(*parts, strict=True))
        sample = self.like(rows).reweighted(weights)
        sample.source.indices = numbers
        return sample

    def _inlier_costs(self, centers: NDArray[Any], labels: Any) -> Any:
        return self.own_costs(centers, labels)

    def for_seeding(self) -> Table:
        return self.sample(_SEEDING_ROWS, np.random.default_rng(0), self.space.anchor)

    def draw(self, size: int, rng: np.random.Generator, centers: Any = None) -> NDArray[np.intp]:
        centers = None if self.deadline.has_passed() else centers
        parts = self.each(_draw, size, rng.integers(2**63), centers)
        masses, rows = map(np.array, zip(*parts, strict=True))
        if not masses.any():
            return self.draw(size, rng)
        return rows[sampling.draw(masses, rng.random(size)), np.arange(size)]

    def assigner(self, centers: NDArray[Any], keep_bounds: bool) -> Assigner:
        return _DaskAssigner(self, centers, keep_bounds=False)

    def ledger(self, k: int) -> Ledger:
        return _DaskLedger(self, k, parts=1)


def _sample(table: Table, share: float, seed: int, labels: Any, costs: Any) -> tuple[Any, ...]:
    size, rng = int(share * table.n) + 16, np.random.default_rng([seed, table.source.first_row])
    rows, weights = sampling.coreset(table.weights, table.n, size, rng, labels, costs)
    return table.source.first_row + rows, table.source.take(rows), weights


def _draw(table: Table, size: int, seed: int, centers: Any) -> tuple[float, Any]:
    masses, rng = table.masses(centers), np.random.default_rng([seed, table.source.first_row])
    return masses.sum(), table.source.first_row + sampling.draw(masses, rng.random(size))


class _DaskAssigner(Assigner):
    """It keeps no bounds: moving them between tasks would cost about as much as they save."""

    table: DaskTable

    def assign(self, labels: Any = None) -> Any:
        self.n_distances += self.table.n * len(self.centers)
        return persist(self.table.nearest(self.centers))


def _moves(table: Table, k: int, before: Any, after: Any) -> tuple[int, Any]:
    ledger = Ledger(table, k, parts=1, counted=before)
    return ledger.enter(after), ledger.tally.ledgers


def _add(*reports: tuple[int, Any]) -> tuple[int, Any]:
    counts, ledgers = zip(*reports, strict=True)
    return sum(counts), combined(list(ledgers))


class _DaskLedger(Ledger):
    table: DaskTable

    def _nowhere(self) -> None:
        return None

    def commit(self, labels: Any) -> None:
        self.counted = labels

    def enter(self, labels: Any) -> int:
        reports = self.table.tasks(_moves, len(self.members), self.counted, labels)
        while len(reports) > _FAN_IN:
            reports = [
                dask.delayed(_add)(*reports[i : i + _FAN_IN])
                for i in range(0, len(reports), _FAN_IN)
            ]
        moved, self.tally.ledgers[:] = _add((0, self.tally.ledgers), *compute(reports))
        return moved
