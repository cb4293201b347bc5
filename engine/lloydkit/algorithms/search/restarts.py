"""Further starts, where they are cheap, and moves of single rows."""

import numpy as np

from ... import thresholds
from ...aliases import Points
from ...data.table import LocalTable, local
from ...kernels import single_rows
from ...kernels.arrays import padded
from ..ensemble import Ensemble, can_run_together, has_plain_means
from ..partition import Partition
from ..problem import Problem


def affordable_runs(table: LocalTable, k: int, n: int, n_problems: int = 1) -> int:
    """For each problem of n rows. It depends on the shape and the metric, never on the clock."""
    space, work = table.space, n_problems * table.work_of(n, k)
    if table.matrix is None or space.has_gaps or n > thresholds.RESTART_MOST_ROWS:
        return 0
    if k > thresholds.RESTART_MOST_CLUSTERS:
        return 0
    if has_plain_means(space):
        usual = min(thresholds.RESTART_WORK / work, thresholds.USUAL_RESTARTS)
        return int(min(max(usual, thresholds.FREE_RESTART_WORK / work), thresholds.MOST_RESTARTS))
    if not can_run_together(space.metric):
        return 0
    work *= 1 if space.is_traced else thresholds.SCALAR_SLOWDOWN
    return int(min(thresholds.STEPPED_RESTART_WORK / work, thresholds.MOST_RESTARTS))


def in_one_array(table: LocalTable) -> LocalTable:
    """A copy if that is small, so that a file or a list of arrays is searched as an array is."""
    is_small = table.n <= min(
        thresholds.RESTART_MOST_ROWS, thresholds.JOIN_MOST_VALUES // table.space.width
    )
    if table.matrix is None and table.is_dense and is_small:
        return table.subset(np.arange(table.n), table.weights)
    return table


def restarted(problem: Problem, state: Partition) -> Points | None:
    """The best of the state's centres and of fresh starts; None if those cannot be afforded."""
    table, n_fixed, limit = (
        local(problem.table),
        problem.constraints.n_fixed,
        problem.control.max_iter,
    )
    count = affordable_runs(table, len(state.centers), table.n)
    if count < 2 or (n_fixed and not has_plain_means(table.space)):
        return None
    ensemble = Ensemble.on_all_rows(table, count, len(state.centers), n_fixed)
    centers = np.repeat(state.centers[None], count, axis=0)
    ensemble.seed(centers, n_fixed, problem.rng)
    centers[0] = state.centers
    results = ensemble.solve(centers, limit, sweeps=limit)
    best = results.costs.argmin()
    has_gained = results.costs[best] < state.cost() * (1 - thresholds.SAME_COST)
    return results.centers[best] if has_gained else state.centers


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
