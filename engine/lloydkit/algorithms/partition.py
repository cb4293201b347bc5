"""The state of one k-means run: an assignment and a centre rule, taking turns."""

import numpy as np

from ..aliases import Doubles, Labels, Points
from ..assign.assignment import Assignment
from ..centers.clusters import Clusters
from ..centers.rule import CenterRule, Impasse
from ..data import triangle
from ..data.completion import centers_at
from ..data.costs import LIKE_LABELS
from ..data.table import LocalTable
from ..deadline import NEVER, Deadline
from .outcome import Outcome
from .state import State


class Partition(State):
    def __init__(
        self, assignment: Assignment, rule: CenterRule, deadline: Deadline = NEVER, n_fixed: int = 0
    ) -> None:
        self.assignment, self.rule = assignment, rule
        self.table, self.centers = assignment.table, assignment.centers
        self.clusters = Clusters(self.table, len(self.centers), rule.keeps_sums, deadline, n_fixed)
        self.carried, self._has_empty = assignment.prices, False
        self._is_labelled = False  # whether the labels are those that the centres imply
        self._point_costs: Doubles | None = None
        self._cost: float | None = None

    def assign(self) -> None:
        self.assigned_to = None
        self._relabel()
        if self.rule.is_rough and self.moved == 0:  # labels rest only if they do at exact centres
            self._finish_centers()
            self.assigned_to = self.centers
            self._relabel()

    def _finish_centers(self) -> None:
        self._move_to(self.rule.finish(self.clusters, self.centers))

    def _relabel(self) -> None:
        self._note_change()
        self.labels, self.carried = self.assignment.assign(), self.assignment.prices
        self.moved, self._has_empty = self.clusters.adopt(self.labels, self.centers)
        self._is_labelled = True

    def refill(self) -> None:
        """An empty cluster takes the costliest row that another can spare."""
        ledger, table = self.clusters.ledger, self.table
        if self._has_empty and (refills := self._refills()):
            self.labels = table.keep(table.by_row(LIKE_LABELS, _relabelled, self.labels, refills))
            self.moved = sum(table.each(_count_moves, ledger.counted, self.labels))
            ledger.clear()
            self.clusters.adopt(self.labels, self.centers)
            self._note_change()
        ledger.commit(self.labels)

    def update(self) -> float:
        return self._move_to(self.rule.propose(self.clusters))

    def return_to(self, centers: Points) -> None:
        if not np.array_equal(centers, self.centers):
            self._move_to(centers)

    def label(self) -> None:
        """Label each row by its nearest centre, and leave any empty cluster so."""
        self._relabel()
        self.clusters.ledger.commit(self.labels)

    def finish(self) -> None:
        """Label the rows, putting each empty cluster's centre on a row."""
        if self.rule.is_rough:
            self._finish_centers()
        # Every round lowers the cost; the limit is for a metric under which that is not so.
        for rounds_left in range(2 * len(self.centers), -1, -1):
            if self._is_labelled:
                break
            self.label()
            if self._has_empty and rounds_left and (refills := self._refills()):
                centers = self.centers.copy()
                centers[list(refills.values())] = centers_at(self.table, np.array(list(refills)))
                self._move_to(centers)
        self.assignment.forget()

    def confirm(self) -> None:
        """After `finish`, label the rows again without pruning if that rests on a mere claim."""
        if self.assignment.conclude():
            self._point_costs = None
        if self.assignment.prunes and triangle.is_only_claimed(self.table.space):
            pruned = self.assignment.nearest.copy()
            self._note_change()
            self.finish()
            triangle.require_same_labels(self.table, self.centers, pruned, self.assignment.nearest)

    def _refills(self) -> dict[int, int]:
        """The costliest rows that clusters can spare, each with the empty cluster it fills."""
        sizes, refills = self.clusters.sizes, {}
        is_free = np.arange(len(sizes)) >= self.clusters.n_fixed  # so it must keep a row
        spares = np.where(self.assignment.can_spare(), sizes - is_free, 0)
        empty = np.flatnonzero((sizes == 0) & is_free).tolist()[::-1]
        # Each cluster withholds at most one row, so k candidates are enough.
        parts = self.table.each(_costliest, self.point_costs(), self.labels, len(sizes))
        for _, row, label in sorted(candidate for part in parts for candidate in part):
            if empty and spares[label] > 0:
                spares[label] -= 1
                refills[row] = empty.pop()
        return refills

    def _move_to(self, centers: Points) -> float:
        largest_cost = self.assignment.move_to(centers)
        if largest_cost > 0 or centers.tobytes() != self.centers.tobytes():
            self._note_change()
        self.centers = centers
        return self.table.space.as_distance(largest_cost)

    def _note_change(self) -> None:
        self._is_labelled = False
        self._point_costs = self._cost = None

    def point_costs(self) -> Doubles:
        """Each row's unweighted cost, under the present labels and centres."""
        if self._point_costs is None:
            self._point_costs = self.assignment.point_costs(self.labels)
        return self._point_costs

    def cost(self) -> float:
        if self._cost is None:
            self._cost = self.assignment.total_cost(self.labels, self.point_costs())
        return self._cost

    @property
    def n_occupied(self) -> int:
        """A fixed centre needs no row, so it counts too."""
        n_fixed = self.clusters.n_fixed
        return n_fixed + int(np.count_nonzero(self.clusters.sizes[n_fixed:]))

    @property
    def knows_cost(self) -> bool:
        return self.clusters.deadline.has_cut_short

    @property
    def impasse(self) -> Impasse | None:
        return self.rule.impasse

    def outcome(self) -> Outcome:
        return Outcome(
            self.table,
            self.centers,
            self.labels,
            self.point_costs(),
            self.cost(),
            self.n_occupied,
            self.assignment.n_distances,
            self.assignment.cutoff,
            prices=self.assignment.prices,
        )


def _costliest(
    table: LocalTable, costs: Doubles, labels: Labels, count: int
) -> list[tuple[float, int, int]]:
    """The negated cost, number and label of the costliest rows that count, in that order."""
    rows = np.flatnonzero((costs > 0) & (labels >= 0) & (table.all_weights > 0))
    if len(rows) > count:
        rows = rows[costs[rows] >= np.partition(costs[rows], -count)[-count]]
    rows = rows[np.argsort(-costs[rows], kind="stable")[:count]]
    return [(-costs[row], table.source.first_row + row, labels[row]) for row in rows.tolist()]


def _relabelled(table: LocalTable, labels: Labels, changes: dict[int, int]) -> Labels:
    labels, first = labels.copy(), table.source.first_row
    for row, label in changes.items():
        if first <= row < first + table.n:
            labels[row - first] = label
    return labels


def _count_moves(table: LocalTable, before: Labels | None, after: Labels) -> int:
    differs = after != (-1 if before is None else before)
    return int(np.count_nonzero(differs & (table.all_weights > 0)))
