"""A metric's cost as its own Python gives it: the meaning that compiled code must have."""

import ctypes
import math
from collections.abc import Callable, Iterator

import numpy as np

from ..aliases import Doubles, FloatType, Points
from ..compiler.capture import in_plain_python
from ..contract.metric import Metric
from ..errors import PluginError
from .shapes import for_functions

CALLBACK = ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_void_p, ctypes.c_void_p)


def _arguments(metric: Metric, x: Points, c: Points, params: list[Doubles]) -> list[object]:
    rows = for_functions(metric, x), for_functions(metric, c)
    return [*rows, *(p if p.ndim else float(p) for p in params)]


def _arguments_by_column(
    x: Points, c: Points, params: list[Doubles]
) -> Iterator[tuple[object, ...]]:
    by_column = [list(p.T) if p.ndim == 2 else np.broadcast_to(p, len(x)).tolist() for p in params]
    points = (x.tolist(), c.tolist()) if x.itemsize == 8 else (x, c)
    return zip(*points, *by_column, strict=True)


def python_pull(metric: Metric, x: Points, c: Points) -> Doubles:
    """The vector and the weights with which a point pulls on a centre, of shape (2, width)."""
    assert metric.pull
    pull, params = in_plain_python(metric.pull), metric._values
    x, c, result = x.astype(np.float64), c.astype(np.float64), np.empty((2, len(x)))
    with np.errstate(all="ignore"):
        if metric.term:  # NumPy's numbers divide by zero as compiled code does
            columns = _arguments_by_column(x, c, params)
            parts = [(0, 0) if np.isnan(v[0]) else pull(*map(np.float64, v)) for v in columns]  # type: ignore[arg-type, call-overload]
        else:
            parts = [pull(*_arguments(metric, x, c, params))]
    try:
        if metric.term:
            result.T[:] = [(value, weight) for value, weight in parts]
        else:
            vector, weight = for_functions(metric, result)
            vector[:], weight[:] = parts[0]
            if np.shape(parts[0][0]) != vector.shape:  # as when the two are the other way round
                raise ValueError
    except (TypeError, ValueError):
        wanted = (
            "a number" if metric.term else f"a vector of shape {for_functions(metric, x).shape}"
        )
        raise PluginError(
            f"the pull of metric {metric.name!r} must return {wanted} and then its weight, "
            f"but gave {parts[0]!r:.80}"
        ) from None
    return result


def python_cost(
    metric: Metric, function: Callable[..., float], x: Points, c: Points, params: list[Doubles]
) -> float:
    """`function` is the metric's term or distance. It gets numbers as float64 if the rows are."""
    if metric.distance:
        value = float(function(*_arguments(metric, x, c, params)))
        return value if value < 0 else value**metric.power
    columns = _arguments_by_column(x, c, params)
    terms = [float(function(*v)) for v in columns if v[0] == v[0] and v[1] == v[1]]  # NaN is a gap
    if metric.fold == "max":
        return float(np.max(terms, initial=0))
    return sum(terms) / (max(int(np.count_nonzero(x == x)), 1) if metric.fold == "mean" else 1)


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

        self._function = CALLBACK(cost)
        self.address: int = ctypes.cast(self._function, ctypes.c_void_p).value or 0

    def take_error(self) -> BaseException | None:
        """What the metric raised, if that is why a kernel saw NaN."""
        error = self._errors[0] if self._errors else None
        self._errors.clear()
        return error
