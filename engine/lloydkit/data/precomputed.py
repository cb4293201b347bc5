"""A matrix of distances, treated as data under a metric.

A centre is a row of zeros with a 1 in its medoid's column, so the sum of x * c picks out that
column. Labels, `predict` and saving then need nothing of their own.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..contract.metric import Metric
from . import sampling

_ROUNDING = 1e-5  # of a row's largest distance, as 1 - cosine in float32 leaves


def _picked(x: float, c: float) -> float:
    return max(x * c, 0.0)


def _has_no_negative(rows: Any) -> Any:
    return rows.min(axis=1) >= -_ROUNDING * rows.max(axis=1) - 1e-14


METRIC = Metric(
    term=_picked, name="precomputed", domain={"be distances, none below 0": _has_no_negative}
)


def operations(table: Any, k: int, init: Any, rng: np.random.Generator) -> tuple[Any, Any, Any]:
    """What `Swapping` needs: distances to rows, rows as centres, and the first medoids."""
    n, matrix = table.n, table.matrix
    if table.source.shape != (n, n) or matrix is None:
        raise ValueError(
            f'for metric="precomputed", X must be one square array, not {table.source.shape}'
        )

    _require_zero_diagonal(matrix)

    def distances(rows: NDArray[np.intp], among: Any) -> NDArray[Any]:
        return np.maximum(
            matrix.take(rows, axis=1) if among is None else matrix[among[:, None], rows], 0
        )

    def indicators(rows: NDArray[np.intp]) -> NDArray[Any]:
        return (rows[:, None] == np.arange(n)).astype(matrix.dtype)

    return distances, indicators, _first_medoids(table, k, init, rng)


def _require_zero_diagonal(matrix: NDArray[Any]) -> None:
    """Rounding may leave a little there, most of all under a square root."""
    for row in np.flatnonzero(matrix.diagonal() > 0):
        if matrix[row, row] > matrix[row].min() + _ROUNDING**0.5 * matrix[row].max():
            raise ValueError(
                f'for metric="precomputed", the diagonal of X must be 0, but row {row} has '
                f"{matrix[row, row]:g} there; if X holds similarities, pass X.max() - X"
            )


def _first_medoids(table: Any, k: int, init: Any, rng: np.random.Generator) -> NDArray[np.intp]:
    if not (isinstance(init, str) and init == "k-means++"):
        rows = np.asarray(init)
        if (
            rows.dtype.kind not in "iu"
            or rows.shape != (k,)
            or len({*rows} & {*range(table.n)}) < k
        ):
            raise ValueError(f'for metric="precomputed", init must be {k} different row numbers')
        return rows.astype(np.intp)
    weights = np.array(table.all_weights)
    nearest, medoids = np.ones(table.n), np.empty(k, np.intp)
    for j in range(k):
        masses = nearest * weights
        medoids[j] = sampling.draw(masses if masses.any() else weights, rng.random(1))[0]
        weights[medoids[j]], column = 0, np.maximum(table.matrix[:, medoids[j]], 0)
        nearest = np.minimum(nearest, column) if j else column
    return medoids
