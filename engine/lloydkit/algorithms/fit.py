"""The result that every algorithm returns."""

import dataclasses
import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..contract.metric import Metric
from ..data.magnitudes import check_outcome
from ..data.opening import open_like
from ..data.space import Space
from ..data.table import LARGEST_FINITE
from ..errors import ClusteringWarning, warn
from .history import Iteration, read_only
from .lloyd import Run


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Fit:
    """An immutable clustering. Its labels and cost always belong to its centres.

    Attributes
    ----------
    centers : ndarray of shape (k, d)
        In the working type, and in the units of X.
    labels : ndarray of shape (n,), int32
        Each row's nearest centre; the lowest on a tie.
    cost : float
        The weighted sum of `point_costs`: the within-cluster sum of squares for "euclidean".
    point_costs : ndarray of shape (n,), float64
        Each row's unweighted cost.
    n_iter : int
        The iterations of the run that gave this result, with the one that confirmed convergence.
    converged : bool
        Whether a stopping rule ended that run, rather than `max_iter` or a budget.
    stop_reason : str
        The name of the rule, or "max_iter"; or "held_back", if the run came to rest only because a
        centre rule that would have raised the cost was overruled.
    history : tuple of Iteration
        That run's iterations.
    n_distances : int
        The distances that its assignments computed or screened. Without pruning, n k a pass. For
        mini-batches, those of the batches, the polish and the last pass together.
    cutoff : float
        Under `trim`, rows that cost more than this are outliers: they are labelled -1, here and by
        `predict`, and count in neither the centres nor `cost`. Otherwise infinite.
    columns : tuple or None
        The column names, if X was a data frame. A frame given to `predict` is matched by them.

    Examples
    --------
    >>> import lloydkit as lk
    >>> fit = lk.kmeans([0, 1, 10, 11], 2, init=[0, 10])
    >>> fit.predict([2, 9])
    array([0, 1], dtype=int32)
    >>> fit.transform([2])
    array([[1.5, 8.5]])
    """

    centers: NDArray[Any]
    labels: NDArray[np.int32]
    cost: float
    point_costs: NDArray[np.float64]
    n_iter: int
    converged: bool
    stop_reason: str
    history: tuple[Iteration, ...]
    n_distances: int
    cutoff: float
    columns: tuple[Any, ...] | None
    _space: Space
    _points: NDArray[Any]  # the centres in the metric's space, which decide every label
    _threads: int | None
    _own_centers: NDArray[Any] | None = dataclasses.field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        if self._own_centers is None or self._own_centers is self.centers:
            vars(self)["_own_centers"] = self.centers
        elif not np.array_equal(self.centers, self._own_centers):
            raise ValueError(
                "a fit's centres cannot be replaced, as its labels and costs belong to them; for "
                "other centres, use kmeans(X, k, init=centers)"
            )
        for value in vars(self).values():
            read_only(value)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.__post_init__()

    @property
    def metric(self) -> Metric:
        """The metric of the fit."""
        return self._space.metric

    @functools.cached_property
    def sizes(self) -> NDArray[np.int64]:
        """The number of rows in each cluster, of shape (k,)."""
        count = functools.partial(_count_labels, k=len(self.centers))
        if isinstance(self.labels, np.ndarray):
            return read_only(count(self.labels))
        from ..data.chunks import map_and_compute

        return read_only(np.sum(map_and_compute(count, self.labels), axis=0))

    def predict(self, Y: Any) -> NDArray[np.int32]:
        """The nearest centre to each row of Y, of shape (m,).

        It is -1 for a row beyond `cutoff`, and for one that is infinitely far from every centre.
        """
        return self._open(Y).predicted(self._points, self.cutoff)

    def transform(self, Y: Any) -> NDArray[Any]:
        """The distance from each row of Y to every centre, of shape (m, k)."""
        return self._open(Y).distances(self._points)

    def _costs_of(self, table: Any) -> NDArray[np.float64]:
        """What each of these rows would add to `cost`, before weights."""
        costs = table.own_costs(self._points, table.nearest(self._points))
        return table.replaced(costs, costs, self.cutoff, 0)

    def _open(self, Y: Any, **job: Any) -> Any:
        return open_like(Y, self._space, self.columns, self._threads, **job)

    def save(self, path: Any) -> None:
        """Write the fit to a `.npz` file, atomically and with no pickle. `load` reads it."""
        from .saving import save

        save(self, path)

    def __repr__(self) -> str:
        (k, width), n = self.centers.shape, len(self.labels)
        sizes = np.array2string(
            self.sizes, threshold=16, edgeitems=5, separator=", ", max_line_width=999
        )
        outliers = (
            f" and {n - self.sizes.sum()} outliers"
            if self.sizes.sum() < n or self.cutoff < np.inf
            else ""
        )
        ending = "converged" if self.converged else "not converged"
        return (
            f"{type(self).__name__}: k={k} on {n} rows x {width} columns, "
            f"metric {self.metric.name!r}\n"
            f"  cost   {self.cost:.6g}\n"
            f"  sizes  {sizes}{outliers}\n"
            f"  stop   {self.stop_reason!r} after {self.n_iter} iterations, {ending}"
        )


def _count_labels(labels: NDArray[np.int32], k: int) -> NDArray[np.int64]:
    return np.bincount(labels + 1, minlength=k + 1)[1:]


def summarise(run: Run, kind: Any = Fit, *, expect_all: bool = True, **extra: Any) -> Any:
    """The result of a run, as a `kind` of fit that has the extra fields."""
    state, table, k = run.state, run.state.table, len(run.state.centers)
    check_outcome(table, state.centers, state.labels, state.cost())
    if expect_all and (occupied := state.occupied()) < k:
        message = (
            f"only {occupied} distinct points exist, so {k - occupied} of {k} clusters are empty"
        )
        warn(message, ClusteringWarning)
    space, labels = table.space.around(state.centers[:1]), state.labels
    if table.weights is not None and not space.degree:  # only a row of no weight can be that far
        labels = table.replaced(labels, state.point_costs(), LARGEST_FINITE, -1)
    if run.history:
        run.history[0]._trail.let_go(space)
    fields = dict(
        centers=space.restore(state.centers),
        labels=labels,
        cost=state.cost(),
        point_costs=state.point_costs(),
        n_iter=len(run.history),
        converged=run.verdict.converged,
        stop_reason=run.verdict.reason,
        history=run.history,
        n_distances=state.n_distances,
        cutoff=state.cutoff,
        columns=table.source.columns,
        _space=space,
        _points=state.centers,
        _threads=table.threads.limit,
    )
    return kind(**(fields | extra))
