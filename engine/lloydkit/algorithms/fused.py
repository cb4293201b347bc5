"""A partition of small data, which takes each ordinary iteration in one call to a kernel."""

import functools

import numpy as np

from ..aliases import FloatType
from ..assign.assignment import Assignment
from ..assign.brute_force import BruteForce
from ..centers.mean import Mean
from ..centers.rule import CenterRule
from ..compiler.kernel import plain
from ..deadline import Deadline
from ..kernels import assign, bounds, sums
from ..kernels.arrays import Operands
from ..kernels.iteration import Stages, iterate
from ..thresholds import FUSED_WORK
from .partition import Partition


def can_fuse(assignment: Assignment, rule: CenterRule) -> bool:
    """One array too small to repay a second thread, with nothing wrapped around either part."""
    if not isinstance(assignment, BruteForce) or not assignment.is_direct or type(rule) is not Mean:
        return False
    table = assignment.table
    return table.matrix is not None and table.work_of(table.n, len(assignment.centers)) < FUSED_WORK


@functools.cache
def stages_for(dtype: FloatType) -> Stages:
    kernels = assign.assign_directly, sums.follow_moves, sums.merge, bounds.measure_moves
    return Stages(*map(plain(dtype).address, kernels))


class FusedPartition(Partition):
    """`assign` does the whole iteration if it can, and then the other steps have nothing left."""

    assignment: BruteForce

    def __init__(
        self, assignment: Assignment, rule: CenterRule, deadline: Deadline, n_fixed: int
    ) -> None:
        super().__init__(assignment, rule, deadline, n_fixed)
        table = self.assignment.table
        ((self._span, self._rows),) = table.blocks()
        self._stages, self._weights = stages_for(table.space.dtype), table.weights_of(self._span)
        self._report = np.empty(2)
        self._shift: float | None = None  # while an iteration that was taken whole is under way

    def assign(self) -> None:
        assignment, ledger, means = self.assignment, self.clusters.ledger, self.centers.copy()
        moved = assignment.table.run(
            iterate,
            self._stages,
            Operands(self.table.space.routines, self._rows, self.centers),
            assignment.search(self._span),
            assignment.nearest,
            self._weights,
            ledger.counted,
            ledger.tally,
            means,
            self._report,
        )
        if moved < 0:  # an empty cluster, say: start the iteration again, step by step
            assert ledger.counted is not None
            ledger.rebuild(ledger.counted)
            assignment.forget()
            super().assign()
            return
        largest_cost, distances = self._report.tolist()
        assignment.hear_of_iteration(means)
        assignment.n_distances += int(distances)
        self._note_change()
        self.labels, self.centers = assignment.nearest, means
        self.moved, self._is_labelled = moved, moved == 0
        self._shift = self.table.space.as_distance(largest_cost)

    def refill(self) -> None:
        if self._shift is None:
            super().refill()

    def update(self) -> float:
        shift, self._shift = self._shift, None
        return super().update() if shift is None else shift
