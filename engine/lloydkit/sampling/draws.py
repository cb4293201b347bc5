"""Draws of rows by mass, which is weight times cost."""

import numpy as np

from ..aliases import Doubles, Labels, Points, RowNumbers
from ..compiler.kernel import plain
from ..data import strata
from ..data.inputs import FLOAT64
from ..data.table import LocalTable, Table
from ..kernels import drawing
from ..kernels.arrays import NO_WEIGHTS, parts_for
from ..thresholds import LEAST_WEIGHED_ROWS, ROWS_PER_TOTAL, WEIGHING_EFFORT
from .setting import Setting, inlier_costs

LARGEST_COST = 1e280  # what an infinite cost counts for, so that sums stay finite

_KERNELS = plain(FLOAT64)


def weigh_clusters(
    table: Table, labels: Labels, costs: Doubles, k: int, cap: float = LARGEST_COST
) -> Doubles:
    """Each cluster's weight, and below it its mass with no row's cost above `cap`: shape (2, k)."""
    parts = weigh_by_part(table, labels, costs, k, cap)
    return parts[0] if len(parts) == 1 else parts.sum(axis=0)


def weigh_by_part(table: Table, labels: Labels, costs: Doubles, k: int, cap: float) -> Doubles:
    """The same for each of some stretches of the rows: shape (parts, 2, k)."""
    parts = parts_for(len(labels), max(ROWS_PER_TOTAL * k, LEAST_WEIGHED_ROWS))
    totals = np.zeros((2 * parts, k + 8))  # with a cache line between two threads' own
    weights = NO_WEIGHTS if table.weights is None else table.weights
    team = table.threads.for_work(WEIGHING_EFFORT * len(labels))
    _KERNELS[drawing.weigh_clusters](parts, team, labels, costs, cap, weights, totals)
    return totals.reshape(parts, 2, -1)[..., :k]


def draw_in_each(
    labels: Labels, costs: Doubles, weights: Doubles | None, marks: Doubles, cap: float
) -> RowNumbers:
    """One row from each cluster: that at which its running mass passes its mark.

    The marks are counted down in place.
    """
    rows, given = np.zeros(len(marks), np.int64), NO_WEIGHTS if weights is None else weights
    _KERNELS[drawing.draw_in_each](labels, costs, cap, given, marks, rows)
    return rows


def draw_rows(
    setting: Setting, size: int, rng: np.random.Generator, centers: Points | None
) -> RowNumbers:
    """By weight times cost to the nearest centre; or by weight, with no centre or no cost."""
    table, costs = setting.table, None
    if centers is not None and not setting.is_late():
        costs = inlier_costs(setting, centers, setting.nearest(centers))
    if isinstance(table, LocalTable):
        masses = _masses(table, costs)
        return strata.draw(masses if masses.any() else table.all_weights, rng.random(size))
    # Each chunk makes all the draws, and then each draw picks a chunk by its mass.
    parts = table.each(_draw_in_chunk, size, int(rng.integers(2**63)), costs)
    masses, rows = np.array([mass for mass, _ in parts]), np.array([rows for _, rows in parts])
    if not masses.any():
        return draw_rows(setting, size, rng, None)
    return rows[strata.draw(masses, rng.random(size)), np.arange(size)]


def _masses(table: LocalTable, costs: Doubles | None) -> Doubles:
    if costs is None:
        return table.all_weights
    capped = np.minimum(costs, LARGEST_COST)
    return capped if table.weights is None else capped * table.weights


def _draw_in_chunk(
    table: LocalTable, size: int, seed: int, costs: Doubles | None
) -> tuple[float, RowNumbers]:
    first = table.source.first_row
    masses, rng = _masses(table, costs), np.random.default_rng([seed, first])
    return masses.sum(), first + strata.draw(masses, rng.random(size))
