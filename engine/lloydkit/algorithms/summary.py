"""What each cluster is like, in the user's own units and names."""

import dataclasses
import itertools
import math
from collections.abc import Hashable
from typing import Any, Literal

import numpy as np

from ..aliases import Columns, Counts, Doubles, Labels, Points
from ..centers.by_column import Mode
from ..centers.catalogue import rule_type
from ..data.space import Space
from ..public import public
from ..thresholds import LEAST_CONTRAST
from . import contrasts, tabulation
from .baseline import Baseline
from .per_row import PerRow

_TRAITS = 3  # for each cluster
_SHOWN_COLUMNS = 8


@public
@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Summary:
    """What `Model.summary` gives. It prints as a table, and `plot.profiles` draws it.

    A table shows only the columns that differ most between clusters; `to_frame` has them all.

    Attributes
    ----------
    columns : tuple
        Their names, or their numbers.
    sizes, weights, costs : ndarray of shape (k,)
        Each cluster's rows, their weight, and their cost to its centre.
    centers : ndarray of shape (k, d)
        An array of objects, if some columns hold text.
    contrasts : ndarray of shape (k, d)
        How many standard deviations the cluster's mean lies above that of all rows. For categories,
        the same for the share of rows in the centre's. Under a term with a centre rule of its own,
        such as "periodic", it is the metric's distance between the two centres, over that of a row.
    set_apart : tuple of k dicts
        From the columns that most set the cluster apart, three at most, to words for how.
    explained : float
        As in `Fit`. It is negative for new rows that one centre of their own would suit better.
    n_unlabelled : int
        The rows that are in no cluster.

    Examples
    --------
    >>> import lloydkit as lk
    >>> X = [[1, "red"], [2, "red"], [3, "red"], [10, "blue"], [12, "blue"]]
    >>> lk.kmeans(X, 2, metric="gower", rng=0).reorder("size").summary(X).set_apart[1]
    {1: 'is blue (100% against 40%)', 0: 'high (+1.2 sd)'}
    """

    columns: Columns
    sizes: Counts
    weights: Doubles
    costs: Doubles
    centers: Points
    contrasts: Doubles
    set_apart: tuple[dict[Hashable, str], ...]
    explained: float
    n_unlabelled: int
    _spreads: Doubles  # of the columns, which set the digits to show; 0 for categories

    def to_frame(self, library: Literal["pandas", "polars", "pyarrow"] = "pandas") -> Any:
        """A row for each cluster: its number, size, weight, cost and centre, and "set apart by".

        Should a column of the data have one of those names, the summary's own ends in "_".
        """
        import narwhals.stable.v2 as nw

        names = self.columns if library == "pandas" else tuple(map(str, self.columns))
        own = dict(
            cluster=np.arange(len(self.sizes)),
            size=self.sizes,
            weight=self.weights,
            cost=self.costs,
        )

        def unused(name: str) -> str:
            return unused(f"{name}_") if name in names else name

        table: dict[Any, Any] = {unused(name): values for name, values in own.items()}
        for name, values in zip(names, self.centers.T, strict=True):
            table[name] = values.tolist() if values.dtype == object else values
        table[unused("set apart by")] = [self._traits(at) for at in range(len(self.sizes))]
        return nw.from_dict(table, backend=library).to_native()

    def _traits(self, cluster: int) -> str:
        return "; ".join(
            f"{self._label(name)} {how}" for name, how in self.set_apart[cluster].items()
        )

    def _label(self, name: Hashable) -> str:
        return f"column {name}" if self.columns == tuple(range(len(self.columns))) else str(name)

    def _telling(self, most: int) -> list[int]:
        """The places of the columns in which the clusters differ most."""
        between = np.einsum("i,ij", self.weights, self.contrasts**2)
        return sorted(np.argsort(-between, kind="stable")[:most].tolist())

    def _cell(self, cluster: int, column: int) -> str:
        value, spread = self.centers[cluster, column], self._spreads[column]
        if value is None or value != value:
            return ""
        if isinstance(value, str | bool):
            return str(value)
        if not 1e-4 < spread < 1e12:
            return f"{value:.4g}" if spread else f"{value:.10g}"
        return f"{value:z.{max(2 - math.floor(math.log10(spread)), 0)}f}"

    def _table(self) -> tabulation.Grid:
        shown, k = self._telling(_SHOWN_COLUMNS), len(self.sizes)
        title = f"{k} clusters of {self.sizes.sum()} rows explain {self.explained:z.1%} of the cost"
        notes = [f"{self.n_unlabelled} rows are in none"] if self.n_unlabelled else []
        if len(shown) < len(self.columns):
            notes.append(f"{len(shown)} of {len(self.columns)} columns are shown")
        shares = self.weights / (self.weights.sum() or 1)
        rows = [
            [str(at), str(self.sizes[at]), f"{shares[at]:.0%}", *(self._cell(at, j) for j in shown)]
            for at in range(k)
        ]
        header = ["cluster", "rows", "share", *(self._label(self.columns[j]) for j in shown)]
        remarks = [self._traits(at) or "nothing" for at in range(k)]
        return tabulation.Grid("; ".join([title, *notes]), header, rows, "set apart by", remarks)

    def __repr__(self) -> str:
        return tabulation.as_text(self._table())

    def _repr_html_(self) -> str:
        return tabulation.as_html(self._table())


