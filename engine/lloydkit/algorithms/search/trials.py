"""Short runs that a search makes, and that no callback or history sees."""

import numpy as np

from ... import thresholds
from ...aliases import Points
from ...data.costs import own_costs
from ...data.table import LocalTable
from ..ensemble import Ensemble, has_plain_means
from ..outcome import Outcome
from ..problem import Problem


def trial(problem: Problem, centers: Points, length: thresholds.TrialLength) -> Outcome:
    table = problem.table
    if isinstance(table, LocalTable) and _fits_in_one_call(problem, table, len(centers)):
        ensemble = Ensemble.on_all_rows(table, 1, len(centers), problem.constraints.n_fixed)
        limit = min(length.max_iter, problem.control.max_iter)
        (found,), (cost,), _, _ = ensemble.solve(centers[None].copy(), limit, length.settled_share)
        if cost < np.inf:
            costs = own_costs(table, found, ensemble.labels)
            return Outcome(table, found, ensemble.labels, costs, cost, len(found), 0)
    return problem.solve(centers, problem.control.for_trials(*length)).state.outcome()


def _fits_in_one_call(problem: Problem, table: LocalTable, k: int) -> bool:
    return (
        table.matrix is not None
        and table.work_of(table.n, k) < thresholds.FUSED_WORK
        and has_plain_means(table.space)
        and problem.constraints.labels_by_nearest
        and not any(rule.budget for rule in problem.control.rules)
    )
