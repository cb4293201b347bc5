"""What any algorithm hands to the result."""

import math
from typing import NamedTuple

import numpy as np

from ..aliases import Doubles, Labels, Points
from ..data.magnitudes import remedy
from ..data.table import LocalTable, Table
from ..thresholds import TABLE_VALUES


class Outcome(NamedTuple):
    table: Table
    centers: Points  # in the metric's space
    labels: Labels
    point_costs: Doubles
    cost: float
    n_occupied: int  # the clusters that have a row of positive weight
    n_distances: int
    cutoff: float = math.inf
    own_costs: Doubles | None = None  # to each row's own centre, if `point_costs` are not those
    prices: Doubles | None = None


def require_in_range(outcome: Outcome) -> None:
    """Refuse one whose total overflowed, or whose costs were too small to tell rows apart."""
    table = outcome.table
    if not math.isfinite(outcome.cost):
        raise ValueError(
            f"the cost under metric {table.space.metric.name!r} is infinite: a distance is, or the "
            "magnitude of X or of the weights overflows float64"
        )
    if outcome.cost <= table.total_weight * table.space.floats.least_exact:
        table.each(require_no_underflow, outcome.centers, outcome.labels)


def require_no_underflow(table: LocalTable, centers: Points, labels: Labels) -> None:
    """For rows that cost next to nothing at the centres of their labels."""
    space, floats = table.space, table.space.floats
    growth = space.degree or max(space.growth, 2)  # a metric may square, and then take a root
    rows = np.flatnonzero((labels >= 0) & (table.all_weights > 0))
    size = 1 + TABLE_VALUES // space.width
    for start in range(0, len(rows), size):
        points = table.points(rows[start : start + size])
        gaps = abs(points - centers[labels[rows[start : start + size]]])
        gap = float(gaps[gaps > 8 * floats.epsilon * abs(points)].max(initial=0))
        if 0 < gap < floats.least_exact ** (1 / growth):
            raise ValueError(
                f"the rows of {table.source.name} differ by a magnitude of only {gap:.3g}, so "
                f"their costs underflow {space.dtype}; {remedy(space)}"
            )