def _names(space: Space, columns: Columns | None) -> Columns:
    """A cube's columns are named by their places, or by their coordinates."""
    axes = space.layout.features.axes if space.layout.features else None
    if columns or not axes or (len(axes.shape) < 2 and not axes.dims):
        return columns or tuple(range(space.n_columns))
    if not axes.dims:
        return tuple(str(list(place)) for place in np.ndindex(axes.shape))
    ticks = [
        [
            f"{dim}={value}"
            for value in (axes.coords[dim].values if dim in axes.coords else range(size))
        ]
        for dim, size in zip(axes.dims, axes.shape, strict=True)
    ]
    return tuple(map(", ".join, itertools.product(*ticks)))


def summarise(
    whole: Baseline, labels: Labels, centers: Points, points: Points, columns: Columns | None
) -> Summary:
    table, space, k = whole.table, whole.table.space, len(centers)
    found, spreads = contrasts.of_amounts(table, labels, centers)
    if contrasts.may_wrap(space):
        found = contrasts.by_metric(table, points, whole.center)
    strengths, words = abs(found), dict[tuple[int, int], str]()

    are_all = rule_type(space.metric) is Mode
    categorical = list(range(space.n_columns) if are_all else space.layout.categories or ())
    for j, shares in zip(
        categorical, contrasts.of_categories(table, labels, k, categorical), strict=True
    ):
        by_value, spreads[j] = shares.contrasts, 0
        found[:, j] = np.where(shares.values == centers[:, [j]], by_value, 0).sum(axis=1)
        strengths[:, j] = by_value.max(axis=1, initial=0)
        for cluster, at in enumerate(by_value.argmax(axis=1).tolist() if by_value.size else ()):
            name = space.layout.name_of(j, shares.values[at].item())
            name = (
                f"{name:.10g}"
                if isinstance(name, float)
                else "a new category"
                if name is None
                else name
            )
            words[cluster, j] = (
                f"is {name} ({shares.within[cluster, at]:.0%} against {shares.overall[at]:.0%})"
            )

    def how(cluster: int, j: int) -> str:
        size = found[cluster, j]
        return words.get((cluster, j), f"{'high' if size > 0 else 'low'} ({size:+.1f} sd)")

    names, strongest = _names(space, columns), np.argsort(-strengths, kind="stable")[:, :_TRAITS]
    set_apart = tuple(
        {names[j]: how(cluster, j) for j in places if strengths[cluster, j] >= LEAST_CONTRAST}
        for cluster, places in enumerate(strongest.tolist())
    )
    rows = PerRow(labels, whole.own_costs, table.weights)
    sizes, totals = rows.sizes(k), rows.totals(k)
    shown = space.layout._replace(features=None).shown(centers.view())
    return Summary(
        names,
        sizes,
        totals.weights,
        totals.costs,
        shown,
        found,
        set_apart,
        whole.explained,
        table.n - int(sizes.sum()),
        spreads,
    )
