"""Keeps each cluster's member count, and the sums for its mean, in step with the labels."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ..kernels import sums
from ..kernels.arrays import aligned_zeros, padded, parts_for

if TYPE_CHECKING:
    from .table import Table


class Ledger:
    def __init__(
        self, table: "Table", k: int, parts: int | None = None, counted: Any = None
    ) -> None:
        self.table = table
        columns = padded(table.space.width, sums.DOUBLES) * (table.space.metric.center == "mean")
        # So few parts that their sums stay far smaller than the data.
        self.parts = parts or parts_for(table.n, 512 * k)
        ledgers = aligned_zeros((self.parts * k, sums.HEADER + 2 * columns), float)
        counts = np.zeros((2, k), int)
        self.tally = sums.Tally(ledgers, counts[0], counts[1])
        self.members, self.changed = self.tally.members, self.tally.changed
        self._team = table.threads.for_work(4 * table.n)
        # The labels as of the last commit.
        self.counted: Any = self._nowhere() if counted is None else counted

    def _nowhere(self) -> Any:
        return np.full(self.table.n, -1, np.int32)

    def commit(self, labels: NDArray[np.int32]) -> None:
        """Note that the sums now hold these labels."""
        if (tasks := self._team.working) > 1:
            self.table.space.kernels[sums.copy_labels](
                tasks, self._team, labels, self.counted, tasks
            )
        else:
            self.counted[:] = labels

    def clear(self) -> None:
        self.tally.ledgers[:], self.counted = 0, self._nowhere()

    def rebuild(self, labels: NDArray[np.int32]) -> None:
        """Sum the rows afresh under these labels, without committing them."""
        counted = self.counted
        self.clear()
        self.enter(labels)
        self.counted = counted

    def enter(self, labels: NDArray[np.int32]) -> int:
        """Move the rows whose label differs from `counted`, and say how many there were."""
        table, moved = self.table, 0
        for span, rows in table.blocks_that_differ(self.counted, labels):
            before, after = self.counted[span], labels[span]
            team = table.threads.for_work(table.work_of(len(after), 0))
            stripes = -(-team.working // self.parts)
            job = rows, table.weights_of(span), before, after, self.tally, stripes
            moved += table.space.kernels[sums.follow_moves](self.parts * stripes, team, *job)
        return moved

    def merge(self, labels: NDArray[np.int32], means: NDArray[Any]) -> bool:
        """Bring `members`, `changed` and the means up to date. Say if a cluster is empty."""
        team = self.table.threads.for_work(8 * self.tally.ledgers.size)
        report = self.table.space.kernels[sums.merge](len(means), team, self.tally, means)
        if report >= sums.SPOILT:
            self.rebuild(labels)
            return self.merge(labels, means)
        return report > 0
