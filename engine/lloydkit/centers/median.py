"""The weighted median of each column: the best centre for sums of absolute differences."""

import numpy as np

from ..aliases import Counts, Doubles, Points, RowNumbers
from ..data.table import LocalTable, local
from ..kernels.medians import find_medians
from .clusters import Clusters
from .rule import MemberRule, column_blocks, gather


class Median(MemberRule):
    does_arithmetic = True
    minimises = 1

    def _fill(self, clusters: Clusters, order: Counts, edges: Counts) -> None:
        """Rows that lie in one array need no copy, so all clusters go in one call."""
        table = local(clusters.table)
        if table.matrix is None:
            super()._fill(clusters, order, edges)
        else:
            weights = table.weights_of(slice(None))
            _find(table, table.matrix, weights, order, edges, clusters.changed, clusters.draft)

    def center_of(self, clusters: Clusters, members: RowNumbers) -> Points:
        table, parts = local(clusters.table), []
        weights, order = table.weights_of(members), np.arange(len(members))
        edges, changed = np.array([0, len(members)]), np.ones(1, np.int64)
        for columns in column_blocks(table, len(members)):
            points = gather(table, members, columns, self.space.dtype)
            parts.append(np.empty((1, points.shape[1]), points.dtype))
            _find(table, points, weights, order, edges, changed, parts[-1])
        return np.concatenate(parts, axis=1)[0]


def _find(
    table: LocalTable,
    points: Points,
    weights: Doubles,
    order: Counts,
    edges: Counts,
    changed: Counts,
    out: Points,
) -> None:
    longest = int(np.diff(edges).max())
    # Each thread has scratch for the largest cluster; together they get 64 bytes a row.
    team = table.threads.for_work(64 * points.size)
    team = team._replace(working=min(team.working, 2 * len(points) // longest))
    scratch = np.empty((2 * team.working, longest), out.dtype)
    weight_scratch = np.empty((2 * team.working, longest if len(weights) else 0))
    table.space.kernels[find_medians](
        out.size, team, points, weights, order, edges, changed, scratch, weight_scratch, out
    )
