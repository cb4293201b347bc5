"""Operations that take every row against every other, in memory that grows only with n."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..kernels import silhouettes as kernel
from ..kernels.arrays import BATCH, Rows, tasks_for
from .table import Table

_WORK_PER_CALL = 1 << 33  # multiplications between chances for Ctrl-C


def silhouettes(table: Table, labelings: NDArray[Any]) -> NDArray[np.float64]:
    """The silhouette of each row in each labeling; both have shape (rows, labelings).

    Labels are from 0. Rows are sorted by them, so that distances are summed in long runs.
    """
    order = np.lexsort(labelings.T[::-1])
    points, labels = table.points(order), labelings[order]
    weights = table.all_weights[order]
    edges = np.cumsum([0, *labels.max(axis=0) + 1]).astype(np.int32)
    clusters = np.ascontiguousarray(labels + edges[:-1], np.int32)
    ends_run = np.append((labels[1:] != labels[:-1]).any(axis=1), True).astype(np.int32)
    totals = np.bincount(clusters.ravel(), np.repeat(weights, labels.shape[1]))
    packed = kernel.Labelings(clusters, edges, ends_run, weights, totals)
    scratch, scores = np.empty((table.threads.most, len(totals) * BATCH)), np.empty(labels.shape)
    operands, tasks = table.space.operands(Rows(points), points), tasks_for(table.n, BATCH)
    team = table.threads_for(slice(0, table.n), table.n)
    step = max(8 * team.working, _WORK_PER_CALL // (BATCH * table.n * (table.space.width + 8)))
    for first in range(0, tasks, step):
        job = first, operands, packed, scratch, scores
        table.space.run(kernel.silhouettes, min(step, tasks - first), team, *job)
    return scores[np.argsort(order)]


def is_symmetric(table: Table) -> bool:
    """Judged on a few rows, unless the metric declares it."""
    if table.space.metric.triangle:
        return True
    points = table.points(np.linspace(0, table.n - 1, 32).astype(np.intp))
    others = np.roll(points, 1, axis=0)
    there, back = table.space.paired(points, others), table.space.paired(others, points)
    return bool(np.isfinite(there).all() and np.allclose(there, back, 1e-4, 1e-6 * there.max()))
