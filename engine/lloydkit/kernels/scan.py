"""One pass over new data, for its largest magnitude and a checksum."""

import numpy as np

from ..compiler.kernel import STEP, parallel, real
from ..simd.lanes import convert, greater, iota, largest, magnitude, total
from ..simd.memory import load, load_clipped
from .arrays import DoubleMatrix, Reals

SCAN_BLOCK = 1 << 16


@parallel
def scan(task: int, thread: int, values: Reals, out: DoubleMatrix) -> int:
    """The checksum is a sum that fades slowly, so it notices order. NaN and infinity reach it."""
    part = values[task * SCAN_BLOCK : (task + 1) * SCAN_BLOCK]
    whole = len(part) - len(part) % STEP
    checksum = load_clipped(part, whole, STEP)
    most = magnitude(checksum)
    for at in range(0, whole, STEP):
        x = load(part, at, STEP)
        checksum, most = checksum * real(0.9995) + x, greater(magnitude(x), most)
    lanes = 1 + convert(iota(STEP), np.float64) / STEP
    out[task][0], out[task][1] = largest(most), total(convert(checksum, np.float64) * lanes)
    return 0
