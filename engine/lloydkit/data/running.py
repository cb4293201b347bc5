"""Centres that absorb one batch at a time (Sculley, "Web-scale k-means clustering", 2010).

Each centre joins the batch as one row that carries all the weight it has absorbed. One Lloyd
iteration on that is the running mean, and brings the refilling of empty clusters with it.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import sampling
from .partition import Partition
from .table import Table


def absorb(
    batch: Table, centers: NDArray[Any], counts: NDArray[np.float64]
) -> tuple[Partition, float, float]:
    """The partition after the iteration, the farthest shift, and the batch's cost before it."""
    state = batch.after(centers, counts).partition(centers, keep_bounds=False)
    state.assign()
    cost = state.cost()
    return state, state.update(), cost


def absorbed(state: Partition) -> NDArray[Any]:
    return np.bincount(state.labels, state.table.weights, len(state.centers))


class MiniBatches:
    """The state of a run on random batches. Its cost is estimated from the last batch."""

    respawn = None

    def __init__(
        self, table: Table, centers: NDArray[Any], size: int, rng: np.random.Generator
    ) -> None:
        self.table, self.centers, self.size, self.rng = table, centers, min(size, table.n), rng
        # A seed counts as several rows, so that the few in one batch do not displace it.
        self.counts, self.n_distances = np.full(len(centers), 8.0), 0
        self._cumulative = None if table.weights is None else table.weights.cumsum()

    def step(self) -> tuple[int, float]:
        if self._cumulative is None:
            rows, weight = self.rng.integers(self.table.n, size=self.size), self.table.n
        else:
            rows = sampling.rows_at(self._cumulative, self.rng.random(self.size))
            weight = self._cumulative[-1]
        state, shift, cost = absorb(
            self.table.subset(np.sort(rows), None), self.centers, self.counts
        )
        self.centers, self.counts = state.centers, absorbed(state)
        self._cost = cost * weight / self.size
        self.n_distances += state.n_distances
        return self.size, shift

    @property
    def labels(self) -> NDArray[np.int32]:
        return self.table.nearest(self.centers)

    def cost(self) -> float:
        return float(self._cost)

    def settle(self) -> None:
        """It keeps no labels."""
