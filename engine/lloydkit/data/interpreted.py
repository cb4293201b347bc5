"""A metric's cost as its own Python gives it: the meaning that compiled code must have."""

import ctypes
import math
from collections.abc import Callable

import numpy as np

from ..aliases import Doubles, FloatType, Points
from ..contract.metric import Metric

_CALLBACK = ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_void_p, ctypes.c_void_p)


def python_cost(
    metric: Metric, function: Callable[..., float], x: Points, c: Points, params: list[Doubles]
) -> float:
    """`function` is the metric's term or distance. It gets numbers as float64 if the rows are."""
    if metric.distance:
        value = float(function(x, c, *(p if p.ndim else float(p) for p in params)))
        return value if value < 0 else value**metric.power
    by_column = [list(p.T) if p.ndim == 2 else np.broadcast_to(p, len(x)).tolist() for p in params]
    points = (x.tolist(), c.tolist()) if x.itemsize == 8 else (x, c)
    terms = [float(function(*values)) for values in zip(*points, *by_column, strict=True)]
    if metric.fold == "max":
        return float(np.max(terms, initial=0))
    return sum(terms) / (len(x) if metric.fold == "mean" else 1)


class Callback:
    """Lets a kernel ask Python for the cost between two points."""

    def __init__(self, metric: Metric, dtype: FloatType, width: int) -> None:
        self._errors: list[BaseException] = []  # a kernel sees NaN, and its caller looks here
        errors, params = self._errors, metric._values

        def point(address: int) -> Doubles:
            values = np.frombuffer(ctypes.string_at(address, width * dtype.itemsize), dtype)
            return values.astype(np.float64)

        def cost(x: int, c: int) -> float:
            if errors:
                return math.nan
            try:
                with np.errstate(all="ignore"):
                    return python_cost(metric, metric._function, point(x), point(c), params) + 0.0
            except BaseException as error:  # ctypes would print it and carry on
                errors.append(error)
                return math.nan

        self._function = _CALLBACK(cost)
        self.address: int = ctypes.cast(self._function, ctypes.c_void_p).value or 0

    def take_error(self) -> BaseException | None:
        """What the metric raised, if that is why a kernel saw NaN."""
        error = self._errors[0] if self._errors else None
        self._errors.clear()
        return error
