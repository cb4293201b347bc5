"""Fills the gaps of a row that is to be a centre, each from the nearest row that has a value there.

A centre needs every column, as other rows have other gaps. Filling with the columns' means would
put it between the clusters, and would make no sense for an angle or a category.
"""

import numpy as np

from ..aliases import Points, RowNumbers, Values
from ..kernels.filling import fill_from_nearest
from ..thresholds import DONOR_VALUES, DONORS, LEAST_DONORS
from .strata import spread_evenly
from .table import Donors, LocalTable, Table


def centers_at(table: Table, rows: RowNumbers) -> Points:
    """These rows' points, fit to be centres."""
    return completed(table, table.points(rows))


def rows_as_centers(table: Table, rows: RowNumbers) -> Values:
    """The same in the user's coordinates: the rows themselves, with their gaps filled."""
    given, space = table.source.take(rows), table.space
    if not space.has_gaps:
        return given
    filled = space.restore(centers_at(table, rows))
    is_own = ~np.isnan(given) & ~np.isnan(filled)
    if space.metric.prepare:  # it may have rescaled the row, and so what was filled in
        is_own &= (is_own == ~np.isnan(filled)).all(axis=1, keepdims=True)
    return np.where(is_own, given, filled)


def completed(table: Table, points: Points) -> Points:
    space, full = table.space, table.space.with_placeholders(points)
    if not space.has_gaps or not len(rows := np.flatnonzero(np.isnan(full).any(axis=1))):
        return full
    donors, full = donors_of(table), full.copy()
    for at in range(0, len(rows), DONORS):
        some = rows[at : at + DONORS]
        costs = space.between(points[some], donors.filled)
        space.kernels[fill_from_nearest](full, some, costs, donors.points, donors.filled)
    if space.metric.prepare:
        images = space.project(full[rows])
        full[rows] = np.where(np.isfinite(images), images, full[rows])
    return full


def _typical(table: Table, donors: Points) -> Points:
    """Each column's lower median, which is one of its values; or any value, if no donor has one."""
    places = np.maximum(np.count_nonzero(donors == donors, axis=0) - 1, 0) // 2
    medians = np.take_along_axis(np.sort(donors, axis=0), places[None], axis=0)  # NaN sorts last
    return np.where(np.isnan(medians), table.space.anchor, medians)


def donors_of(table: Table) -> Donors:
    """The most complete of some rows from all over the table. Its samples use the same ones."""
    table, space = table.whole or table, table.space
    if table.donors is None:
        count = max(min(DONORS, DONOR_VALUES // space.width), LEAST_DONORS)
        parts = table.each(_spread_points, 4 * count / max(table.n_weighted, 1))
        points = np.concatenate([space.anchor[:0], *parts])
        best = np.argsort(np.isnan(points).sum(axis=1), kind="stable")[:count]
        points = points[best] if len(best) else space.anchor
        table.donors = Donors(points, np.where(np.isnan(points), _typical(table, points), points))
    return table.donors


def _spread_points(table: LocalTable, share: float) -> Points:
    rows = np.flatnonzero(table.all_weights)
    if share < 1 and len(rows):
        rows = rows[np.unique((spread_evenly(int(share * len(rows)) + 1) * len(rows)).astype(int))]
    return table.points(rows)
