"""The ways to score a sweep over k. Each gives a score for every k, and picks one."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..data.membership import Membership
from ..data.neighbourhoods import silhouettes
from ..data.scaling import is_scalable
from .silhouette import mean_score, require_symmetric, without_outliers

# Separate blobs give at most 0.5, iris 0.5 and wine 0.64; data with no bend gives 1 or more.
_BEND = 0.75
_REFERENCES = 10
_REFERENCE_ROWS = 5000


class Criterion:
    """Sees each fit as it is made. Higher is better, and NaN is undefined."""

    least_k = 2
    sample_size: int | None = None
    doubt = ""  # why the pick is no real answer, if it is none

    def __init__(self, table: Any, sample_size: int | None, rng: Any, sweep_of: Any) -> None:
        self.table, self.seen = table, list[Any]()

    def see(self, state: Any) -> None:
        k = len(state.centers)
        is_defined = self.least_k <= k == state.occupied() and (
            k < state.table.n or self.least_k < 2
        )
        self.seen.append(self.measure(state) if is_defined else None)

    def measure(self, state: Any) -> Any:
        return state.cost()

    def scores(self, ks: NDArray[Any], costs: NDArray[Any]) -> NDArray[np.float64]:
        return np.array(self.seen, float)

    def pick(self, scores: NDArray[np.float64]) -> int:
        return int(np.nanargmax(scores))


def _log_costs(costs: NDArray[Any]) -> NDArray[np.float64]:
    return np.log(np.maximum(costs, costs.max() * 1e-12 or 1))


def _weights(state: Any) -> NDArray[np.float64]:
    return (state.labels >= 0) * state.table.all_weights


def _exact(state: Any, labels: NDArray[np.int32]) -> tuple[NDArray[Any], NDArray[np.float64]]:
    """The centres of these very labels, and the rows' costs; a run may stop just short of them."""
    clusters = Membership(state.table, state.centers[: labels.max() + 1])
    clusters.impose(labels)
    centers = clusters.improved()
    return centers, state.table.own_costs(centers, np.maximum(labels, 0))


def _is_euclidean(space: Any) -> bool:
    return space.degree == space.metric.power == 2 and not space.metric.finish


class Elbow(Criterion):
    """How far the logarithm of the cost lies below the line between the curve's two ends."""

    least_k = 1

    def scores(self, ks: NDArray[Any], costs: NDArray[Any]) -> NDArray[np.float64]:
        if len(ks) < 3:
            raise ValueError("the elbow needs at least 3 values of k")
        self.ks, self.logs = ks, _log_costs(costs)
        return np.interp(ks, ks[[0, -1]], self.logs[[0, -1]]) - self.logs

    def pick(self, scores: NDArray[np.float64]) -> int:
        """Even with no clusters the cost falls as a power of k, which looks bent against k itself.

        At a real bend that power drops. With none, more clusters still pay, so it picks the last.
        """
        at = super().pick(scores)
        if 0 < at < len(scores) - 1:
            ends = [0, at, -1]
            before, after = -np.diff(self.logs[ends]) / np.diff(np.log(self.ks[ends]))
            if after < _BEND * before:
                return at
        if np.ptp(self.logs) == 0:  # the first k already costs nothing
            return 0
        self.doubt = f"the cost has no bend from k={self.ks[0]} to {self.ks[-1]}"
        return len(scores) - 1


class Silhouette(Criterion):
    def __init__(self, table: Any, sample_size: int | None, rng: Any, sweep_of: Any) -> None:
        super().__init__(table, sample_size, rng, sweep_of)
        if table.is_sparse:
            raise ValueError('the silhouette needs dense rows; try method="calinski_harabasz"')
        require_symmetric(table, "the silhouette")
        if sample_size is not None and table.n > sample_size:
            self.table = table.sample(sample_size, rng)
            # A drawn row stands for other rows, not for copies of itself.
            self.table = self.table.reweighted(self.table.weights / self.table.weights.max())
            self.sample_size = self.table.n

    def measure(self, state: Any) -> Any:
        if self.sample_size is None:
            return state.labels
        return self.table.nearest(state.centers, state.cutoff)

    def scores(self, ks: NDArray[Any], costs: NDArray[Any]) -> NDArray[np.float64]:
        table, scores = self.table, np.full(len(ks), np.nan)
        known = [
            i for i, seen in enumerate(self.seen) if seen is not None and np.ptp(seen[seen >= 0])
        ]
        if table.trim or not known:  # the outliers differ between fits, so they share nothing
            columns = [without_outliers(table, self.seen[i]) for i in known]
        else:
            columns = list(silhouettes(table, np.stack([self.seen[i] for i in known], axis=1)).T)
        scores[known] = [mean_score(column, table.weights) for column in columns]
        return scores


