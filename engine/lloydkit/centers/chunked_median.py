"""Exact medians of rows that lie in chunks elsewhere.

Each pass counts the values of a bracket into bins, and the bin that holds the middle of the weight
becomes the next bracket. About five passes leave one value in it.
"""

import numpy as np

from ..aliases import Counts, Doubles, Labels
from ..data.table import LocalTable
from ..kernels.brackets import BINS, LARGEST, LEAST, WEIGHTS, count_in_brackets
from .clusters import Clusters

_EVEN = 1e-12  # of a cluster's weight: two halves that differ by less are equal


def fill_medians(clusters: Clusters) -> None:
    """Write those of the changed clusters to the draft."""
    table, shape = clusters.for_centers, clusters.centers.shape
    medians, reach = clusters.draft.reshape(-1), table.space.floats.largest / 4
    brackets = np.tile([-reach, reach], (len(medians), 1))
    is_open, cells = clusters.changed.repeat(shape[1]) > 0, np.arange(len(medians))
    below = total = np.zeros(len(medians))  # the weight under each bracket, and in all
    while is_open.any():
        brackets[~is_open] = 0
        wanted = np.array(is_open.reshape(shape).any(axis=1), np.int64)
        counts = _joined(table.reduce(_joined, _count, clusters.labels, wanted, brackets))
        weights, least, largest = counts.reshape(3, -1, BINS)
        total = total if total.any() else weights.sum(axis=1)
        is_open &= total > 0  # with gaps, a column may have no value in a cluster
        over = below[:, None] + weights.cumsum(axis=1) - total[:, None] / 2
        middle = np.argmax((over >= -_EVEN * total[:, None]) & (weights > 0), axis=1)
        low, high = least[cells, middle], largest[cells, middle]
        following = np.where(np.arange(BINS) > middle[:, None], least, np.inf).min(axis=1)
        is_even = (over[cells, middle] <= _EVEN * total) & (following < np.inf)
        is_found = is_open & (is_even | (low == high))
        medians[is_found] = (high / 2 + np.where(is_even, following, high) / 2)[is_found]
        below = below + weights.cumsum(axis=1)[cells, middle] - weights[cells, middle]
        brackets, is_open = np.c_[low, high], is_open & ~is_found


def _count(table: LocalTable, labels: Labels, wanted: Counts, brackets: Doubles) -> Doubles:
    counts = np.repeat([[0.0], [np.inf], [-np.inf]], len(brackets) * BINS, axis=1)
    for span, rows in table.blocks():
        kernel, weights = table.space.kernels[count_in_brackets], table.weights_of(span)
        kernel(rows.values, weights, labels[span], wanted, brackets, counts)
    return counts


def _joined(parts: list[Doubles]) -> Doubles:
    counts = np.array(parts)
    return np.array(
        [
            counts[:, WEIGHTS].sum(axis=0),
            counts[:, LEAST].min(axis=0),
            counts[:, LARGEST].max(axis=0),
        ]
    )
