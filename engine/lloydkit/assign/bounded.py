"""What the strategies that prune have in common: bounds that follow the centres' moves."""

import dataclasses
import math

from ..aliases import Labels, Points
from ..data.table import LocalTable
from ..data.triangle import rounding_margin
from ..kernels.arrays import Operands, Rows, aligned_copy, aligned_zeros, padded
from ..kernels.bounds import Bounds, Groups, Search, measure_neighbours
from .brute_force import BruteForce, note_moves


@dataclasses.dataclass(frozen=True)
class Snapshot:
    """All that an assignment knows after `assign`."""

    centers: Points
    labels: Labels
    bounds: dict[int, Bounds]  # by each block's first row
    n_distances: int

    def __sizeof__(self) -> int:  # for Dask's scheduler
        return self.labels.nbytes + sum(a.nbytes for pair in self.bounds.values() for a in pair)


class Bounded(BruteForce):
    """Each row has an upper bound to its own centre, and a lower bound for each group of centres.

    With `uses_neighbours`, a lower bound falls only by what nearby centres moved (Ryšavý and
    Hamerly, "Geometric methods to accelerate k-means algorithms", 2016).
    """

    prunes = True

    def __init__(
        self, table: LocalTable, centers: Points, groups: Groups, *, uses_neighbours: bool = False
    ) -> None:
        super().__init__(table, centers)
        self.groups, self.uses_neighbours = groups, uses_neighbours
        self.is_direct = not uses_neighbours
        self.margin = rounding_margin(table.space, centers)
        self._searches: dict[int, Search] = {}  # by each block's first row
        self._moves_since_assign = math.inf  # bounds can follow exactly one

    def assign(self) -> Labels:
        labels = super().assign()
        self._moves_since_assign = 0
        return labels

    def search(self, span: slice) -> Search:
        known = self._searches.get(span.start)
        if known and self._moves_since_assign == 1:
            return known
        bounds = known.bounds if known else self._new_bounds(span)
        if self.prunes:
            self._searches[span.start] = Search(self.margin, self.groups, bounds, is_fresh=False)
        return Search(self.margin, self.groups, bounds, is_fresh=True)

    def _new_bounds(self, span: slice) -> Bounds:
        shape = 1 + len(self.groups.drifts), padded(span.stop - span.start)
        memory = aligned_zeros(shape, self.centers.dtype)
        return Bounds(memory[0], memory[1:])

    def move_to(self, centers: Points) -> float:
        space, old = self.table.space, self.centers
        self.centers = centers
        self._moves_since_assign += 1
        largest = note_moves(space, old, centers, self.margin, self.groups)
        if self.uses_neighbours:
            among = Operands(space.routines, Rows(centers), centers)
            space.run(measure_neighbours, among, self.margin, self.groups.moves)
        return largest

    def hear_of_iteration(self, centers: Points) -> None:
        self.centers, self._moves_since_assign = centers, 1

    def snapshot(self) -> Snapshot:
        bounds = {start: search.bounds for start, search in self._searches.items()}
        return Snapshot(self.centers, self.nearest, bounds, self.n_distances)

    def resume(self, snapshot: Snapshot) -> None:
        """Go on from a copy of it. The table and the groups must be the same."""
        self.centers, self.nearest = snapshot.centers, snapshot.labels.copy()
        self._moves_since_assign, self.n_distances = 0, snapshot.n_distances
        for start, (upper, lower) in snapshot.bounds.items():
            bounds = Bounds(upper.copy(), aligned_copy(lower))
            self._searches[start] = Search(self.margin, self.groups, bounds, is_fresh=False)

    def forget(self) -> None:
        self._searches, self._moves_since_assign = {}, math.inf
