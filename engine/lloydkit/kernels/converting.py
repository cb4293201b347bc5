"""Reads stored numbers as the working type, and scales them, on all threads."""

import functools
from collections.abc import Callable
from typing import Annotated, Any

import numpy as np

from ..aliases import FloatType
from ..compiler.kernel import Slot, Variant, parallel, real
from ..simd.integers import from_halves
from ..simd.lanes import convert
from ..simd.memory import load_clipped, store_clipped
from ..simd.spans import reinterpret
from .arrays import DoubleMatrix, Reals

stored: Any = Slot("stored")
widen: Any = Slot("widen")  # from those to numbers

Bytes = Annotated[Any, np.uint8, 1]
TASK_VALUES = 1 << 11
_WIDTH = 16


@functools.cache
def reader_of(given: np.dtype[np.generic], dtype: FloatType) -> Callable[..., int]:
    is_half = given == np.float16
    slots = (
        dict(stored=np.uint16, widen=from_halves)
        if is_half
        else dict(stored=given.type, widen=_as_is)
    )
    return Variant(dtype, given.name, **slots)[read_values]


def _as_is(lanes: Any) -> Any:
    return lanes


@parallel
def read_values(
    task: int,
    thread: int,
    raw: Bytes,
    step: int,
    scaling: DoubleMatrix,
    out: Reals,
) -> int:
    """Take `step` values, which are whole rows. Any scaling has that many offsets, and units."""
    values, out = reinterpret(raw, stored)[task * step :], out[task * step :][:step]
    for at in range(0, len(out), _WIDTH):
        x = convert(widen(load_clipped(values, at, _WIDTH)), real)
        if len(scaling):
            offsets = load_clipped(scaling[0], at, _WIDTH)
            units = load_clipped(scaling[1], at, _WIDTH)
            x = convert((convert(x, np.float64) - offsets) / units, real)
        store_clipped(out, at, x)
    return 0
