"""How far each cluster lies from all the rows, in each column of the user's own data."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..aliases import Doubles, Labels, Points, Values
from ..data.containers.sparse import SparseSource
from ..data.source import Arrays
from ..data.space import Space
from ..data.table import LocalTable, Table
from ..sampling.coresets import coreset
from ..thresholds import CONTRAST_COLUMNS, CONTRAST_ROWS


class Moments(NamedTuple):
    """Weighted sums over each cluster's observed cells, shifted and scaled; of shape (k, d)."""

    weights: Doubles
    sums: Doubles
    squares: Doubles


class Shares(NamedTuple):
    """How one column's categories are spread."""

    values: Doubles
    within: Doubles  # of each cluster's weight, of shape (k, values)
    overall: Doubles

    @property
    def contrasts(self) -> Doubles:
        """As for a column that is 1 in the category and 0 outside it."""
        spread = np.sqrt(self.overall * (1 - self.overall))
        gaps = np.where(self.within.any(axis=1, keepdims=True), self.within - self.overall, 0)
        return gaps / np.where(spread > 1e-12, spread, np.inf)


def _chunks(table: LocalTable, labels: Labels) -> Iterator[tuple[Values, Labels, Doubles]]:
    assert isinstance(table.source, Arrays)
    for start, chunk in table.source.chunks():
        span = slice(start, start + len(chunk))
        counts = table.all_weights[span] > 0
        yield chunk[counts], labels[span][counts], table.all_weights[span][counts]


def _moments(table: LocalTable, labels: Labels, k: int, origin: Doubles, unit: Doubles) -> Doubles:
    from scipy.sparse import csr_array  # slow to import

    def members(labels: Labels, weights: Doubles) -> csr_array:
        return csr_array((weights, (labels.clip(0), np.arange(len(labels)))), (k, len(labels)))

    if isinstance(table.source, SparseSource):
        rows, origin = csr_array(table.source.matrix.multiply(1 / unit)), origin / unit
        summing = members(labels, table.all_weights)
        weights = np.outer(summing.sum(axis=1), np.ones(len(origin)))
        sums, squares = ((summing @ values).toarray() for values in (rows, rows * rows))
        return np.array(
            [weights, sums - weights * origin, squares - origin * (2 * sums - weights * origin)]
        )
    totals = np.zeros((3, k, len(origin)))
    for chunk, own, weights in _chunks(table, labels):
        is_observed, summing = chunk == chunk, members(own, weights)
        offsets = np.where(is_observed, (chunk - origin) / unit, 0)
        totals += [summing @ values for values in (is_observed, offsets, offsets * offsets)]
    return totals


def of_amounts(table: Table, labels: Labels, centers: Points) -> tuple[Doubles, Doubles]:
    """Each cluster's mean less that of all rows, in standard deviations; and those deviations.

    Where a metric maps its centres back, as onto the globe, they take the means' place.
    """
    low, high = table.source.bounds(table.weights)
    origin, unit = low / 2 + high / 2, np.where(high > low, high / 2 - low / 2, 1)
    moments = Moments(*np.sum(table.each(_moments, labels, len(centers), origin, unit), axis=0))
    with np.errstate(all="ignore"):  # 0 / 0 for a column with no value or no spread
        mean, square = (np.sum(moments[at], axis=0) / moments.weights.sum(axis=0) for at in (1, 2))
        spreads = np.sqrt(np.where(square - mean * mean > 1e-13 * square, square - mean * mean, 0))
        own = moments.sums / moments.weights
        if table.space.metric.restore:
            own = (centers - origin) / unit
        contrasts = (own - mean) / spreads
    return np.where(np.isfinite(contrasts) & (moments.weights > 0), contrasts, 0), spreads * unit


def _category_weights(
    table: LocalTable, labels: Labels, k: int, columns: list[int]
) -> list[list[tuple[Doubles, Doubles]]]:
    """For each chunk and column, the values that occur, and each one's weight in each cluster."""
    parts: list[list[tuple[Doubles, Doubles]]] = []
    for chunk, own, weights in _chunks(table, labels):
        parts.append([])
        for cells in chunk[:, columns].T:
            has = cells == cells
            values, places = np.unique(cells[has], return_inverse=True)
            totals = np.bincount(own[has] * len(values) + places, weights[has], k * len(values))
            parts[-1].append((values, totals.reshape(k, len(values)).astype(float)))
    return parts


def of_categories(table: Table, labels: Labels, k: int, columns: list[int]) -> Iterator[Shares]:
    parts = table.each(_category_weights, labels, k, columns) if columns else []
    for by_chunk in zip(*(chunk for part in parts for chunk in part), strict=True):
        values = np.unique(np.concatenate([found for found, _ in by_chunk]))
        totals = np.zeros((k, len(values)))
        for found, weights in by_chunk:
            totals[:, values.searchsorted(found)] += weights
        within = totals / np.maximum(totals.sum(axis=1, keepdims=True), 1e-300)
        yield Shares(values, within, totals.sum(axis=0) / max(totals.sum(), 1e-300))


def may_wrap(space: Space) -> bool:
    """Whether a column's values may not lie on a straight line, as angles do not."""
    is_plain = space.is_traced and not space.compiled.asks_python and not space.metric.prepare
    has_own_rule = space.metric.pull or callable(space.metric.center)
    return bool(is_plain and has_own_rule and not space.degree and space.width <= CONTRAST_COLUMNS)


def by_metric(table: Table, points: Points, whole: Points) -> Doubles:
    """For a term that `may_wrap`: each centre's distance from the middle, over that of a row."""
    space, sample = table.space, coreset(table, CONTRAST_ROWS, np.random.default_rng(0)).table
    rows, contrasts = sample.points(np.arange(sample.n)), np.zeros(points.shape)
    for j in range(space.width):
        has = rows[:, j] == rows[:, j]

        def costs(values: Points, shift: float = 0, j: int = j) -> Doubles:
            middle = np.full((len(values), 1), whole[0, j] + shift, space.dtype)
            return space.paired_in(np.array([j]), values[:, None].copy(), middle)

        if has.any() and (
            typical := np.average(costs(rows[has, j]), weights=sample.all_weights[has])
        ):
            apart, step = costs(points[:, j]), 1e-3 * float(np.ptp(rows[has, j]))
            sizes = (apart / typical) ** (1 / space.metric.power)
            contrasts[:, j] = np.where(costs(points[:, j], step) < apart, sizes, -sizes)
    return contrasts if space.order is None else contrasts[:, np.argsort(space.order)]
