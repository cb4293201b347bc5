"""What algorithms ask of the data. Sparse matrices and Dask arrays answer the same questions."""

import contextlib
import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..kernels import tables
from ..kernels.arrays import parts_for, tasks_for
from . import fused, sampling, trimming
from .assigner import Assigner
from .blocks import Blocks
from .deadline import NEVER
from .ledger import Ledger
from .memory import require_memory
from .partition import Partition
from .sources import Source

LARGEST_FINITE = float(np.finfo(float).max)


class Table(Blocks):
    def like(self, rows: NDArray[Any]) -> "Table":
        """Other rows, in the user's coordinates, under the same settings."""
        table = Table(Source("X", [rows]), self.space, None, self.threads, self.trim)
        table.deadline = self.deadline
        return table

    def parked(self) -> Callable[[], "Table"]:
        """A way to get these rows again that holds no copy of them, and notices if they change."""
        if self.origin is None:  # a sample, which is a copy and cannot change
            sample = self.reweighted(self.weights)
            sample.source, sample.deadline = self.source.emptied(), NEVER
            return lambda: sample
        X, columns, checksum = self.origin, self.source.columns, self.checksum
        settings = self.space, self.weights, self.threads, self.trim
        return functools.partial(_reopened, X, columns, settings, checksum)

    def sample(self, size: int, rng: np.random.Generator, guide: Any = None) -> "Table":
        if guide is None:
            return self.sample_by(size, rng, None, None)
        labels = self.nearest(guide)
        return self.sample_by(size, rng, labels, self._inlier_costs(guide, labels))

    def sample_by(self, size: int, rng: np.random.Generator, labels: Any, costs: Any) -> "Table":
        sample = self.subset(*sampling.coreset(self.weights, self.n, size, rng, labels, costs))
        sample.trim = min(1.25 * self.trim, (1 + self.trim) / 2)  # it may hold more than its share
        return sample

    def for_seeding(self) -> "Table":
        """Rows that can be passed over k times."""
        return self

    def _inlier_costs(self, centers: NDArray[Any], labels: Any) -> NDArray[np.float64]:
        return trimming.inlier_costs(self.own_costs(centers, labels), self.weights, self.trim)

    def masses(self, centers: Any) -> NDArray[np.float64]:
        """Weight times cost to the nearest centre; or weight alone, given no centres."""
        if centers is None:
            return self.all_weights
        return sampling.bounded(self._inlier_costs(centers, self.nearest(centers)), self.weights)

    def draw(self, size: int, rng: np.random.Generator, centers: Any = None) -> NDArray[np.intp]:
        masses = self.masses(None if self.deadline.has_passed() else centers)
        return sampling.draw(masses if masses.any() else self.all_weights, rng.random(size))

    def cluster_weights(self, centers: NDArray[Any]) -> NDArray[Any]:
        return np.bincount(self.nearest(centers), self.all_weights, len(centers))

    def each(self, function: Callable[..., Any], *args: Any) -> list[Any]:
        """The results of `function(table, *args)` on each part that is held in one place."""
        return [function(self, *args)]

    def partition(self, centers: NDArray[Any], keep_bounds: bool = True) -> Partition:
        if keep_bounds and fused.suits(self, len(centers)):
            return fused.FusedPartition(fused.FusedAssigner(self, centers))
        return Partition(self.assigner(centers, keep_bounds))

    def assigner(self, centers: NDArray[Any], keep_bounds: bool) -> Assigner:
        return Assigner(self, centers, keep_bounds)

    def ledger(self, k: int) -> Ledger:
        return Ledger(self, k)

    def nearest(self, centers: NDArray[Any], cutoff: float = np.inf) -> NDArray[np.int32]:
        """Each row's nearest centre, or -1 if it costs more than the cut-off there."""
        labels = Assigner(self, centers, False).assign()
        if cutoff < np.inf:
            labels[self.own_costs(centers, labels) > cutoff] = -1
        return labels

    def in_one_cluster(self) -> NDArray[np.int32]:
        return np.zeros(self.n, np.int32)

    def predicted(self, centers: NDArray[Any], cutoff: float) -> NDArray[np.int32]:
        """`nearest`, with -1 too for a row that is infinitely far from every centre."""
        return self.nearest(centers, cutoff if self.space.degree else min(cutoff, LARGEST_FINITE))

    def replaced(self, values: Any, costs: Any, cutoff: float, fill: float) -> Any:
        """The values, with `fill` for each row that costs more than the cut-off."""
        return np.where(costs > cutoff, values.dtype.type(fill), values)

    def costliest(self, costs: Any, labels: Any, count: int) -> list[tuple[float, int, int]]:
        """The negated cost, number and label of the costliest rows that count, in that order."""
        rows = np.flatnonzero((costs > 0) & (labels >= 0) & (self.all_weights > 0))
        if len(rows) > count:
            rows = rows[costs[rows] >= np.partition(costs[rows], -count)[-count]]
        rows = rows[np.argsort(-costs[rows], kind="stable")[:count]]
        return [(-costs[row], self.source.first_row + int(row), labels[row]) for row in rows]

    def relabelled(self, labels: Any, changes: dict[int, int]) -> NDArray[np.int32]:
        labels = labels.copy()
        for row, label in changes.items():
            if 0 <= row - self.source.first_row < self.n:
                labels[row - self.source.first_row] = label
        return labels

    def compare(self, old: Any, new: Any, labels: Any, changed: Any) -> NDArray[np.float64]:
        """Each changed cluster's cost under its old centre, and under its new one: (2, k)."""
        totals = np.zeros((parts_for(self.n, 64 * len(new)), 2 * len(new)))
        for span, rows in self.blocks():
            both = self.operands(rows, old), self.operands(rows, new)
            job = *both, labels[span], self.weights_of(span), changed, totals
            self.space.run(tables.compare_centers, len(totals), self.threads_for(span, 32), *job)
        return totals.sum(axis=0).reshape(-1, 2).T

    def own_costs(self, centers: NDArray[Any], labels: NDArray[np.int32]) -> NDArray[np.float64]:
        """Each row's cost to the centre that its label names."""
        costs = np.empty(self.n)
        self._by_label(tables.own_costs, 16, centers, labels, costs)
        return costs

    def pick_halves(self, centers: NDArray[Any], labels: NDArray[np.int32]) -> tuple[Any, Any]:
        """Of 2 k centres, cluster c has c and c + k. Each row's nearer, and its cost there."""
        sides, costs = np.empty(self.n, np.int32), np.empty(self.n)
        self._by_label(tables.pick_halves, 32, centers, labels, sides, costs)
        return sides, costs

    def _by_label(self, kernel: Any, effort: int, centers: NDArray[Any], *by_row: Any) -> None:
        """Run a kernel on labels and outputs. A row takes about as long as `effort` centres do."""
        for span, rows in self.blocks():
            job = self.operands(rows, centers), *[array[span] for array in by_row]
            tasks = tasks_for(span.stop - span.start)
            self.space.run(kernel, tasks, self.threads_for(span, effort), *job)

    def total(self, costs: NDArray[np.float64]) -> float:
        """The weighted sum, in which a row of zero weight has no part even if it costs infinity."""
        if self.weights is None:
            return float(costs.sum())
        with np.errstate(all="ignore"):
            return float((costs * self.weights).sum(where=self.weights > 0))

    def distances(self, centers: NDArray[Any]) -> NDArray[Any]:
        """Shape (rows, centres)."""
        require_memory("the distances", (self.n, len(centers)), self.space.dtype)
        out = np.empty((self.n, len(centers)), self.space.dtype)
        for span, rows in self.blocks():
            tasks = tasks_for(span.stop - span.start, tables.TABLE_BLOCK)
            threads = self.threads_for(span, 4 * len(centers))
            self.run(tables.by_row, tasks, threads, self.operands(rows, centers), out[span])
        return out

    def by_center(self, centers: NDArray[Any], *, distances: bool = False) -> NDArray[Any]:
        """Costs or distances, of shape (centres, rows)."""
        parts, space = [], self.space
        for span, rows in self.blocks():
            parts.append(np.empty((len(centers), span.stop - span.start), space.dtype))
            tasks = tasks_for(span.stop - span.start, tables.TABLE_BLOCK)
            job = self.operands(rows, centers), distances, parts[-1]
            space.run(tables.by_center, tasks, self.threads_for(span, len(centers)), *job)
        return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=1)


def _reopened(X: Any, columns: Any, settings: Any, checksum: int | None) -> Table:
    from .opening import recognise

    with contextlib.suppress(ValueError):
        source, kind = recognise("X", X, columns)
        if source.shape[1] == settings[0].example.shape[1]:
            table = kind(source, *settings)
            if table.checksum == checksum:
                return table
    raise RuntimeError("X has changed since the fit, so this can no longer be computed")
