"""scikit-learn's tests of convergence, as stopping rules."""

import numbers

import numpy as np

from ...algorithms.history import Iteration
from ...data.table import Table
from ...thresholds import SPREAD_ROWS, SPREAD_VALUES


def checked_tolerance(tol: float) -> float:
    if not isinstance(tol, numbers.Real) or not float(tol) >= 0:
        raise ValueError(f"tol must be a number that is not negative, not {tol!r}")
    return float(tol)


def _spread(table: Table) -> float:
    """The mean variance of the columns, over some rows, less any that are far beyond the rest."""
    count = min(table.n_weighted, max(32, min(SPREAD_ROWS, SPREAD_VALUES // table.space.width)))
    rows = np.arange(count) * table.n_weighted // count
    if table.n_weighted < table.n:
        rows = np.flatnonzero(np.asarray(table.weights))[rows]
    points = table.points(rows).astype(np.float64)
    if table.space.has_gaps:  # a gap lies at its column's mean, and so adds nothing
        is_gap = np.isnan(points)
        means = np.nansum(points, axis=0) / np.maximum((~is_gap).sum(axis=0), 1)
        points = np.where(is_gap, means, points)
    some = np.sort(points[:: max(count // 31, 1)], axis=0)
    points -= some[len(some) // 2]
    squares, rank = np.einsum("ij,ij->i", points, points), 3 * (count - 1) // 4
    points = points[squares <= 100 * np.partition(squares, rank)[rank]]
    points -= points.sum(axis=0) / len(points)
    return float(np.einsum("ij,ij", points, points)) / points.size


class CenterTolerance:
    """The centres' squared moves add up to at most `tol` times the spread of the data."""

    __name__ = "tol"

    def __init__(self, tol: float) -> None:
        self.tol, self.shift = tol, 0.0
        self.limit: float | None = None

    def __call__(self, step: Iteration) -> bool:
        if self.limit is None:
            self.limit = self.tol * _spread(step._trail.table())
        moves = step._trail.points[step.number] - step._trail.points[step.number - 1]
        self.shift = float(np.einsum("ij,ij", moves, moves))
        return self.shift <= self.limit


class NoImprovement:
    """The smoothed cost of the batches has set no new low for `patience` batches."""

    __name__ = "no_improvement"

    def __init__(self, patience: int, batch_share: float) -> None:
        self.patience, self.rate = patience, min(2 * batch_share, 1.0)

    def __call__(self, step: Iteration) -> bool:
        if step.number <= 2:  # the first batch measures only the start
            self.smoothed, self.lowest, self.lowest_at = step.cost, step.cost, step.number
            return False
        self.smoothed += self.rate * (step.cost - self.smoothed)
        if self.smoothed < self.lowest:
            self.lowest, self.lowest_at = self.smoothed, step.number
        return step.number - self.lowest_at >= self.patience
