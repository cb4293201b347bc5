"""The ways to score a sweep over k. Each gives a score for every k, and picks one."""

import numpy as np

from ..algorithms.outcome import Outcome
from ..algorithms.problem import Problem
from ..aliases import Counts, Doubles, Labels, Points
from ..assign.tuning import nearest
from ..centers.catalogue import rule_for, rule_type
from ..centers.clusters import Clusters
from ..data import capabilities, precomputed
from ..data.containers.dense import table_like
from ..data.costs import own_costs
from ..data.gaps import observed_counts
from ..data.table import local
from ..sampling.coresets import coreset
from ..thresholds import ELBOW_BEND, GAP_REFERENCES, GAP_ROWS, GAP_ROWS_PER_CENTER
from . import silhouette
from .sweep import Sweep


class Criterion:
    """Sees each fit as it is made. Higher is better, and NaN is undefined."""

    least_k = 2
    sample_size: int | None = None
    by_cluster: Doubles | None = None  # each one's own score, at the k that was picked
    doubt = ""  # why the pick is no real answer, if it is none

    def __init__(self, problem: Problem, most_rows: int | None, sweep: Sweep) -> None:
        self.problem, self.table = problem, local(problem.table)
        self.most_rows, self.sweep = most_rows, sweep
        self.seen: list[float] = []
        self.begin()

    def begin(self) -> None:
        """Refuse a problem that it cannot score, and get ready."""

    def see(self, state: Outcome) -> None:
        k = len(state.centers)
        has_all_clusters = self.least_k <= k == state.n_occupied
        is_defined = has_all_clusters and (k < state.table.n or self.least_k < 2)
        self.seen.append(self.measure(state) if is_defined else np.nan)

    def measure(self, state: Outcome) -> float:
        return state.cost

    def scores(self, ks: Counts, costs: Doubles) -> Doubles:
        return np.array(self.seen)

    def pick(self, scores: Doubles) -> int:
        return int(np.nanargmax(scores))


def _log_costs(costs: Doubles) -> Doubles:
    return np.log(np.maximum(costs, costs.max() * 1e-12 or 1))


def _inlier_weights(state: Outcome) -> Doubles:
    return (state.labels >= 0) * state.table.all_weights


def _exact(state: Outcome, labels: Labels) -> tuple[Points, Doubles]:
    """The centres of these very labels, and the rows' costs; a run may stop just short of them."""
    rule, k = rule_for(state.table.space), int(labels.max()) + 1
    centers = rule.exact(
        Clusters(state.table, k, rule.keeps_sums).impose(labels, state.centers[:k])
    )
    return centers, own_costs(state.table, centers, np.maximum(labels, 0))


class Elbow(Criterion):
    """How far the logarithm of the cost lies below the line between the curve's two ends."""

    least_k = 1

    def scores(self, ks: Counts, costs: Doubles) -> Doubles:
        if len(ks) < 3:
            raise ValueError("the elbow needs at least 3 values of k")
        self.ks, self.logs = ks, _log_costs(costs)
        return np.interp(ks, ks[[0, -1]], self.logs[[0, -1]]) - self.logs

    def pick(self, scores: Doubles) -> int:
        """Even with no clusters the cost falls as a power of k, which looks bent against k itself.

        At a real bend that power drops. With none, more clusters still pay, so it picks the last.
        """
        at = super().pick(scores)
        if 0 < at < len(scores) - 1:
            ends = [0, at, -1]
            before, after = -np.diff(self.logs[ends]) / np.diff(np.log(self.ks[ends]))
            if after < ELBOW_BEND * before:
                return at
        if np.ptp(self.logs) == 0:  # the first k already costs nothing
            return 0
        self.doubt = f"the cost has no bend from k={self.ks[0]} to {self.ks[-1]}"
        return len(scores) - 1


class Silhouette(Criterion):
    """It keeps each fit's labels and scores them together, so that they share every distance."""

    def begin(self) -> None:
        silhouette.require_suitable(self.table)
        self.labelings: dict[int, Labels] = {}  # by place in the sweep
        if self.most_rows is not None and self.table.n > self.most_rows:
            sample = coreset(self.table, self.most_rows, self.problem.rng).table
            # A drawn row stands for other rows, not for copies of itself.
            self.table = sample.reweighted(sample.all_weights / sample.all_weights.max())
            self.sample_size = sample.n

    def measure(self, state: Outcome) -> float:
        labels = state.labels
        if self.sample_size is not None:
            labels = nearest(self.table, state.centers, state.cutoff)
        if np.ptp(labels[labels >= 0]):
            self.labelings[len(self.seen)] = labels
        return np.nan

    def scores(self, ks: Counts, costs: Doubles) -> Doubles:
        table, labelings, scores = self.table, list(self.labelings.values()), np.array(self.seen)
        if labelings and all(labels.min() >= 0 for labels in labelings):
            columns = list(silhouette.silhouettes(table, np.stack(labelings, axis=1)).T)
        else:  # the outliers differ between fits, so they share nothing
            columns = [silhouette.without_outliers(table, labels) for labels in labelings]
        for place, column in zip(self.labelings, columns, strict=True):
            scores[place] = silhouette.mean_score(column, table.weights)
        return scores


