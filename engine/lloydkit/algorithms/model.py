"""Centres and their metric, with nothing for each row: all that new data needs."""

import dataclasses
import os
from collections.abc import Callable, Hashable
from typing import Any, ClassVar, Literal, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from ..aliases import Columns, Doubles, Labels, Points, RowNumbers, TableLike, Values
from ..assign.by_price import cheapest
from ..assign.tuning import nearest
from ..contract.metric import Metric
from ..data.columns import find_columns
from ..data.costs import LARGEST_FINITE, distances, own_costs, replaced_beyond, total
from ..data.features import unlabelled
from ..data.gaps import filled_where_empty
from ..data.given_centers import are_equal, embed_centers
from ..data.layout import Category
from ..data.opening import open_in, read_in
from ..data.space import Space
from ..data.table import Table
from ..public import public
from . import archive, baseline, numbering
from .history import read_only
from .summary import Summary, summarise

M = TypeVar("M", bound="Model")


@public
@dataclasses.dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Model:
    """Immutable centres under a metric. `from_centers` and `Fit.model` give one.

    Attributes
    ----------
    centers : ndarray of shape (k, d)
        In the working type, and in the units of X. If X has text, this is an array of objects with
        the categories' names. With `features`, each centre has their shape. A column that X never
        had a value in is NaN.
    cutoff : float
        Under `trim`, rows that cost more than this are outliers: they are labelled -1, and count in
        neither the centres nor the cost. Otherwise infinite.
    columns : tuple or None
        The column names, if X was a data frame. A frame given to `predict` is matched by them.
    prices : ndarray of shape (k,), or None
        After a fit with `sizes`, a row goes where its cost plus this is least. It is positive for
        a cluster that would be too large, and negative for one that would be too small.

    Examples
    --------
    >>> import lloydkit as lk
    >>> model = lk.from_centers([0.5, 10.5])
    >>> model.predict([2, 9])
    array([0, 1], dtype=int32)
    >>> model.transform([2])
    array([[1.5, 8.5]])
    >>> model.cost_of([0, 1])
    0.5
    """

    centers: Points
    cutoff: float
    columns: Columns | None
    prices: Doubles | None = None
    _space: Space
    _points: Points  # the centres in the metric's space, which decide every label
    _threads: int | None
    _own_centers: Points | None = None
    _tie_order: Labels | None = None  # the labels as they win ties, if they have been renumbered

    _kind: ClassVar[str] = "kmeans"  # as the saved format calls it

    def __post_init__(self) -> None:
        if self._own_centers is None or self._own_centers is self.centers:
            vars(self)["_own_centers"] = self.centers
        elif not are_equal(self.centers, self._own_centers):
            raise ValueError(
                "a fit's centres cannot be replaced, as its labels and costs belong to them; for "
                "other centres, use from_centers(centers) or kmeans(X, k, init=centers)"
            )
        read_only(self.centers)
        read_only(self._points)
        read_only(self.prices)

    @property
    def metric(self) -> Metric:
        """The metric, with any parameters that it learned."""
        return self._space.declared

    @property
    def categories(self) -> dict[Hashable, tuple[Category, ...]]:
        """For each column of text, its categories. In `compiled`, 0, 1, ... stand for them."""
        known = (self._space.layout.categories or {}).items()
        return {self.columns[at] if self.columns else at: names for at, names in known if names}

    def predict(self, Y: TableLike) -> Labels:
        """The nearest centre to each row of Y, with any `prices` added, of shape (m,).

        It is -1 for a row beyond `cutoff`, one that is infinitely far from every centre, and one
        with nothing observed. A category that X did not have differs from that of every centre.
        """
        table = self._open(Y)
        return table.source.in_place(self._labels_of(table))

    def transform(self, Y: TableLike) -> Points:
        """The distance from each row of Y to every centre, of shape (m, k)."""
        table = self._open(Y)
        return table.source.in_place(
            filled_where_empty(table, distances(table, self._points), np.nan)
        )

    def cost_of(self, Y: TableLike, weights: ArrayLike | None = None) -> float:
        """The total cost of the rows of Y, each at its predicted centre. Outliers add nothing."""
        table = self._open(Y, weights)
        return total(table, self._costs_of(table))

    def summary(self, X: TableLike, weights: ArrayLike | None = None) -> Summary:
        """What each cluster of these rows is like. On its own data, a fit applies its weights."""
        if not (table := self._open(X, weights)).n:
            raise ValueError("X has no rows to summarise")
        labels = table.keep(self._labels_to_summarise(table))
        whole = self._baseline(self._with_own_weights(table, labels), labels)
        return summarise(whole, labels, self._numbers, self._points, self.columns)

    def compiled(self) -> Callable[[Values], int]:
        """An `@njit` function from one row to its label, for use in your own compiled code.

        It gives what `predict` does, but checks no `domain`, and gives -1 where `predict` would
        refuse NaN or infinity. Text is given as its place in `categories`, and a category
        that is a number as that number. A row of the wrong length raises an error, which Numba
        may lose inside `prange`; check the width before such a loop.

        Examples
        --------
        >>> import lloydkit as lk, numpy as np
        >>> lk.from_centers([[0, 0], [5, 5]]).compiled()(np.array([4.0, 3.0]))
        1
        """
        from .compiled import labelling_function  # few programs need it, so few import it

        return labelling_function(
            self._space, self._points, self.prices, self._tie_order, self._farthest
        )

    def reorder(self, order: ArrayLike | Literal["size", "center"]) -> Self:
        """The same clusters under other numbers, in every field and in `predict`.

        Parameters
        ----------
        order : array-like of shape (k,), "size" or "center"
            New cluster j is old cluster ``order[j]``. "size" puts the one with most rows first, and
            "center" sorts by the centres' first column, then their second, and so on.
        """
        if isinstance(order, str) and order == "size":
            return self._renumbered(self._by_size())
        if isinstance(order, str) and order == "center":
            return self._renumbered(np.lexsort(np.nan_to_num(self._numbers).T[::-1]))
        return self._renumbered(numbering.as_permutation(order, len(self._points)))

    def match(self, reference: "Model | TableLike") -> Self:
        """The same clusters, numbered to agree best with another model or an array of centres.

        The pairing has the least total distance. If the reference has fewer centres, those left
        over here come last; if it has more, these keep the order of their partners.

        Examples
        --------
        >>> import lloydkit as lk
        >>> lk.from_centers([9, 1, 5]).match([0, 4, 10]).centers.ravel()
        array([1., 5., 9.])
        """
        centers = reference._centers_for(self) if isinstance(reference, Model) else reference
        theirs = embed_centers(self._space, "reference", centers, self.columns, keeps_gaps=True)
        return self._renumbered(numbering.paired_with(self._space, self._points, theirs))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write it to a `.npz` file, atomically and with no pickle. `load` reads it."""
        archive.write(self._contents(), self._space, path)

    def __repr__(self) -> str:
        return (
            f"<{type(self).__name__}: k={len(self._points)} in {self._space.n_columns} columns, "
            f"metric {self.metric.name!r}>"
        )

    def __copy__(self) -> Self:
        return self

    # New rows.

    def _open(self, Y: object, weights: object = None) -> Table:
        rows = read_in(self._space, "Y", Y, self.columns)
        return open_in(self._space, rows, self._threads, weights)

    @property
    def _farthest(self) -> float:
        """The cost beyond which a row has no label."""
        return self.cutoff if self._space.degree else min(self.cutoff, LARGEST_FINITE)

    def _labels_of(self, table: Table) -> Labels:
        return filled_where_empty(table, self._choice(table, self._farthest), -1)

    def _choice(self, table: Table, cutoff: float) -> Labels:
        order = slice(None) if self._tie_order is None else self._tie_order
        if self.prices is None:
            ranks = nearest(table, self._points[order], cutoff)
        else:
            ranks = cheapest(table, self._points[order], self.prices[order], cutoff)
        return ranks if isinstance(order, slice) else numbering.relabelled(ranks, order)

    def _costs_of(self, table: Table) -> Doubles:
        """What each of these rows would add to the cost, before weights."""
        costs = own_costs(table, self._points, self._choice(table, np.inf))
        return filled_where_empty(table, replaced_beyond(table, costs, costs, self.cutoff, 0), 0)

    def _baseline(self, table: Table, labels: Labels) -> baseline.Baseline:
        return baseline.measure(table, labels, self._points, self._one_center, self._hard_costs)

    # What other kinds of model, and a fit, do differently.

    def _hard_costs(self, table: Table, centers: Points, labels: Labels) -> Doubles:
        return own_costs(table, centers, labels)

    def _one_center(self, table: Table, labels: Labels) -> Points:
        """The best centre for all the rows, which the labels put in one cluster."""
        return baseline.one_center(table, labels, self._points)

    def _own_table(self) -> Table:
        raise RuntimeError("this needs the data, which a model does not have")

    def _labels_to_summarise(self, table: Table) -> Labels:
        return self._labels_of(table)

    def _with_own_weights(self, table: Table, labels: Labels) -> Table:
        return table

    def _by_size(self) -> RowNumbers:
        raise ValueError(
            'a model has no sizes, so it cannot be put in order of "size"; its fit can'
        )

    # Centres.

    @property
    def _numbers(self) -> Points:
        """The centres as a matrix of numbers, in the user's units."""
        if self._space.layout.has_text:
            return self._space.restore(self._points)
        return np.asarray(unlabelled(self.centers)).reshape(len(self._points), -1)

    def _centers_for(self, other: "Model") -> Points:
        """With their columns in the order of another model's."""
        if not self.columns or not other.columns or self.columns == other.columns:
            return self.centers
        found = find_columns("reference", self.columns, other.columns)
        return self.centers[:, [self.columns.index(column) for column in found]]

    def _as(self, kind: type[M], **others: Any) -> M:
        """A model of that kind, with the fields that this has too."""
        names = (field.name for field in dataclasses.fields(kind))
        return kind(**{name: getattr(self, name) for name in names if name not in others}, **others)

    def _with_centers(self, name: str, centers: ArrayLike) -> Self:
        points = embed_centers(self._space, name, centers, self.columns)
        shown = np.array(centers)
        prices = self.prices if len(points) == len(self._points) else None
        return dataclasses.replace(
            self, centers=shown, prices=prices, _points=points, _own_centers=None, _tie_order=None
        )

    def _changes_for(self, order: RowNumbers) -> dict[str, Any]:
        """The fields that differ once the clusters are in this order."""
        numbers = np.argsort(order).astype(np.int32)
        return dict(
            centers=self._space.shown(self._numbers[order]),
            _points=self._points[order],
            prices=None if self.prices is None else self.prices[order],
            _own_centers=None,
            _tie_order=numbers if self._tie_order is None else numbers[self._tie_order],
        )

    def _renumbered(self, order: RowNumbers) -> Self:
        return dataclasses.replace(self, **self._changes_for(order))

    # Files and pickles.

    @classmethod
    def _header_fields(cls) -> list[str]:
        names = (field.name for field in dataclasses.fields(cls))
        return [name for name in names if name[0] != "_" and name not in archive.NOT_IN_HEADER]

    def _contents(self) -> archive.Contents:
        fields = {name: getattr(self, name) for name in self._header_fields()}
        return archive.pack(
            self._kind,
            fields,
            self._space,
            self._numbers,
            self._points,
            self.prices,
            self._tie_order,
        )

    @classmethod
    def _fields_from(cls, contents: archive.Contents, space: Space) -> dict[str, Any]:
        return archive.unpack(contents, cls._header_fields(), space)

    def __getstate__(self) -> dict[str, object]:
        """What a saved file holds; and the metric itself, which a file can only name."""
        header, arrays = self._contents()
        return dict(header=header, arrays=arrays, metric=self.metric, threads=self._threads)

    def __setstate__(self, state: dict[str, Any]) -> None:
        contents = archive.Contents(state["header"], state["arrays"])
        fields = self._fields_from(contents, archive.space_of(contents, state["metric"]))
        vars(self).update(fields, _threads=state["threads"])
        self.__post_init__()
