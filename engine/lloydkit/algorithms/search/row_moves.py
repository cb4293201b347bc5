"""Moves of single rows, which escape minima that Lloyd's iteration cannot (Hartigan, 1975)."""

import numpy as np

from ... import thresholds
from ...aliases import Points
from ...data.table import LocalTable, local
from ...kernels import single_rows
from ...kernels.arrays import padded
from ..ensemble import Ensemble, has_plain_means
from ..partition import Partition
from ..problem import Problem


def can_move_rows(table: LocalTable) -> bool:
    most_rows = thresholds.MOVED_MOST_ROWS if table.is_dense else thresholds.MOVED_MOST_SPARSE_ROWS
    return table.n <= most_rows and has_plain_means(table.space)


def after_moving_rows(problem: Problem, state: Partition) -> Points | None:
    """The centres once no single row gains by a move; None if none did."""
    table, space, k = local(problem.table), problem.table.space, len(state.centers)
    n_fixed, sweeps = problem.constraints.n_fixed, problem.control.max_iter
    if state.n_occupied < k:
        return None
    if table.matrix is not None:
        centers = state.centers[None].copy()
        results = Ensemble.on_all_rows(table, 1, k, n_fixed).solve(centers, sweeps, sweeps=sweeps)
        return centers[0] if results.costs[0] < state.cost() * (1 - thresholds.SAME_COST) else None
    if table.is_dense or n_fixed:
        return None
    ((span, rows),) = table.blocks()
    sums, totals = np.zeros((space.width, padded(k, 8))), np.empty(k)
    gains = np.ascontiguousarray(np.broadcast_to(space.gains, space.width), np.float64)
    moves = space.kernels[single_rows.move_sparse_rows](
        rows, gains, table.weights_of(span), state.labels.copy(), sums, totals, sweeps
    )
    return np.ascontiguousarray((sums[:, :k] / totals).T, space.dtype) if moves else None
