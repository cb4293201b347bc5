"""A matrix of distances, treated as data under a metric.

A centre is a row of zeros with a 1 in its medoid's column, so the sum of x * c picks out that
column. Labels, `predict` and saving then need nothing of their own.
"""

import numpy as np

from ..aliases import Doubles, Mask, Points, RowNumbers
from ..contract.lookup import MetricLike
from ..contract.metric import Metric
from ..thresholds import SYMMETRY_ROWS
from .table import LocalTable

_ROUNDING = 1e-5  # of a row's largest distance, as 1 - cosine in float32 leaves


# Pickles of format version 1 name these two functions.
def _picked(x: float, c: float) -> float:
    return max(x * c, 0.0)


def _has_no_negative(rows: Doubles) -> Mask:
    return rows.min(axis=1) >= -_ROUNDING * rows.max(axis=1) - 1e-14


METRIC = Metric(
    term=_picked, name="precomputed", domain={"be distances, none below 0": _has_no_negative}
)


def is_matrix(metric: MetricLike) -> bool:
    return (metric.name if isinstance(metric, Metric) else metric) == METRIC.name


def or_metric(metric: MetricLike, missing: str | None) -> MetricLike:
    """For the functions that take "precomputed"."""
    if is_matrix(metric) and missing == "ignore":
        raise ValueError('for metric="precomputed", no distance may be missing')
    return METRIC if is_matrix(metric) else metric


class DistanceMatrix:
    """The distances between rows, looked up."""

    def __init__(self, table: LocalTable) -> None:
        if table.source.shape != (table.n, table.n) or table.matrix is None:
            raise ValueError(
                f'for metric="precomputed", X must be one square array, not {table.source.shape}'
            )
        self.table, self._matrix = table, table.matrix
        self._require_zero_diagonal()

    def _require_zero_diagonal(self) -> None:
        """Rounding may leave a little there, most of all under a square root."""
        for number in np.flatnonzero(self._matrix.diagonal() > 0):
            row = self._matrix[number]
            if row[number] > row.min() + _ROUNDING**0.5 * row.max():
                raise ValueError(
                    f'for metric="precomputed", the diagonal of X must be 0, but row {number} has '
                    f"{row[number]:g} there; if X holds similarities, pass X.max() - X"
                )

    def require_symmetric(self, job: str) -> None:
        """Judged on a few rows."""
        rows = np.linspace(0, self.table.n - 1, SYMMETRY_ROWS).astype(np.intp)
        there, back = self._matrix[rows], self._matrix[:, rows].T
        if not np.allclose(there, back, 1e-4, _ROUNDING**0.5 * there.max()):
            raise ValueError(f"{job} needs symmetric distances; if X is a triangle, pass X + X.T")

    def to_rows(self, rows: RowNumbers, among: RowNumbers | None = None) -> Points:
        matrix = self._matrix
        found = matrix.take(rows, axis=1) if among is None else matrix[among[:, None], rows]
        return np.maximum(found, 0)

    def from_rows(self, rows: RowNumbers) -> Points:
        """The same, of shape (len(rows), n)."""
        return self.to_rows(rows).T.copy()

    def as_centers(self, rows: RowNumbers) -> Points:
        return (rows[:, None] == np.arange(self.table.n)).astype(self._matrix.dtype)
