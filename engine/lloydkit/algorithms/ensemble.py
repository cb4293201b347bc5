"""Many small runs at once, so that Python is paid once for them all.

If centres are plain means, each thread takes whole runs. Under any other rule the runs advance in
step, as one clustering in which each row may join only the clusters of its own run.
"""

import functools
import math
from typing import NamedTuple

import numpy as np

from ..aliases import Counts, Doubles, FloatType, Labels, Points
from ..assign.brute_force import blind_search
from ..centers.catalogue import rule_for, rule_type
from ..centers.clusters import Clusters
from ..centers.mean import Mean
from ..compiler.kernel import Kernel, plain
from ..contract.metric import Metric
from ..data.costs import own_costs
from ..data.space import Space
from ..data.table import LocalTable
from ..data.triangle import rounding_margin
from ..kernels import iteration, runs, seeding, single_rows
from ..kernels.arrays import Operands, Rows
from ..sampling.draws import weigh_clusters
from ..thresholds import RUN_PASSES
from .fused import stages_for


def has_plain_means(space: Space) -> bool:
    metric = space.metric
    is_wrapped = space.has_gaps or metric.prepare or metric.heuristic or metric.categorical
    return space.is_quadratic and not is_wrapped and rule_type(metric) is Mean


def can_run_together(metric: Metric) -> bool:
    """A rule in Python would be called for each cluster of each run, so nothing would be saved."""
    is_compiled = metric.compile and metric.center in ("mean", "median", "mode")
    return is_compiled and not metric.heuristic


@functools.cache
def _steps(dtype: FloatType) -> runs.Steps:
    kernels = iteration.iterate, single_rows.move_rows, seeding.extend
    addresses = [plain(dtype).address(kernel) for kernel in kernels]
    return runs.Steps._make([stages_for(dtype), *addresses, seeding.seeding_for(dtype)])


class Results(NamedTuple):
    centers: Points  # (runs, k, width)
    costs: Doubles  # infinite for a run in which a cluster fell empty
    iterations: Counts


class Ensemble:
    """Runs on stretches of one table, which must be a matrix with no gaps. They may overlap."""

    def __init__(
        self, table: LocalTable, starts: Counts, lengths: Counts, n_fixed: int = 0
    ) -> None:
        assert table.matrix is not None
        self.table, self._rows, self._n_fixed = table, Rows(table.matrix), n_fixed
        edges, count = np.zeros(len(starts) + 1, np.int64), len(starts)
        np.cumsum(lengths, out=edges[1:])
        labels, weights = np.empty(edges[-1], np.int32), table.weights_of(slice(None))
        self._runs = runs.Runs(
            starts, edges, weights, labels, np.zeros(count, np.int64), np.empty(count)
        )

    @classmethod
    def on_all_rows(cls, table: LocalTable, count: int, n_fixed: int = 0) -> "Ensemble":
        return cls(table, np.zeros(count, np.int64), np.full(count, table.n), n_fixed)

    @property
    def labels(self) -> Labels:
        """Those of plain means, end to end, after `solve`."""
        return self._runs.labels

    def _launch(self, kernel: Kernel, centers: Points, passes: int, *others: object) -> None:
        table, (count, k, width) = self.table, centers.shape
        team = table.threads.for_work(passes * table.work_of(len(self._runs.labels), k))
        operands = Operands(table.space.routines, self._rows, centers.reshape(-1, width))
        table.run(kernel, count, team, _steps(centers.dtype), operands, self._runs, *others)

    def seed(self, centers: Points, n_kept: int, rng: np.random.Generator) -> None:
        """In centres of shape (runs, k, width), draw all but the first of each run afresh."""
        count, k, _ = centers.shape
        places = rng.random((count * k, 2 + int(math.log(k))))
        cap = self.table.space.limits.largest / (4 * self.table.n)  # keeps sums of costs finite
        self._launch(runs.seed, centers, places.shape[1], n_kept, places, cap)

    def solve(
        self,
        centers: Points,
        max_iter: int,
        settled_share: float = 0.0,
        sweeps: int = 0,
    ) -> Results:
        """It overwrites the centres. `sweeps` of single-row moves follow, among plain means."""
        space, state = self.table.space, self._runs
        if not has_plain_means(space):
            return self._in_step(centers, max_iter)
        search = blind_search(centers.shape[1], space.dtype)
        search = search._replace(margin=rounding_margin(space, centers[0]))
        plan = runs.Plan(self._n_fixed, max_iter, settled_share, sweeps)
        self._launch(runs.run_whole, centers, RUN_PASSES, search, plan)
        return Results(centers, state.costs, state.iterations)

    def _in_step(self, centers: Points, max_iter: int) -> Results:
        (count, k, width), table, state = centers.shape, self.table, self._runs
        owners = np.repeat(np.arange(count, dtype=np.int32), np.diff(state.edges))
        if not np.array_equal(state.starts, state.edges[:-1]) or len(owners) < table.n:
            rows = np.arange(len(owners)) + (state.starts - state.edges[:-1])[owners]
            table = table.subset(rows, None if table.weights is None else table.weights[rows])
        rule, search = rule_for(table.space), blind_search(k, centers.dtype)
        clusters, points = Clusters(table, count * k, rule.keeps_sums), centers.reshape(-1, width)
        moved, has_failed = np.ones(count, np.int64), np.zeros(count, bool)
        state.labels[:], state.iterations[:] = -1, 0
        for number in range(max_iter + 1):  # the last only labels the rows
            state.iterations[moved > 0] += number < max_iter
            self._launch(runs.label_each, points.reshape(centers.shape), 1, search, moved)
            clusters.impose(state.labels, points)
            has_failed |= ~clusters.sizes.reshape(count, k).all(axis=1)
            moved[has_failed] = 0
            if number == max_iter or not moved.any():
                break
            points = rule.propose(clusters)
        costs = weigh_clusters(owners, own_costs(table, points, state.labels), table.weights, count)
        return Results(
            points.reshape(centers.shape),
            np.where(has_failed, np.inf, costs[1]),
            state.iterations,
        )
