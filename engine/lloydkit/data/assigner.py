"""Finds each row's nearest centre, and carries the bounds that make the next search cheaper."""

import functools
import math
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ..kernels import screen
from ..kernels.arrays import BLOCK, Rows, aligned_zeros, padded, tasks_for
from ..kernels.assign import assign_directly
from ..kernels.bounds import Bounds, Reach, measure_moves, survey_neighbours
from ..kernels.grouped import assign_by_groups
from ..kernels.terms import WIDE
from . import strategy
from .space import limits
from .triangle import reach_of

if TYPE_CHECKING:
    from .table import Table


class Assigner:
    def __init__(self, table: "Table", centers: NDArray[Any], keep_bounds: bool) -> None:
        space, k = table.space, len(centers)
        self.table, self.centers, self.n_distances = table, centers, 0
        self.prunes = keep_bounds and bool(space.metric.triangle)
        screens = not table.is_sparse and strategy.wants_screen(space, table.n, k)
        self.screen = _screen(table, centers) if screens else None
        grouping = self.prunes and not table.is_sparse
        count = strategy.group_count(space, table.n, table.n_pieces, k, screens) if grouping else 1
        self.groups = strategy.make_groups(centers, count)
        self.by_groups = 1 < count < k or self.screen is not None
        self.reach = (
            reach_of(space, centers) if self.prunes or self.by_groups else _no_reach(space.dtype)
        )
        self._surveys = self.prunes and strategy.surveys_neighbours(space, table.n, k)
        self._report = np.zeros(2)  # room for what kernels return beside an integer
        self._bounds: dict[int, Bounds] = {}
        self._moves_since_bounds = math.inf  # bounds can follow exactly one

    def move_to(self, centers: NDArray[Any]) -> float:
        """Adopt new centres. Return the largest cost from an old centre to its successor."""
        space = self.table.space
        operands = space.operands(Rows(self.centers), centers)
        self.centers = centers
        self._moves_since_bounds += 1
        space.run(measure_moves, operands, self.reach, self.groups, self._report)
        if self._surveys:
            among = space.operands(Rows(centers), centers)
            space.run(survey_neighbours, among, self.reach, self.groups.moves)
        return self._report.item(0)

    def assign(self, labels: NDArray[np.int32] | None = None) -> NDArray[np.int32]:
        """Label the rows. After the first call, pass its result, which is updated in place."""
        labels = np.zeros(self.table.n, np.int32) if labels is None else labels
        table, space, k = self.table, self.table.space, len(self.centers)
        kernel, extra = assign_directly, []
        if self.by_groups:
            kernel = assign_by_groups
            extra = [space.quick_pairs, self.screen or screen.no_screen(space.dtype)]
        if self.screen:
            space.kernels[screen.pack_centers](self.screen, self.centers)
        for span, rows in table.blocks():
            job = table.operands(rows, self.centers), self._search(span), labels[span], *extra
            tasks = tasks_for(span.stop - span.start)
            self.n_distances += table.run(kernel, tasks, table.threads_for(span, k), *job)
        if self.screen and not strategy.screen_pays(self.screen.duels.sum(), self.n_distances):
            self.screen = None
        self._moves_since_bounds = 0
        return labels

    def release(self) -> None:
        """Free the bounds, which are most of a run's memory."""
        self._bounds, self._moves_since_bounds = {}, math.inf

    def _search(self, span: slice) -> tuple[Any, ...]:
        """The fields of one block's `Search`."""
        bounds = self._bounds.get(span.start) or self._new_bounds(span)
        return self.reach, self.groups, bounds, not self.prunes or self._moves_since_bounds != 1

    def _new_bounds(self, span: slice) -> Bounds:
        if not self.prunes and not self.by_groups:
            return _no_bounds(self.centers.dtype)
        shape = 1 + len(self.groups.drifts), padded(span.stop - span.start)
        memory = aligned_zeros(shape, self.centers.dtype)
        bounds = Bounds(memory[0], memory[1:])
        return self._bounds.setdefault(span.start, bounds) if self.prunes else bounds


@functools.cache
def _no_bounds(dtype: np.dtype[Any]) -> Bounds:
    return Bounds(np.empty(0, dtype), np.empty((1, 0), dtype))


@functools.cache
def _no_reach(dtype: np.dtype[Any]) -> Reach:
    return Reach(1.0, 0.0, 0.0, limits(dtype)[2] / 4)


def _screen(table: "Table", centers: NDArray[Any]) -> screen.Screen | None:
    space, width = table.space, table.space.width
    some = np.sort(centers[:: max(len(centers) // 15, 1)], axis=0)
    origin, gains = some[len(some) // 2], np.sqrt(space.gains)
    unit = float((gains * (some[-2] - some[1])).max())
    if not 1e-15 < unit < 1e15:
        return None
    frame = aligned_zeros((2, padded(width)), space.dtype)
    frame[0, :width], frame[1, :width] = origin, gains / unit
    # Long rows of codes are read where they lie, so each must start on a cache line.
    words = padded(width, 64 if width >= 64 * WIDE else screen.FLOATS) // 4
    slots = table.threads.most * BLOCK
    return screen.Screen(
        space.kernels[screen.pack_rows],
        space.kernels[screen.estimate],
        screen.multiplier(),
        frame,
        unit,
        aligned_zeros((len(centers), words), np.int32),
        np.empty((len(centers), screen.NOTES), np.float32),
        aligned_zeros((slots, words), np.int32),
        np.empty((slots, screen.NOTES), np.float32),
        np.zeros(8 * table.threads.most, np.int64),
    )
