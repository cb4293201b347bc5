"""The loops of a metric that Numba compiles as it stands, one pair of rows at a time."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..compiler.kernel import Slot, routine
from ..simd.spans import as_array
from .arrays import BATCH, Doubles, Indices, Operands, Reals, Routines, padded
from .measure import fetch

function: Any = Slot("function")  # the plugin's own
cost: Any = Slot("cost")  # one of the four below
arguments: Any = Slot("arguments")  # (params, column) -> the plugin's parameters


def distance_cost(x: Reals, c: Reals, metric: Routines) -> float:
    shape = (len(x),)
    value = np.float64(
        function(as_array(x, shape), as_array(c, shape), *arguments(metric.params, 0))
    )
    if metric.power == 1 or value < 0:  # a power must not hide a negative distance
        return value + 0.0  # never -0.0, as costs are ranked by their bits
    return value * value if metric.power == 2 else value**metric.power


def _is_observed(x: float, c: float) -> bool:
    return x == x and c == c


def summed_terms(x: Reals, c: Reals, metric: Routines) -> float:
    result = 0.0
    for j in range(len(x)):
        if _is_observed(x[j], c[j]):
            result += function(x[j], c[j], *arguments(metric.params, j))
    return result


def mean_term(x: Reals, c: Reals, metric: Routines) -> float:
    count = 0
    for j in range(len(x)):
        count += x[j] == x[j]
    return summed_terms(x, c, metric) / max(count, 1)


def largest_term(x: Reals, c: Reals, metric: Routines) -> float:
    result = 0.0
    for j in range(len(x)):
        if _is_observed(x[j], c[j]):
            term = function(x[j], c[j], *arguments(metric.params, j))
            if term > result or term != term:
                result = term
    return result


@routine
def tile(
    operands: Operands, rows: Indices, centers: Indices, out: Reals, upcoming: Indices
) -> None:
    fetch(operands.rows.values, upcoming, 0)
    for c in range(len(centers)):
        center = operands.centers[centers[c]]
        for i in range(len(rows)):
            out[c * BATCH + i] = cost(operands.rows.values[rows[i]], center, operands.metric)
        for i in range(len(rows), BATCH):
            out[c * BATCH + i] = 0


def _pairs(operands: Operands, rows: Indices, centers: Indices, out: Any) -> None:
    for i in range(len(rows)):
        row, center = operands.rows.values[rows[i]], operands.centers[centers[i]]
        out[i] = cost(row, center, operands.metric)


@routine
def pairs(operands: Operands, rows: Indices, centers: Indices, out: Doubles) -> None:
    _pairs(operands, rows, centers, out)


@routine
def quick_pairs(operands: Operands, rows: Indices, centers: Indices, out: Reals) -> None:
    _pairs(operands, rows, centers, out)


@routine
def finish(values: Reals) -> None:
    for i in range(len(values)):
        values[i] = function(values[i])


def pack_params(values: Sequence[Any], width: int | None) -> Any:
    """Lay each parameter out as one padded row. A term, which has a `width`, goes by column."""
    if width is None:
        rows = [np.r_[value.shape, value.ravel()] for value in values]
    else:
        rows = [
            np.r_[len(value), value.T.ravel()] if value.ndim == 2 else np.broadcast_to(value, width)
            for value in values
        ]
    table = np.zeros((len(rows), padded(max(map(len, rows), default=0))))
    for target, row in zip(table, rows, strict=True):
        target[: len(row)] = row
    return table


def _number(row: Any, column: int) -> Any:
    return row[column]


def _vector(row: Any, column: int) -> Any:
    length = int(row[0])
    return as_array(row[1 + column * length :], (length,))


def _matrix(row: Any, column: int) -> Any:
    return as_array(row[2:], (int(row[0]), int(row[1])))


def params_reader(ndims: Sequence[int], *, by_column: bool) -> Callable[..., Any]:
    """Make the function that undoes `pack_params` inside a kernel."""
    if not ndims:
        return lambda params, column: ()
    earlier, last = params_reader(ndims[:-1], by_column=by_column), len(ndims) - 1
    read = ((_number, _number, _vector) if by_column else (_number, _vector, _matrix))[ndims[-1]]
    return lambda params, column: earlier(params, column) + (read(params[last], column),)  # noqa: RUF005
