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
from ..simd.lanes import convert, splat, total, where
from ..simd.memory import load, load_clipped, store
from ..simd.spans import stack
from ..simd.values import WIDTH
from .arrays import BLOCK, DoubleMatrix, Doubles, Indices, Operands, Reals, weight_of
from .lanewise import require_done, room_to_turn, turned
from .measure import fetch
from .members import Sorting, run_of

value_of: Any = Slot("value_of")  # (so_far, x, c, params, column), as a term's `accumulate`
strength_of: Any = Slot("strength_of")
in_lanes: Any = Slot("in_lanes")  # ((columns, centre, params, vector, weight)) -> status
fill: Any = Slot("fill")  # (x, c, vector, weight, params)

DOUBLES = VECTOR_BYTES // 8
NOTES = DOUBLES  # room for the two weights at the end


@parallel
def sum_pulls(
    task: int,
    thread: int,
    operands: Operands,
    pull: int,
    rows: Indices,
    sorting: Sorting,
    parts: DoubleMatrix,
) -> int:
    """One run. What was sorted are the rows themselves; or places in `rows`, if any are listed."""
    (cluster, entries), sums, notes = run_of(sorting, task), parts[task], parts.width - NOTES
    listed, weights = stack(np.int32, BLOCK), stack(np.float64, BLOCK)
    for start in range(0, len(entries), BLOCK):
        count = 0
        for at in range(start, min(start + BLOCK, len(entries))):
            listed[count] = rows[entries[at]] if len(rows) else entries[at]
            weights[count] = weight_of(sorting.weights, entries[at])
            row = operands.rows.values[listed[count]]
            is_on_center = _are_equal(row, operands.centers[cluster])
            sums[notes + is_on_center] += weights[count]
            count += not is_on_center
        if count:
            call(pull, (operands, listed[:count], cluster, weights[:count], sums))
    return 0


def _are_equal(row: Reals, center: Reals) -> bool:
    j = 0
    while j < len(row) and (row[j] == center[j] or row[j] != row[j]):
        j += 1
    return j == len(row)


@routine
def by_columns(
    operands: Operands, rows: Indices, cluster: int, weights: Doubles, sums: Doubles
) -> None:
    """For a term's pull. Lanes run across the columns."""
    values, params, zero = operands.rows.values, operands.metric.params, splat(0.0, DOUBLES)
    center, half = operands.centers[cluster], (len(sums) - NOTES) // 2
    for i in range(len(rows)):
        row = values[rows[i]]
        fetch(values, rows[min(i + 8, len(rows)) : i + 9], 0)
        for j in range(0, values.width, DOUBLES):
            x = convert(load_clipped(row, j, DOUBLES), sums)
            c = convert(load_clipped(center, j, DOUBLES), sums)
            value, strength = value_of(zero, x, c, params, j), strength_of(zero, x, c, params, j)
            store(sums, j, load(sums, j, DOUBLES) + where(x == x, weights[i] * value, 0))
            strength = where(x == x, weights[i] * strength, 0)  # a missing cell does not pull
            store(sums, half + j, load(sums, half + j, DOUBLES) + strength)


@routine
def by_lanes(
    operands: Operands, rows: Indices, cluster: int, weights: Doubles, sums: Doubles
) -> None:
    """For a function of two rows. Lanes run across the rows; a short batch repeats its first."""
    values, half, status = operands.rows.values, (len(sums) - NOTES) // 2, 0
    center, size = operands.centers[cluster], values.width * WIDTH
    scratch, results = heap(real, room_to_turn(values.width)), heap(np.float64, 2 * size)
    vector, strength = results[:size], results[size:]
    for at in range(0, len(rows), WIDTH):
        columns = turned(values, rows[at:], scratch)
        fetch(values, rows[min(at + WIDTH, len(rows)) : at + 2 * WIDTH], 0)
        status |= in_lanes((columns, center, operands.metric.params, vector, strength))
        weight = load_clipped(weights, at, WIDTH)
        for j in range(values.width):
            sums[j] += total(weight * load(vector, j * WIDTH, WIDTH))
            sums[half + j] += total(weight * load(strength, j * WIDTH, WIDTH))
    release(scratch)
    release(results)
    require_done(status)


@routine
def by_rows(
    operands: Operands, rows: Indices, cluster: int, weights: Doubles, sums: Doubles
) -> None:
    """For a pull that Numba compiles as it stands."""
    width, half, params = operands.centers.width, (len(sums) - NOTES) // 2, operands.metric.params
    x, c, vector, weight = np.empty(width), np.empty(width), np.empty(width), np.empty(width)
    for i in range(len(rows)):
        row, center = operands.rows.values[rows[i]], operands.centers[cluster]
        for j in range(width):
            x[j], c[j] = row[j], center[j]
        fill(x, c, vector, weight, params)
        for j in range(width):
            sums[j] += weights[i] * vector[j]
            sums[half + j] += weights[i] * weight[j]


def row_filler(fill_flat: Any, read: Any) -> Any:
    return lambda x, c, vector, weight, params: fill_flat(x, c, vector, weight, *read(params, 0))


def column_filler(pull: Any, read: Any) -> Any:
    def fill_columns(x: Any, c: Any, vector: Any, weight: Any, params: DoubleMatrix) -> None:
        for j in range(len(x)):
            vector[j] = weight[j] = 0.0
            if x[j] == x[j]:
                vector[j], weight[j] = pull(x[j], c[j], *read(params, j))

    return fill_columns
