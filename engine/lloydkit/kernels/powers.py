"""A vector power, which kernels reach by address, as it is slow to compile and seldom needed."""

import functools
from typing import Any

from ..aliases import FloatType
from ..compiler.kernel import LANES, Slot, Variant, real, routine
from ..compiler.tracing import trace
from ..simd.lanes import splat
from ..simd.memory import load, store
from ..simd.programs import accumulator
from ..simd.spans import as_matrix
from .arrays import Reals

add_power: Any = Slot("add_power")


@routine
def _raise_to(values: Reals, exponent: float) -> None:
    zero, no_params = splat(real(0), LANES), as_matrix(values[:0], 1)
    for at in range(0, len(values), LANES):
        store(values, at, add_power(zero, load(values, at, LANES), exponent, no_params, 0))


@functools.cache
def power_routine(dtype: FloatType) -> int:
    """The address of `values **= exponent`, for a whole number of vectors."""
    return Variant(dtype, add_power=accumulator(trace(pow, 0), "sum"))[_raise_to]
