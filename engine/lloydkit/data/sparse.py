"""SciPy sparse input. Only centres, and rows that may become centres, are ever made dense."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..kernels import sparse
from ..kernels.arrays import Operands, Rows, padded, tasks_for
from . import magnitudes
from .coordinates import check_domain
from .inputs import as_rows, require_real
from .ledger import Ledger
from .sources import Source
from .space import Space
from .table import Table


class SparseSource(Source):
    def __init__(self, name: str, X: Any) -> None:
        from scipy.sparse import csr_array

        require_real(name, X.dtype)
        matrix = csr_array(as_rows(name, X))  # shares the arrays of a CSR input
        matrix.check_format()  # kernels trust the indices
        super().__init__(name, [matrix])
        if matrix.dtype != self.dtype or not matrix.has_canonical_format:
            self.pieces = [matrix.astype(self.dtype, copy=True)]
            self.pieces[0].sum_duplicates()

    def take(self, indices: NDArray[Any]) -> NDArray[Any]:
        return self.pieces[0][indices].toarray()

    def bounds(self, weights: Any) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        matrix = self.pieces[0] if weights is None else self.pieces[0][np.flatnonzero(weights)]
        low, high = (extreme(axis=0).toarray().ravel() for extreme in (matrix.min, matrix.max))
        return low.astype(np.float64), high.astype(np.float64)


def _as_block(matrix: Any) -> Rows:
    values, columns = matrix.data[: matrix.nnz], matrix.indices[: matrix.nnz]
    columns = np.require(columns, np.int32, ["C", "A"])
    starts = np.require(matrix.indptr, np.int64, ["C", "A"])
    return Rows(np.require(values, None, ["C", "A"]).reshape(-1, 1), columns, starts)


class SparseTable(Table):
    is_sparse = True

    @staticmethod
    def require_supported(metric: Any, scale: Any, trim: float) -> None:
        if scale is not None:
            raise ValueError("scale shifts the zeros of sparse X; scale its columns beforehand")

    @staticmethod
    def require_applicable(space: Space) -> None:
        if space.scaling is not None or space.order is not None:
            cause = (
                "scale, which shifts the zeros"
                if space.order is None
                else "named columns, and so reorders those"
            )
            raise ValueError(f"the fit was made with {cause} of sparse Y; pass Y.toarray()")

    @staticmethod
    def checks_in_passing(space: Space) -> bool:
        return False

    def _hold(self) -> list[tuple[slice, Rows]]:
        space, name = self.space, self.source.name
        if space.degree != 2 or space.metric.center != "mean":
            raise ValueError(
                f"sparse {name} needs a metric built on squared differences and means, such as "
                f'"euclidean" or "cosine"; {space.metric.name!r} would visit every zero'
            )
        matrix = self.source.pieces[0].astype(space.dtype, copy=False)
        self._require_sound(matrix)
        if space.metric.prepare or space.metric.domain:
            matrix = _prepared(space, name, matrix.astype(np.float64))
        self._csr = matrix
        self._turned: tuple[Any, Any] = None, None  # the last centres, and their transpose
        gains = np.array(np.broadcast_to(space.gains, (1, space.width)))
        loops = dict(tile=space.kernels[sparse.tile], pairs=space.kernels[sparse.pairs])
        self._routines = space.routines._replace(params=gains, **loops)
        return [(slice(0, self.n), _as_block(matrix))]

    def _require_sound(self, matrix: Any) -> None:
        if not np.isfinite(values := matrix.data[: matrix.nnz]).all():
            self._diagnose_entry(matrix, int(np.isfinite(values).argmin()))

    def _diagnose(self) -> None:
        self._diagnose_entry(self._csr, int(abs(self._csr.data).argmax()))

    def _diagnose_entry(self, matrix: Any, entry: int) -> None:
        row = int(matrix.indptr.searchsorted(entry, "right")) - 1
        given, point = self.source.take(np.array([row])), matrix[[row]].toarray()
        magnitudes.diagnose(self.space, self.source.name, given, point, row, origin=0.0)

    def operands(self, rows: Rows, centers: NDArray[Any]) -> Operands:
        if not len(rows.starts):
            return super().operands(rows, centers)
        known, table = self._turned
        if known is not centers:
            tasks, width = tasks_for(centers.shape[1], sparse.SLAB), padded(len(centers))
            table = np.empty((centers.shape[1] + sparse.NORM_ROWS, width))
            parts = np.zeros((tasks * sparse.NORM_ROWS, width))
            job = centers, self._routines.params[0], table, parts
            self.space.kernels[sparse.turn](tasks, self.threads.for_work(16 * table.size), *job)
            self.space.kernels[sparse.join_norms](parts, table[centers.shape[1] :])
            self._turned = centers, table
        return Operands(self._routines, rows, centers, table)

    def points(self, indices: NDArray[Any]) -> NDArray[Any]:
        return self._csr[indices].toarray()

    def _hold_subset(self, indices: NDArray[Any]) -> None:
        self._hold_matrix(self._csr[indices])

    def _hold_after(self, points: NDArray[Any]) -> None:
        from scipy.sparse import csr_array, vstack

        self._hold_matrix(vstack([csr_array(points), self._csr], format="csr"))

    def _hold_matrix(self, matrix: Any) -> None:
        self._csr, self._held = matrix, [(slice(0, matrix.shape[0]), _as_block(matrix))]

    def ledger(self, k: int) -> Ledger:
        return Ledger(self, k, parts=1)  # the sums are dense, and may be larger than the data

    def work_of(self, rows: int, centers: int) -> int:
        return 4 * self._csr.nnz * (centers + 8)


def _prepared(space: Space, name: str, matrix: Any) -> Any:
    """One row shows whether the metric's functions keep rows sparse, before all are given."""
    prepare = space.metric.prepare or (lambda rows: rows)
    try:
        with np.errstate(all="ignore"):
            is_kept = hasattr(prepare(matrix[:1]), "tocsr")
    except (TypeError, ValueError):
        is_kept = False
    if not is_kept:
        raise ValueError(f"metric {space.metric.name!r} would make sparse {name} dense")
    check_domain(space.metric, name, matrix, 0)
    matrix = prepare(matrix).tocsr().astype(space.dtype)
    matrix.sum_duplicates()
    return matrix
