"""Further starts, where they are cheap."""

import numpy as np

from ... import thresholds
from ...aliases import Points
from ...data.table import LocalTable, local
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
    table, n_fixed = local(problem.table), problem.constraints.n_fixed
    count = affordable_runs(table, len(state.centers), table.n)
    if count < 2 or (n_fixed and not has_plain_means(table.space)):
        return None
    ensemble = Ensemble.on_all_rows(table, count, len(state.centers), n_fixed)
    centers = np.repeat(state.centers[None], count, axis=0)
    ensemble.seed(centers, n_fixed, problem.rng)
    centers[0] = state.centers
    limit = problem.control.max_iter
    results = ensemble.solve(centers, limit, sweeps=limit)
    best = results.costs.argmin()
    has_gained = results.costs[best] < state.cost() * (1 - thresholds.SAME_COST)
    return results.centers[best] if has_gained else state.centers
