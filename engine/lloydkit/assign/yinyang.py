"""A lower bound for each row and group of centres (Ding et al., "Yinyang k-means", 2015).

It suits dear distances: a row in doubt meets only the groups that its bounds cannot rule out.
"""

from ..aliases import Points
from ..data.table import LocalTable
from ..kernels.arrays import Operands, tasks_for
from ..kernels.grouped import assign_by_groups
from ..kernels.screen import no_screen
from .bounded import Bounded
from .groups import by_nearness


class Yinyang(Bounded):
    def __init__(
        self, table: LocalTable, centers: Points, n_groups: int, *, uses_neighbours: bool = False
    ) -> None:
        groups = by_nearness(centers, n_groups)
        super().__init__(table, centers, groups, uses_neighbours=uses_neighbours)
        self.is_direct = False
        self.screen = no_screen(table.space.dtype)

    def _assign_block(self, span: slice, operands: Operands) -> int:
        table, search, pairs = self.table, self.search(span), self.table.space.quick_pairs
        tasks, team = tasks_for(span.stop - span.start), table.team_for(span, len(self.centers))
        labels = self.nearest[span]
        return table.run(
            assign_by_groups, tasks, team, operands, search, labels, pairs, self.screen
        )
