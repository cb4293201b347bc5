"""Fills and copies. LLVM would make plain loops into atomic calls, which it then cannot link."""

from typing import Any

from ..compiler.kernel import parallel
from ..simd.lanes import splat
from ..simd.memory import load_clipped, store_clipped
from .arrays import BATCH, Counts, Matrix


def fill(values: Any, value: Any) -> Any:
    for at in range(0, len(values), BATCH):
        store_clipped(values, at, splat(value, BATCH))
    return values


def copy(values: Any, out: Any) -> None:
    for at in range(0, len(out), BATCH):
        store_clipped(out, at, load_clipped(values, at, BATCH))


@parallel
def copy_rows(task: int, thread: int, matrix: Matrix, rows: Counts, out: Matrix) -> int:
    """One batch of the listed rows."""
    for at in range(task * BATCH, min((task + 1) * BATCH, len(rows))):
        copy(matrix[rows[at]], out[at])
    return 0