class CalinskiHarabasz(Criterion):
    """The variance between clusters over that within them (Caliński and Harabasz, 1974)."""

    def begin(self) -> None:
        space = self.table.space
        capabilities.require_variance("Calinski-Harabasz", space, rule_type(space.metric))

    def measure(self, state: Outcome) -> float:
        weights, k = _inlier_weights(state), len(state.centers)
        within, total = (
            (_exact(state, labels)[1] * weights).sum()
            for labels in (state.labels, np.minimum(state.labels, 0))
        )
        n = max(weights.sum(), np.count_nonzero(weights))
        return (total - within) * (n - k) / (within * (k - 1)) if within else np.inf


class Bic(Criterion):
    """The log-likelihood of round Gaussians of one spread, less half a log n for each parameter
    (Pelleg and Moore, "X-means", 2000).
    """

    least_k = 1

    def begin(self) -> None:
        space = self.table.space
        capabilities.require_variance("BIC", space, rule_type(space.metric))
        # A row has as many dimensions as it has values in columns that vary and count.
        low, high = self.table.source.bounds(self.table.weights)
        is_idle = low == high if space.width == len(low) else np.zeros(space.width, bool)
        cells = float(space.width)
        if space.has_gaps:
            cells = np.average(observed_counts(self.table), weights=self.table.all_weights)
            is_idle &= True if space.unobserved is None else ~space.unobserved
        self._width = max(cells - np.count_nonzero(is_idle | np.equal(space.gains, 0)), 1)

    def measure(self, state: Outcome) -> float:
        weights, k, width = _inlier_weights(state), len(state.centers), self._width
        weights *= max(1, np.count_nonzero(weights) / weights.sum())  # as shares, they count rows
        n, sizes = weights.sum(), np.bincount(np.maximum(state.labels, 0), weights)
        if np.count_nonzero(weights) <= k:
            return np.nan
        if not (within := (_exact(state, state.labels)[1] * weights).sum()):
            return np.inf
        variance = within / (width * (n - k))
        likelihood = (sizes * np.log(sizes / n)).sum() - width * (n - k) / 2
        likelihood -= n * width / 2 * np.log(2 * np.pi * variance)
        return float(likelihood - k * (width + 1) / 2 * np.log(n))


class DaviesBouldin(Criterion):
    """Each cluster's worst ratio of scatter to separation (Davies and Bouldin, 1979)."""

    def begin(self) -> None:
        if precomputed.is_matrix(self.table.space.metric):
            raise ValueError('Davies-Bouldin needs centres, which metric="precomputed" lacks')
        capabilities.require_symmetric("Davies-Bouldin", self.table)

    def measure(self, state: Outcome) -> float:
        space, weights, labels = (
            self.table.space,
            _inlier_weights(state),
            np.maximum(state.labels, 0),
        )
        centers, costs = _exact(state, state.labels)
        total_distances = np.bincount(labels, space.as_distances(costs) * weights)
        scatter = total_distances / np.bincount(labels, weights)
        apart = space.between(centers, centers, as_distances=True).astype(np.float64)
        np.fill_diagonal(apart, np.inf)
        return float(((scatter[:, None] + scatter) / np.maximum(apart, 1e-300)).max(axis=1).mean())

    def pick(self, scores: Doubles) -> int:
        return int(np.nanargmin(scores))


class Gap(Criterion):
    """The log cost of uniform data, less the data's (Tibshirani, Walther and Hastie, 2001)."""

    least_k = 1

    def begin(self) -> None:
        capabilities.require_fair_box("the gap statistic", self.table)

    def scores(self, ks: Counts, costs: Doubles) -> Doubles:
        table, n, most_k = self.table, self.table.n_weighted, int(ks[-1])
        rows = max(min(n, max(GAP_ROWS, GAP_ROWS_PER_CENTER * most_k)), most_k + 1)
        self.sample_size = rows if rows < n else None
        low, high = table.source.bounds(table.weights)
        draws = (
            self.problem.rng.uniform(low, high, (rows, len(low))) for _ in range(GAP_REFERENCES)
        )
        if table.space.has_gaps:  # the references get the same, so that costs can be compared
            like = np.resize(self.problem.rng.permutation(np.flatnonzero(table.all_weights)), rows)
            is_gap = np.isnan(table.source.take(like))
            draws = (np.where(is_gap, np.nan, draw) for draw in draws)
        references = (self.problem.on(table_like(table, draw)) for draw in draws)
        logs = np.array([_log_costs(self._costs_of(reference)) for reference in references])
        self.errors = logs.std(axis=0) * (1 + 1 / GAP_REFERENCES) ** 0.5
        gaps = logs.mean(axis=0) - _log_costs(costs) + np.log(table.total_weight / rows)
        return np.where(~np.isnan(self.seen) & (ks < max(n, 2)), gaps, np.nan)

    def _costs_of(self, reference: Problem) -> Doubles:
        return np.array([step.outcome.cost for step in self.sweep.steps(reference)])

    def pick(self, scores: Doubles) -> int:
        """The smallest k that is within two standard errors of the best.

        The paper's rule, the first k that the next does not beat, stops early on many clusters.
        """
        best = np.nanargmax(scores)
        return int(np.argmax(scores >= scores[best] - 2 * np.hypot(self.errors, self.errors[best])))
