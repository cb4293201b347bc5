"""Every row against every centre: for a single pass, and for a metric that cannot prune."""

import functools

import numpy as np

from ..aliases import Doubles, FloatType, Labels, Points
from ..data.floats import float_range
from ..data.space import Space
from ..data.table import LocalTable
from ..kernels.arrays import Operands, Rows
from ..kernels.assign import assign_directly
from ..kernels.bounds import Bounds, Groups, Search, measure_moves
from ..kernels.measure import RoundingMargin
from .assignment import Assignment
from .groups import in_one_group


class BruteForce(Assignment):
    """The strategies that keep bounds build on this one."""

    table: LocalTable
    is_direct = True  # whether `assign_directly` and `measure_moves` are all the kernels it runs

    def __init__(self, table: LocalTable, centers: Points) -> None:
        self.table, self.centers = table, centers
        self.nearest = np.zeros(table.n, np.int32)

    def assign(self) -> Labels:
        for span, rows in self.table.blocks():
            self.n_distances += self._assign_block(span, self.table.operands(rows, self.centers))
        return self.nearest

    def _assign_block(self, span: slice, operands: Operands) -> int:
        """Label one block of the table, and return the distances computed."""
        table, search = self.table, self.search(span)
        tasks, team = table.tasks_for(span), table.team_for(span, len(self.centers))
        return table.run(assign_directly, tasks, team, operands, search, self.nearest[span])

    def search(self, span: slice) -> Search:
        """What the kernel knows of this block from earlier passes: here, nothing."""
        return blind_search(len(self.centers), self.table.space.dtype)

    def hear_of_iteration(self, centers: Points) -> None:
        """A kernel that was given `search` has assigned the rows, and noted a move to these."""
        self.centers = centers

    def move_to(self, centers: Points) -> float:
        old, self.centers = self.centers, centers
        return largest_move(self.table.space, old, centers)


@functools.lru_cache(maxsize=64)
def blind_search(k: int, dtype: FloatType) -> Search:
    """Fits may share one, even across threads: what is written to it is never used."""
    no_bounds = Bounds(np.empty(0, dtype), np.empty((1, 0), dtype))
    margin = RoundingMargin(1.0, 0.0, 0.0, float_range(dtype).largest / 4)
    return Search(margin, in_one_group(k, dtype), no_bounds, True)


def note_moves(
    space: Space, old: Points, new: Points, margin: RoundingMargin, groups: Groups
) -> float:
    """Write each centre's shift to the groups, and return the largest cost of any."""
    report: Doubles = np.empty(2)
    space.run(measure_moves, Operands(space.routines, Rows(old), new), margin, groups, report)
    return report.item(0)


def largest_move(space: Space, old: Points, new: Points) -> float:
    search = blind_search(len(new), space.dtype)
    return note_moves(space, old, new, search.margin, search.groups)
