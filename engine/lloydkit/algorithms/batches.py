"""Centres that absorb one batch at a time (Sculley, "Web-scale k-means clustering", 2010).

Each centre joins the batch as one row that carries all the weight it has absorbed. One Lloyd
iteration on that is the running mean, and brings the refilling of empty clusters with it.
"""

from typing import NamedTuple

import numpy as np

from ..aliases import Doubles, Labels, Points
from ..assign.tuning import nearest
from ..centers.catalogue import rule_type
from ..centers.mean import Mean
from ..centers.rule import Impasse
from ..data.gaps import for_centers
from ..data.strata import rows_at
from ..data.table import LocalTable, Table, local
from ..thresholds import SEED_WEIGHT
from .assembly import assemble
from .constraints import Constraints
from .partition import Partition
from .problem import Problem
from .state import State


def with_centers(
    batch: LocalTable, centers: Points, counts: Doubles, constraints: Constraints
) -> Partition:
    """A partition of the batch, and of the centres as rows of these weights."""
    partition = assemble(batch.after(centers, counts), centers, constraints, repeats=False)
    partition.rule.absorbs = True
    return partition


def absorbed(state: Partition) -> Doubles:
    """The weight that each centre stands for now."""
    counts = np.bincount(state.labels, state.table.weights, len(state.centers))
    return counts.astype(np.float64, copy=False)


def absorbed_by_column(state: Partition, seen: Doubles) -> tuple[Points, Doubles]:
    """With gaps, a centre has absorbed another weight in each column: `seen` before this batch.

    Give the centres, corrected for that if they are means, and those weights now.
    """
    table, centers, labels = local(state.table), state.centers, state.labels
    offsets = table.points(np.arange(table.n)).astype(np.float64) - centers[labels]
    weights = np.where(np.isnan(offsets), 0, for_centers(table).all_weights[:, None])
    weights[: len(centers)] = seen
    cells = (labels[:, None] * centers.shape[1] + np.arange(centers.shape[1])).ravel()
    totals, pulls = (
        np.bincount(cells, values.ravel(), centers.size).reshape(len(centers), -1).astype(float)
        for values in (weights, weights * np.nan_to_num(offsets))
    )
    if rule_type(table.space.metric) is Mean:
        centers = Mean(table.space).pulled(centers, pulls, totals)
    return centers, totals


class _Carried(NamedTuple):
    """All that the next batch depends on, beside the centres."""

    size: int
    seed: int
    counts: Doubles
    constraints: Constraints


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
    def begin(cls, problem: Problem, centers: Points, size: int) -> "MiniBatches":
        counts, seed = np.full(len(centers), SEED_WEIGHT), int(problem.rng.integers(2**63))
        carried = _Carried(min(size, problem.table.n), seed, counts, problem.constraints)
        return cls(problem.table, centers, carried)

    def assign(self) -> None:
        size, seed, counts, constraints = self.carried
        rng = np.random.default_rng(seed)
        if self._cumulative is None:
            rows = rng.integers(self.table.n, size=size)
        else:
            rows = rows_at(self._cumulative, rng.random(size))
        batch = self.table.subset(np.sort(rows), None)
        self._batch = with_centers(batch, self.centers, counts, constraints)
        self._batch.assign()

    def refill(self) -> None:
        self._batch.refill()

    def update(self) -> float:
        batch, (size, seed, *_) = self._batch, self.carried
        weight = self.table.n if self._cumulative is None else self._cumulative[-1]
        self._cost = float(batch.cost() * weight / size)
        shift = batch.update()
        self.centers = batch.centers
        self.carried = self.carried._replace(seed=seed + 1, counts=absorbed(batch))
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
