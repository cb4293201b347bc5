"""The cheapest labels under limits on the clusters' sizes.

Each cluster has a price, and a row goes where its cost plus the price is least. Prices change
little between iterations, so only the rows near a boundary enter the transport problem. If its
prices would move any others, it is solved again with more rows.
"""

import contextlib
import math

import numpy as np

from .. import thresholds
from ..aliases import Doubles, Labels, Mask, Points
from ..data.table import LocalTable
from ..data.triangle import is_only_claimed, rounding_margin
from ..kernels import priced
from ..kernels.arrays import BATCH, padded, parts_for
from ..kernels.bounds import SHIFT
from .assignment import Assignment
from .brute_force import note_moves
from .by_price import relabel
from .groups import in_one_group
from .sizes import ROUNDING, SizeLimits
from .transport import Standing, Transport


class Limited(Assignment):
    table: LocalTable
    prices: Doubles
    is_lenient = False  # whether to leave the prices alone while every cluster is within one row

    def __init__(
        self, table: LocalTable, centers: Points, limits: SizeLimits, prices: Doubles | None = None
    ) -> None:
        self.table, self.centers, self.limits = table, centers, limits.on(table)
        self.prices = np.zeros(len(centers)) if prices is None else prices
        self.nearest = np.full(table.n, -1, np.int32)
        self._margins = np.empty((2, table.n), np.float32)
        self._gaps, self._floors = self._margins[0], np.zeros(len(centers))
        self._moves = in_one_group(len(centers), centers.dtype)
        self._shifts: Doubles | None = None  # since the gaps were written, if they can follow
        self._rounding = rounding_margin(table.space, centers)
        self._prunes = (
            table.space.can_prune
            and not is_only_claimed(table.space)
            and self._rounding.exponent in (1, 2)
        )
        self._weights = table.weights_of(slice(None))
        self._row_weight = self.limits.total / table.n_weighted
        self._heaviest = float(table.all_weights.max())

    def move_to(self, centers: Points) -> float:
        old, self.centers = self.centers, centers
        largest = note_moves(self.table.space, old, centers, self._rounding, self._moves)
        if self._shifts is not None:
            self._shifts += self._moves.moves[:, SHIFT]
        return largest

    def forget(self) -> None:
        self._shifts = None

    def assign(self) -> Labels:
        changed = self._relabel_all()
        is_close = (
            self._largest_excess * len(self.centers) < thresholds.CLOSE_SHARE * self.limits.total
        )
        if self._is_balanced() and (self.is_lenient or is_close or not changed):
            return self.nearest
        largest_before = abs(self.prices).max()
        if self._is_far_off():
            self.prices, self._shifts = self._prices_from_sample(), None
            self._relabel_all()
        self._balance()
        if largest_before > thresholds.STALE_PRICES * abs(self.prices).max() > 0:
            self.forget()
            return self.assign()  # the old ones were too large to leave the new ones their digits
        return self.nearest

    def _relabel_all(self) -> int:
        k = len(self.centers)
        if self._shifts is None:
            changed = self._relabel(priced.Pricing(self.prices))
        else:
            changed = self._relabel(
                priced.Pricing(self.prices, np.zeros(k), self._floors, self._shifts)
            )
        self._shifts = np.zeros(k) if self._prunes else None
        self._count()
        return changed

    def _reprice(self, prices: Doubles) -> int:
        rises, self.prices = prices - self.prices, prices
        return self._relabel(priced.Pricing(prices, rises - rises.min(), np.zeros(len(prices))))

    def _relabel(self, pricing: priced.Pricing) -> int:
        is_squared, rounding = int(self._rounding.exponent == 2), 8 * self._rounding.relative
        pricing = pricing._replace(is_squared=is_squared, rounding=rounding)
        changed, measured = relabel(self.table, self.centers, pricing, self.nearest, self._margins)
        self.n_distances += measured * len(self.centers)
        return changed

    def _count(self) -> None:
        table, k = self.table, len(self.centers)
        parts = parts_for(table.n, 4 * k * priced.BINS, thresholds.MOST_GAP_PARTS)
        totals = np.zeros((parts, padded(k + 8, 8)))  # with a cache line between two threads' own
        counts = np.zeros((parts, k * priced.BINS), np.int32)
        team = table.threads.for_work(16 * table.n)
        kernel = table.space.kernels[priced.count_by_gap]
        kernel(parts, team, self.nearest, self._gaps, self._weights, totals, counts)
        self._counts = counts[0] if parts == 1 else counts.sum(axis=0, dtype=np.int32)
        self._note_totals(totals.sum(axis=0)[:k])

    def _note_totals(self, totals: Doubles) -> None:
        self._totals, self._quotas = totals, self.limits.quotas(self.prices, totals)
        self._excess = abs(totals - self._quotas)
        self._largest_excess = float(self._excess.max())

    def _is_balanced(self) -> bool:
        """To just under one row, which without weights is exactly."""
        return self._largest_excess < self._heaviest * (1 - 1e-6)

    def _is_far_off(self) -> bool:
        """Beyond the noise that prices from a sample would leave."""
        share, k = thresholds.PRICING_SAMPLE_SHARE, len(self.centers)
        rows, excess = self.table.n_weighted / k, self._excess.sum() / self._row_weight / k
        return rows > share * share and excess > math.sqrt(2 * share * rows)

    def _prices_from_sample(self) -> Doubles:
        table, share = self.table, thresholds.PRICING_SAMPLE_SHARE
        count = table.n // share
        rows = share * np.arange(count) + np.random.default_rng(0).integers(share, size=count)
        sample = table.take(rows)
        if not sample.n_weighted:
            return self.prices
        smaller = Limited(sample, self.centers, self.limits, self.prices)
        with contextlib.suppress(UnreachableError):  # all the rows may yet fit
            smaller.assign()
        return smaller.prices

    def _balance(self) -> None:
        wanted = 0
        while self._largest_excess > ROUNDING * self.limits.total:
            needed = min(self._excess.sum(), thresholds.MOVABLE_PER_EXCESS * self._largest_excess)
            wanted = max(2 * wanted, int(needed / self._row_weight) + thresholds.LEAST_MOVABLE)
            rows, transport, self._floors = self._transport(wanted)
            prices, is_whole = transport.solve(), len(rows) == self.table.n_weighted
            self.nearest[rows], self._gaps[rows] = transport.labels, np.inf  # these are settled
            changed = self._reprice(prices)
            self._gaps[rows] = 0
            self._note_totals(transport.totals)
            if self._is_balanced() and (is_whole or not changed):
                return
            if is_whole:
                raise UnreachableError(
                    "sizes cannot be met: too many rows are infinitely far from the centres that "
                    f"have room, under metric {self.table.space.metric.name!r}"
                )
            self._count()

    def _transport(self, wanted: int) -> tuple[Labels, Transport, Doubles]:
        """For about so many rows of each cluster. Give them, it, and the others' least gaps."""
        kernels, limits = self.table.space.kernels, np.empty(len(self.centers), np.float32)
        count = kernels[priced.gap_limits](self._counts, wanted, limits)
        rows = np.empty(count + BATCH, np.int32)
        kernels[priced.list_within](self.nearest, self._gaps, self._weights, limits, rows)
        rows = rows[:count]
        self.n_distances += len(rows) * len(self.centers)
        transport = Transport(
            self.table,
            self.centers,
            rows,
            self.nearest[rows],
            self.limits,
            Standing(self.prices, self._totals, self._quotas),
        )
        return rows, transport, limits.astype(np.float64)

    def can_spare(self) -> Mask:
        return (self._totals - self._heaviest >= self.limits.least) & (self.prices >= 0)

    def conclude(self) -> bool:
        labels, has_weight = self.nearest.copy(), self.table.all_weights > 0
        self.forget()
        if self._relabel_all():  # for the exact gaps; but rounding may tip a row that is tied
            tipped = has_weight & (self.nearest != labels)
            self.nearest[tipped], self._gaps[tipped] = labels[tipped], 0
            self._count()
        _, transport, margins = self._transport(thresholds.LEAST_MOVABLE)
        changed = self._reprice(transport.separating_prices(margins))
        np.copyto(self.nearest, labels, where=has_weight)
        return changed > 0


class UnreachableError(ValueError):
    pass
