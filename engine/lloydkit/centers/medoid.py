"""The medoid of a cluster, by correlated sequential halving (Baharav and Tse, NeurIPS 2019).

Every member starts as a candidate. Each round scores the candidates against the same few members,
keeps the best quarter and takes four times as many members, so m rows need about 32 m log4(m)
distances. The last round uses all members, and a small cluster goes straight to it.
"""

import numpy as np

from ..aliases import Doubles, Labels, Mask, Points, RowNumbers
from ..data.completion import centers_at
from ..data.costs import own_costs
from ..data.gaps import observed_counts
from ..data.strata import rows_at, spread_evenly
from ..data.table import LocalTable, local
from ..deadline import Deadline
from ..kernels.arrays import BLOCK, CHUNK, NO_WEIGHTS, Rows, parts_for, tasks_for
from ..kernels.tables import total_costs
from ..thresholds import (
    MEDOID_CANDIDATES_WITH_GAPS,
    MEDOID_EXACT_PAIRS,
    MEDOID_FINALISTS,
    MEDOID_FIRST_JURY,
    TABLE_VALUES,
)
from .clusters import Clusters
from .rule import MemberRule


class Medoid(MemberRule):
    gives_rows = True

    def center_of(self, clusters: Clusters, cluster: int, rows: RowNumbers) -> Points:
        table = local(clusters.table)
        return centers_at(table, np.array([medoid(table, rows, clusters.deadline)]))[0]


def medoid(
    table: LocalTable, members: RowNumbers, deadline: Deadline, *, as_distances: bool = False
) -> int:
    """The number of the member with the least total cost, or distance, from the others."""
    candidates, jury_size = members, MEDOID_FIRST_JURY
    if (
        table.space.has_gaps and len(members) > MEDOID_CANDIDATES_WITH_GAPS
    ):  # each must be completed
        parts = np.array_split(members, 1 + len(members) * table.space.width // TABLE_VALUES)
        counts = np.concatenate([observed_counts(table.subset(part, None)) for part in parts])
        candidates = np.sort(
            members[np.argsort(-counts, kind="stable")[:MEDOID_CANDIDATES_WITH_GAPS]]
        )
    cumulative = None if table.weights is None else np.cumsum(table.weights[members])
    while len(candidates) > max(MEDOID_FINALISTS, MEDOID_EXACT_PAIRS // len(members)):
        places = spread_evenly(jury_size)
        drawn = (
            (places * len(members)).astype(int)
            if cumulative is None
            else rows_at(cumulative, places)
        )
        scores = _totals(table, members[drawn], candidates, as_distances, is_weighted=False)
        if deadline.has_passed():
            return int(candidates[np.argmin(scores)])
        keep = max(len(candidates) // 4, MEDOID_FINALISTS)
        candidates = np.sort(candidates[np.argpartition(scores, keep - 1)[:keep]])
        jury_size *= 4
    scores = _totals(table, members, candidates, as_distances, is_weighted=True)
    return int(candidates[scores.argmin()])


def _totals(
    table: LocalTable,
    jury: RowNumbers,
    candidates: RowNumbers,
    as_distances: bool,
    *,
    is_weighted: bool,
) -> Doubles:
    """The jury's cost with each candidate as its centre."""
    space = table.space

    def scores(
        rows: Points, listed: RowNumbers, weights: Doubles, centers: Points, offered: RowNumbers
    ) -> Doubles:
        totals = np.zeros((parts_for(len(listed), BLOCK), len(offered)))
        tasks = len(totals) * tasks_for(len(offered), CHUNK)
        team = table.threads.for_work(table.work_of(len(listed), len(offered)))
        operands = table.operands(Rows(rows), centers)
        weights = weights if is_weighted else NO_WEIGHTS
        space.run(
            total_costs, tasks, team, operands, listed, weights, offered, as_distances, totals
        )
        return totals.sum(axis=0)

    if table.matrix is not None and not space.has_gaps:
        return scores(table.matrix, jury, table.weights_of(slice(None)), table.matrix, candidates)
    totals, size = np.zeros(len(candidates)), max(TABLE_VALUES // 2 // space.width, CHUNK)
    numbers = np.arange(size, dtype=np.int32)
    for first in range(0, len(jury), size):
        jurors = jury[first : first + size]
        rows, weights = table.points(jurors), table.weights_of(jurors)
        for start in range(0, len(candidates), size):
            centers = centers_at(table, candidates[start : start + size])
            listed, offered = numbers[: len(rows)], numbers[: len(centers)]
            totals[start : start + size] += scores(rows, listed, weights, centers, offered)
    return totals


def rows_equal_to(table: LocalTable, centers: Points, labels: Labels, wanted: Mask) -> RowNumbers:
    """For each wanted cluster, the first of its rows that is its centre; or else -1."""
    owners = np.maximum(labels, 0)
    own = own_costs(table, centers, owners)
    finite = own[np.isfinite(own)]
    least = 2 * table.space.paired(centers, centers) + 1e-6 * (finite.mean() if len(finite) else 0)
    close = np.flatnonzero(
        (own <= least[owners]) & wanted[owners] & (labels >= 0) & (table.all_weights > 0)
    )
    found, step = np.full(len(centers), -1), 1 + TABLE_VALUES // 64 // table.space.width
    noise = (
        16 * table.space.floats.epsilon * abs(centers).max(axis=1)
    )  # of a round trip through prepare
    while len(close):
        some = close[:step]
        gaps = abs(centers_at(table, some) - centers[labels[some]]).max(axis=1)
        equal = some[gaps <= noise[labels[some]] * table.space.changes_rows]
        found[labels[equal[::-1]]] = equal[::-1]
        close = close[step:][found[labels[close[step:]]] < 0]
    return found
