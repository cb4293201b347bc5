"""What it would cost to take each centre away, and what a second centre would gain its cluster."""

import functools
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..data.centers import members_by_cluster
from ..data.membership import Membership
from ..data.sampling import bounded

_SPLIT_STEPS = 2


class Splits(NamedTuple):
    gains: NDArray[np.float64]
    halves: NDArray[Any]  # (k, 2, d): the two centres that would replace each one


class Appraisal:
    """Estimates for one clustering, under any metric, from passes that cost O(n) distances each."""

    def __init__(self, state: Any) -> None:
        table, labels, self.cutoff = state.table, state.labels, state.cutoff
        self.table, self.centers, self.k = table, state.centers, len(state.centers)
        self.weights, self.labels = table.weights, labels
        if table.trim:  # outliers keep a valid label, and lose their weight
            self.weights = (labels >= 0) * table.all_weights
            self.labels = np.maximum(labels, 0)
            self.table = table.reweighted(self.weights)
        self.errors = self._by_cluster(state.point_costs())

    def _by_cluster(self, costs: NDArray[np.float64]) -> NDArray[Any]:
        costs = np.minimum(costs, min(self.cutoff, 1e280))  # beyond it, a row would be trimmed
        return np.bincount(
            self.labels, costs if self.weights is None else costs * self.weights, self.k
        )

    @functools.cached_property
    def neighbours(self) -> NDArray[np.intp]:
        return self.table.space.neighbours(self.centers)

    @functools.cached_property
    def losses(self) -> NDArray[np.float64]:
        """The rise from handing a cluster to its neighbour, less what that regains by moving.

        For the mean this is Ward's cost of a merger.
        """
        sizes = np.bincount(self.labels, self.weights, self.k)
        away = self._by_cluster(self.table.own_costs(self.centers[self.neighbours], self.labels))
        share = sizes[self.neighbours] / np.maximum(sizes + sizes[self.neighbours], 1e-300)
        return np.maximum(away - self.errors, 0) * np.where(share > 0, share, 1)

    def splits(self, rng: np.random.Generator) -> Splits:
        """Run 2-means inside every cluster at once, from a k-means++ start."""
        table, labels = self.table, self.labels
        members = members_by_cluster(table, labels, self.k)
        first = self._draw_in_each(members, table.own_costs(self.centers, labels), rng)
        to_first = table.own_costs(first, labels)
        second = self._draw_in_each(members, to_first, rng)
        to_second = table.own_costs(second, labels)
        halves = Membership(table, np.concatenate([first, second]))
        for _ in range(_SPLIT_STEPS):
            halves.impose(np.where(to_second < to_first, labels + self.k, labels))
            halves.centers = halves.improved()
            first, second = halves.centers[: self.k], halves.centers[self.k :]
            to_first, to_second = table.own_costs(first, labels), table.own_costs(second, labels)
        gains = self.errors - self._by_cluster(np.minimum(to_first, to_second))
        return Splits(gains, np.stack([first, second], axis=1))

    def _draw_in_each(self, members: Any, costs: Any, rng: np.random.Generator) -> NDArray[Any]:
        order, edges = members
        cumulative = np.concatenate([[0], bounded(costs, self.weights)[order].cumsum()])
        low, high = cumulative[edges[:-1]], cumulative[edges[1:]]
        places = cumulative.searchsorted(low + rng.random(self.k) * (high - low), "right") - 1
        return self.table.points(order[np.minimum(np.maximum(places, edges[:-1]), edges[1:] - 1)])
