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
_TABLE_VALUES = 1 << 18
_FAR = 1e150  # stands for an infinite distance, so that differences stay defined


class Swapping:
    """`distances(rows, among)` gives a table from the rows `among`, or from all, to the given rows.

    `points(rows)` gives them as centres. Only each row's two nearest medoids are kept.
    """

    resume = carried = None
    knows_cost, is_held_back = True, False

    def __init__(
        self,
        table: Table,
        distances: Callable[[Any, Any], NDArray[Any]],
        points: Callable[[Any], NDArray[Any]],
        medoids: NDArray[np.intp],
    ) -> None:
        self.table, self._distances, self._points, self.n_distances = table, distances, points, 0
        self.weights = np.array(table.all_weights)
        self.candidates = np.flatnonzero(self.weights)
        self.labels, self._runners_up = np.zeros((2, table.n), np.int32)
        self._nearest, self._second = np.empty(table.n), np.empty(table.n)
        self._cursor = self._idle = 0  # the next batch, and the batches since the last swap
        self._adopt(medoids)

    def _measure(self, rows: NDArray[np.intp], among: Any = None) -> NDArray[Any]:
        self.n_distances += (self.table.n if among is None else len(among)) * len(rows)
        return self._distances(rows, among)

    def _adopt(self, medoids: NDArray[np.intp]) -> None:
        self.medoids, self.centers = medoids.copy(), self._points(medoids)
        self._rank(np.arange(self.table.n))

    def _rank(self, rows: NDArray[np.intp]) -> None:
        """Find these rows' two nearest medoids afresh."""
        size = max(_TABLE_VALUES // max(len(self.medoids), self.centers.shape[1]), BATCH)
        for start in range(0, len(rows), size):
            some = rows[start : start + size]
            table = np.minimum(self._measure(self.medoids, some), _FAR, dtype=np.float64)
            numbers = np.arange(len(some))
            for labels, distances in (self.labels, self._nearest), (self._runners_up, self._second):
                labels[some] = best = table.argmin(axis=1)
                distances[some] = table[numbers, best]
                table[numbers, best] = 2 * _FAR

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
        batches = -(-len(self.candidates) // BATCH)
        for _ in range(batches):
            if self._idle == batches or self.table.deadline.has_passed():
                break
            offered = self.candidates[
                self._cursor :: batches
            ]  # spread out, in case rows are sorted
            self._cursor, self._idle = (self._cursor + 1) % batches, self._idle + 1
            distances = self._measure(offered)
            while self._swap(offered, distances):
                self._idle = 0
        self.centers, changed = self._points(self.medoids), np.flatnonzero(medoids != self.medoids)
        moved = max(int(np.count_nonzero((labels != self.labels)[self.candidates])), len(changed))
        shift = 0.0
        for start in range(0, len(changed), BATCH):
            some = changed[start : start + BATCH]
            shift = max(shift, self._measure(medoids[some], self.medoids[some]).diagonal().max())
        return moved, float(shift)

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
        self.medoids[out] = offered[best]
        has_lost = (self.labels == out) | (self._runners_up == out)
        self._rank(np.flatnonzero(has_lost | (column <= self._second)))
        return True

    def settle(self) -> None:
        """The labels are always those of the medoids."""
