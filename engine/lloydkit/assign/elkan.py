"""A lower bound for each row and centre (Elkan, "Using the triangle inequality ...", 2003).

It suits long rows, which take longer to fetch than to measure: few stay in doubt, and one that does
meets every centre.
"""

from ..aliases import Points
from ..data.table import LocalTable
from ..kernels.arrays import CHUNK
from .bounded import Bounded
from .groups import each_alone


class Elkan(Bounded):
    MOST_CENTERS = CHUNK  # the kernel reads the bounds from one tile of costs

    def __init__(
        self, table: LocalTable, centers: Points, *, uses_neighbours: bool = False
    ) -> None:
        assert len(centers) <= self.MOST_CENTERS
        groups = each_alone(len(centers), centers.dtype)
        super().__init__(table, centers, groups, uses_neighbours=uses_neighbours)
