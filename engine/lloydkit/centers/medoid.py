"""The medoid of a cluster, by correlated sequential halving (Baharav and Tse, NeurIPS 2019).

Every member starts as a candidate. Each round scores the candidates against the same few members,
keeps the best quarter and takes four times as many members, so m rows need about 32 m log4(m)
distances. The last round uses all members, and a small cluster goes straight to it.
"""

import numpy as np

from ..aliases import Doubles, Points, RowNumbers
from ..data.costs import by_center
from ..data.strata import spread_evenly
from ..data.table import LocalTable, local
from ..deadline import Deadline
from ..thresholds import MEDOID_EXACT_PAIRS, MEDOID_FINALISTS, MEDOID_FIRST_JURY, TABLE_VALUES
from .clusters import Clusters
from .rule import MemberRule


class Medoid(MemberRule):
    gives_rows = True

    def center_of(self, clusters: Clusters, members: RowNumbers) -> Points:
        table = local(clusters.table)
        return table.points(np.array([medoid(table, members, clusters.deadline)]))[0]


def medoid(
    table: LocalTable, members: RowNumbers, deadline: Deadline, *, as_distances: bool = False
) -> int:
    """The number of the member with the least total cost, or distance, from the others."""
    candidates, jury_size = members, MEDOID_FIRST_JURY
    cumulative = np.cumsum(table.all_weights[members])
    while len(candidates) > max(MEDOID_FINALISTS, MEDOID_EXACT_PAIRS // len(members)):
        jury = members[np.searchsorted(cumulative, spread_evenly(jury_size) * cumulative[-1])]
        scores = _totals(table, jury, None, candidates, as_distances)
        if deadline.has_passed():
            return int(candidates[np.argmin(scores)])
        keep = max(len(candidates) // 4, MEDOID_FINALISTS)
        candidates = np.sort(candidates[np.argpartition(scores, keep - 1)[:keep]])
        jury_size *= 4
    weights = None if table.weights is None else table.weights[members]
    return int(candidates[np.argmin(_totals(table, members, weights, candidates, as_distances))])


def _totals(
    table: LocalTable,
    jury: RowNumbers,
    weights: Doubles | None,
    candidates: RowNumbers,
    as_distances: bool,
) -> Doubles:
    """The jury's cost with each candidate as its centre."""
    totals, most_rows = np.zeros(len(candidates)), max(TABLE_VALUES // 2 // table.space.width, 64)
    for first in range(0, len(jury), most_rows):
        jurors = table.subset(jury[first : first + most_rows], None)
        size = min(max(4, TABLE_VALUES // jurors.n), most_rows)
        for start in range(0, len(candidates), size):
            offered = table.points(candidates[start : start + size])
            costs = by_center(jurors, offered, as_distances=as_distances)
            weighted = costs if weights is None else costs * weights[first : first + most_rows]
            totals[start : start + size] += weighted.sum(axis=1, dtype=np.float64)
    return totals
