"""Rows in clusters, and the centres that suit those clusters."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ..kernels.arrays import aligned_copy
from . import centers as center_rules

if TYPE_CHECKING:
    from .table import Table


class Membership:
    def __init__(self, table: "Table", centers: NDArray[Any]) -> None:
        self.table, self.centers = table, centers
        self.draft = centers  # the next centres: the means if that is the rule, or else a copy
        self.ledger = table.ledger(len(centers))
        self.labels: Any = None
        self.held: set[int] = set()  # clusters whose rule would have raised their cost

    def adopt(self, labels: NDArray[np.int32]) -> tuple[int, bool]:
        """Take new labels. Say how many differ from those committed, and if a cluster is empty."""
        self.labels, self.draft = labels, aligned_copy(self.centers)
        return self.ledger.enter(labels), self.ledger.merge(labels, self.draft)

    def impose(self, labels: NDArray[np.int32]) -> None:
        self.adopt(labels)
        self.ledger.commit(labels)

    def improved(self) -> NDArray[Any]:
        return center_rules.improved(self)

    @property
    def is_held_back(self) -> bool:
        return bool(self.held)

    def occupied(self) -> int:
        return int(np.count_nonzero(self.ledger.members))
