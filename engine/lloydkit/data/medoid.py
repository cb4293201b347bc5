"""The medoid of a cluster, by correlated sequential halving (Baharav and Tse, NeurIPS 2019).

Every member starts as a candidate. Each round scores the candidates against the same few members,
keeps the best quarter and takes four times as many members, so m rows need about 32 m log4(m)
distances. The last round uses all members, and a small cluster goes straight to it.
"""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from .table import Table

_EXACT_PAIRS = 1 << 18
_FINALISTS = 32
_TABLE_VALUES = 1 << 18
_GOLDEN = (5**0.5 - 1) / 2  # its multiples spread evenly, and fall in with no period in the rows


def medoid(members: "Table", *, distances: bool = False) -> int:
    """The row with the least total cost, or total distance, from the others."""
    cumulative, candidates, jury = np.cumsum(members.all_weights), np.arange(members.n), 32
    while len(candidates) > max(_FINALISTS, _EXACT_PAIRS // members.n):
        draws = (np.arange(1, jury + 1) * _GOLDEN % 1) * cumulative[-1]
        jurors = members.subset(np.searchsorted(cumulative, draws), None)
        scores = _totals(jurors, members, candidates, distances)
        keep = max(len(candidates) // 4, _FINALISTS)
        candidates, jury = np.sort(candidates[np.argpartition(scores, keep - 1)[:keep]]), 4 * jury
    return int(candidates[np.argmin(_totals(members, members, candidates, distances))])


def _totals(
    jury: "Table", members: "Table", candidates: NDArray[Any], distances: bool
) -> NDArray[np.float64]:
    """The jury's cost with each candidate as its centre."""
    totals, size = [], max(4, _TABLE_VALUES // jury.n)
    for start in range(0, len(candidates), size):
        costs = jury.by_center(
            members.points(candidates[start : start + size]), distances=distances
        )
        weighted = costs if jury.weights is None else costs * jury.weights
        totals.append(weighted.sum(axis=1, dtype=np.float64))
    return np.concatenate(totals)
