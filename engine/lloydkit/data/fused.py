"""A partition of small data, which takes each ordinary step in one call to a kernel."""

import functools
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ..compiler.kernel import plain
from ..compiler.threads import WORK_PER_THREAD
from ..kernels import assign, bounds, sums
from ..kernels.iteration import Stages, iterate
from .assigner import Assigner
from .ledger import Ledger
from .partition import Partition

if TYPE_CHECKING:
    from .table import Table


def suits(table: "Table", k: int) -> bool:
    """One array too small for a second thread, whose centres are simply means."""
    space, metric = table.space, table.space.metric
    if table.work_of(table.n, k) >= WORK_PER_THREAD or table.trim or table.matrix is None:
        return False
    return space.degree == 2 and metric.center == "mean" and not metric.prepare


@functools.cache
def _stages(dtype: np.dtype[Any]) -> Stages:
    kernels = assign.assign_directly, sums.follow_moves, sums.merge, bounds.measure_moves
    return Stages(*map(plain(dtype).address, kernels))


class FusedAssigner(Assigner):
    def __init__(self, table: "Table", centers: NDArray[Any]) -> None:
        super().__init__(table, centers, keep_bounds=True)
        self._stages = _stages(centers.dtype)
        ((self._span, self._rows),) = table.blocks()
        self._weights = table.weights_of(self._span)

    def iterate(self, labels: NDArray[np.int32], ledger: Ledger) -> tuple[int, float] | None:
        """Assign, and move to the means. Return the rows moved and the largest cost of a move.

        None leaves the step, not yet taken, to its separate stages; as an empty cluster needs.
        """
        if self.by_groups or self._surveys:
            return None
        operands, means = self.table.space.operands(self._rows, self.centers), self.centers.copy()
        job = self._stages, operands, self._search(self._span), labels, self._weights
        moved = self.table.run(iterate, *job, ledger.counted, ledger.tally, means, self._report)
        if moved < 0:
            ledger.rebuild(ledger.counted)
            self.release()
            return None
        cost, distances = self._report.tolist()
        self.centers, self._moves_since_bounds = means, 1
        self.n_distances += int(distances)
        return moved, cost


class FusedPartition(Partition):
    assigner: FusedAssigner

    def step(self) -> tuple[int, float]:
        if self._nearest is None:
            self._nearest = np.zeros(self.table.n, np.int32)
        if (outcome := self.assigner.iterate(self._nearest, self.ledger)) is None:
            return super().step()
        moved, cost = outcome
        self._unsettle()
        self.labels, self.centers = self._nearest, self.assigner.centers
        self._is_settled = moved == 0
        return moved, self.table.space.as_distances(cost)
