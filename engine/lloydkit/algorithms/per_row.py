"""What a fit holds for each row, and the totals for each cluster that follow from it."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import numpy as np

from ..aliases import Counts, Doubles, Labels, RowNumbers
from ..data.features import Axes
from .history import read_only

T = TypeVar("T")


class Totals(NamedTuple):
    weights: Doubles
    costs: Doubles
    exemplars: RowNumbers  # each cluster's nearest row of positive weight, or -1
    least: Doubles  # how remote those rows are
    n_rows: int


class PerRow(NamedTuple):
    """Flat arrays, which are Dask's if the data was."""

    labels: Labels
    costs: Doubles
    weights: Doubles | None = None
    axes: Axes | None = None  # those that the rows lay in
    remoteness: Doubles | None = None  # from each row's centre, where its cost does not show that

    def fields(self) -> dict[str, Any]:
        """As users see them."""
        labels, costs = read_only(self.labels), read_only(self.costs)
        if self.axes:
            labels, costs = self.axes.by_row(labels), self.axes.by_row(costs)
        return {"labels": labels, "point_costs": costs, "_rows": self}

    def sizes(self, k: int) -> Counts:
        return np.sum(_by_chunk(functools.partial(_sizes, k), self.labels), axis=0)

    def totals(self, k: int) -> Totals:
        parts = _by_chunk(
            functools.partial(_totals, k), self.labels, self.costs, self.weights, self.remoteness
        )
        return functools.reduce(_joined, parts)


def _by_chunk(function: Callable[..., T], labels: Labels, *others: Doubles | None) -> list[T]:
    if isinstance(labels, np.ndarray):
        return [function(labels, *others)]
    from ..data.containers.dask_graphs import map_and_compute

    return map_and_compute(function, labels, *others)


def _sizes(k: int, labels: Labels) -> Counts:
    return np.bincount(labels + 1, minlength=k + 1)[1:]


def _totals(
    k: int, labels: Labels, costs: Doubles, weights: Doubles | None, remoteness: Doubles | None
) -> Totals:
    places = labels + 1 if weights is None else np.where(weights > 0, labels + 1, 0)
    with np.errstate(invalid="ignore"):  # a row of no weight may cost infinity
        masses = costs if weights is None else costs * weights
    least, rows = np.full(k + 1, np.inf), np.full(k + 1, -1)
    remoteness = costs if remoteness is None else remoteness
    np.minimum.at(least, places, remoteness)
    nearest = np.flatnonzero(remoteness == least[places])[::-1]
    rows[places[nearest]] = nearest
    sums = (np.bincount(places, values, k + 1)[1:].astype(float) for values in (weights, masses))
    return Totals(next(sums), next(sums), rows[1:], least[1:], len(labels))


def _joined(first: Totals, second: Totals) -> Totals:
    is_nearer = second.least < first.least
    return Totals(
        first.weights + second.weights,
        first.costs + second.costs,
        np.where(is_nearer, first.n_rows + second.exemplars, first.exemplars),
        np.minimum(first.least, second.least),
        first.n_rows + second.n_rows,
    )
