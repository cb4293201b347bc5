"""Counts the rows that a run is still about, so that idle ones cannot make it look settled."""

import numpy as np

from ..aliases import Doubles, Labels, Points
from ..data.costs import own_costs
from ..data.strata import spread_evenly
from ..data.table import LocalTable, Table
from ..thresholds import ACTIVITY_ROWS, EQUAL_ROWS_SHARE, ON_CENTER_COST


def count_active(table: Table, centers: Points, labels: Labels) -> int:
    parts = table.each(_sample_costs, centers, labels)
    costs = np.concatenate([sample for _, sample in parts])
    stands_for = np.concatenate([np.full(len(s), n / max(len(s), 1)) for n, s in parts])
    if not len(costs):
        return 0
    is_active = costs > ON_CENTER_COST * costs.mean()
    values, repeats = np.unique(costs, return_counts=True)
    for value in values[repeats > max(EQUAL_ROWS_SHARE * len(costs), 1)]:
        is_active &= costs != value
    return round(stands_for[is_active].sum())


def _sample_costs(table: LocalTable, centers: Points, labels: Labels) -> tuple[int, Doubles]:
    """How many rows have weight, and the costs of some of them that are no outliers."""
    count = table.n_weighted
    rows = (
        np.arange(count)
        if count <= ACTIVITY_ROWS
        else (spread_evenly(ACTIVITY_ROWS) * count).astype(int)
    )
    if count < table.n:
        rows = np.flatnonzero(table.all_weights)[rows]
    rows = rows[labels[rows] >= 0]
    if not len(rows):
        return count, np.empty(0)
    return count, own_costs(table.subset(rows, None), centers, labels[rows])
