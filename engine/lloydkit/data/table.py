"""Checked rows in a metric's space, served to the kernels one block at a time."""

import copy
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..kernels import tables
from ..kernels.arrays import BLOCK, NO_WEIGHTS, Rows, tasks_for, threads_for
from . import magnitudes, sampling
from .assigner import Assigner
from .partition import Partition
from .sources import Source
from .space import Space

_CONVERT_VALUES = 1 << 16  # small enough for a plugin's temporary arrays to stay in cache


class Table:
    """One array, or several, or a file. `weights` is None for all ones.

    `trim` is the share of the weight that partitions leave out as outliers.
    """

    def __init__(
        self,
        source: Source,
        space: Space,
        weights: NDArray[np.float64] | None = None,
        threads: int = 1,
        trim: float = 0.0,
    ) -> None:
        self.source, self.space, self.weights = source, space, weights
        self.threads, self.trim, self.n = threads, trim, source.shape[0]
        self._held = self._hold()
        self.checksum = self._survey()

    def _hold(self) -> list[tuple[slice, Rows]] | None:
        """Use the arrays in place, or convert one in memory once, or else convert on each pass."""
        source, space, pieces = self.source, self.space, self.source.pieces
        if not space.changes_rows and all(_is_ready(piece, space.dtype) for piece in pieces):
            for start, chunk in source.chunks(_CONVERT_VALUES) if space.metric.domain else ():
                space.embed(source.name, chunk, start)
            edges = source.edges
            return [(slice(*edges[i : i + 2]), Rows(p)) for i, p in enumerate(pieces) if len(p)]
        if not source.resident:
            return None
        points = np.empty((self.n, space.width), space.dtype)
        for start, chunk in source.chunks(_CONVERT_VALUES):
            points[start : start + len(chunk)] = space.embed(source.name, chunk, start)
        return [(slice(0, self.n), Rows(points))]

    def _survey(self) -> float:
        total = 0.0
        for _, rows in self.blocks():
            is_safe, checksum = magnitudes.survey(self.space, rows.values, self.threads)
            total += checksum
            if not is_safe:
                for start, chunk in self.source.chunks():
                    points = self.space.embed(self.source.name, chunk, start)
                    magnitudes.diagnose(self.space, self.source.name, chunk, points, start)
        return total

    def is_unchanged(self) -> bool:
        return repr(self._survey()) == repr(self.checksum)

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

    def subset(self, indices: NDArray[Any], weights: NDArray[np.float64] | None) -> "Table":
        """Some rows, copied into memory and given new weights."""
        part = copy.copy(self)
        part.source, part.weights, part.n = self.source.subset(indices), weights, len(indices)
        part._held = [(slice(0, part.n), Rows(self.points(indices)))]
        return part

    def sample(self, size: int, rng: np.random.Generator, guide: Any = None) -> "Table":
        labels = None if guide is None else self.nearest(guide)
        costs = None if labels is None else self.own_costs(guide, labels)
        return self.subset(*sampling.coreset(self.weights, self.n, size, rng, labels, costs))

    def draw(self, size: int, rng: np.random.Generator, centers: Any = None) -> NDArray[np.intp]:
        masses = weights = np.ones(self.n) if self.weights is None else self.weights
        if centers is not None:
            masses = sampling.bounded(self.own_costs(centers, self.nearest(centers)), weights)
        return sampling.draw(masses if masses.any() else weights, rng.random(size))

    def cluster_weights(self, centers: NDArray[Any]) -> NDArray[np.float64]:
        return np.bincount(self.nearest(centers), self.weights, len(centers)).astype(np.float64)

    def weights_of(self, span: slice) -> NDArray[np.float64]:
        return NO_WEIGHTS if self.weights is None else self.weights[span]

    def threads_for(self, span: slice, centers: int) -> int:
        work = (span.stop - span.start) * (centers + 8) * (self.space.width + 4)
        return threads_for(work, self.threads)

    def partition(self, centers: NDArray[Any]) -> Partition:
        return Partition(self, centers)

    def nearest(self, centers: NDArray[Any]) -> NDArray[np.int32]:
        labels = np.zeros(self.n, np.int32)
        Assigner(self, centers, keep_bounds=False).assign(labels)
        return labels

    def own_costs(self, centers: NDArray[Any], labels: NDArray[np.int32]) -> NDArray[np.float64]:
        """Each row's cost to the centre that its label names."""
        costs, space = np.empty(self.n), self.space
        for span, rows in self.blocks():
            job = space.operands(rows, centers), labels[span], costs[span]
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
        out, space = np.empty((self.n, len(centers)), self.space.dtype), self.space
        for span, rows in self.blocks():
            tasks = tasks_for(span.stop - span.start, tables.TABLE_BLOCK)
            threads = self.threads_for(span, 4 * len(centers))
            space.run(tables.by_row, tasks, threads, space.operands(rows, centers), out[span])
        return out

    def by_center(self, centers: NDArray[Any], *, distances: bool = False) -> NDArray[Any]:
        """Costs or distances, of shape (centres, rows)."""
        parts, space = [], self.space
        for span, rows in self.blocks():
            parts.append(np.empty((len(centers), span.stop - span.start), space.dtype))
            tasks = tasks_for(span.stop - span.start, tables.TABLE_BLOCK)
            job = space.operands(rows, centers), distances, parts[-1]
            space.run(tables.by_center, tasks, self.threads_for(span, len(centers)), *job)
        return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=1)


def _is_ready(piece: Any, dtype: np.dtype[Any]) -> bool:
    return piece.dtype == dtype and piece.flags.c_contiguous and piece.flags.aligned
