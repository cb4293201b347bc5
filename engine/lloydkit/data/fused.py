"""A partition of small data, which takes each ordinary step in one call to a kernel."""

import functools
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ..compiler.kernel import plain
from ..kernels import assign, bounds, sums
from ..kernels.arrays import WORK_PER_THREAD
from ..kernels.iteration import Stages, iterate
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


class FusedPartition(Partition):
    def __init__(self, table: "Table", centers: NDArray[Any]) -> None:
        super().__init__(table, centers)
        self._stages, self._nearest = _stages(centers.dtype), np.zeros(table.n, np.int32)
        ((self._span, self._rows),) = table.blocks()
        self._weights = table.weights_of(self._span)

    def step(self) -> tuple[int, float]:
        table, assigner, ledger = self.table, self.assigner, self.ledger
        if not assigner.is_plain:
            return super().step()
        means, operands = self.centers.copy(), table.space.operands(self._rows, self.centers)
        job = self._stages, operands, assigner.search(self._span), self._nearest, self._weights
        moved = table.run(iterate, *job, ledger.counted, ledger.tally, means, assigner.report)
        if moved < 0:  # undo it, for the stages to be taken one by one
            ledger.rebuild(ledger.counted)
            assigner.release()
            return super().step()
        self._unsettle()
        self.labels, self.centers, self._is_settled = self._nearest, means, moved == 0
        return moved, table.space.as_distances(assigner.catch_up(means))
