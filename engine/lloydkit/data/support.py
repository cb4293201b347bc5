"""Keeps every row at a finite cost from some centre.

Under a divergence such as Kullback-Leibler, a row is infinitely far from a centre that has a zero
where the row has none. Rows that are chosen as seeds have many zeros, so most rows would tie at
infinity. The mean of all rows lacks nothing that any row has, so a step towards it mends that.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .centers import projected
from .membership import Membership
from .table import Table

_FIRST_STEP = 0.25  # of the way to the mean
# A zero in a centre also bars rows from joining it, which ends a run early. So seeds first settle
# while a share of the mean is kept in them. On digits that lowers the final cost by 2.5%.
_KEPT_SHARE, _SETTLING_STEPS = 0.05, 30


def within_reach(table: Table, centers: NDArray[Any], *, sparingly: bool = False) -> NDArray[Any]:
    """The centres, moved if need be. With `sparingly`, only if a row is too far from them all."""
    space = table.space
    if space.degree or space.metric.center != "mean":
        return centers
    whole = Membership(table, centers[:1])
    whole.impose(table.in_one_cluster())
    mean = whole.draft

    def towards_mean(points: NDArray[Any], share: float) -> NDArray[Any]:
        moved = points + share * (mean - points)
        return (
            projected(space, moved, points, np.ones(len(points))) if space.metric.prepare else moved
        )

    if not np.isinf(space.between(mean, centers)).any():
        return centers
    if sparingly and table.total(table.own_costs(centers, table.nearest(centers))) < np.inf:
        return centers
    centers = towards_mean(centers, _KEPT_SHARE if sparingly else _FIRST_STEP)
    if sparingly:
        return centers
    size = max(4096, 64 * len(centers))
    rows = (
        table
        if table.is_local and table.n <= size
        else table.sample(size, np.random.default_rng(0), centers)
    )
    labels = np.empty(0, np.int32)
    for _ in range(_SETTLING_STEPS):
        state = rows.partition(centers, keep_bounds=False)
        state.step()
        centers = towards_mean(state.centers, _KEPT_SHARE)
        if np.array_equal(labels, state.labels) or table.deadline.has_passed():
            break
        labels = state.labels
    return centers
