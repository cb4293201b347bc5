"""The weighted median or mode of each column.

They are the best centres for sums of absolute differences, and for counts of mismatches.
"""

from typing import ClassVar

import numpy as np

from ..aliases import Counts, Doubles, Points, RowNumbers
from ..data.space import Space
from ..data.table import LocalTable, local
from ..kernels.arrays import padded, tasks_for
from ..kernels.selection import COLUMNS, MEDIAN, MODE, SKIP, SLACK, select_centers
from .chunked_median import fill_medians
from .clusters import Clusters, Members
from .rule import MemberRule, column_blocks, gather


class ByColumn(MemberRule):
    is_compiled = True
    statistic: ClassVar[int]

    def __init__(self, space: Space) -> None:
        super().__init__(space)
        self.statistics: Counts = np.full(space.width, self.statistic)
        if space.metric.categorical:
            self.statistics[space.categorical] = MODE

    def _fill(self, clusters: Clusters, members: Members) -> None:
        """Rows that lie in one array need no copy, so all clusters go in one call."""
        table = local(clusters.for_centers)
        if table.matrix is None:
            super()._fill(clusters, members)
        else:
            weights = table.weights_of(slice(None))
            _select(table, table.matrix, weights, members, self.statistics, clusters.draft)

    def center_of(self, clusters: Clusters, cluster: int, rows: RowNumbers) -> Points:
        table, center = local(clusters.for_centers), clusters.draft[cluster].copy()
        in_order = Members(np.arange(len(rows), dtype=np.int32), np.array([0, len(rows)]))
        for columns in column_blocks(table, len(rows)):
            points, weights = gather(table, rows, columns, center.dtype), table.weights_of(rows)
            out = center[None, columns]
            _select(table, points, weights, in_order, self.statistics[columns], out)
        return center


class Median(ByColumn):
    does_arithmetic, minimises, statistic = True, 1, MEDIAN
    spans_chunks = True

    def propose(self, clusters: Clusters) -> Points:
        if clusters.table.is_local:
            return super().propose(clusters)
        fill_medians(clusters)
        return self._reachable(clusters.draft, clusters.centers, clusters.changed)


class Mode(ByColumn):
    statistic = MODE


class MeanOrMode(ByColumn):
    """For mixed columns. The ledger has left the means in the draft, and modes are written over."""

    does_arithmetic, statistic = True, SKIP

    @property
    def keeps_sums(self) -> bool:
        return True


def _select(
    table: LocalTable,
    points: Points,
    weights: Doubles,
    members: Members,
    statistics: Counts,
    out: Points,
) -> None:
    order, edges = members
    longest = max(int((edges[1:] - edges[:-1]).max()), 1)
    # Each thread has scratch for the largest cluster; together they get about 64 bytes a row.
    team = table.threads.for_work(32 * int(edges[-1]) * points.shape[1])
    team = team._replace(working=min(team.working, len(points) // longest))
    room = padded(longest) + SLACK
    scratch = np.empty(((COLUMNS + 1) * team.working, room), out.dtype)
    weight_scratch = np.empty((3 * team.working, room if len(weights) else 0))
    table.space.kernels[select_centers](
        len(out) * tasks_for(points.shape[1], COLUMNS),
        team,
        points,
        weights,
        order,
        edges,
        statistics,
        table.space.has_gaps,
        scratch,
        weight_scratch,
        out,
    )
