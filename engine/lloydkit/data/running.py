"""Centres that absorb one batch at a time (Sculley, "Web-scale k-means clustering", 2010).

Each centre joins the batch as one row that carries all the weight it has absorbed. One Lloyd
iteration on that is the running mean, and brings the refilling of empty clusters with it.
"""

from typing import Any, NamedTuple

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


class Progress(NamedTuple):
    """All that the next batch depends on, beside the centres."""

    size: int
    seed: int
    counts: NDArray[np.float64]  # the weight that each centre has absorbed


class MiniBatches:
    """The state of a run on random batches. Its cost is estimated from the last batch."""

    knows_cost = True

    def __init__(self, table: Table, centers: NDArray[Any], carried: Progress) -> None:
        self.table, self.centers, self.carried = table, centers, carried
        self.n_distances, self.is_held_back = 0, False
        self._cumulative = None if table.weights is None else table.weights.cumsum()

    @classmethod
    def begin(cls, table: Table, centers: NDArray[Any], size: int, rng: Any) -> "MiniBatches":
        # A seed counts as several rows, so that the few in one batch do not displace it.
        counts = np.full(len(centers), 8.0)
        return cls(table, centers, Progress(min(size, table.n), int(rng.integers(2**63)), counts))

    @property
    def resume(self) -> Any:
        return MiniBatches

    def step(self) -> tuple[int, float]:
        size, seed, counts = self.carried
        rng = np.random.default_rng(seed)
        if self._cumulative is None:
            rows, weight = rng.integers(self.table.n, size=size), self.table.n
        else:
            rows = sampling.rows_at(self._cumulative, rng.random(size))
            weight = self._cumulative[-1]
        state, shift, cost = absorb(self.table.subset(np.sort(rows), None), self.centers, counts)
        self.centers, self.carried = state.centers, Progress(size, seed + 1, absorbed(state))
        self._cost, self.is_held_back = cost * weight / size, state.is_held_back
        self.n_distances += state.n_distances
        return size, shift

    @property
    def labels(self) -> NDArray[np.int32]:
        return self.table.nearest(self.centers)

    def cost(self) -> float:
        return float(self._cost)

    def settle(self) -> None:
        """It keeps no labels."""
