"""k-medoids: centres that are rows, chosen to minimise the sum of distances."""

import dataclasses
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..data import precomputed
from ..data.centers import members_by_cluster
from ..data.inputs import whole_number
from ..data.magnitudes import check_outcome
from ..data.medoid import medoid
from ..data.opening import open_table
from ..data.sampling import LARGEST_COST, weigh_clusters
from ..data.swapping import Swapping
from .fit import Fit, summarise
from .lloyd import Control, Run, best_of, lloyd
from .starts import as_generator, cluster_count, is_given, start

_MOST_ROWS = 16_384
_SWEEP_WORK = 3e10  # operations in one sweep of swaps: a quarter of a second or so
_LEAST_ROWS, _LEAST_ROWS_PER_MEDOID = 512, 48  # unless the sweep would exceed _MOST_ROWS
_TABLE_VALUES = 1 << 20


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class MedoidFit(Fit):
    """The result of `kmedoids`: a `Fit` whose `point_costs` are distances.

    Attributes
    ----------
    medoids : ndarray of shape (k,)
        The row numbers of the centres.
    sample_size : int or None
        The rows that the swaps, and so `history`, worked on; None if they worked on all.
    """

    medoids: NDArray[np.intp]
    sample_size: int | None

    def _costs_of(self, table: Any) -> NDArray[np.float64]:
        return self._space.as_distances(super()._costs_of(table))


def kmedoids(
    X: Any,
    k: int,
    *,
    metric: Any = "euclidean",
    init: Any = "k-means++",
    stop: Any = "labels",
    max_iter: int = 300,
    n_init: int = 1,
    weights: Any = None,
    rng: Any = None,
    threads: int | None = None,
    callback: Any = None,
    progress: bool | None = None,
    scale: str | None = None,
    sample_size: int | None = None,
) -> MedoidFit:
    """Choose k rows so that the weighted sum of distances to the nearest of them is least.

    An iteration offers every row in exchange for every medoid, and takes each swap that helps. No
    n-by-n matrix is made. Arguments that are not described here are as in `kmeans`.

    Parameters
    ----------
    metric : str, Metric or callable
        With "precomputed", ``X[i, j]`` is the distance from row i to row j, and `predict` takes
        distances to the rows of X.
    init : str, callable or array-like
        Centres start at their nearest rows. With "precomputed": "k-means++", or k row numbers.
    sample_size : int, optional
        With more rows than this, the swaps work on a weighted sample, and each medoid is then
        chosen again from its whole cluster. By default 16,384, or fewer where distances are dear:
        on many columns, or under a metric such as "jensenshannon".

    Examples
    --------
    >>> import lloydkit as lk
    >>> fit = lk.kmedoids([0, 1, 2, 3, 20], 1)
    >>> fit.medoids, fit.cost
    (array([2]), 22.0)
    """
    control, rng = Control.of(stop, max_iter, callback, progress), as_generator(rng)
    is_matrix = isinstance(metric, str) and metric == "precomputed"
    metric = precomputed.METRIC if is_matrix else metric
    table = open_table(
        X, metric, weights, threads, scale, deadline=control.deadline, dense_for="kmedoids"
    )
    k = cluster_count(k, table.n)
    if table.weights is not None and np.count_nonzero(table.weights) < k:
        raise ValueError(f"k is {k}, but only {np.count_nonzero(table.weights)} rows have weight")
    size = _affordable_rows(table.space, k) if sample_size is None else sample_size
    size = max(whole_number("sample_size", size), 4 * k)

    def attempt() -> Run:
        if is_matrix:
            state = Swapping(table, *precomputed.operations(table, k, init, rng))
        else:
            state = _swapping(table, start(table, k, init, rng), size, rng)
        if not is_given(init):
            state.try_all()
        run = lloyd(state, control)
        return run._replace(state=_Outcome(table, state))

    with control.progress:
        run = best_of(attempt, n_init, init, control)
    outcome = run.state
    # Rows are ranked by their costs, which can underflow where their distances do not.
    typical = (outcome.cost() / table.total_weight) ** table.space.metric.power
    check_outcome(table, outcome.centers, outcome.labels, typical * table.total_weight)
    rows = table.source.take(outcome.medoids).astype(table.space.dtype)
    return summarise(
        run, MedoidFit, centers=rows, medoids=outcome.medoids, sample_size=outcome.size
    )


def _affordable_rows(space: Any, k: int) -> int:
    """A sweep measures every pair of rows, so its time grows with their number squared."""
    rows = int((_SWEEP_WORK / (space.width * space.compiled.steps)) ** 0.5)
    return min(max(rows, _LEAST_ROWS, _LEAST_ROWS_PER_MEDOID * k), _MOST_ROWS)


def _swapping(table: Any, centers: NDArray[Any], size: int, rng: Any) -> Swapping:
    if table.n > size:
        sample = table.sample(size, rng, centers)
        table = sample if sample.n >= len(centers) else table
    medoids, is_free = np.empty(len(centers), np.intp), table.all_weights > 0
    step = max(_TABLE_VALUES // table.n, 1)
    for first in range(0, len(centers), step):
        for j, costs in enumerate(table.by_center(centers[first : first + step]), first):
            finite = np.minimum(costs, np.finfo(costs.dtype).max)
            medoids[j] = np.argmin(np.where(is_free, finite, np.inf))
            is_free[medoids[j]] = False  # a medoid never repeats

    def distances(rows: NDArray[np.intp], among: Any) -> NDArray[Any]:
        return (table if among is None else table.subset(among, None)).distances(table.points(rows))

    return Swapping(table, distances, table.points, medoids)


class _Outcome:
    """A run's medoids, applied to all the rows."""

    cutoff = np.inf

    def __init__(self, table: Any, state: Swapping) -> None:
        self.table, self.n_distances, self.size = table, state.n_distances, None
        self._apply(state.medoids, state.centers)
        if state.table is not table:
            self.size, self.medoids = state.table.n, state.table.source.indices[state.medoids]
            self._reconsider()

    def _apply(self, medoids: NDArray[np.intp], centers: NDArray[Any]) -> None:
        self.medoids, self.centers, self.labels = medoids, centers, self.table.nearest(centers)
        self._costs = self.table.space.as_distances(self.table.own_costs(centers, self.labels))

    def _reconsider(self) -> None:
        table, medoids = self.table, self.medoids.copy()
        proposals = medoids.copy()
        counts = np.bincount(self.labels[table.all_weights > 0], minlength=len(medoids))
        order, edges = members_by_cluster(table, self.labels, counts)
        for cluster in np.flatnonzero(counts):
            if table.deadline.has_passed():
                break
            rows = order[edges[cluster] : edges[cluster + 1]]
            proposals[cluster] = rows[medoid(table, rows, distances=True)]
        offered = table.space.as_distances(table.own_costs(table.points(proposals), self.labels))
        before, after = (
            weigh_clusters(self.labels, costs, LARGEST_COST, table.weights, len(medoids))[1]
            for costs in (self._costs, offered)
        )
        for cluster in np.flatnonzero(after < before):
            if proposals[cluster] not in medoids:
                medoids[cluster] = proposals[cluster]
        self._apply(medoids, table.points(medoids))

    def point_costs(self) -> NDArray[np.float64]:
        return self._costs

    def cost(self) -> float:
        return self.table.total(self._costs)

    def occupied(self) -> int:
        return int(np.count_nonzero(np.bincount(self.labels, self.table.weights)))
