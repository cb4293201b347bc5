"""The result that every algorithm returns."""

import dataclasses
import functools
import os
from typing import Any, ClassVar, Self, TypedDict

import numpy as np

from ..aliases import Columns, Counts, Doubles, Labels, Points, TableLike
from ..assign.tuning import nearest
from ..contract.metric import Metric
from ..data.containers import read_for
from ..data.costs import LARGEST_FINITE, distances, own_costs, replaced_beyond
from ..data.opening import open_in
from ..data.space import Space
from ..data.table import Table
from ..errors import ClusteringWarning, warn
from ..public import public
from . import archive
from .control import Verdict
from .history import Iteration, read_only
from .outcome import Outcome, require_in_range


@public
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
        centre rule that would have raised the cost was overruled; or "cycle", if a heuristic
        rule led back to earlier centres.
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

    centers: Points
    labels: Labels
    cost: float
    point_costs: Doubles
    n_iter: int
    converged: bool
    stop_reason: str
    history: tuple[Iteration, ...]
    n_distances: int
    cutoff: float
    columns: Columns | None
    _space: Space
    _points: Points  # the centres in the metric's space, which decide every label
    _threads: int | None
    _own_centers: Points | None = dataclasses.field(default=None, kw_only=True)

    _kind: ClassVar[str] = "kmeans"  # as the saved format calls it

    def __post_init__(self) -> None:
        if self._own_centers is None or self._own_centers is self.centers:
            vars(self)["_own_centers"] = self.centers
        elif not np.array_equal(self.centers, self._own_centers):
            raise ValueError(
                "a fit's centres cannot be replaced, as its labels and costs belong to them; for "
                "other centres, use kmeans(X, k, init=centers)"
            )
        for value in vars(self).values():
            if isinstance(value, np.ndarray):
                value.setflags(write=False)

    @classmethod
    def _saved_fields(cls) -> list[str]:
        names = (field.name for field in dataclasses.fields(cls))
        return [name for name in names if name[0] != "_" and name != "history"]

    def _contents(self) -> archive.Contents:
        fields = {name: getattr(self, name) for name in self._saved_fields()}
        return archive.pack(self._kind, fields, self._space, self._points, self.history)

    def __getstate__(self) -> dict[str, object]:
        """What a saved file holds; and the metric itself, which a file can only name."""
        header, arrays = self._contents()
        return dict(header=header, arrays=arrays, metric=self.metric, threads=self._threads)

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "header" in state:  # or else it is of format version 1, and holds the fields themselves
            contents = archive.Contents(state["header"], state["arrays"])
            space = archive.space_of(contents, state["metric"])
            fields = archive.unpack(contents, self._saved_fields(), space)
            state = fields | dict(_threads=state["threads"])
        else:
            state = state | dict(_space=state["_space"].around(state["_points"][:1]))
        vars(self).update(state)
        self.__post_init__()

    def __copy__(self) -> Self:
        return self

    @property
    def metric(self) -> Metric:
        """The metric of the fit."""
        return self._space.metric

    @functools.cached_property
    def sizes(self) -> Counts:
        """The number of rows in each cluster, of shape (k,)."""
        count = functools.partial(_count_labels, k=len(self.centers))
        if isinstance(self.labels, np.ndarray):
            return read_only(count(self.labels))
        from ..data.containers.dask_graphs import map_and_compute

        return read_only(np.sum(map_and_compute(count, self.labels), axis=0))

    def predict(self, Y: TableLike) -> Labels:
        """The nearest centre to each row of Y, of shape (m,).

        It is -1 for a row beyond `cutoff`, and for one that is infinitely far from every centre.
        """
        cutoff = self.cutoff if self._space.degree else min(self.cutoff, LARGEST_FINITE)
        return nearest(self._open(Y), self._points, cutoff)

    def transform(self, Y: TableLike) -> Points:
        """The distance from each row of Y to every centre, of shape (m, k)."""
        return distances(self._open(Y), self._points)

    def _open(self, Y: object, weights: object = None) -> Table:
        return open_in(
            self._space, read_for(self.metric, "Y", Y, self.columns), self._threads, weights
        )

    def _costs_of(self, table: Table) -> Doubles:
        """What each of these rows would add to `cost`, before weights."""
        costs = own_costs(table, self._points, nearest(table, self._points))
        return replaced_beyond(table, costs, costs, self.cutoff, 0)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the fit to a `.npz` file, atomically and with no pickle. `load` reads it."""
        archive.write(self._contents(), self._space, path)

    def __repr__(self) -> str:
        k, n, width = len(self.centers), len(self.labels), self._space.n_columns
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


def _count_labels(labels: Labels, k: int) -> Counts:
    return np.bincount(labels + 1, minlength=k + 1)[1:]


class FitFields(TypedDict):
    """The arguments that every kind of fit takes."""

    centers: Points
    labels: Labels
    cost: float
    point_costs: Doubles
    n_iter: int
    converged: bool
    stop_reason: str
    history: tuple[Iteration, ...]
    n_distances: int
    cutoff: float
    columns: Columns | None
    _space: Space
    _points: Points
    _threads: int | None


def fit_fields(outcome: Outcome, history: tuple[Iteration, ...], verdict: Verdict) -> FitFields:
    require_in_range(outcome)
    table, labels, k = outcome.table, outcome.labels, len(outcome.centers)
    if (found := outcome.n_occupied) < k:
        message = f"only {found} distinct points exist, so {k - found} of {k} clusters are empty"
        warn(message, ClusteringWarning)
    space = table.space.around(outcome.centers[:1])
    if table.weights is not None and not space.degree:  # only a row of no weight can be that far
        labels = replaced_beyond(table, labels, outcome.point_costs, LARGEST_FINITE, -1)
    if history:
        history[0]._trail.let_go(space)
    return {
        "centers": space.as_centers(outcome.centers),
        "labels": labels,
        "cost": outcome.cost,
        "point_costs": outcome.point_costs,
        "n_iter": len(history),
        "converged": verdict.converged,
        "stop_reason": verdict.reason,
        "history": history,
        "n_distances": outcome.n_distances,
        "cutoff": outcome.cutoff,
        "columns": table.source.columns,
        "_space": space,
        "_points": outcome.centers,
        "_threads": table.threads.limit,
    }
