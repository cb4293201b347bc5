"""How kernels call the metric, check what it returns and turn costs into distances."""

from typing import Any, NamedTuple

import numpy as np

from ..compiler.kernel import ROOMY, STEP, real
from ..simd.calls import call
from ..simd.lanes import bits, greater, iota, sqrt
from ..simd.memory import load, prefetch, store
from ..simd.spans import stack
from .arrays import BATCH, TILE, Doubles, Indices, Matrix, Operands, Reals, Routines

_FETCHED = 64  # columns


class RoundingMargin(NamedTuple):
    """How a cost becomes a distance, and by how much rounding may have changed that."""

    exponent: float  # distance = cost ** (1 / exponent)
    relative: float
    absolute: float
    ceiling: float  # a cost that overflowed is known only to be this far
    power: int = 0  # the address of a vector power, unless the exponent is 1 or 2


class NotANumberError(Exception):
    """The metric returned NaN."""


class NegativeCostError(Exception):
    """The metric returned a negative number."""


class OutOfRangeError(Exception):
    """A row holds NaN or infinity, or is too large."""


def require_in_range(operands: Operands, costs: Reals, count: int) -> None:
    """A cost that cannot go wrong by itself shows a bad row, so new rows need no pass of checks."""
    in_range = bits(load(costs, 0, BATCH) < ROOMY) | (-1 << count)
    if in_range != -1 and not operands.metric.tolerance:
        raise OutOfRangeError


def _refuse(value: float, tolerance: float) -> None:
    if value != value:
        raise NotANumberError
    if value < -tolerance:
        raise NegativeCostError


def measure_tile(operands: Operands, rows: Indices, centers: Indices, out: Reals) -> None:
    measure_and_fetch(operands, rows, centers, out, rows[:0])


def measure_and_fetch(
    operands: Operands, rows: Indices, centers: Indices, out: Reals, upcoming: Indices
) -> None:
    """The metric may load the `upcoming` rows while it works on these."""
    call(operands.metric.tile, (operands, rows, centers, out, upcoming))
    if operands.metric.tolerance:
        for at in range(0, len(rows), STEP):
            for first in range(at, len(centers) * BATCH, BATCH):
                costs = load(out, first, STEP)
                if bits(costs >= 0) != (1 << STEP) - 1:
                    for i in range(first, first + STEP):
                        _refuse(np.float64(out[i]), operands.metric.tolerance)
                    store(out, first, greater(costs, 0))


def measure_two(operands: Operands, rows: Indices, first: int, second: int, out: Reals) -> None:
    """A tile for any two centres, though for sparse rows only an aligned run of them will do."""
    numbers = stack(np.int32, BATCH)
    if not len(operands.rows.starts):
        numbers[0], numbers[1] = first, second
        measure_tile(operands, rows, numbers[:2], out)
        return
    run = stack(real, TILE)
    for place in range(2):
        center = second if place else first
        measure_tile(operands, rows, count_from(center - center % BATCH, center + 1, numbers), run)
        store(out, place * BATCH, load(run, center % BATCH * BATCH, BATCH))


def measure_pairs(operands: Operands, rows: Indices, centers: Indices, out: Doubles) -> None:
    call_pairs(operands.metric.pairs, operands, rows, centers, out)


def call_pairs(routine: int, operands: Operands, rows: Indices, centers: Indices, out: Any) -> None:
    call(routine, (operands, rows, centers, out))
    if operands.metric.tolerance:
        for i in range(len(rows)):
            _refuse(np.float64(out[i]), operands.metric.tolerance)
            out[i] = max(out[i], 0.0)


def take_root(values: Any, exponent: float, power: int) -> None:
    """In place, on a span whose length is a multiple of STEP. `power` is a vector routine, or 0."""
    if exponent == 2:
        for at in range(0, len(values), STEP):
            store(values, at, sqrt(load(values, at, STEP)))
    elif power:
        call(power, (values, 1 / exponent))
    elif exponent != 1:
        for i in range(len(values)):
            values[i] = np.float64(values[i]) ** (1 / exponent)


def take_power(values: Reals, margin: RoundingMargin) -> None:
    """The inverse of `take_root`, on one batch."""
    if margin.exponent == 2:
        store(values, 0, load(values, 0, BATCH) * load(values, 0, BATCH))
    elif margin.exponent != 1:
        call(margin.power, (values, margin.exponent))


def to_distances(values: Reals, metric: Routines) -> None:
    take_root(values, metric.power, 0)
    if metric.finish:
        call(metric.finish, (values,))


def count_from(first: int, stop: int, out: Indices) -> Any:
    """List as many of first, first + 1, ... before `stop` as fit in `out`."""
    count = min(stop - first, len(out))
    for at in range(0, count, BATCH):
        store(out, at, iota(BATCH) + (first + at))
    return out[:count]


def fetch(matrix: Matrix, rows: Indices, column: int) -> None:
    """Start loading a stretch of rows that will be read next: the CPU cannot guess a list."""
    stop = min(matrix.width, column + _FETCHED)
    for i in range(len(rows)):
        for j in range(column, stop, 64 // matrix.itemsize):
            prefetch(matrix, rows[i] * matrix.width + j)
        prefetch(matrix, rows[i] * matrix.width + stop - 1)
