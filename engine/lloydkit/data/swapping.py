"""The state of a k-medoids run, whose update is one sweep of eager swaps."""

import itertools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..kernels.arrays import BATCH, parts_for
from ..kernels.swaps import score_swaps
from .space import limits
from .table import Table

_EXHAUSTIVE = 1 << 21  # distances to look up, below which every set of medoids is tried
_FAR = 1e150  # stands for an infinite distance, so that differences stay defined


class Swapping:
    """`distances(rows)` gives a (n, len(rows)) table; `points(rows)` gives them as centres."""

    respawn = None

    def __init__(
        self,
        table: Table,
        distances: Callable[[Any], NDArray[Any]],
        points: Callable[[Any], NDArray[Any]],
        medoids: NDArray[np.intp],
    ) -> None:
        self.table, self._distances, self._points, self.n_distances = table, distances, points, 0
        self.weights = np.array(table.all_weights)
        self.candidates = np.flatnonzero(self.weights)
        self.labels = np.zeros(table.n, np.int32)
        self._nearest, self._second = np.empty(table.n), np.empty(table.n)
        self._cursor = self._idle = 0  # the next batch, and the batches since the last swap
        self._adopt(medoids)

    def _measure(self, rows: NDArray[np.intp]) -> NDArray[Any]:
        self.n_distances += self.table.n * len(rows)
        return self._distances(rows)

    def _adopt(self, medoids: NDArray[np.intp]) -> None:
        self.medoids, self.centers = medoids.copy(), self._points(medoids)
        self._to_medoids = np.minimum(self._measure(medoids), _FAR, dtype=np.float64)
        self._rank(slice(None))

    def _rank(self, rows: Any) -> None:
        table = self._to_medoids[rows].copy()
        labels, numbers = table.argmin(axis=1), np.arange(len(table))
        self.labels[rows], self._nearest[rows] = labels, table[numbers, labels]
        table[numbers, labels] = _FAR
        self._second[rows] = table.min(axis=1)

    def cost(self) -> float:
        return float((self._nearest * self.weights).sum())

    def try_all(self) -> None:
        """Start from the optimum, if the problem is so small that it can simply be looked for."""
        k, count = len(self.medoids), len(self.candidates)
        if k <= count <= 1024 and math.comb(count, k) * k * self.table.n <= _EXHAUSTIVE:
            sets = np.array(list(itertools.combinations(range(count), k)))
            nearest = np.minimum(
                self._measure(self.candidates).T[sets].min(axis=1), _FAR, dtype=float
            )
            self._adopt(self.candidates[sets[np.argmin((nearest * self.weights).sum(axis=1))]])

    def step(self) -> tuple[int, float]:
        """Offer each row as a medoid, until all have been offered since the last swap."""
        labels, medoids = self.labels.copy(), self.medoids.copy()
        before, batches = self._to_medoids.copy(), -(-len(self.candidates) // BATCH)
        for _ in range(batches):
            if self._idle == batches:
                break
            offered = self.candidates[
                self._cursor :: batches
            ]  # spread out, in case rows are sorted
            self._cursor, self._idle = (self._cursor + 1) % batches, self._idle + 1
            distances = self._measure(offered)
            while self._swap(offered, distances):
                self._idle = 0
        self.centers, changed = self._points(self.medoids), np.flatnonzero(medoids != self.medoids)
        moved = max(int(np.count_nonzero(labels != self.labels)), len(changed))
        return moved, float(before[self.medoids[changed], changed].max(initial=0))

    def _swap(self, offered: NDArray[np.intp], distances: NDArray[Any]) -> bool:
        table, k = self.table, len(self.medoids)
        changes = np.empty((parts_for(table.n, 8 * k, 16), (k + 1) * BATCH))
        job = distances, self.weights, self.labels, self._nearest, self._second, changes
        table.space.kernels[score_swaps](len(changes), table.threads.for_work(512 * table.n), *job)
        totals = changes.sum(axis=0).reshape(k + 1, BATCH)[:, : len(offered)]
        totals = np.where(np.isin(offered, self.medoids), np.inf, totals[:k] + totals[k])
        out, best = divmod(int(totals.argmin()), len(offered))
        if not totals[out, best] < -64 * limits(np.dtype(float))[0] * self.cost():
            return False
        column = np.minimum(distances[:, best], _FAR, dtype=np.float64)
        affected = np.minimum(self._to_medoids[:, out], column) <= self._second
        self.medoids[out], self._to_medoids[:, out] = offered[best], column
        self._rank(affected)
        return True

    def settle(self) -> None:
        """The labels are always those of the medoids."""
