"""Counts the rows that a run is still about, so that idle ones cannot make it look settled."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .sampling import spread_evenly

_SAMPLE = 512
_ON_CENTER = 1e-3  # of the mean cost
_MASS = 0.25  # a share of rows with one and the same cost, which are then taken to be equal


def count_active(table: Any, centers: NDArray[Any], labels: Any) -> int:
    parts = table.each(_sample_costs, centers, labels)
    costs = np.concatenate([sample for _, sample in parts])
    stands_for = np.concatenate([np.full(len(s), n / max(len(s), 1)) for n, s in parts])
    if not len(costs):
        return 0
    is_active = costs > _ON_CENTER * costs.mean()
    values, repeats = np.unique(costs, return_counts=True)
    for value in values[repeats > max(_MASS * len(costs), 1)]:
        is_active &= costs != value
    return round(stands_for[is_active].sum())


def _sample_costs(table: Any, centers: NDArray[Any], labels: Any) -> tuple[int, NDArray[Any]]:
    """How many rows have weight, and the costs of some of them that are no outliers."""
    count = table.n_weighted
    rows = np.arange(count) if count <= _SAMPLE else (spread_evenly(_SAMPLE) * count).astype(int)
    if count < table.n:
        rows = np.flatnonzero(table.weights)[rows]
    rows = rows[labels[rows] >= 0]
    if not len(rows):
        return count, np.empty(0)
    return count, table.subset(rows, None).own_costs(centers, labels[rows])
