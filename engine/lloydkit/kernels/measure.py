"""How kernels call the metric, check what it returns and turn costs into distances."""

from typing import Any

import numpy as np

from ..compiler.kernel import STEP
from ..simd.calls import call
from ..simd.lanes import bits, greater, sqrt
from ..simd.memory import load, store
from .arrays import BATCH


class NotANumberError(Exception):
    """The metric returned NaN."""


class NegativeCostError(Exception):
    """The metric returned a negative number."""


def _refuse(value: float, tolerance: float) -> None:
    if value != value:
        raise NotANumberError
    if value < -tolerance:
        raise NegativeCostError


def measure_tile(operands: Any, rows: Any, centers: Any, out: Any) -> None:
    call(operands.metric.tile, (operands, rows, centers, out))
    if operands.metric.tolerance:
        for at in range(0, len(rows), STEP):
            for first in range(at, len(centers) * BATCH, BATCH):
                costs = load(out, first, STEP)
                if bits(costs >= 0) != (1 << STEP) - 1:
                    for i in range(first, first + STEP):
                        _refuse(np.float64(out[i]), operands.metric.tolerance)
                    store(out, first, greater(costs, 0))


def measure_pairs(operands: Any, rows: Any, centers: Any, out: Any) -> None:
    call(operands.metric.pairs, (operands, rows, centers, out))
    if operands.metric.tolerance:
        for i in range(len(rows)):
            _refuse(out[i], operands.metric.tolerance)
            out[i] = max(out[i], 0.0)


def take_root(values: Any, exponent: float) -> None:
    """In place, on a span whose length is a multiple of STEP."""
    if exponent == 2:
        for at in range(0, len(values), STEP):
            store(values, at, sqrt(load(values, at, STEP)))
    elif exponent != 1:
        for i in range(len(values)):
            values[i] = np.float64(values[i]) ** (1 / exponent)


def to_distances(values: Any, metric: Any) -> None:
    take_root(values, metric.power)
    if metric.finish:
        call(metric.finish, (values,))


def count_from(first: int, stop: int, out: Any) -> Any:
    """List as many of first, first + 1, ... before `stop` as fit in `out`."""
    count = min(stop - first, len(out))
    for i in range(count):
        out[i] = first + i
    return out[:count]
