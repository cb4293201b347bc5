"""A partition under size limits, of rows that differ in weight.

Whole rows meet the limits only roughly, so an assignment may raise the cost, and heavy rows may go
back and forth for ever. If the cost stops falling, the limits are first enforced no more tightly
than is promised. If that does not end the run, the centres stay where they are.
"""

import math

from ..assign.limited import Limited
from ..centers.rule import Impasse
from ..thresholds import STALL_CHECK_ITERATIONS
from .partition import Partition


class UnevenPartition(Partition):
    assignment: Limited
    _n_updates, _lowest_cost, _has_given_up = 0, math.inf, False

    def refill(self) -> None:
        if self._has_given_up:
            self.clusters.ledger.commit(self.labels)
        else:
            super().refill()

    def update(self) -> float:
        self._n_updates += 1
        if self._n_updates % STALL_CHECK_ITERATIONS == 0 and self.moved:
            if self.cost() >= self._lowest_cost:
                self._has_given_up = self._has_given_up or self.assignment.is_lenient
                self.assignment.is_lenient, self._lowest_cost = True, math.inf
            else:
                self._lowest_cost = self.cost()
        return 0.0 if self._has_given_up else super().update()

    @property
    def impasse(self) -> Impasse | None:
        return "cycle" if self._has_given_up else super().impasse
