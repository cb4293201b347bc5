"""Reads stored numbers as the working type, and scales them, on all threads."""

import functools
from typing import Annotated, Any

import numpy as np

from ..aliases import FloatType
from ..compiler.kernel import Slot, Variant, parallel, real
from ..simd.lanes import convert
from ..simd.memory import load_clipped, store_clipped
from ..simd.spans import reinterpret
from .arrays import DoubleMatrix, Reals

stored: Any = Slot("stored")
IS_HALF: Any = Slot("IS_HALF")

Bytes = Annotated[Any, np.uint8, 1]
Singles = Annotated[Any, np.float32, 1]
TASK_VALUES = 1 << 13
_WIDTH = 16


@functools.cache
def reader_of(given: np.dtype[np.generic], dtype: FloatType) -> tuple[Any, Any]:
    """The kernel, and the table that it takes: Numba has no float16, so those are looked up."""
    is_half = given == np.float16
    halves = np.arange(is_half << 16, dtype=np.uint16).view(np.float16)
    variant = Variant(
        dtype, given.name, stored=np.uint16 if is_half else given.type, IS_HALF=is_half
    )
    with np.errstate(invalid="ignore"):
        return variant[read_values], halves.astype(np.float32)


@parallel
def read_values(
    task: int,
    thread: int,
    raw: Bytes,
    halves: Singles,
    step: int,
    scaling: DoubleMatrix,
    out: Reals,
) -> int:
    """Take `step` values, which are whole rows. Any scaling has that many offsets, and units."""
    values, out = reinterpret(raw, stored)[task * step :], out[task * step :][:step]
    for i in range(len(out) if IS_HALF else 0):
        out[i] = halves[int(values[i])]
    for at in range(0, len(out), _WIDTH):
        x = load_clipped(out, at, _WIDTH)
        if not IS_HALF:
            x = convert(load_clipped(values, at, _WIDTH), real)
        if len(scaling):
            offsets, units = (
                load_clipped(scaling[0], at, _WIDTH),
                load_clipped(scaling[1], at, _WIDTH),
            )
            x = convert((convert(x, np.float64) - offsets) / units, real)
        store_clipped(out, at, x)
    return 0
