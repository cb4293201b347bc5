"""Refuses a result that cannot fit in memory, before any work is done on it."""

import math
import os
from typing import Any

import numpy as np


def require_memory(what: str, shape: tuple[int, ...], dtype: np.dtype[Any]) -> None:
    """Linux promises memory that it does not have, and later kills the process that uses it."""
    needed = math.prod(shape) * dtype.itemsize
    if needed > 1 << 28 and hasattr(os, "sysconf"):
        installed = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
        if needed > installed:
            raise MemoryError(
                f"{what}, of shape {shape}, would need {needed / 1e9:.1f} GB, but this machine has "
                f"{installed / 1e9:.1f} GB; pass fewer rows at a time, or use fewer centres"
            )
