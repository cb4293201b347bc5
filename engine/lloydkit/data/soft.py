"""The state of a fuzzy c-means run, in which every row pulls on every centre."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..kernels import fuzzy
from ..kernels.arrays import BATCH, padded, parts_for
from .centers import projected, warn_of_rule
from .space import limits
from .table import Table

_NONE = np.empty((0, 0))


class SoftPartition:
    cutoff, carried, knows_cost, is_held_back = np.inf, None, False, False

    merged: list[tuple[int, int]] | None = None  # once the run has been looked over for them

    def __init__(
        self, table: Table, centers: NDArray[Any], m: float, memberships: Any = _NONE
    ) -> None:
        self.table, self.m, self.n_distances = table, m, 0
        self.labels, self._costs = np.full(table.n, -1, np.int32), np.empty(table.n)
        self._visit(centers, memberships)

    @property
    def resume(self) -> Any:
        m = self.m
        return lambda table, centers, carried: SoftPartition(table, centers, m)

    def _visit(self, centers: NDArray[Any], memberships: Any = _NONE) -> int:
        """One pass gives both the cost of these centres and the sums for the next."""
        table, space, (k, width) = self.table, self.table.space, centers.shape
        stride, moved = padded(width) + 1, 0
        sums = np.zeros((parts_for(table.n, 64 * k), k * stride + 1))
        scratch = np.empty((table.threads.most, 2 * k * BATCH))
        power = 0 if self.m == 2 else fuzzy.power_routine()
        for span, rows in table.blocks():
            job = (
                space.operands(rows, centers),
                self.m,
                power,
                table.weights_of(span),
                self.labels[span],
            )
            out = self._costs[span], scratch, sums, memberships[span]
            moved += space.run(
                fuzzy.soft_assign, len(sums), table.threads_for(span, 4 * k), *job, *out
            )
        totals = sums.sum(axis=0)
        self.centers, self._pulls = centers, totals[:-1].reshape(k, stride)
        self.squared_memberships = float(totals[-1])
        self.n_distances += table.n * k
        return moved

    def step(self) -> tuple[int, float]:
        space, old, strength = self.table.space, self.centers, self._pulls[:, -1:]
        new = (old + self._pulls[:, : space.width] / np.where(strength > 0, strength, 1)).astype(
            old.dtype
        )
        if space.metric.prepare:
            new = projected(space, new, old, strength[:, 0])
        # The mean is known to minimise a squared difference. Any other cost is watched.
        before = np.inf if space.degree == 2 else self.cost()
        moved = self._visit(new)
        if before < np.inf and self.cost() > before * (1 + limits(space.dtype)[0] ** 0.5):
            self._visit(old)
            if before > 0 and abs(new - old).max() > 4 * limits(space.dtype)[0] * abs(old).max():
                self.is_held_back = True
                warn_of_rule(space)
            return 0, 0.0
        return moved, space.as_distances(float(space.paired(old, new).max()))

    def settle(self) -> None:
        """The labels are always those of the centres."""

    def point_costs(self) -> NDArray[np.float64]:
        return self._costs

    def cost(self) -> float:
        return self.table.total(self._costs)

    def occupied(self) -> int:
        return len(self.centers)  # a centre needs no row of its own; merged ones are reported apart
