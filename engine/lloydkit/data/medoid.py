"""The medoid of a cluster, by correlated sequential halving (Baharav and Tse, NeurIPS 2019).

Every member starts as a candidate. Each round scores the candidates against the same few members,
keeps the best quarter and takes four times as many members, so m rows need about 32 m log4(m)
distances. The last round uses all members, and a small cluster goes straight to it.
"""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .sampling import spread_evenly

if TYPE_CHECKING:
    from .table import Table

_EXACT_PAIRS = 1 << 18
_FINALISTS = 32
_TABLE_VALUES = 1 << 18  # in a table of costs, and in a copy of rows


def medoid(table: "Table", members: NDArray[np.intp], *, distances: bool = False) -> int:
    """The place in `members` of the row with the least total cost, or distance, from the others."""
    weights = None if table.weights is None else table.weights[members]
    candidates, count = np.arange(len(members)), 32
    cumulative = np.cumsum(table.all_weights[members])
    while len(candidates) > max(_FINALISTS, _EXACT_PAIRS // len(members)):
        jury = members[np.searchsorted(cumulative, spread_evenly(count) * cumulative[-1])]
        scores = _totals(table, jury, None, members[candidates], distances)
        if table.deadline.has_passed():
            return int(candidates[np.argmin(scores)])
        keep = max(len(candidates) // 4, _FINALISTS)
        candidates, count = np.sort(candidates[np.argpartition(scores, keep - 1)[:keep]]), 4 * count
    return int(
        candidates[np.argmin(_totals(table, members, weights, members[candidates], distances))]
    )


def _totals(
    table: "Table", jury: NDArray[Any], weights: Any, candidates: NDArray[Any], distances: bool
) -> NDArray[np.float64]:
    """The jury's cost with each candidate as its centre."""
    totals, most_rows = np.zeros(len(candidates)), max(_TABLE_VALUES // 2 // table.space.width, 64)
    for first in range(0, len(jury), most_rows):
        jurors = table.subset(jury[first : first + most_rows], None)
        size = min(max(4, _TABLE_VALUES // jurors.n), most_rows)
        for start in range(0, len(candidates), size):
            offered = table.points(candidates[start : start + size])
            costs = jurors.by_center(offered, distances=distances)
            weighted = costs if weights is None else costs * weights[first : first + most_rows]
            totals[start : start + size] += weighted.sum(axis=1, dtype=np.float64)
    return totals
