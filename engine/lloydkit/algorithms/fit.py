"""The result that every algorithm returns."""

import contextlib
import dataclasses
import functools
import math
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from ..aliases import Counts, Doubles, Labels, RowNumbers
from ..data.costs import own_costs, total
from ..data.features import by_row
from ..data.gaps import filled_where_empty
from ..data.space import Space
from ..data.table import LocalTable, Table
from ..public import public
from . import archive
from .history import Iteration, no_table, read_only, renumbered
from .model import Model
from .numbering import relabelled
from .per_row import PerRow


@public
@dataclasses.dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Fit(Model):
    """An immutable clustering: a `Model`, with labels and a cost that always belong to its centres.

    Attributes
    ----------
    labels : ndarray of shape (n,), int32
        Each row's nearest centre, with any `prices` added; on a tie, the one that was numbered
        lowest before any `reorder`. -1 for an outlier, and for a row with nothing observed.
    cost : float
        The weighted sum of `point_costs`: the within-cluster sum of squares for "euclidean".
    point_costs : ndarray of shape (n,), float64
        Each row's unweighted cost.
    medoids : ndarray of shape (k,), or None
        If the centres are medoids, their row numbers.
    n_iter : int
        The iterations of the run that gave this result, with the one that confirmed convergence.
    converged : bool
        Whether a stopping rule ended that run, rather than `max_iter` or a budget.
    stop_reason : str
        The name of the rule, or "max_iter"; or "held_back", if the run came to rest only because a
        centre rule that would have raised the cost was overruled; or "cycle", if a heuristic
        rule led back to earlier centres, or heavy rows kept changing places under `sizes`.
    history : tuple of Iteration
        That run's iterations.
    n_distances : int
        The distances that its assignments computed or screened. Without pruning, n k a pass. For
        mini-batches, those of the batches, the polish and the last pass together.

    Examples
    --------
    >>> import lloydkit as lk
    >>> fit = lk.kmeans([0, 1, 2, 10, 12], 2, init=[10, 0]).reorder("size")
    >>> fit.labels, fit.exemplars, fit.cluster_costs, round(fit.explained, 3)
    (array([0, 0, 0, 1, 1], dtype=int32), array([1, 3]), array([2., 2.]), 0.968)
    """

    labels: Labels
    cost: float
    point_costs: Doubles
    medoids: RowNumbers | None = None
    n_iter: int
    converged: bool
    stop_reason: str
    history: tuple[Iteration, ...]
    n_distances: int
    _rows: PerRow
    _reopen: Callable[[], Table] | None = None  # None if it does not hold the data
    # What has been saved, or worked out, of the properties that need the weights or the data.
    _known: dict[str, Any] = dataclasses.field(default_factory=dict)

    _model_type: ClassVar[type[Model]] = Model

    @property
    def model(self) -> Model:
        """The model alone, which holds nothing for each row and saves in a few kilobytes."""
        return self._as(self._model_type)

    @functools.cached_property
    def sizes(self) -> Counts:
        """The number of rows in each cluster, of shape (k,)."""
        return read_only(self._rows.sizes(len(self._points)))

    @property
    def cluster_weights(self) -> Doubles:
        """The total weight of each cluster's rows, of shape (k,)."""
        return self._total("weights")

    @property
    def cluster_costs(self) -> Doubles:
        """Each cluster's part of `cost`, of shape (k,)."""
        return self._total("costs")

    @property
    def exemplars(self) -> RowNumbers:
        """Of each cluster's rows that have weight, the number of the one nearest its centre.

        A gap counts here as a cell of average cost. It is -1 for an empty cluster. With `features`,
        rows are numbered as in ``labels.ravel()``.
        """
        return self._total("exemplars") if self.medoids is None else self.medoids

    @property
    def explained(self) -> float:
        """The share of the cost around one centre that k centres take away: R² for "euclidean".

        Outliers are left out, and a fuzzy fit is judged by its labels. The first reading needs X as
        it was. An estimator's or a stream's fit does not hold X; use ``summary(X).explained``.
        """
        if "explained" not in self._known:
            self._known["explained"] = self._baseline(
                self._own_table(), self._rows.labels
            ).explained
        return float(self._known["explained"])

    @property
    def breaks(self) -> Doubles:
        """For one column: its least value and then each cluster's largest, in rising order.

        These are Jenks's natural breaks, k + 1 if no cluster is empty. They first need X as it was.
        """
        if self._space.n_columns != 1:
            raise ValueError(f"breaks are for one column, but X has {self._space.n_columns}")
        if "breaks" not in self._known:
            table, labels = self._own_table(), self._rows.labels
            spans = np.array(table.each(_spans, labels, len(self._points)))
            largest = np.sort(spans[:, 1].max(axis=0))
            self._known["breaks"] = np.append(spans[:, 0].min(), largest[largest > -np.inf])
        return read_only(np.asarray(self._known["breaks"], np.float64))

    def _total(self, name: str) -> Any:
        if name not in self._known:
            totals = self._rows.totals(len(self._points))
            has_weights = math.isclose(totals.costs.sum(), self.cost, rel_tol=1e-6)
            if not has_weights and name != "exemplars":
                raise RuntimeError("this needs the weights, which format versions 1 and 2 lack")
            for found in archive.TOTALS if has_weights else [name]:
                self._known.setdefault(found, getattr(totals, found))
        return read_only(self._known[name])

    def __repr__(self) -> str:
        k, n, width = len(self._points), len(self._rows.labels), self._space.n_columns
        sizes = np.array2string(
            self.sizes, threshold=16, edgeitems=5, separator=", ", max_line_width=999
        )
        noun = "in no cluster" if self._space.has_gaps else "outliers"
        has_others = self.sizes.sum() < n or self.cutoff < np.inf
        others = f" and {n - self.sizes.sum()} {noun}" if has_others else ""
        ending = "converged" if self.converged else "not converged"
        return (
            f"{type(self).__name__}: k={k} on {n} rows x {width} columns, "
            f"metric {self.metric.name!r}\n"
            f"  cost   {self.cost:.6g}\n"
            f"  sizes  {sizes}{others}\n"
            f"  stop   {self.stop_reason!r} after {self.n_iter} iterations, {ending}"
        )

    def _own_table(self) -> Table:
        return (self._reopen or no_table)()

    def _with_own_weights(self, table: Table, labels: Labels) -> Table:
        """Rows that get the fit's labels, at its cost, are taken to be its own."""
        own = self._rows
        if table.weights is not None or own.weights is None or table.n != len(own.labels):
            return table
        own_labels, weights = np.asarray(own.labels), np.asarray(own.weights)
        if own.axes and own.axes.dims and (axes := table.source.row_axes) and axes.dims:
            with contextlib.suppress(ValueError):  # the same rows may come in another order
                own_labels = np.asarray(by_row("labels", self.labels, axes))
                weights = np.asarray(by_row("weights", own.axes.by_row(weights), axes))
        if not np.array_equal(np.asarray(labels), own_labels):
            return table
        weighted = table.reweighted(table.source.as_weights(weights))
        cost = total(weighted, self._costs_of(weighted))
        is_own = math.isclose(cost, self.cost, rel_tol=1e-6) or self._is_own_under_prices(table)
        return weighted if is_own else table

    def _is_own_under_prices(self, table: Table) -> bool:
        """Limits may part equal rows, as no price can, so `predict` need not give the labels."""
        own = self._rows
        if self.prices is None or not table.is_local or table.n != len(own.labels):
            return False
        costs = filled_where_empty(table, own_costs(table, self._points, own.labels.clip(0)), 0)
        return np.array_equal(costs, own.costs)

    def _labels_to_summarise(self, table: Table) -> Labels:
        return self._rows.labels if self._is_own_under_prices(table) else self._labels_of(table)

    def _by_size(self) -> RowNumbers:
        return np.argsort(-self.sizes, kind="stable")

    def _changes_for(self, order: RowNumbers) -> dict[str, Any]:
        numbers = np.argsort(order).astype(np.int32)
        rows = self._rows._replace(labels=relabelled(self._rows.labels, numbers))
        return (
            super()._changes_for(order)
            | rows.fields()
            | dict(
                medoids=None if self.medoids is None else read_only(self.medoids[order]),
                history=renumbered(self.history, order),
                _known={
                    name: v[order] if name in archive.TOTALS else v
                    for name, v in self._known.items()
                },
            )
        )

    def _contents(self) -> archive.Contents:
        for name in "exemplars", "cluster_weights", "explained", "breaks":
            with contextlib.suppress(Exception):  # a fit saves even if its data has changed
                getattr(self, name)
        return archive.with_rows(
            super()._contents(), self._rows, self.medoids, self._known, self.history
        )

    @classmethod
    def _fields_from(cls, contents: archive.Contents, space: Space) -> dict[str, Any]:
        fields = super()._fields_from(contents, space)
        return fields | archive.unpack_rows(contents, fields["_space"])

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "header" in state:
            super().__setstate__(state)
            return
        # Format version 1 holds the fields themselves.
        vars(self).update(state, _space=state["_space"].around(state["_points"][:1]), _known={})
        vars(self).update(PerRow(self.labels, self.point_costs).fields())
        read_only(self.medoids)
        self.__post_init__()


def _spans(table: LocalTable, labels: Labels, k: int) -> Doubles:
    """Each cluster's least value, and below it its largest."""
    rows = np.flatnonzero((labels >= 0) & (table.all_weights > 0))
    spans, values = np.repeat([[np.inf], [-np.inf]], k, axis=1), table.source.take(rows)[:, 0]
    np.minimum.at(spans[0], labels[rows], values)
    np.maximum.at(spans[1], labels[rows], values)
    return spans
