"""Costs and distances from a table's rows to given centres, with no pruning."""

import numpy as np
from numpy.typing import NDArray

from ..aliases import Counts, Doubles, Labels, Points
from ..kernels import tables
from ..kernels.arrays import parts_for, tasks_for
from ..kernels.members import sorted_rows
from ..thresholds import ROWS_PER_SORTED_PART
from .memory import require_memory
from .table import LocalTable, Scalar, Table

# What results for no rows look like.
LIKE_COSTS: Doubles = np.empty(0)
LIKE_LABELS: Labels = np.empty(0, np.int32)

LARGEST_FINITE = float(np.finfo(float).max)
PAIR_EFFORT = 16  # a row against one centre of its own takes as long as against so many in a tile


def own_costs(table: Table, centers: Points, labels: Labels) -> Doubles:
    """Each row's unweighted cost to the centre that its label names."""
    return table.by_row(LIKE_COSTS, _own_costs, centers, labels)


def _own_costs(table: LocalTable, centers: Points, labels: Labels) -> Doubles:
    costs = np.empty(table.n)
    for span, rows in table.blocks():
        tasks, team = table.tasks_for(span), table.team_for(span, PAIR_EFFORT)
        operands = table.operands(rows, centers)
        table.space.run(tables.own_costs, tasks, team, operands, labels[span], costs[span])
    return costs


def total(table: Table, costs: Doubles) -> float:
    """The weighted sum, in which a row of zero weight has no part even if it costs infinity."""
    return sum(table.each(_total, costs))


def _total(table: LocalTable, costs: Doubles) -> float:
    if table.weights is None:
        return float(costs.sum())
    with np.errstate(all="ignore"):
        return float((costs * table.weights).sum(where=table.weights > 0))


def replaced_beyond(
    table: Table, values: NDArray[Scalar], costs: Doubles, cutoff: float, fill: float
) -> NDArray[Scalar]:
    """The values, with `fill` for each row that costs more than the cut-off."""
    if cutoff == np.inf:
        return values
    return table.by_row(np.empty(0, values.dtype), _replaced_beyond, values, costs, cutoff, fill)


def _replaced_beyond(
    table: LocalTable, values: NDArray[Scalar], costs: Doubles, cutoff: float, fill: float
) -> NDArray[Scalar]:
    return np.where(costs > cutoff, fill, values)


def distances(table: Table, centers: Points) -> Points:
    """Of shape (rows, centres)."""
    return table.by_row(np.empty((0, len(centers)), table.space.dtype), _distances, centers)


def _distances(table: LocalTable, centers: Points) -> Points:
    require_memory("the distances", (table.n, len(centers)), table.space.dtype)
    out = np.empty((table.n, len(centers)), table.space.dtype)
    for span, rows in table.blocks():
        tasks = tasks_for(span.stop - span.start, tables.TABLE_BLOCK)
        team = table.team_for(span, 4 * len(centers))  # writing a distance costs more than it does
        table.run(tables.by_row, tasks, team, table.operands(rows, centers), out[span])
    return out


def by_center(table: LocalTable, centers: Points, *, as_distances: bool = False) -> Points:
    """Costs or distances, of shape (centres, rows)."""
    parts = []
    for span, rows in table.blocks():
        out = np.empty((len(centers), span.stop - span.start), table.space.dtype)
        tasks = tasks_for(out.shape[1], tables.TABLE_BLOCK)
        team = table.team_for(span, len(centers))
        operands = table.operands(rows, centers)
        table.space.run(tables.by_center, tasks, team, operands, as_distances, out)
        parts.append(out)
    return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=1)


def cluster_costs(table: LocalTable, versions: Points, labels: Labels, wanted: Counts) -> Doubles:
    """The wanted clusters' costs, of shape (1 or 2, k), under centres of shape (1 or 2, k, d)."""
    count, k, width = versions.shape
    parts = parts_for(table.n, ROWS_PER_SORTED_PART * k)
    totals = np.zeros((parts * k, count))
    for span, rows in table.blocks():
        sorting = sorted_rows(labels[span], table.weights_of(span), wanted, parts, table.threads)
        operands = table.operands(rows, versions.reshape(-1, width))
        team = table.team_for(span, PAIR_EFFORT)
        table.space.run(tables.compare_centers, len(totals), team, operands, sorting, totals)
    return totals.reshape(parts, k, count).sum(axis=0).T
