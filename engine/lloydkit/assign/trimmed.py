"""Trimmed k-means (Cuesta-Albertos, Gordaliza and Matrán, 1997), around any other assignment."""

import numbers
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..aliases import Doubles, Labels, Points
from ..data.costs import LIKE_COSTS, LIKE_LABELS, replaced_beyond
from ..data.table import LocalTable, Scalar, Table
from ..thresholds import TRIM_ON_SAMPLE
from .assignment import Assignment

_DIGIT_BITS = 16


class Trimming(NamedTuple):
    share: float  # of the weight: at most so much, the costliest rows, is left out

    def on_sample(self) -> "Trimming":
        return Trimming(min(TRIM_ON_SAMPLE * self.share, (1 + self.share) / 2))

    def cutoff(self, costs: Points, weights: Doubles | None) -> float:
        """The lowest cost that at most the share of the weight exceeds."""
        share = self.share * (1 + 1e-12)  # so that 0.29 of 100 rows is 29
        if weights is None:
            place = max(len(costs) - 1 - int(share * len(costs)), 0)
            return float(np.partition(costs, place)[place])
        allowed = share * weights.sum(dtype=np.float64)
        count = int(2 * self.share * len(costs)) + 16
        while True:  # only the costliest rows need sorting
            place = max(len(costs) - count, 0)
            top = np.argpartition(costs, place)[place:]
            top = top[np.argsort(-costs[top])]
            kept = int(np.cumsum(weights[top], dtype=np.float64).searchsorted(allowed, "right"))
            if kept < len(top) or place == 0:
                return float(costs[top[min(kept, len(top) - 1)]])
            count *= 4

    def cutoff_in(self, table: Table, costs: Points) -> float:
        """For costs that may lie elsewhere: their bits are found a few at a time, from the top."""
        if table.is_local:
            return self.cutoff(costs, table.weights)
        allowed, leading = self.share * (1 + 1e-12) * table.total_weight, 0
        for shift in range(48, -1, -_DIGIT_BITS):
            weights = _summed(table.reduce(_summed, _weights_by_digit, costs, leading, shift))
            above = weights[::-1].cumsum()[::-1] - weights
            digit = int(np.argmax((above <= allowed) & (weights > 0)))
            allowed, leading = allowed - above[digit], leading << _DIGIT_BITS | digit
        return float(np.int64(leading).view(np.float64))


def _summed(parts: list[Doubles]) -> Doubles:
    return np.sum(parts, axis=0)


def _weights_by_digit(table: LocalTable, costs: Points, leading: int, shift: int) -> Doubles:
    digits = abs(costs).view(np.int64) >> shift
    rows = np.flatnonzero(digits >> _DIGIT_BITS == leading)
    last = digits[rows] & ((1 << _DIGIT_BITS) - 1)
    return np.bincount(last, table.all_weights[rows], 1 << _DIGIT_BITS).astype(np.float64)


def as_trimming(trim: float | None) -> Trimming | None:
    if not trim:
        return None
    if not isinstance(trim, numbers.Real) or not 0 <= float(trim) < 1:
        raise ValueError(f"trim must be a share from 0 up to but not including 1, not {trim!r}")
    return Trimming(float(trim))


class Trimmed(Assignment):
    """Labels the costliest rows -1. They keep a cost, to their nearest centre, but add none."""

    def __init__(self, inner: Assignment, trimming: Trimming) -> None:
        self._inner, self._trimming = inner, trimming
        self.table, self.centers, self.prunes = inner.table, inner.centers, inner.prunes
        self._last: tuple[Labels, Doubles] | None = None  # while the centres have not moved

    def assign(self) -> Labels:
        self._last = None
        self.nearest = self._inner.assign()
        self.n_distances = self._inner.n_distances
        costs = self.table.keep(self._inner.point_costs(self.nearest))
        self.cutoff = self._trimming.cutoff_in(self.table, costs)
        labels = self.table.keep(replaced_beyond(self.table, self.nearest, costs, self.cutoff, -1))
        self._last = labels, costs
        return labels

    def move_to(self, centers: Points) -> float:
        self.centers, self._last = centers, None
        return self._inner.move_to(centers)

    def forget(self) -> None:
        self._inner.forget()

    def point_costs(self, labels: Labels) -> Doubles:
        if self._last and labels is self._last[0]:
            return self._last[1]
        return self._inner.point_costs(
            self.table.by_row(LIKE_LABELS, _for_outliers, labels, self.nearest, labels)
        )

    def total_cost(self, labels: Labels, point_costs: Doubles) -> float:
        return self._inner.total_cost(
            labels, self.table.by_row(LIKE_COSTS, _for_outliers, labels, 0, point_costs)
        )


def _for_outliers(
    table: LocalTable, labels: Labels, instead: Labels | int, values: NDArray[Scalar]
) -> NDArray[Scalar]:
    return np.where(labels < 0, instead, values)
