"""One lower bound for each row (Hamerly, "Making k-means even faster", 2010).

It suits cheap distances: a row in doubt simply meets every centre.
"""

from ..aliases import Points
from ..data.table import LocalTable
from .bounded import Bounded
from .groups import in_one_group


class Hamerly(Bounded):
    def __init__(
        self, table: LocalTable, centers: Points, *, uses_neighbours: bool = False
    ) -> None:
        groups = in_one_group(len(centers), centers.dtype)
        super().__init__(table, centers, groups, uses_neighbours=uses_neighbours)
