"""Centres that absorb one batch at a time (Sculley, "Web-scale k-means clustering", 2010).

Each centre joins the batch as one row that carries all the weight it has absorbed. One Lloyd
iteration on that is the running mean, and brings the refilling of empty clusters with it.
"""

from typing import NamedTuple

import numpy as np

from ..aliases import Doubles, Labels, Points
from ..assign.tuning import nearest
from ..centers.rule import Impasse
from ..data.strata import rows_at
from ..data.table import LocalTable, Table, local
from ..thresholds import SEED_WEIGHT
from .assembly import assemble
from .partition import Partition
from .state import State


def with_centers(batch: LocalTable, centers: Points, counts: Doubles) -> Partition:
    """A partition of the batch, and of the centres as rows of these weights."""
    partition = assemble(batch.after(centers, counts), centers, repeats=False)
    partition.rule.absorbs = True
    return partition


def absorbed(state: Partition) -> Doubles:
    """The weight that each centre stands for now."""
    counts = np.bincount(state.labels, state.table.weights, len(state.centers))
    return counts.astype(np.float64, copy=False)


class _Carried(NamedTuple):
    """All that the next batch depends on, beside the centres."""

    size: int
    seed: int
    counts: Doubles


class MiniBatches(State):
    """The state of a run on random batches. Its cost is estimated from the last batch."""

    table: LocalTable
    carried: _Carried

    def __init__(self, table: Table, centers: Points, carried: object) -> None:
        assert isinstance(carried, _Carried)
        self.table, self.centers, self.carried = local(table), centers, carried
        self.resume, self.moved, self.n_distances = MiniBatches, carried.size, 0
        self._cumulative = None if table.weights is None else table.weights.cumsum()

    @classmethod
    def begin(
        cls, table: Table, centers: Points, size: int, rng: np.random.Generator
    ) -> "MiniBatches":
        counts = np.full(len(centers), SEED_WEIGHT)
        return cls(table, centers, _Carried(min(size, table.n), int(rng.integers(2**63)), counts))

    def assign(self) -> None:
        size, seed, counts = self.carried
        rng = np.random.default_rng(seed)
        if self._cumulative is None:
            rows = rng.integers(self.table.n, size=size)
        else:
            rows = rows_at(self._cumulative, rng.random(size))
        self._batch = with_centers(self.table.subset(np.sort(rows), None), self.centers, counts)
        self._batch.assign()

    def refill(self) -> None:
        self._batch.refill()

    def update(self) -> float:
        batch, (size, seed, _) = self._batch, self.carried
        weight = self.table.n if self._cumulative is None else self._cumulative[-1]
        self._cost = float(batch.cost() * weight / size)
        shift = batch.update()
        self.centers, self.carried = batch.centers, _Carried(size, seed + 1, absorbed(batch))
        self.n_distances += batch.assignment.n_distances
        return shift

    def cost(self) -> float:
        return self._cost

    def current_labels(self) -> Labels:
        return nearest(self.table, self.centers)

    @property
    def knows_cost(self) -> bool:
        return True

    @property
    def impasse(self) -> Impasse | None:
        return self._batch.impasse
