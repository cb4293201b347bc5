"""The state of a fuzzy c-means run, in which every row pulls on every centre."""

import functools
import math

import numpy as np

from ..aliases import Doubles, Points
from ..centers.guard import has_moved, is_higher, warn_of_rule
from ..centers.heuristic import Visits
from ..centers.mean import Mean
from ..centers.pull import Pull
from ..centers.pulling import Entries, Pulls, added, sum_block
from ..centers.rule import Impasse
from ..data.costs import total
from ..data.gaps import for_centers
from ..data.inputs import FLOAT64
from ..data.table import LocalTable, Table, local
from ..kernels import fuzzy
from ..kernels.arrays import BATCH, padded, parts_for
from ..kernels.powers import power_routine
from ..thresholds import PULL_HALVINGS, ROWS_PER_TOTAL, TABLE_VALUES
from .constraints import FREE, Constraints
from .outcome import Outcome
from .state import State

_NO_MEMBERSHIPS = np.empty((0, 0))


class SoftPartition(State):
    """One pass gives the cost of some centres and the pulls on them, so `update` ends in it."""

    table: LocalTable

    def __init__(
        self,
        table: Table,
        centers: Points,
        m: float,
        constraints: Constraints = FREE,
        memberships: Doubles = _NO_MEMBERSHIPS,
    ) -> None:
        """Given `memberships`, it fills them in and can go no further."""
        self.table, self.m, self.constraints = local(table), m, constraints
        self._for_centers = for_centers(self.table)
        self.rule = Pull(table.space) if table.space.metric.pull else Mean(table.space)
        self.labels, self.point_costs = np.full(table.n, -1, np.int32), np.empty(table.n)
        self.resume = functools.partial(_resume, m, constraints)
        self._n_distances, self._visits = 0, Visits()
        self._impasse: Impasse | None = None
        self._visit(centers, memberships)

    def _visit(self, centers: Points, memberships: Doubles = _NO_MEMBERSHIPS) -> None:
        table, (k, width) = self.table, centers.shape
        stride = 2 * padded(width)  # each centre's pull, and then its weight
        sums = np.zeros((parts_for(table.n, ROWS_PER_TOTAL * k), k * stride + 1))
        scratch = np.empty((table.threads.most, 2 * k * BATCH))
        power = 0 if math.frexp(self.m - 1)[0] == 0.5 else power_routine(FLOAT64)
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
                self._for_centers.weights_of(span),
                table.space.has_gaps,
                self.labels[span],
                self.point_costs[span],
                scratch,
                sums,
                memberships[span],
            )
        totals = sums.sum(axis=0)
        self.centers = centers
        self._pulls, weights = totals[:-1].reshape(k, 2, -1).swapaxes(0, 1)[..., :width]
        self._weights = weights if table.space.has_gaps else weights[:, :1]
        self.squared_memberships = float(totals[-1])
        self._n_distances += table.n * k

    def update(self) -> float:
        space, old = self.table.space, self.centers
        if isinstance(self.rule, Pull):
            new = self.rule.target(old, self._pulls_of_rule())
        else:
            new = self.rule.pulled(old, self._pulls, self._weights)
        new = self.constraints.holding(new)
        if space.metric.heuristic and self._visits.is_return(old, new):
            self._impasse, new = "cycle", old
        is_trusted = space.metric.heuristic or (self.rule.is_mean and space.degree == 2)
        before = np.inf if is_trusted else self.cost()
        self._visit(new)
        if isinstance(self.rule, Pull):
            new = self._shortened(self.rule, old, before)
        if before == np.inf or not is_higher(space, self.cost(), before):
            return space.as_distance(float(space.paired(old, new).max()))
        self._visit(old)
        self.moved = 0
        if before > 0 and has_moved(space, old, new).any():
            self._impasse = "held_back"
            warn_of_rule(space)
        return 0.0

    def _shortened(self, rule: Pull, old: Points, old_cost: float) -> Points:
        """Halve the step from the old centres while it raises the cost."""
        is_free = np.arange(len(old)) >= self.constraints.n_fixed
        for _ in range(PULL_HALVINGS):
            if is_higher(self.table.space, self.cost(), old_cost):
                self._visit(rule.halfway(old, self.centers, is_free))
        return self.centers

    def _pulls_of_rule(self) -> Pulls:
        """Each row pulls on every centre, by its membership to the power m."""
        table, k, sums = self.table, len(self.centers), list[Doubles]()
        size, everyone = max(TABLE_VALUES // max(k, table.space.width), 1), np.ones(k, np.int64)
        rows, labels = np.indices((min(size, table.n), k), np.int32).reshape(2, -1)
        for start in range(0, table.n, size):
            some = table.subset(np.arange(start, min(start + size, table.n)), None)
            memberships = np.empty((some.n, k))
            SoftPartition(some, self.centers, self.m, memberships=memberships)
            weights = np.power(memberships, self.m, out=memberships)
            if (row_weights := self._for_centers.weights) is not None:
                weights *= row_weights[start : start + size, None]
            ((_, points),) = some.blocks()
            entries = Entries(rows[: weights.size], labels[: weights.size], weights.ravel())
            sums = [added([*sums, sum_block(some, points, self.centers, entries, everyone)])]
        return Pulls.of(sums[0], table.space.width)

    def cost(self) -> float:
        return total(self.table, self.point_costs)

    @property
    def impasse(self) -> Impasse | None:
        return self._impasse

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


def _resume(
    m: float, constraints: Constraints, table: Table, centers: Points, carried: object
) -> SoftPartition:
    return SoftPartition(table, centers, m, constraints)
