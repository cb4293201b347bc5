"""Compares a compiled metric with its Python on a few rows of the data."""

import math
from collections.abc import Callable

import numpy as np

from ..aliases import Doubles, Points, RowNumbers
from ..kernels.lanewise import ScratchError
from ..thresholds import (
    PYTHON_DISTANCE_COLUMNS,
    PYTHON_PAIRS,
    PYTHON_PAIRS_AGAIN,
    PYTHON_TERM_COLUMNS,
    PYTHON_TERMS,
)
from .interpreted import python_cost
from .space import Space
from .table import Table

Function = Callable[..., float]


def agrees_with_python(table: Table) -> bool:
    space, compiled = table.space, table.space.compiled
    # A power of the difference has no branch that other data could take, so once is enough.
    if compiled.tier == "python" or (
        compiled.is_confirmed and (space.degree or compiled.counts_mismatches)
    ):
        return True
    was_confirmed = compiled.tier == "simd" and space.case_of(compiled.tile) in compiled.confirmed
    if was_confirmed and not space.metric.term:
        return True
    columns = np.arange(space.width)
    if space.metric.term:
        columns = columns[:: -(-space.width // PYTHON_TERM_COLUMNS)]
    count = (PYTHON_TERMS if space.metric.term else PYTHON_DISTANCE_COLUMNS) // len(columns)
    count = min(max(count, 2), PYTHON_PAIRS_AGAIN if was_confirmed else PYTHON_PAIRS, table.n)
    points = table.points(np.arange(count) * table.n // count)
    others = np.where(np.isnan(points), space.anchor, points) if space.has_gaps else points
    points, others = points[:, columns].copy(), np.roll(others[:, columns], 1, axis=0).copy()
    try:
        found = space.paired_in(columns, points, others)
    except ScratchError:
        return False
    except Exception:  # the fit will meet it again, and say what it is
        return True
    # The copy is quick to run, but only the function itself runs its `@njit` helpers as Numba does.
    agrees = any(
        _is_close(found, space, function, columns, points, others)
        for function in (compiled.in_python, space.metric._function)
    )
    compiled.is_confirmed = agrees and bool(found.any())
    if compiled.is_confirmed:
        compiled.confirmed.add(space.case_of(compiled.tile))
    return agrees


def _is_close(
    found: Doubles,
    space: Space,
    function: Function,
    columns: RowNumbers,
    points: Points,
    others: Points,
) -> bool:
    params = space.params_in(columns)

    def costs(dtype: type[np.floating]) -> Doubles:
        pairs = zip(points.astype(dtype), others.astype(dtype), strict=True)
        return np.array([_cost_or_nan(space, function, x, c, params) for x, c in pairs])

    with np.errstate(all="ignore"):
        expected = costs(np.float64)
        known = np.isfinite(expected)
        largest, gaps = expected[known].max(initial=0), abs(found - np.maximum(expected, 0))[known]
        if np.all(gaps <= 1e-6 * largest):
            return True
        if space.is_traced or space.dtype == np.float64:
            return False
        # Numba works in a mixture of float32 and float64, so it may lose as much as float32 does.
        rounding = np.nan_to_num(abs(costs(np.float32) - expected), nan=np.inf)[known].max()
        return bool(np.all(gaps <= 1e-3 * largest + 8 * rounding))


def _cost_or_nan(
    space: Space, function: Function, x: Points, c: Points, params: list[Doubles]
) -> float:
    try:
        return python_cost(space.metric, function, x, c, params)
    except Exception:  # as on 1 / 0, which is infinity when compiled: Python has no answer
        return math.nan
