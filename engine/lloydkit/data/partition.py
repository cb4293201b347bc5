"""The state of one k-means run: centres, labels, and the steps that improve them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import triangle, trimming
from .assigner import Assigner
from .membership import Membership


class Partition(Membership):
    carried = None

    def __init__(self, assigner: Assigner) -> None:
        super().__init__(assigner.table, assigner.centers)
        self.assigner, self.cutoff = assigner, np.inf
        self._nearest: Any = None  # the labels before trimming and refilling
        self._is_settled = False  # whether the labels are those that the centres imply
        self._costs: Any = None
        self._cost: float | None = None

    @staticmethod
    def resume(table: Any, centers: NDArray[Any], carried: None) -> "Partition":
        return table.partition(centers)

    @property
    def knows_cost(self) -> bool:
        return self.table.deadline.has_cut_short

    @property
    def n_distances(self) -> int:
        return self.assigner.n_distances

    def step(self) -> tuple[int, float]:
        return self.assign(), self.update()

    def assign(self) -> int:
        """Label each row by its nearest centre, refill empty clusters, and count the moves."""
        moved, has_empty = self._relabel()
        if has_empty and (refills := self._refills()):
            labels = self.table.relabelled(self.labels, refills)
            moved = self.table.n_weighted
            if self.ledger.counted is not None:
                moved = sum(self.table.each(_count_moves, self.ledger.counted, labels))
            self.ledger.clear()
            self.adopt(labels)
            self._unsettle()
        self.ledger.commit(self.labels)
        return moved

    def update(self) -> float:
        """Move each centre to the best place for its members. Return the farthest move."""
        return self._move_to(self.improved())

    def label(self) -> bool:
        """Label each row by its nearest centre, and no more. Say whether a cluster is empty."""
        has_empty = self._relabel()[1]
        self.ledger.commit(self.labels)
        return has_empty

    def settle(self) -> None:
        """Make the labels those of the centres, putting each empty cluster's centre on a row."""
        # Every round lowers the cost; the limit is for a metric under which that is not so.
        for rounds_left in range(2 * len(self.centers), -1, -1):
            if self._is_settled:
                break
            if self.label() and rounds_left and (refills := self._refills()):
                centers = self.centers.copy()
                centers[list(refills.values())] = self.table.points(np.array(list(refills)))
                self._move_to(centers)
        self.assigner.release()

    def confirm(self) -> None:
        """Label the rows again without pruning, if that rests on a claim that is not proven."""
        if not self.assigner.prunes or not triangle.is_only_claimed(self.table.space):
            return
        pruned = self._nearest.copy()
        self._unsettle()
        self.settle()  # the bounds are gone, so it measures every distance
        triangle.require_same_labels(self.table, self.centers, pruned, self._nearest)

    def _relabel(self) -> tuple[int, bool]:
        table = self.table
        self._unsettle()
        labels = self._nearest = self.assigner.assign(self._nearest)
        if table.trim:
            self._costs = table.own_costs(self.centers, labels)
            self.cutoff = trimming.cutoff(self._costs, table.weights, table.trim)
            labels = np.where(self._costs > self.cutoff, -1, labels)
        self._is_settled = True
        return self.adopt(labels)

    def _refills(self) -> dict[int, int]:
        """The costliest rows that clusters can spare, each with the empty cluster it fills."""
        members, refills = self.ledger.members.copy(), {}
        empty = np.flatnonzero(members == 0).tolist()[::-1]
        # Each cluster withholds at most one row, so k candidates are enough.
        for _, row, label in self.table.costliest(self.point_costs(), self.labels, len(members)):
            if empty and members[label] > 1:
                members[label] -= 1
                refills[row] = empty.pop()
        return refills

    def _move_to(self, centers: NDArray[Any]) -> float:
        shift = self.assigner.move_to(centers)
        if shift > 0 or centers.tobytes() != self.centers.tobytes():
            self._unsettle()
        self.centers = centers
        return self.table.space.as_distances(shift)

    def _unsettle(self) -> None:
        self._is_settled, self._costs, self._cost = False, None, None

    def point_costs(self) -> NDArray[np.float64]:
        """Each row's unweighted cost, under the present labels and centres."""
        if self._costs is None:
            labels = self.labels
            labels = np.where(labels < 0, self._nearest, labels) if self.table.trim else labels
            self._costs = self.table.own_costs(self.centers, labels)
        return self._costs

    def cost(self) -> float:
        if self._cost is None:
            costs = self.point_costs()
            self._cost = self.table.total(
                np.where(self.labels < 0, 0, costs) if self.table.trim else costs
            )
        return self._cost

    def stand_in(self, size: int, rng: np.random.Generator) -> "Partition":
        """This partition if it is small and in memory, or else its centres on a weighted sample."""
        if self.table.is_local and self.table.n <= 2 * size:
            return self
        size = min(size, max(self.table.n // 6, 4096))  # the sample is a copy, and must stay small
        costs = (
            np.minimum(self.point_costs(), self.cutoff) if self.table.trim else self.point_costs()
        )
        state = self.table.sample_by(size, rng, self._nearest, costs).partition(self.centers)
        state.label()
        return state


def _count_moves(table: Any, before: NDArray[np.int32], after: NDArray[np.int32]) -> int:
    return int(np.count_nonzero((before != after) & (table.all_weights > 0)))
