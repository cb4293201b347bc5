"""Keeps each cluster's member count, and the sums for its mean, in step with the labels."""

from abc import ABC, abstractmethod

import numpy as np

from ..aliases import Doubles, Labels, Points
from ..data.table import LocalTable, Table
from ..kernels import sums
from ..kernels.arrays import aligned_zeros, padded, parts_for
from ..thresholds import ROWS_PER_LEDGER


class Ledger(ABC):
    """`enter` sums the rows that moved, and `merge` adds the parts and finishes the means."""

    counted: Labels | None  # the labels as of the last commit

    def __init__(self, table: Table, k: int, keeps_sums: bool, parts: int) -> None:
        self.table, self.keeps_sums, self.parts = table, keeps_sums, parts
        columns = padded(table.space.width, sums.DOUBLES) if keeps_sums else 0
        columns *= 2 if table.space.has_gaps else 1
        ledgers = aligned_zeros((parts * k, sums.HEADER + 2 * columns), float)
        self.members, self.changed = np.zeros(k, np.int64), np.zeros(k, np.int64)
        self.tally = sums.Tally(ledgers, self.members, self.changed, int(table.space.has_gaps), 0)

    def hold(self, n_fixed: int) -> None:
        """So many clusters, the first, keep their centres: no rule hears that they changed."""
        self.tally = self.tally._replace(n_fixed=n_fixed)

    @abstractmethod
    def enter(self, labels: Labels) -> int:
        """Move the rows whose label differs from `counted`, and say how many have weight."""

    @abstractmethod
    def commit(self, labels: Labels) -> None:
        """Note that the sums now hold these labels."""

    @abstractmethod
    def clear(self) -> None:
        """Take every row out."""

    def rebuild(self, labels: Labels) -> None:
        """Sum the rows afresh under these labels, without committing them."""
        counted = self.counted
        self.clear()
        self.enter(labels)
        self.counted = counted

    def merge(self, labels: Labels, means: Points) -> bool:
        """Bring `members`, `changed` and the means up to date. Say if a cluster is empty."""
        team = self.table.threads.for_work(8 * self.tally.ledgers.size)
        report = self.table.space.kernels[sums.merge](len(means), team, self.tally, means)
        if report >= sums.IMPRECISE:
            self.rebuild(labels)
            return self.merge(labels, means)
        return report > 0


class LocalLedger(Ledger):
    table: LocalTable
    counted: Labels

    def __init__(
        self, table: LocalTable, k: int, keeps_sums: bool, parts: int, counted: Labels | None = None
    ) -> None:
        super().__init__(table, k, keeps_sums, parts)
        self.counted = np.full(table.n, -1, np.int32) if counted is None else counted

    def enter(self, labels: Labels) -> int:
        table, moved, kernel = self.table, 0, self.table.space.kernels[sums.follow_moves]
        for span, rows in table.blocks_that_differ(self.counted, labels):
            before, after, weights = self.counted[span], labels[span], table.weights_of(span)
            team = table.threads.for_work(table.work_of(len(after), 0))
            stripes = -(-team.working // self.parts)
            tasks = self.parts * stripes
            moved += kernel(tasks, team, rows, weights, before, after, self.tally, stripes)
        return moved

    def commit(self, labels: Labels) -> None:
        team = self.table.threads.for_work(4 * len(labels))
        if (tasks := team.working) > 1:
            self.table.space.kernels[sums.copy_labels](tasks, team, labels, self.counted, tasks)
        else:
            self.counted[:] = labels

    def clear(self) -> None:
        self.tally.ledgers[:] = 0
        self.counted = np.full(self.table.n, -1, np.int32)


class ChunkedLedger(Ledger):
    """Each chunk reports only the change in its sums."""

    counted = None

    def enter(self, labels: Labels) -> int:
        k, table = len(self.members), self.table
        changes = table.reduce(_add, _changes, k, self.keeps_sums, self.counted, labels)
        moved, self.tally.ledgers[:] = _add([(0, self.tally.ledgers), *changes])
        return moved

    def commit(self, labels: Labels) -> None:
        self.counted = labels

    def clear(self) -> None:
        self.tally.ledgers[:] = 0
        self.counted = None


def _changes(
    table: LocalTable, k: int, keeps_sums: bool, before: Labels | None, after: Labels
) -> tuple[int, Doubles]:
    ledger = LocalLedger(table, k, keeps_sums, 1, before)
    return ledger.enter(after), ledger.tally.ledgers


def _add(changes: list[tuple[int, Doubles]]) -> tuple[int, Doubles]:
    return sum(moved for moved, _ in changes), sums.combined([ledgers for _, ledgers in changes])


def ledger_for(table: Table, k: int, keeps_sums: bool) -> Ledger:
    if not isinstance(table, LocalTable):
        return ChunkedLedger(table, k, keeps_sums, 1)
    # The sums are dense, so for sparse rows even one part may be larger than the data.
    parts = parts_for(table.n, ROWS_PER_LEDGER * k) if table.is_dense else 1
    return LocalLedger(table, k, keeps_sums, parts)
