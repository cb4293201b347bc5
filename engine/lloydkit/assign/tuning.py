"""Picks how to assign, from the shape of the problem. No choice here can change a label."""

import math

import numpy as np

from .. import thresholds
from ..aliases import Labels, Points
from ..data.costs import LARGEST_FINITE, LIKE_LABELS, cluster_costs, own_costs, replaced_beyond
from ..data.space import Space
from ..data.table import LocalTable, Table
from ..kernels.arrays import BATCH
from .assignment import Assignment
from .brute_force import BruteForce
from .by_chunk import ByChunk
from .elkan import Elkan
from .hamerly import Hamerly
from .screened import Screened, can_screen, make_screen
from .yinyang import Yinyang


def pick_assignment(table: Table, centers: Points, *, repeats: bool = True) -> Assignment:
    """One that `repeats` will be asked again after the centres move, so bounds can pay."""
    if not isinstance(table, LocalTable):
        return ByChunk(table, centers, pick_assignment, repeats=repeats)
    k, wants_screen = len(centers), _wants_screen(table, len(centers))
    screen = make_screen(table, centers) if wants_screen else None
    if not repeats or not table.space.can_prune:
        return (
            Screened(table, centers, 1, screen, prunes=False)
            if screen
            else BruteForce(table, centers)
        )
    neighbours = _wants_neighbours(table, k)
    if _wants_bound_for_each_center(table, k):
        return Elkan(table, centers, uses_neighbours=neighbours)
    n_groups = _group_count(table, k, wants_screen)
    if screen:
        return Screened(table, centers, n_groups, screen, uses_neighbours=neighbours)
    if n_groups > 1:
        return Yinyang(table, centers, n_groups, uses_neighbours=neighbours)
    return Hamerly(table, centers, uses_neighbours=neighbours)


def nearest(table: Table, centers: Points, cutoff: float = math.inf) -> Labels:
    """Each row's nearest centre, or -1 if it costs more than the cut-off there."""
    return table.by_row(LIKE_LABELS, _nearest, centers, cutoff)


def _nearest(table: LocalTable, centers: Points, cutoff: float) -> Labels:
    labels = pick_assignment(table, centers, repeats=False).assign()
    if cutoff == math.inf:
        return labels
    if cutoff == LARGEST_FINITE:  # a row that is infinitely far from all ties, and so gets label 0
        is_first = (np.arange(len(centers)) == 0).astype(np.int64)
        if (
            table.weights is None
            and cluster_costs(table, centers[None], labels, is_first)[0, 0] < math.inf
        ):
            return labels
    return replaced_beyond(table, labels, own_costs(table, centers, labels), cutoff, -1)


def _slowdown(space: Space) -> int:
    return 1 if space.is_traced else thresholds.SCALAR_SLOWDOWN


def _wants_screen(table: LocalTable, k: int) -> bool:
    """The screen pays once a row meets enough centres, in enough columns, to repay its packing."""
    return (
        k >= thresholds.SCREEN_LEAST_CENTERS
        and table.n >= thresholds.SCREEN_LEAST_ROWS
        and table.space.width >= thresholds.SCREEN_LEAST_COLUMNS
        and table.is_dense
        and can_screen(table.space)
    )


def _wants_neighbours(table: LocalTable, k: int) -> bool:
    # Two centres that are far apart may be close in the columns that a row with gaps has.
    if table.n < thresholds.NEIGHBOURS_LEAST_ROWS or table.space.has_gaps:
        return False
    if k < thresholds.NEIGHBOURS_LEAST_CENTERS:
        return False
    pair = (table.space.width + thresholds.NEIGHBOURS_RANKING_COLUMNS) * _slowdown(table.space)
    return k * k * pair <= thresholds.NEIGHBOURS_WORK_PER_ROW * table.n


def _affordable_bounds(table: LocalTable) -> int:
    """How many lower bounds each row may have, within the memory that is promised."""
    size = table.space.dtype.itemsize
    allowed = max(thresholds.BYTES_PER_ROW, table.space.width * size // 4) * 7 // 8
    count = (allowed - thresholds.BYTES_BESIDE_BOUNDS) // size
    if table.n_pieces > 1:  # each has its bounds padded to a whole batch
        count = count * table.n // (table.n + BATCH * table.n_pieces)
    return count


def _wants_bound_for_each_center(table: LocalTable, k: int) -> bool:
    return (
        table.space.width * table.space.dtype.itemsize >= thresholds.ELKAN_LEAST_ROW_BYTES
        and table.n >= thresholds.ELKAN_LEAST_ROWS
        and table.is_dense
        and k < thresholds.SCREEN_LEAST_CENTERS
        and k <= min(Elkan.MOST_CENTERS, _affordable_bounds(table))
    )


def _group_count(table: LocalTable, k: int, is_screened: bool) -> int:
    """More groups prune better, but each costs a bound for every row on every pass."""
    if table.n * k < thresholds.YINYANG_LEAST_DISTANCES or not table.is_dense:
        return 1
    space = table.space
    center_bytes = (space.width + 3) * space.dtype.itemsize * _slowdown(space)  # with its overhead
    if k * center_bytes < thresholds.YINYANG_LEAST_ROW_BYTES:
        return 1
    # A visit to a group has a fixed price, which its distances must outweigh.
    members = thresholds.GROUP_BYTES // center_bytes
    if is_screened:
        members = thresholds.SCREENED_GROUP_COLUMNS // (space.width + 16)
    members = max(thresholds.LEAST_GROUP, min(members, k // 4))
    return max(1, min(_affordable_bounds(table), k // members))
