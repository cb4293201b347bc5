"""For rows that lie elsewhere: each chunk is labelled where it is, afresh in every iteration.

It keeps no bounds: moving them between tasks would cost about as much as they save.
"""

from collections.abc import Callable

from ..aliases import Labels, Points
from ..data.table import Table
from .assignment import Assignment
from .brute_force import largest_move


class ByChunk(Assignment):
    def __init__(
        self, table: Table, centers: Points, label: Callable[[Table, Points], Labels]
    ) -> None:
        self.table, self.centers, self._label = table, centers, label

    def assign(self) -> Labels:
        self.n_distances += self.table.n * len(self.centers)
        self.nearest = self.table.keep(self._label(self.table, self.centers))
        return self.nearest

    def move_to(self, centers: Points) -> float:
        old, self.centers = self.centers, centers
        return largest_move(self.table.space, old, centers)
