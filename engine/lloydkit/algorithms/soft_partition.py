"""The state of a fuzzy c-means run, in which every row pulls on every centre."""

import functools

import numpy as np

from ..aliases import Doubles, Points
from ..centers.guard import has_moved, is_higher, warn_of_rule
from ..centers.mean import Mean
from ..data.costs import total
from ..data.table import LocalTable, Table, local
from ..kernels import fuzzy
from ..kernels.arrays import BATCH, padded, parts_for
from ..thresholds import ROWS_PER_TOTAL
from .outcome import Outcome
from .state import State

_NO_MEMBERSHIPS = np.empty((0, 0))


class SoftPartition(State):
    """One pass gives the cost of some centres and the pulls on them, so `update` ends in it."""

    table: LocalTable

    def __init__(
        self, table: Table, centers: Points, m: float, memberships: Doubles = _NO_MEMBERSHIPS
    ) -> None:
        """Given `memberships`, it fills them in and can go no further."""
        self.table, self.m, self.rule = local(table), m, Mean(table.space)
        self.labels, self.point_costs = np.full(table.n, -1, np.int32), np.empty(table.n)
        self.resume = functools.partial(_resume, m)
        self._n_distances, self._is_held_back = 0, False
        self._visit(centers, memberships)

    def _visit(self, centers: Points, memberships: Doubles = _NO_MEMBERSHIPS) -> None:
        table, (k, width) = self.table, centers.shape
        stride = padded(width) + 1  # each centre's pull, and then its weight
        sums = np.zeros((parts_for(table.n, ROWS_PER_TOTAL * k), k * stride + 1))
        scratch = np.empty((table.threads.most, 2 * k * BATCH))
        power = 0 if self.m == 2 else fuzzy.power_routine()
        self.moved = 0
        for span, rows in table.blocks():
            self.moved += table.space.run(
                fuzzy.soft_assign,
                len(sums),
                table.team_for(span, 4 * k),
                table.operands(rows, centers),
                self.m,
                power,
                table.weights_of(span),
                self.labels[span],
                self.point_costs[span],
                scratch,
                sums,
                memberships[span],
            )
        totals = sums.sum(axis=0)
        by_center = totals[:-1].reshape(k, stride)
        self.centers, self._pulls, self._weights = centers, by_center[:, :width], by_center[:, -1]
        self.squared_memberships = float(totals[-1])
        self._n_distances += table.n * k

    def update(self) -> float:
        space, old = self.table.space, self.centers
        new = self.rule.pulled(old, self._pulls, self._weights)
        before = np.inf if space.degree == self.rule.minimises else self.cost()
        self._visit(new)
        if before == np.inf or not is_higher(space, self.cost(), before):
            return space.as_distance(float(space.paired(old, new).max()))
        self._visit(old)
        self.moved = 0
        if before > 0 and has_moved(space, old, new).any():
            self._is_held_back = True
            warn_of_rule(space)
        return 0.0

    def cost(self) -> float:
        return total(self.table, self.point_costs)

    @property
    def is_held_back(self) -> bool:
        return self._is_held_back

    def outcome(self) -> Outcome:
        k = len(self.centers)  # a centre needs no row of its own; merged ones are reported apart
        return Outcome(
            self.table,
            self.centers,
            self.labels,
            self.point_costs,
            self.cost(),
            k,
            self._n_distances,
        )


def _resume(m: float, table: Table, centers: Points, carried: object) -> SoftPartition:
    return SoftPartition(table, centers, m)
