"""The transport problem on the rows that may move, with all the others left where they are."""

import math
from typing import NamedTuple

import numpy as np

from .. import thresholds
from ..aliases import Counts, Doubles, Labels, Mask, Points
from ..data.table import LocalTable
from ..kernels import transfers, transport
from ..kernels.arrays import padded
from .sizes import ROUNDING, SizeLimits


class Standing(NamedTuple):
    """Of the whole clusters."""

    prices: Doubles
    totals: Doubles
    quotas: Doubles


class Transport:
    def __init__(
        self,
        table: LocalTable,
        centers: Points,
        rows: Labels,
        labels: Labels,
        limits: SizeLimits,
        standing: Standing,
    ) -> None:
        """`labels` are those of the `rows`."""
        k, count, self._table, self.labels = len(centers), len(rows), table, labels
        weights = table.weights_of(rows)
        if table.matrix is None:  # the search needs them all at once
            table, rows = table.subset(rows, None), np.arange(count, dtype=np.int32)
        ((_, points),) = table.blocks()
        self._operands = table.operands(points, centers)
        links = np.empty((2, count), np.int32)
        first = np.full(k, transfers.NONE, np.int32)
        self._pool = transfers.Pool(rows, labels, weights, first, *links)
        table.space.kernels[transport.link_members](self._pool)

        (prices, totals, quotas), nodes = standing, padded(k + 1, transport.WIDTH)
        negligible = ROUNDING * limits.total
        self._net = net = transport.Network(
            np.zeros(nodes), np.zeros(nodes), quotas, limits.least, limits.most, negligible
        )
        net.prices[:k], net.excess[:k] = prices, totals - quotas
        net.excess[k] = -net.excess.sum()

        shape = k + 1, nodes
        self._transfers = transfers.Transfers(np.full(shape, np.inf), np.zeros(shape, np.int32))
        self._transfers.rises[:k, k] = np.where(quotas < limits.most - negligible, 0, np.inf)
        self._transfers.rises[k, :k] = np.where(quotas > limits.least + negligible, 0, np.inf)
        team = table.threads.for_work(table.work_of(count, k))
        table.space.run(
            transfers.find_transfers, k, team, self._operands, self._pool, self._transfers
        )

    def solve(self) -> Doubles:
        """Change the labels, and give the new prices."""
        net, k, count = self._net, len(self._net.quotas), len(self.labels)
        slots, nodes = min(k, thresholds.SHORTLISTS), len(net.prices)
        shape = k * slots, min(math.isqrt(count // k) + 2, thresholds.LONGEST_SHORTLIST)
        lists = transfers.Shortlists(
            np.full((k, slots), transfers.NONE, np.int32),
            np.zeros(k, np.int32),
            np.zeros(k * slots, np.int32),
            np.empty(shape),
            np.empty(shape, np.int32),
        )
        reals, numbers = np.zeros((3, nodes)), np.zeros((3, nodes), np.int32)
        paths = transport.Paths(reals[0], numbers[0], numbers[1], reals[1], reals[2], numbers[2])
        search = self._operands, self._pool, self._transfers, lists, net, paths
        step = thresholds.SEARCH_WORK_PER_CALL // (k * k) + 1
        for sign in (1, -1) if len(self._pool.weights) else (1,):
            paths.is_resting[:] = False
            # Under weights, ties might let rows go round; the caller checks what was reached.
            for _ in range(0, 16 * k * (count + k), step):
                if self._table.space.run(transport.balance, *search, sign, step) < step:
                    break
        return self._snapped()

    @property
    def totals(self) -> Doubles:
        return self._net.quotas + self._net.excess[: len(self._net.quotas)]

    def _snapped(self) -> Doubles:
        """Relative to the reserve's, and with no rounding left where a price must be 0."""
        prices, rises, k = self._net.prices, self._transfers.rises, len(self._net.quotas)
        may_grow, may_shrink = rises[:k, k] == 0, rises[k, :k] == 0
        zero = prices[k] if (may_grow | may_shrink).any() else np.sort(prices[:k])[k // 2]
        found = prices[:k] - zero
        found[(may_shrink & (found < 0)) | (may_grow & (found > 0))] = 0
        return found

    def separating_prices(self, margins: Doubles) -> Doubles:
        """Prices for the same labels, under which no row is tied unless it must be.

        A search leaves the last row that it moved exactly between two clusters. `margins` are
        the least gaps of each cluster's other rows.
        """
        k = len(self._net.quotas)
        prices, rises = self._net.prices[: k + 1], self._transfers.rises[:, : k + 1]
        slack = rises + prices - prices[:, None]
        slack[:k, :k] = np.minimum(slack[:k, :k], margins[:, None])
        residue = 16 * np.finfo(float).eps * abs(prices).max()  # in what should have come to 0
        is_tight = slack <= residue + ROUNDING * (abs(prices) + abs(prices)[:, None])
        room = np.min(slack, where=~is_tight, initial=np.inf)
        if room == np.inf:
            return prices[:k]
        depths = _depths(is_tight)
        return (prices + (depths - depths[k]) * (room / (depths.max() + 1)))[:k]


def _depths(has_arc: Mask) -> Counts:
    """For each node of a graph, a number that rises along every arc that is in no cycle."""
    from scipy.sparse.csgraph import connected_components  # only fits with limits pay for it

    count, parts = connected_components(has_arc, connection="strong")
    tails, heads = parts[np.array(np.nonzero(has_arc))]
    tails, heads, depths = tails[tails != heads], heads[tails != heads], np.zeros(count, np.int64)
    while np.any(depths[heads] <= depths[tails]):
        np.maximum.at(depths, heads, depths[tails] + 1)
    return depths[parts]
