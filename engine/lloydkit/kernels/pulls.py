"""Adds up how rows pull on their centres.

A centre's row of `sums` has the vectors, then their weights, each padded to whole registers, and
then the weight of the rows that pulled and of those that lie on the centre.
"""

from typing import Any

import numpy as np

from ..compiler.kernel import Slot, parallel, real, routine
from ..simd.allocation import heap, release
from ..simd.calls import call
from ..simd.cpu import VECTOR_BYTES
from ..simd.lanes import convert, iota, splat
from ..simd.memory import load, load_clipped, store, transpose
from ..simd.spans import as_matrix, stack
from ..simd.values import WIDTH
from .arrays import BLOCK, ROW_LIST, Counts, DoubleMatrix, Doubles, Indices, Operands, weight_of
from .lanewise import require_done, room_to_turn, turned
from .measure import fetch
from .tables import members_of_changed

value_of: Any = Slot("value_of")  # (so_far, x, c, params, column), as a term's `accumulate`
strength_of: Any = Slot("strength_of")
in_lanes: Any = Slot("in_lanes")  # ((columns, centres' columns, params, vector, weight)) -> status
fill: Any = Slot("fill")  # (x, c, vector, weight, params)

DOUBLES = VECTOR_BYTES // 8
NOTES = DOUBLES  # room for the two weights at the end
_SQUARE = DOUBLES * DOUBLES


@parallel
def sum_pulls(
    task: int,
    thread: int,
    operands: Operands,
    pull: int,
    rows: Indices,
    labels: Indices,
    weights: Doubles,
    active: Counts,
    parts: DoubleMatrix,
) -> int:
    """Each label and weight is for the row in the same place; of `rows`, if any are listed."""
    k = len(operands.centers)
    sums, n_parts = parts[task * k : (task + 1) * k], len(parts) // k
    listed, owners = stack(np.int32, ROW_LIST), stack(np.int32, BLOCK)
    their_weights, notes = stack(np.float64, BLOCK), parts.width - NOTES
    first, stop = len(labels) * task // n_parts, len(labels) * (task + 1) // n_parts
    for start in range(first, stop, BLOCK):
        entries = members_of_changed(labels[: min(start + BLOCK, stop)], start, active, listed)
        count = 0
        for i in range(len(entries)):
            owner, weight = labels[entries[i]], weight_of(weights, entries[i])
            row = rows[entries[i]] if len(rows) else entries[i]
            is_on_center = _are_equal(operands.rows.values[row], operands.centers[owner])
            sums[owner][notes + is_on_center] += weight
            listed[count], owners[count], their_weights[count] = row, owner, weight
            count += (weight > 0) & (not is_on_center)
        if count:
            call(pull, (operands, listed[:count], owners, their_weights, sums))
    return 0


def _are_equal(row: Any, center: Any) -> bool:
    j = 0
    while j < len(row) and row[j] == center[j]:
        j += 1
    return j == len(row)


@routine
def by_columns(
    operands: Operands, rows: Indices, owners: Indices, weights: Doubles, sums: DoubleMatrix
) -> None:
    """For a term's pull. Lanes run across the columns."""
    values, params, zero = operands.rows.values, operands.metric.params, splat(0.0, DOUBLES)
    half = (sums.width - NOTES) // 2
    for i in range(len(rows)):
        row, center, total = values[rows[i]], operands.centers[owners[i]], sums[owners[i]]
        fetch(values, rows[min(i + 8, len(rows)) : i + 9], 0)
        for j in range(0, values.width, DOUBLES):
            x = convert(load_clipped(row, j, DOUBLES), sums)
            c = convert(load_clipped(center, j, DOUBLES), sums)
            value, strength = value_of(zero, x, c, params, j), strength_of(zero, x, c, params, j)
            store(total, j, load(total, j, DOUBLES) + weights[i] * value)
            store(total, half + j, load(total, half + j, DOUBLES) + weights[i] * strength)


@routine
def by_lanes(
    operands: Operands, rows: Indices, owners: Indices, weights: Doubles, sums: DoubleMatrix
) -> None:
    """For a function of two rows. Lanes run across the rows, so the results are turned back."""
    values, half, status = operands.rows.values, (sums.width - NOTES) // 2, 0
    room, size = room_to_turn(values.width), values.width * WIDTH
    scratch, results = heap(real, 2 * room), heap(np.float64, 2 * half * WIDTH)
    listed, square = stack(np.int32, DOUBLES), stack(np.float64, _SQUARE)
    for at in range(0, len(results), WIDTH):
        store(results, at, splat(0.0, WIDTH))
    vector, weight = results[:size], results[half * WIDTH : half * WIDTH + size]
    for at in range(0, len(rows), WIDTH):
        columns = turned(values, rows[at:], scratch)
        centers = turned(operands.centers, owners[at : len(rows)], scratch[room:])
        status |= in_lanes((columns, centers, operands.metric.params, vector, weight))
        for first in range(at, min(at + WIDTH, len(rows)), DOUBLES):
            for j in range(0, 2 * half, DOUBLES):
                store(listed, 0, iota(DOUBLES) + j)
                by_column = as_matrix(results, WIDTH)
                transpose(by_column, listed, first - at, square, DOUBLES, DOUBLES, DOUBLES)
                for i in range(first, min(first + DOUBLES, len(rows))):
                    total, part = sums[owners[i]], load(square, (i - first) * DOUBLES, DOUBLES)
                    store(total, j, load(total, j, DOUBLES) + weights[i] * part)
    release(scratch)
    release(results)
    require_done(status)


@routine
def by_rows(
    operands: Operands, rows: Indices, owners: Indices, weights: Doubles, sums: DoubleMatrix
) -> None:
    """For a pull that Numba compiles as it stands."""
    width, half, params = operands.centers.width, (sums.width - NOTES) // 2, operands.metric.params
    x, c, vector, weight = np.empty(width), np.empty(width), np.empty(width), np.empty(width)
    for i in range(len(rows)):
        row, center = operands.rows.values[rows[i]], operands.centers[owners[i]]
        for j in range(width):
            x[j], c[j] = row[j], center[j]
        fill(x, c, vector, weight, params)
        for j in range(width):
            sums[owners[i]][j] += weights[i] * vector[j]
            sums[owners[i]][half + j] += weights[i] * weight[j]


def row_filler(fill_flat: Any, read: Any) -> Any:
    return lambda x, c, vector, weight, params: fill_flat(x, c, vector, weight, *read(params, 0))


def column_filler(pull: Any, read: Any) -> Any:
    def fill_columns(x: Any, c: Any, vector: Any, weight: Any, params: Any) -> None:
        for j in range(len(x)):
            vector[j], weight[j] = pull(x[j], c[j], *read(params, j))

    return fill_columns
