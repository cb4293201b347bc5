"""For rows that lie elsewhere: each chunk is labelled where it is, and its bounds stay beside it.

A task makes new bounds from the old and changes nothing, so a lost one can always be repeated.
"""

from collections.abc import Callable

from ..aliases import Labels, Points
from ..data.costs import LIKE_LABELS
from ..data.table import LocalTable, Table
from ..data.triangle import is_only_claimed
from .assignment import Assignment
from .bounded import Bounded, Snapshot
from .brute_force import largest_move

Picker = Callable[..., Assignment]


class ByChunk(Assignment):
    def __init__(self, table: Table, centers: Points, pick: Picker, *, repeats: bool) -> None:
        self.table, self.centers = table, centers
        self._pick, self._first_centers = pick, centers
        # A claim to the triangle inequality is confirmed on rows at hand, so here it is not used.
        self._keeps_bounds = repeats and table.space.can_prune and not is_only_claimed(table.space)
        self._kept: object = None  # a `Snapshot` for each chunk

    def assign(self) -> Labels:
        table, pick = self.table, self._pick
        if self._keeps_bounds:
            self._kept = table.hold(_advance, pick, self._first_centers, self.centers, self._kept)
            labels = table.by_row(LIKE_LABELS, _labels_in, self._kept)
        else:
            self.n_distances += table.n * len(self.centers)
            labels = table.by_row(LIKE_LABELS, _labels_afresh, pick, self.centers)
        self.nearest = table.keep(labels)
        return self.nearest

    def move_to(self, centers: Points) -> float:
        old, self.centers = self.centers, centers
        return largest_move(self.table.space, old, centers)

    def forget(self) -> None:
        if self._kept is not None:
            self.n_distances += sum(self.table.each(_distances_in, self._kept))
        self._kept = None


def _labels_afresh(table: LocalTable, pick: Picker, centers: Points) -> Labels:
    return pick(table, centers, repeats=False).assign()


def _advance(
    table: LocalTable, pick: Picker, first: Points, centers: Points, before: object
) -> Snapshot:
    """The `first` centres decide the strategy and its groups, so those stay the same."""
    assignment = pick(table, first)
    assert isinstance(assignment, Bounded)
    if isinstance(before, Snapshot):
        assignment.resume(before)
    assignment.move_to(centers)
    assignment.assign()
    return assignment.snapshot()


def _labels_in(table: LocalTable, kept: object) -> Labels:
    assert isinstance(kept, Snapshot)
    return kept.labels


def _distances_in(table: LocalTable, kept: object) -> int:
    assert isinstance(kept, Snapshot)
    return kept.n_distances
