"""Keeps every row at a finite cost from some centre.

Under a divergence such as Kullback-Leibler, a row is infinitely far from a centre that has a zero
where the row has none. Rows that are chosen as seeds have many zeros, so most rows would tie at
infinity. The mean of all rows lacks nothing that any row has, so a step towards it mends that.
"""

import numpy as np

from .. import thresholds
from ..aliases import Labels, Points
from ..centers.catalogue import rule_type
from ..centers.clusters import Clusters
from ..centers.mean import Mean
from ..data.costs import LIKE_LABELS, own_costs, total
from ..data.table import LocalTable, Table
from ..sampling.coresets import guided_sample
from .lloyd import iterate
from .problem import Problem


def within_reach(problem: Problem, centers: Points) -> Points:
    """The centres, moved a little if some row is infinitely far from them all."""
    table = problem.table
    mean = _mean_if_lacking(table, centers)
    if mean is None:
        return centers
    may_choose = not problem.constraints.limits  # or else a row may have to go to any centre
    if may_choose and total(table, own_costs(table, centers, problem.nearest(centers))) < np.inf:
        return centers
    moved = Mean(table.space).towards(centers, mean, thresholds.KEPT_SHARE_OF_MEAN)
    return problem.constraints.holding(moved)


def softened(problem: Problem, seeds: Points) -> Points:
    """Seeds that lack nothing.

    A zero in a centre also bars rows from joining it, which ends a run early. So the seeds first go
    through some iterations in which a share of the mean is kept in them.
    """
    table = problem.table
    if (mean := _mean_if_lacking(table, seeds)) is None:
        return seeds
    rule, holding = Mean(table.space), problem.constraints.holding
    centers = holding(rule.towards(seeds, mean, thresholds.FIRST_STEP_TO_MEAN))
    size = max(thresholds.SOFTENED_ROWS, thresholds.SOFTENED_ROWS_PER_CENTER * len(seeds))
    if not table.is_local or table.n > size:
        sample = guided_sample(problem, size, np.random.default_rng(0), centers)
        problem = problem.on_sample(sample.table)
    labels = LIKE_LABELS
    for _ in range(thresholds.SOFTENED_ITERATIONS):
        state = problem.partition(centers, repeats=False)
        iterate(state)
        centers = holding(rule.towards(state.centers, mean, thresholds.KEPT_SHARE_OF_MEAN))
        if np.array_equal(labels, state.labels) or problem.is_late():
            break
        labels = state.labels
    return centers


def _mean_if_lacking(table: Table, centers: Points) -> Points | None:
    """The mean of all rows, if it is infinitely far from any of the centres."""
    if table.space.degree or rule_type(table.space.metric) is not Mean:
        return None
    labels = table.by_row(LIKE_LABELS, _in_one_cluster)
    mean = Clusters(table, 1, keeps_sums=True).impose(labels, centers[:1]).draft
    return mean if np.isinf(table.space.between(mean, centers)).any() else None


def _in_one_cluster(table: LocalTable) -> Labels:
    return np.zeros(table.n, np.int32)
