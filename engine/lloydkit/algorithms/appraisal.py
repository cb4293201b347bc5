"""What it would cost to take each centre away, and what a second centre would gain its cluster."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..data.membership import Membership
from ..data.sampling import LARGEST_COST, draw_in_each, weigh_clusters

_SPLIT_STEPS = 2


class Mergers(NamedTuple):
    losses: NDArray[np.float64]
    heirs: list[int]  # each centre's nearest neighbour, which would take its rows


class Splits(NamedTuple):
    gains: NDArray[np.float64]
    halves: NDArray[Any]  # (2, k, d): the two centres that would replace each one


class Appraisal:
    """Estimates for one clustering, under any metric, from passes that cost O(n) distances each."""

    def __init__(self, state: Any) -> None:
        table, labels = state.table, state.labels
        if table.trim:  # outliers keep a valid label, and lose their weight
            table = table.reweighted((labels >= 0) * table.all_weights)
            labels = np.maximum(labels, 0)
        self.table, self.labels, self.centers = table, labels, state.centers
        self._costs = state.point_costs()
        self._cap = min(state.cutoff, LARGEST_COST)  # beyond the cut-off, a row would be trimmed
        self._sizes, self.errors = self._weigh(self._costs)

    def _weigh(self, costs: NDArray[np.float64]) -> NDArray[Any]:
        return weigh_clusters(self.labels, costs, self._cap, self.table.weights, len(self.centers))

    def mergers(self) -> Mergers:
        """The rise from handing a cluster to its neighbour, less what that regains by moving.

        For the mean this is Ward's cost of a merger.
        """
        neighbours = self.table.space.neighbours(self.centers)
        away = self._weigh(self.table.own_costs(self.centers.take(neighbours, 0), self.labels))[1]
        theirs = self._sizes[neighbours] + 1e-300  # an empty neighbour regains nothing
        share = np.where(theirs > 1e-300, theirs / (self._sizes + theirs), 1)
        return Mergers(np.maximum(away - self.errors, 0) * share, neighbours.tolist())

    def splits(self, rng: np.random.Generator) -> Splits:
        """Run 2-means inside every cluster at once, from a k-means++ start."""
        table, labels, k = self.table, self.labels, len(self.centers)
        first = self._draw(self._costs, self.errors, rng)
        to_first = table.own_costs(first, labels)
        second = self._draw(to_first, self._weigh(to_first)[1], rng)
        halves = Membership(table, np.concatenate([first, second]))
        for _ in range(_SPLIT_STEPS):
            halves.impose(table.pick_halves(halves.centers, labels)[0])
            halves.centers = halves.improved()
        errors = self._weigh(table.pick_halves(halves.centers, labels)[1])[1]
        return Splits(self.errors - errors, halves.centers.reshape(2, k, -1))

    def _draw(self, costs: Any, totals: Any, rng: np.random.Generator) -> NDArray[Any]:
        marks = rng.random(len(totals)) * totals
        rows = draw_in_each(self.labels, costs, self._cap, self.table.weights, marks)
        return self.table.points(rows)