class CalinskiHarabasz(Criterion):
    """The variance between clusters over that within them (Caliński and Harabasz, 1974)."""

    def __init__(self, table: Any, *args: Any) -> None:
        super().__init__(table, *args)
        if not _is_euclidean(table.space) or table.space.metric.center != "mean":
            raise ValueError(
                "Calinski-Harabasz splits a variance, which needs a Euclidean metric and means, "
                f'and {table.space.metric.name!r} is not one; try method="silhouette"'
            )

    def measure(self, state: Any) -> float:
        weights, k = _weights(state), len(state.centers)
        within, total = (
            (_exact(state, labels)[1] * weights).sum()
            for labels in (state.labels, np.minimum(state.labels, 0))
        )
        n = max(weights.sum(), np.count_nonzero(weights))
        return (total - within) * (n - k) / (within * (k - 1)) if within else np.inf


class DaviesBouldin(Criterion):
    """Each cluster's worst ratio of scatter to separation (Davies and Bouldin, 1979)."""

    def __init__(self, table: Any, *args: Any) -> None:
        super().__init__(table, *args)
        require_symmetric(table, "Davies-Bouldin")

    def measure(self, state: Any) -> float:
        space, weights, labels = state.table.space, _weights(state), np.maximum(state.labels, 0)
        centers, costs = _exact(state, state.labels)
        scatter = np.bincount(labels, space.as_distances(costs) * weights) / np.bincount(
            labels, weights
        )
        apart = space.between(centers, centers, distances=True).astype(np.float64)
        np.fill_diagonal(apart, np.inf)
        return float(((scatter[:, None] + scatter) / np.maximum(apart, 1e-300)).max(axis=1).mean())

    def pick(self, scores: NDArray[np.float64]) -> int:
        return int(np.nanargmin(scores))


class Gap(Criterion):
    """The log cost of uniform data, less the data's (Tibshirani, Walther and Hastie, 2001)."""

    least_k = 1

    def __init__(self, table: Any, sample_size: int | None, rng: Any, sweep_of: Any) -> None:
        super().__init__(table, sample_size, rng, sweep_of)
        if table.is_sparse or not (is_scalable(table.space.metric) or _is_euclidean(table.space)):
            subject = "sparse rows" if table.is_sparse else f"metric {table.space.metric.name!r}"
            raise ValueError(
                f"the gap statistic compares with a uniform box, which is no fair reference "
                f'for {subject}; try method="elbow"'
            )
        self.rng, self.sweep_of = rng, sweep_of
        self.n = table.n if table.weights is None else int(np.count_nonzero(table.weights))

    def scores(self, ks: NDArray[Any], costs: NDArray[Any]) -> NDArray[np.float64]:
        rows = max(min(self.n, max(_REFERENCE_ROWS, 100 * ks[-1])), ks[-1] + 1)
        self.sample_size = int(rows) if rows < self.n else None
        low, high = self.table.source.bounds(self.table.weights)
        draws = (self.rng.uniform(low, high, (rows, len(low))) for _ in range(_REFERENCES))
        logs = np.array([_log_costs(self.sweep_of(self.table.like(draw))) for draw in draws])
        self.errors = logs.std(axis=0) * (1 + 1 / _REFERENCES) ** 0.5
        gaps = logs.mean(axis=0) - _log_costs(costs) + np.log(self.table.total_weight / rows)
        is_defined = [
            seen is not None and k < max(self.n, 2) for k, seen in zip(ks, self.seen, strict=True)
        ]
        return np.where(is_defined, gaps, np.nan)

    def pick(self, scores: NDArray[np.float64]) -> int:
        """The smallest k that is within two standard errors of the best.

        The paper's rule, the first k that the next does not beat, stops early on many clusters.
        """
        best = np.nanargmax(scores)
        return int(np.argmax(scores >= scores[best] - 2 * np.hypot(self.errors, self.errors[best])))


CRITERIA: dict[str, type[Criterion]] = {
    "elbow": Elbow,
    "silhouette": Silhouette,
    "calinski_harabasz": CalinskiHarabasz,
    "davies_bouldin": DaviesBouldin,
    "gap": Gap,
}
