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
    return metric.compile and rule_type(metric).is_compiled and not metric.heuristic


@functools.cache
def _steps(dtype: FloatType) -> runs.Steps:
    kernels = iteration.iterate, single_rows.move_rows, seeding.extend
    addresses = [plain(dtype).address(kernel) for kernel in kernels]
    return runs.Steps._make([stages_for(dtype), *addresses, seeding.seeding_for(dtype)])


class Results(NamedTuple):
    centers: Points
    costs: Doubles  # infinite for a run in which a cluster fell empty
    iterations: Counts
    has_rested: Counts  # whether no row moved in the last of those


def _edges(lengths: Counts) -> Counts:
    edges = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=edges[1:])
    return edges


class Ensemble:
    """Runs on stretches of one table, which must be a matrix with no gaps. They may overlap.

    Their centres come end to end; or, if they all have as many, in an array of three dimensions.
    """

    def __init__(
        self, table: LocalTable, starts: Counts, lengths: Counts, ks: Counts | int, n_fixed: int = 0
    ) -> None:
        assert table.matrix is not None
        self.table, self._rows, self._n_fixed = table, Rows(table.matrix), n_fixed
        edges, count = _edges(lengths), len(starts)
        if isinstance(ks, int):
            self._most_k, center_edges = ks, np.arange(0, count * ks + 1, ks)
        else:
            self._most_k, center_edges = int(ks.max()), _edges(ks)
        labels, weights = np.empty(edges[-1], np.int32), table.weights_of(slice(None))
        iterations, has_rested = np.zeros((2, count), np.int64)
        self._runs = runs.Runs(
            starts, edges, center_edges, weights, labels, iterations, has_rested, np.empty(count)
        )

    @classmethod
    def on_all_rows(cls, table: LocalTable, count: int, k: int, n_fixed: int = 0) -> "Ensemble":
        return cls(table, np.zeros(count, np.int64), np.full(count, table.n), k, n_fixed)

    @property
    def labels(self) -> Labels:
        """Each run's own, end to end, after `solve`."""
        return self._runs.labels

    def _launch(self, kernel: Kernel, centers: Points, passes: int, *others: object) -> None:
        table, state = self.table, self._runs
        team = table.threads.for_work(passes * table.work_of(len(state.labels), self._most_k))
        operands = Operands(
            table.space.routines, self._rows, centers.reshape(-1, table.space.width)
        )
        table.run(kernel, len(state.starts), team, _steps(centers.dtype), operands, state, *others)

    def seed(self, centers: Points, n_kept: int, rng: np.random.Generator) -> Doubles:
        """Draw all but the first centres of each run afresh. Give the run's cost before each."""
        # Half the candidates of a lone start, as the best of many runs makes up for it.
        places = rng.random((self._runs.center_edges[-1], 2 + int(math.log(self._most_k))))
        masses, cap = np.empty(len(places)), self.table.cost_ceiling
        self._launch(runs.seed, centers, places.shape[1], n_kept, places, cap, masses)
        return masses

    def solve(
        self, centers: Points, max_iter: int, settled_share: float = 0.0, sweeps: int = 0
    ) -> Results:
        """It overwrites the centres. `sweeps` of single-row moves follow, among plain means."""
        space, state = self.table.space, self._runs
        if not has_plain_means(space):
            return self._in_step(centers, max_iter, settled_share)
        search = blind_search(self._most_k, space.dtype)
        search = search._replace(margin=rounding_margin(space, space.anchor))
        plan = runs.Plan(self._n_fixed, max_iter, settled_share, sweeps)
        self._launch(runs.run_whole, centers, RUN_PASSES, search, plan)
        return Results(centers, state.costs, state.iterations, state.has_rested)

    def _in_step(self, centers: Points, max_iter: int, settled_share: float) -> Results:
        table, state, points = self.table, self._runs, centers.reshape(-1, centers.shape[-1])
        count, lengths, firsts = len(state.starts), np.diff(state.edges), state.center_edges[:-1]
        owners = np.repeat(np.arange(count, dtype=np.int32), lengths)
        if not np.array_equal(state.starts, state.edges[:-1]) or len(owners) < table.n:
            rows = np.arange(len(owners)) + (state.starts - state.edges[:-1])[owners]
            table = table.take(rows)
        rule, search = rule_for(table.space), blind_search(self._most_k, centers.dtype)
        assert not self._n_fixed  # a ledger can hold only the first clusters, not each run's
        clusters = Clusters(table, len(points), rule.keeps_sums)
        moved, has_failed = np.ones(count, np.int64), np.zeros(count, bool)
        state.labels[:], state.iterations[:] = -1, 0
        for number in range(max_iter + 1):  # the last only labels the rows
            state.iterations[moved > 0] += number < max_iter
            self._launch(runs.label_each, points, 1, search, moved)
            clusters.impose(state.labels, points)
            has_failed |= np.minimum.reduceat(clusters.sizes, firsts) == 0
            moved[has_failed] = 0
            if number < max_iter:
                state.has_rested[:] = moved == 0
            if number == max_iter or np.all(moved <= settled_share * lengths):
                break
            points = rule.propose(clusters)
        costs = weigh_clusters(table, owners, own_costs(table, points, state.labels), count)
        state.labels[:] -= firsts[owners]
        totals = np.where(has_failed, np.inf, costs[1])
        return Results(points.reshape(centers.shape), totals, state.iterations, state.has_rested)
