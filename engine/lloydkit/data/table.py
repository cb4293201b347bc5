"""Checked rows in a metric's space, served to the kernels one block at a time."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..kernels import tables
from ..kernels.arrays import BLOCK, NO_WEIGHTS, Operands, Rows, tasks_for, threads_for
from ..kernels.measure import OutOfRangeError
from . import magnitudes, sampling, trimming
from .assigner import Assigner
from .ledger import Ledger
from .memory import require_memory
from .partition import Partition
from .sources import Source
from .space import Space

_CONVERT_VALUES = 1 << 16  # small enough for a plugin's temporary arrays to stay in cache


class Table:
    """One array, or several, or a file. `weights` is None for all ones.

    `trim` is the share of the weight that partitions leave out as outliers. `is_checked` says that
    the values have passed the checks before, or will be checked as they are used.
    """

    is_local, is_sparse = True, False

    def __init__(
        self,
        source: Source,
        space: Space,
        weights: Any = None,
        threads: int = 1,
        trim: float = 0.0,
        *,
        is_checked: bool = False,
    ) -> None:
        self.source, self.space, self.weights = source, space, weights
        self.threads, self.trim, self.n = threads, trim, source.shape[0]
        self._held = self._hold()
        self.checksum = None if is_checked else self.survey()

    @staticmethod
    def require_supported(metric: Any, scale: Any, trim: float) -> None:
        """Refuse, before any work, the options that this kind of table cannot serve."""

    def _hold(self) -> list[tuple[slice, Rows]] | None:
        """Use the arrays in place, or convert one in memory once, or else convert on each pass."""
        source, space, pieces = self.source, self.space, self.source.pieces
        if len(pieces) == 1 and space.takes_as_is(pieces[0]) and not space.metric.domain:
            return [(slice(0, self.n), Rows(pieces[0]))]
        if all(map(space.takes_as_is, pieces)):
            for start, chunk in source.chunks(_CONVERT_VALUES) if space.metric.domain else ():
                space.embed(source.name, chunk, source.first_row + start)
            edges = source.edges
            return [(slice(*edges[i : i + 2]), Rows(p)) for i, p in enumerate(pieces) if len(p)]
        if not source.resident:
            return None
        require_memory(f"{source.name} as {space.dtype}", (self.n, space.width), space.dtype)
        points = np.empty((self.n, space.width), space.dtype)
        for start, chunk in source.chunks(_CONVERT_VALUES):
            points[start : start + len(chunk)] = space.embed(
                source.name, chunk, source.first_row + start
            )
        return [(slice(0, self.n), Rows(points))]

    def survey(self) -> float:
        total = 0.0
        for _, rows in self.blocks():
            is_safe, checksum = magnitudes.survey(self.space, rows.values, self.threads)
            total += checksum
            if not is_safe:
                self._diagnose()
        return total

    def _diagnose(self) -> None:
        name, space = self.source.name, self.space
        for start, chunk in self.source.chunks():
            start += self.source.first_row
            magnitudes.diagnose(
                space, name, chunk, space.embed(name, chunk, start), start, space.anchor
            )

    def run(self, kernel: Any, *args: Any) -> Any:
        """Run a kernel that checks its rows' range, and say where any that it refuses is."""
        try:
            return self.space.run(kernel, *args)
        except OutOfRangeError:
            self._diagnose()
            raise ValueError(
                f"the magnitude of {self.source.name} overflows {self.space.dtype}"
            ) from None

    def is_unchanged(self) -> bool:
        return self.checksum is None or repr(self.survey()) == repr(self.checksum)

    def blocks(self) -> Iterable[tuple[slice, Rows]]:
        """The same blocks on every pass, each with the rows that it covers."""
        return self._converted() if self._held is None else self._held

    def _converted(self) -> Iterator[tuple[slice, Rows]]:
        for start, chunk in self.source.chunks():
            points = self.space.embed(self.source.name, chunk, start)
            yield slice(start, start + len(chunk)), Rows(points)

    @property
    def matrix(self) -> NDArray[Any] | None:
        """All the points, if they lie in one dense array."""
        if self._held and len(self._held) == 1 and not len(self._held[0][1].starts):
            return self._held[0][1].values
        return None

    def points(self, indices: NDArray[Any]) -> NDArray[Any]:
        if (matrix := self.matrix) is not None:
            return matrix.take(indices, axis=0)
        return self.space.embed(self.source.name, self.source.take(indices))

    def like(self, rows: NDArray[Any]) -> "Table":
        """Other rows, in the user's coordinates, under the same settings."""
        return Table(Source("X", [rows]), self.space, None, self.threads, self.trim)

    def reweighted(self, weights: Any) -> "Table":
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), weights=weights)
        return twin

    def subset(self, indices: NDArray[Any], weights: NDArray[np.float64] | None) -> "Table":
        """Some rows, copied into memory and given new weights."""
        part = self.reweighted(weights)
        part._hold_subset(indices)
        part.source, part.n, part.checksum = self.source.subset(indices), len(indices), None
        return part

    def after(self, points: NDArray[Any], weights: NDArray[np.float64]) -> "Table":
        """These weighted points, followed by the table's own. It has no source of its own."""
        joined = self.reweighted(np.concatenate([weights, self.all_weights]))
        joined._hold_after(points)
        joined.n += len(points)
        return joined

    def _hold_subset(self, indices: NDArray[Any]) -> None:
        self._held = [(slice(0, len(indices)), Rows(self.points(indices)))]

    def _hold_after(self, points: NDArray[Any]) -> None:
        points = np.concatenate([points, *(rows.values for _, rows in self.blocks())])
        self._held = [(slice(0, len(points)), Rows(points))]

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
        masses = self.masses(centers)
        return sampling.draw(masses if masses.any() else self.all_weights, rng.random(size))

    def cluster_weights(self, centers: NDArray[Any]) -> NDArray[Any]:
        return np.bincount(self.nearest(centers), self.all_weights, len(centers))

    @property
    def all_weights(self) -> NDArray[np.float64]:
        return np.broadcast_to(1.0, self.n) if self.weights is None else self.weights

    @property
    def total_weight(self) -> float:
        return self.n if self.weights is None else float(self.weights.sum())

    def weights_of(self, span: slice) -> NDArray[np.float64]:
        return NO_WEIGHTS if self.weights is None else self.weights[span]

    def threads_for(self, span: slice, centers: int) -> int:
        work = (span.stop - span.start) * (centers + 8) * (self.space.width + 4)
        return threads_for(work, self.threads)

    def operands(self, rows: Rows, centers: NDArray[Any]) -> Operands:
        return self.space.operands(rows, centers)

    def each(self, function: Callable[..., Any], *args: Any) -> list[Any]:
        """The results of `function(table, *args)` on each part that is held in one place."""
        return [function(self, *args)]

    def partition(self, centers: NDArray[Any], keep_bounds: bool = True) -> Partition:
        return Partition(self, centers, keep_bounds)

    def assigner(self, centers: NDArray[Any], keep_bounds: bool) -> Assigner:
        return Assigner(self, centers, keep_bounds)

    def ledger(self, k: int) -> Ledger:
        return Ledger(self, k)

    def nearest(self, centers: NDArray[Any], cutoff: float = np.inf) -> NDArray[np.int32]:
        """Each row's nearest centre, or -1 if it costs more than the cut-off there."""
        if self.n <= 4 and len(centers) > 16 and self.space.degree and self.matrix is not None:
            # Too few rows to fill the lanes. Such a cost has the same bits with the roles swapped.
            labels = self.space.between(centers, self.matrix).argmin(axis=1).astype(np.int32)
        else:
            labels = Assigner(self, centers, False).assign()
        if cutoff < np.inf:
            labels[self.own_costs(centers, labels) > cutoff] = -1
        return labels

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
        totals = np.zeros((max(1, min(64, self.n // (64 * len(new)))), 2 * len(new)))
        for span, rows in self.blocks():
            both = self.operands(rows, old), self.operands(rows, new)
            job = *both, labels[span], self.weights_of(span), changed, totals
            self.space.run(tables.compare_centers, len(totals), self.threads_for(span, 32), *job)
        return totals.sum(axis=0).reshape(-1, 2).T

    def own_costs(self, centers: NDArray[Any], labels: NDArray[np.int32]) -> NDArray[np.float64]:
        """Each row's cost to the centre that its label names."""
        costs, space = np.empty(self.n), self.space
        for span, rows in self.blocks():
            job = self.operands(rows, centers), labels[span], costs[span]
            tasks = tasks_for(span.stop - span.start, BLOCK)
            space.run(tables.own_costs, tasks, self.threads_for(span, 16), *job)
        return costs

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
