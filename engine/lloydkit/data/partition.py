"""The state of one run: centres, labels, and the two steps that improve them."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from . import centers as center_rules
from .assigner import Assigner
from .ledger import Ledger

if TYPE_CHECKING:
    from .table import Table


class Partition:
    def __init__(self, table: "Table", centers: NDArray[Any]) -> None:
        self.table, self.centers = table, centers
        self.nearest = self.labels = np.zeros(table.n, np.int32)
        self.cutoff = np.inf
        self.assigner = Assigner(table, centers, keep_bounds=True)
        self.ledger = Ledger(table, len(centers), with_sums=table.space.metric.center == "mean")
        self._means = centers
        self._is_settled = False  # whether the labels are those that the centres imply
        self._costs: NDArray[np.float64] | None = None

    @property
    def n_distances(self) -> int:
        return self.assigner.n_distances

    def assign(self) -> int:
        """Label each row by its nearest centre, refill empty clusters, and count the moves."""
        ledger = self.ledger
        moved, has_empty = self._relabel()
        if has_empty and (refills := self._refills()):
            self.labels = self.labels.copy()
            self.labels[list(refills.values())] = list(refills)
            moved = int(np.count_nonzero(self.labels != ledger.counted))
            ledger.restart(self.labels)
            ledger.merge(self.labels, self._means)
            self._is_settled, self._costs = False, None
        np.copyto(ledger.counted, self.labels)
        return moved

    def _relabel(self) -> tuple[int, bool]:
        self.assigner.assign(self.nearest)
        self.labels, self._costs, self._is_settled = self.nearest, None, True
        self._means = self.centers.copy()
        return self.ledger.enter(self.labels), self.ledger.merge(self.labels, self._means)

    def _refills(self) -> dict[int, int]:
        """For each empty cluster, the costliest row of positive weight that another can spare."""
        costs, weights, members = self.point_costs(), self.table.weights, self.ledger.members.copy()
        usable = (costs > 0) & (self.labels >= 0)
        rows = np.flatnonzero(usable if weights is None else usable & (weights > 0))
        if len(rows) > len(members):  # each cluster withholds at most one row, so k are enough
            rows = rows[costs[rows] >= np.partition(costs[rows], -len(members))[-len(members)]]
        refills, empty = {}, np.flatnonzero(members == 0).tolist()[::-1]
        for row in rows[np.argsort(-costs[rows], kind="stable")[: len(members)]]:
            if empty and members[self.labels[row]] > 1:
                members[self.labels[row]] -= 1
                refills[empty.pop()] = int(row)
        return refills

    def update(self) -> float:
        """Move each centre to the best place for its members. Return the farthest move."""
        return self.move_to(center_rules.improved(self, self._means))

    def move_to(self, centers: NDArray[Any]) -> float:
        shift = self.assigner.move_to(centers)
        if shift > 0 or not np.array_equal(centers, self.centers):
            self._is_settled, self._costs = False, None
        self.centers, metric = centers, self.table.space.metric
        distance = shift ** (1 / metric.power)
        return float(metric.finish(distance)) if metric.finish else distance

    def settle(self) -> None:
        """Make the labels those of the centres, putting each empty cluster's centre on a row."""
        # Every round lowers the cost; the limit is for a metric under which that is not so.
        for rounds_left in range(2 * len(self.centers), -1, -1):
            if self._is_settled:
                return
            has_empty = self._relabel()[1]
            np.copyto(self.ledger.counted, self.labels)
            if has_empty and rounds_left and (refills := self._refills()):
                centers = self.centers.copy()
                centers[list(refills)] = self.table.points(np.array(list(refills.values())))
                self.move_to(centers)

    def point_costs(self) -> NDArray[np.float64]:
        """Each row's unweighted cost, under the present labels and centres."""
        if self._costs is None:
            self._costs = self.table.own_costs(self.centers, self.labels)
        return self._costs

    def cost(self) -> float:
        return self.table.total(self.point_costs())

    def occupied(self) -> int:
        return int(np.count_nonzero(self.ledger.members))
