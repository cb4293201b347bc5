"""What a working type can hold."""

import functools
from typing import NamedTuple

import numpy as np

from ..aliases import FloatType


class FloatRange(NamedTuple):
    epsilon: float  # the type's relative precision
    tiny: float  # its smallest normal number
    largest: float

    @property
    def least_exact(self) -> float:
        """A smaller cost may have lost digits, as some of its terms underflowed."""
        return self.tiny / self.epsilon


@functools.cache
def float_range(dtype: FloatType) -> FloatRange:
    info = np.finfo(dtype)
    return FloatRange(float(info.eps), float(info.tiny), float(info.max))
