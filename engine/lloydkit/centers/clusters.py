"""Rows in clusters: what a centre rule works from."""

from typing import NamedTuple

from ..aliases import Counts, Labels, Mask, Points
from ..data.gaps import for_centers
from ..data.table import LocalTable, Table
from ..deadline import NEVER, Deadline
from ..kernels.arrays import aligned_copy
from ..kernels.members import sorted_rows
from .ledger import ledger_for


class Clusters:
    labels: Labels
    centers: Points  # the present ones
    draft: Points  # a copy of them to write the next in; where sums are kept, it holds the means

    def __init__(
        self, table: Table, k: int, keeps_sums: bool, deadline: Deadline = NEVER, n_fixed: int = 0
    ) -> None:
        self.table, self.deadline, self.n_fixed = table, deadline, n_fixed
        self.for_centers = for_centers(table)  # with the weights that a centre rule applies
        self.ledger = ledger_for(self.for_centers, k, keeps_sums)
        if n_fixed:
            self.ledger.hold(n_fixed)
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


class Members(NamedTuple):
    """Rows of positive weight, listed by cluster."""

    order: Labels
    edges: Counts

    @classmethod
    def of(cls, table: LocalTable, labels: Labels, wanted: Counts) -> "Members":
        sorting = sorted_rows(labels, table.weights_of(slice(None)), wanted, 1, table.threads)
        return cls(sorting.order, sorting.edges[0, :-1])

    def rows_of(self, cluster: int) -> Labels:
        return self.order[self.edges[cluster] : self.edges[cluster + 1]]
