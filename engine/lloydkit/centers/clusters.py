"""Rows in clusters: what a centre rule works from."""

import numpy as np

from ..aliases import Counts, Labels, Mask, Points
from ..data.table import LocalTable, Table
from ..deadline import NEVER, Deadline
from ..kernels import medians
from ..kernels.arrays import aligned_copy
from .ledger import ledger_for


class Clusters:
    labels: Labels
    centers: Points  # the present ones
    draft: Points  # a copy of them to write the next in; where sums are kept, it holds the means

    def __init__(self, table: Table, k: int, keeps_sums: bool, deadline: Deadline = NEVER) -> None:
        self.table, self.deadline = table, deadline
        self.ledger = ledger_for(table, k, keeps_sums)
        self.sizes = self.ledger.members  # the rows of positive weight in each
        self.changed = self.ledger.changed  # 1 for each that has members, and others than before

    def adopt(self, labels: Labels, centers: Points) -> tuple[int, bool]:
        """Take new labels. Say how many differ from those committed, and if a cluster is empty."""
        self.labels, self.centers, self.draft = labels, centers, aligned_copy(centers)
        return self.ledger.enter(labels), self.ledger.merge(labels, self.draft)

    def reopen(self, centers: Points, which: Mask) -> None:
        """Have a rule go over these clusters again, from these centres."""
        self.centers, self.draft = centers, aligned_copy(centers)
        self.changed[:] = which

    def impose(self, labels: Labels, centers: Points) -> "Clusters":
        """Adopt the labels, and commit them."""
        self.adopt(labels, centers)
        self.ledger.commit(labels)
        return self


def members_by_cluster(table: LocalTable, labels: Labels, sizes: Counts) -> tuple[Counts, Counts]:
    """The `sizes[c]` rows of positive weight in cluster c are `order[edges[c]:edges[c + 1]]`."""
    edges = np.concatenate([[0], sizes.cumsum()])
    order, weights = np.empty(edges[-1], np.int64), table.weights_of(slice(None))
    table.space.kernels[medians.list_members](labels, weights, edges[:-1].copy(), order)
    return order, edges
