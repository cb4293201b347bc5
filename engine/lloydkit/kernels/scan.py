"""Passes over new data: for its largest magnitude and a checksum, and for its missing cells."""

from typing import Any

import numpy as np

from ..compiler.kernel import LANES, STEP, parallel, real
from ..simd.cpu import VECTOR_BYTES
from ..simd.integers import scrambled
from ..simd.lanes import convert, fma, greater, iota, largest, magnitude, splat, total, where
from ..simd.memory import load, load_clipped
from ..simd.spans import reinterpret
from .arrays import BLOCK, DoubleMatrix, Indices, Matrix, Reals

SCAN_BLOCK = 1 << 16
_WORDS = 2 * VECTOR_BYTES // 4  # the int32 in STEP values


@parallel
def scan(task: int, thread: int, values: Reals, has_gaps: int, out: DoubleMatrix) -> int:
    """The magnitude is not finite if a value is not, gaps apart. The checksum follows every bit."""
    part = values[task * SCAN_BLOCK : (task + 1) * SCAN_BLOCK]
    words, whole = reinterpret(part, np.int32), len(part) // STEP
    last = load_clipped(part, whole * STEP, STEP)
    most, flaws = greater(magnitude(last), 0), last * real(0)
    checksum = scrambled(iota(_WORDS) + load_clipped(words, whole * _WORDS, _WORDS))
    for at in range(whole):
        x = load(part, at * STEP, STEP)
        most, flaws = greater(magnitude(x), most), fma(x, real(0), flaws)
        checksum = scrambled(checksum + load(words, at * _WORDS, _WORDS))
    out[task][0] = largest(most) + (0 if has_gaps else total(flaws))
    out[task][1] = total(convert(checksum, np.float64))
    return 0


def gaps_in(row: Reals) -> Any:
    gaps = splat(real(0), LANES)
    for j in range(0, len(row), LANES):
        x = load_clipped(row, j, LANES)
        gaps = where(x != x, gaps + 1, gaps)
    return total(gaps)


@parallel
def count_observed(task: int, thread: int, rows: Matrix, out: Indices) -> int:
    for row in range(task * BLOCK, min((task + 1) * BLOCK, len(rows))):
        out[row] = rows.width - gaps_in(rows[row])
    return 0
