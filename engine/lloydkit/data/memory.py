"""Refuses a result that cannot fit in memory, before any work is done on it."""

import math

from ..aliases import FloatType
from ..machine import memory_limit
from ..thresholds import LEAST_CHECKED_BYTES


def require_memory(what: str, shape: tuple[int, ...], dtype: FloatType) -> None:
    """Linux promises memory that it does not have, and later kills the process that uses it."""
    needed = math.prod(shape) * dtype.itemsize
    if needed > LEAST_CHECKED_BYTES and needed > (limit := memory_limit()):
        raise MemoryError(
            f"{what}, of shape {shape}, would need {needed / 1e9:.1f} GB, but this process may use "
            f"{limit / 1e9:.1f} GB; pass fewer rows at a time, or use fewer centres"
        )
