"""The state of a k-medoids run, whose update is one pass of eager swaps."""

import itertools
import math
from typing import Protocol

import numpy as np

from ..aliases import Points, RowNumbers
from ..data.completion import centers_at
from ..data.costs import distances
from ..data.table import LocalTable
from ..deadline import Deadline
from ..kernels.arrays import BATCH, parts_for
from ..kernels.swaps import score_swaps
from ..thresholds import EXHAUSTIVE_LOOKUPS, EXHAUSTIVE_ROWS, TABLE_VALUES
from .state import State

_FAR = 1e150  # stands for an infinite distance, so that differences stay defined
_LEAST_GAIN = 64 * float(np.finfo(float).eps)  # of the cost; less may be rounding


class RowDistances(Protocol):
    """The distances between a table's own rows."""

    table: LocalTable

    def to_rows(self, rows: RowNumbers, among: RowNumbers | None = None) -> Points:
        """From the rows `among`, or from all, to each of these: one column for each."""

    def as_centers(self, rows: RowNumbers) -> Points: ...


class Measured:
    """Those that the metric gives."""

    def __init__(self, table: LocalTable) -> None:
        self.table = table
        # Every row is offered in every pass, so its gaps are filled just once.
        self._completed = centers_at(table, np.arange(table.n)) if table.space.has_gaps else None

    def to_rows(self, rows: RowNumbers, among: RowNumbers | None = None) -> Points:
        origins = self.table if among is None else self.table.subset(among, None)
        return distances(origins, self.as_centers(rows))

    def as_centers(self, rows: RowNumbers) -> Points:
        return self.table.points(rows) if self._completed is None else self._completed[rows]


class Swapping(State):
    """It keeps each row's two nearest medoids, and no table of distances."""

    table: LocalTable

    def __init__(self, between: RowDistances, medoids: RowNumbers, deadline: Deadline) -> None:
        self.table, self._between, self._deadline = between.table, between, deadline
        self.n_distances = 0
        self.weights = np.array(self.table.all_weights)
        self.candidates = np.flatnonzero(self.weights)
        self.labels, self._second_labels = np.zeros((2, self.table.n), np.int32)
        self._nearest, self._second = np.empty((2, self.table.n))
        self._next_batch = self._batches_since_swap = 0
        self._adopt(medoids)

    @property
    def knows_cost(self) -> bool:
        return True

    def _measure(self, rows: RowNumbers, among: RowNumbers | None = None) -> Points:
        self.n_distances += (self.table.n if among is None else len(among)) * len(rows)
        return self._between.to_rows(rows, among)

    def _adopt(self, medoids: RowNumbers) -> None:
        self.medoids, self.centers = medoids.copy(), self._between.as_centers(medoids)
        self._rank(np.arange(self.table.n))

    def _rank(self, rows: RowNumbers) -> None:
        """Find these rows' two nearest medoids afresh."""
        size = max(TABLE_VALUES // max(len(self.medoids), self.centers.shape[1]), BATCH)
        for start in range(0, len(rows), size):
            some = rows[start : start + size]
            table = np.minimum(self._measure(self.medoids, some), _FAR, dtype=np.float64)
            numbers = np.arange(len(some))
            for labels, found in (self.labels, self._nearest), (self._second_labels, self._second):
                labels[some] = best = table.argmin(axis=1)
                found[some] = table[numbers, best]
                table[numbers, best] = 2 * _FAR

    def cost(self) -> float:
        return float((self._nearest * self.weights).sum())

    def try_all(self) -> None:
        """Start from the optimum, if the problem is so small that it can simply be looked for."""
        k, count = len(self.medoids), len(self.candidates)
        if (
            k <= count <= EXHAUSTIVE_ROWS
            and math.comb(count, k) * k * self.table.n <= EXHAUSTIVE_LOOKUPS
        ):
            sets = np.array(list(itertools.combinations(range(count), k)))
            nearest = np.minimum(
                self._measure(self.candidates).T[sets].min(axis=1), _FAR, dtype=float
            )
            self._adopt(self.candidates[sets[np.argmin((nearest * self.weights).sum(axis=1))]])

    def update(self) -> float:
        """Offer each row as a medoid, until all have been offered since the last swap."""
        labels, medoids = self.labels.copy(), self.medoids.copy()
        batches = -(-len(self.candidates) // BATCH)
        for _ in range(batches):
            if self._batches_since_swap == batches or self._deadline.has_passed():
                break
            offered = self.candidates[self._next_batch :: batches]  # spread, as rows may be sorted
            self._next_batch = (self._next_batch + 1) % batches
            self._batches_since_swap += 1
            to_offered = self._measure(offered)
            while self._swap(offered, to_offered):
                self._batches_since_swap = 0
        self.centers = self._between.as_centers(self.medoids)
        changed = np.flatnonzero(medoids != self.medoids)
        relabelled = np.count_nonzero((labels != self.labels)[self.candidates])
        self.moved = max(int(relabelled), len(changed))
        shift = 0.0
        for start in range(0, len(changed), BATCH):
            some = changed[start : start + BATCH]
            shift = max(shift, self._measure(medoids[some], self.medoids[some]).diagonal().max())
        return float(shift)

    def _swap(self, offered: RowNumbers, to_offered: Points) -> bool:
        """Make the best swap of a medoid for one of these rows, if it lowers the cost."""
        table, k = self.table, len(self.medoids)
        changes = np.empty((parts_for(table.n, 8 * k, 16), (k + 1) * BATCH))
        team = table.threads.for_work(512 * table.n)
        table.space.kernels[score_swaps](
            len(changes),
            team,
            to_offered,
            self.weights,
            self.labels,
            self._nearest,
            self._second,
            changes,
        )
        totals = changes.sum(axis=0).reshape(k + 1, BATCH)[:, : len(offered)]
        totals = np.where(np.isin(offered, self.medoids), np.inf, totals[:k] + totals[k])
        out, best = divmod(int(totals.argmin()), len(offered))
        if not totals[out, best] < -_LEAST_GAIN * self.cost():
            return False
        column = np.minimum(to_offered[:, best], _FAR, dtype=np.float64)
        self.medoids[out] = offered[best]
        has_lost = (self.labels == out) | (self._second_labels == out)
        self._rank(np.flatnonzero(has_lost | (column <= self._second)))
        return True
