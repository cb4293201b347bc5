"""SciPy sparse input. Only centres, and rows that may become centres, are ever made dense."""

from typing import TYPE_CHECKING

import numpy as np

from ...aliases import Doubles, Points, RowNumbers, Values
from ...kernels import sparse
from ...kernels.arrays import Operands, Rows, padded, tasks_for
from ...thresholds import ROW_OVERHEAD
from .. import magnitudes
from ..capabilities import require_zeros_kept
from ..coordinates import check_domain
from ..inputs import as_rows, require_real, working_type
from ..layout import Layout
from ..source import Source
from ..space import Space
from ..table import Block, Input, LocalTable

if TYPE_CHECKING:  # SciPy is slow to import
    from scipy.sparse import csr_array


class SparseSource(Source):
    def __init__(self, name: str, X: "csr_array") -> None:
        from scipy.sparse import csr_array

        require_real(name, X.dtype)
        matrix = csr_array(as_rows(name, X))  # shares the arrays of a CSR input
        matrix.check_format()  # kernels trust the indices
        self.name, self.shape, self.dtype = name, matrix.shape, working_type(matrix.dtype)
        if matrix.dtype != self.dtype or not matrix.has_canonical_format:
            matrix = matrix.astype(self.dtype, copy=True)
            matrix.sum_duplicates()
        self.matrix = matrix

    def take(self, indices: RowNumbers) -> Values:
        return self.matrix[indices].toarray()

    def bounds(self, weights: Doubles | None) -> tuple[Doubles, Doubles]:
        matrix = self.matrix if weights is None else self.matrix[np.flatnonzero(weights)]
        low, high = (extreme(axis=0).toarray().ravel() for extreme in (matrix.min, matrix.max))
        return low.astype(np.float64), high.astype(np.float64)


class SparseTable(LocalTable):
    noun, is_dense = "sparse rows", False

    def _open(self) -> None:
        assert isinstance(self.source, SparseSource)
        space, matrix = self.space, self.source.matrix.astype(self.space.dtype, copy=False)
        if not np.isfinite(values := matrix.data[: matrix.nnz]).all():
            self._locate_entry(matrix, int(np.isfinite(values).argmin()))
        if space.metric.prepare or space.metric.domain:
            matrix = _prepared(space, self.source.name, matrix.astype(np.float64))
        self._hold(matrix)
        self._transposed: tuple[Points, Doubles] | None = None  # of the last centres, beside them
        self._routines = space.routines._replace(
            tile=space.kernels[sparse.tile],
            pairs=space.kernels[sparse.pairs],
            params=np.array(np.broadcast_to(space.gains, (1, space.width))),
        )

    def _hold(self, matrix: "csr_array") -> None:
        values = np.require(matrix.data[: matrix.nnz], None, ["C", "A"]).reshape(-1, 1)
        columns = np.require(matrix.indices[: matrix.nnz], np.int32, ["C", "A"])
        starts = np.require(matrix.indptr, np.int64, ["C", "A"])
        self._csr = matrix
        self._blocks = [(slice(0, matrix.shape[0]), Rows(values, columns, starts))]

    def _hold_subset(self, indices: RowNumbers) -> None:
        self._hold(self._csr[indices])

    def _hold_after(self, points: Points) -> None:
        from scipy.sparse import csr_array, vstack

        self._hold(vstack([csr_array(points), self._csr], format="csr"))

    def _locate_bad_value(self) -> None:
        self._locate_entry(self._csr, int(abs(self._csr.data).argmax()))

    def _locate_entry(self, matrix: "csr_array", entry: int) -> None:
        row = int(matrix.indptr.searchsorted(entry, "right")) - 1
        given, point = self.source.take(np.array([row])), matrix[[row]].toarray()
        if self.space.layout.ignores_missing and np.isnan(given).any():
            raise ValueError(
                f"{self.source.name} has NaN at row {row}, but a sparse matrix cannot leave a cell "
                "out; pass a dense array"
            )
        magnitudes.locate_bad_value(self.space, self.source.name, given, point, row, origin=0.0)

    def blocks(self) -> list[Block]:
        return self._blocks

    def points(self, indices: RowNumbers) -> Points:
        return self._csr[indices].toarray()

    def operands(self, rows: Rows, centers: Points) -> Operands:
        if self._transposed is None or self._transposed[0] is not centers:
            self._transposed = centers, self._transpose(centers)
        return Operands(self._routines, rows, centers, self._transposed[1])

    def _transpose(self, centers: Points) -> Doubles:
        kernels, (k, width) = self.space.kernels, centers.shape
        table = np.empty((width + sparse.NORM_ROWS, padded(k)))
        tasks, team = tasks_for(width, sparse.SLAB), self.threads.for_work(16 * table.size)
        parts = np.zeros((tasks * sparse.NORM_ROWS, padded(k)))
        kernels[sparse.turn](tasks, team, centers, self._routines.params[0], table, parts)
        kernels[sparse.join_norms](parts, table[width:])
        return table

    def work_of(self, rows: int, centers: int) -> int:
        return 4 * self._csr.nnz * (centers + ROW_OVERHEAD)


def _prepared(space: Space, name: str, matrix: "csr_array") -> "csr_array":
    """One row shows whether the metric's functions keep rows sparse, before all are given."""
    require_zeros_kept(space.metric, matrix[:1])
    check_domain(space.metric, name, matrix, 0)
    prepared: csr_array = space.metric.prepare(matrix) if space.metric.prepare else matrix
    prepared = prepared.tocsr().astype(space.dtype)
    prepared.sum_duplicates()
    return prepared


def read(name: str, X: object, layout: Layout) -> Input | None:
    return Input(SparseSource(name, X), SparseTable) if hasattr(X, "tocsr") else None
