"""The arguments that kernels share. Every array is C-contiguous, and arrives as a span."""

from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from ..compiler.kernel import real

Reals = Annotated[Any, real, 1]
Matrix = Annotated[Any, real, 2]
Doubles = Annotated[Any, np.float64, 1]
DoubleMatrix = Annotated[Any, np.float64, 2]
Indices = Annotated[Any, np.int32, 1]
IndexMatrix = Annotated[Any, np.int32, 2]
Counts = Annotated[Any, np.int64, 1]

BATCH = 32  # the most rows in one call to a metric: a multiple of every CPU's STEP
CHUNK = 64  # the most centres in one call to a metric
BLOCK = 1024  # the rows in one task
ROW_LIST = BLOCK + 8  # room to list them, as `append_lanes` writes a little past the end
TILE = BATCH * CHUNK  # the costs from one call: row r to centre c is at [c * BATCH + r]

_LARGE, _LONG_ROW = 4096, 4096  # values

NO_WEIGHTS = np.empty(0)


class Routines(NamedTuple):
    """A compiled metric."""

    tile: int  # (operands, rows, centres, out, upcoming): each row to each centre, as `real`
    pairs: int  # (operands, rows, centres, out): the i-th row to the i-th centre, as float64
    finish: int  # (values): replaces roots of costs by the distances to report; may be 0
    params: DoubleMatrix
    power: float
    tolerance: float  # costs this little below zero are rounding; 0 if the metric cannot go wrong


class Rows(NamedTuple):
    """A block of data: dense, or compressed sparse rows whose values are one column."""

    values: Matrix
    columns: Indices = np.empty(0, np.int32)
    starts: Counts = np.empty(0, np.int64)


class Operands(NamedTuple):
    metric: Routines
    rows: Rows
    centers: Matrix
    transposed: DoubleMatrix = np.empty((0, 0))  # for sparse rows: the centres, then their norms


def aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike, allocate: Any = np.zeros) -> Any:
    """A large array starts on a cache line, so that no vector in it straddles two."""
    count = shape[0] * shape[1]
    if count < _LARGE:
        return np.zeros(shape, dtype)
    memory = allocate(count + 16, dtype)
    skip = -memory.ctypes.data % 64 // memory.itemsize
    return memory[skip : skip + count].reshape(shape)


def aligned_copy(matrix: Any) -> Any:
    if matrix.size < _LARGE:
        return matrix.copy()
    copy = aligned_zeros(matrix.shape, matrix.dtype, np.empty)
    copy[:] = matrix
    return copy


def tasks_for(rows: int, size: int = BLOCK) -> int:
    return -(-rows // size)


def block_for(width: int) -> int:
    """The rows in one task. Long ones are fewer, so that even a few rows are shared out."""
    return BLOCK if width < _LONG_ROW else BATCH


def parts_for(rows: int, least: int, most: int = 64) -> int:
    """How many partial sums to keep. The threads have no say in it, so they change no bit."""
    return max(1, min(most, rows // least))


def weight_of(weights: Doubles, row: int) -> float:
    """Inside a kernel, where no weights stand for all ones."""
    return weights[row] if len(weights) else 1.0


def padded(count: int, multiple: int = BATCH) -> int:
    return tasks_for(count, multiple) * multiple
