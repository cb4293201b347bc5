"""Labels one row at a time, for a user's own compiled code, with the tile that `predict` uses."""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numba
import numpy as np

from ..compiler.kernel import Slot, Variant, real, routine
from ..simd import lanes  # by its module, as pickle would lose how `splat` takes its width
from ..simd.allocation import heap, release
from ..simd.calls import call, call_back
from ..simd.memory import store
from ..simd.pinning import Pinned, reader_of
from ..simd.programs import Program, row_mapper
from ..simd.spans import as_matrix, reinterpret, stack
from .arrays import BATCH, TILE, Counts, DoubleMatrix, Doubles, Indices, Operands, Rows
from .measure import count_from, measure_pairs, measure_tile

map_row: Any = Slot("map_row")
_SPARE = 32  # values past a point, as the tile reads whole vectors


class Codebook(NamedTuple):
    label_row: int  # the address of that routine
    operands: Operands  # with no rows
    numbers: Indices  # each centre's label
    prices: Doubles  # added to their costs
    order: Counts  # for each column that the metric takes, its place in a row
    scaling: DoubleMatrix  # offsets and units, in that order of columns; NaN for one to ignore
    prepare: int  # (values, out): a recorded `prepare`, which notes last if it held; may be 0
    prepare_in_python: int  # a callback for other rows; 0 if the metric has no `prepare`
    has_gaps: int
    by_pairs: int  # for a function of two rows, whose lanes can then hold centres and not sit idle
    farthest: float  # the cost beyond which a row has no label


@routine
def _prepare(values: Doubles, out: Doubles) -> None:
    map_row(values, out)


@functools.cache
def prepare_routine(program: Program, results: tuple[int, ...]) -> int:
    return Variant(np.float64, (program, results), map_row=row_mapper(program, results))[_prepare]


def _embed(book: Codebook, row: Any, scratch: Any, point: Any) -> bool:
    """Say whether the row can be labelled."""
    values, observed = scratch[: len(row)], 0
    for j in range(len(row)):
        values[j] = real(row[book.order[j]])
        if len(book.scaling):
            values[j] = (values[j] - book.scaling[0][j]) / book.scaling[1][j]
    if book.prepare_in_python:
        given, values = values, scratch[len(row) :][: len(point) + 1]
        values[len(point)] = 0
        if book.prepare:
            call(book.prepare, (given, values))
        if values[len(point)] != 1 and call_back(book.prepare_in_python, given, values) != 1:
            return False
    for j in range(len(point)):
        point[j] = values[j]
        if math.isinf(point[j]):
            return False
        observed += point[j] == point[j]
    return observed == len(point) or (observed > 0 and book.has_gaps != 0)


@routine
def label_row(book: Codebook, memory: Doubles) -> int:
    """The row lies at the start of `memory`, which has `room_for` it."""
    given, columns, width = book.operands, len(book.order), book.operands.centers.width
    point = reinterpret(memory[2 * columns + width + 1 :], real)[:width]
    if not _embed(book, memory[:columns], memory[columns:], point):
        return -1
    rows = Rows(as_matrix(point, width), given.rows.columns, given.rows.starts)
    operands, costs = (
        Operands(given.metric, rows, given.centers, given.transposed),
        stack(real, TILE),
    )
    only, listed, cost = stack(np.int32, BATCH), stack(np.int32, BATCH), stack(np.float64, BATCH)
    store(only, 0, lanes.splat(np.int32(0), BATCH))
    best, least = 0, np.inf
    for first in range(0, len(book.numbers), BATCH):
        centers = count_from(first, len(book.numbers), listed)
        if book.by_pairs:
            measure_pairs(operands, only[: len(centers)], centers, cost)
        else:
            measure_tile(operands, only[:1], centers, costs)
        for c in range(len(centers)):
            own = real(cost[c]) if book.by_pairs else costs[c * BATCH]
            paid = np.float64(own) + book.prices[first + c]
            best, least = first + c if paid < least else best, min(least, paid)
    if (
        least - book.prices[best] > 0.5 * book.farthest
    ):  # a close call goes to the float64 cost, as in `predict`
        listed[0] = best
        measure_pairs(operands, only[:1], listed, cost)
        if cost[0] > book.farthest:
            return -1
    return book.numbers[best] if least < np.inf else -1


def room_for(columns: int, width: int) -> int:
    return 2 * columns + 2 * width + 1 + _SPARE


def labeller(book: Pinned, columns: int, width: int) -> Callable[..., int]:
    """The function that users call, for a pinned `Codebook`."""
    codebook, room = reader_of(book), room_for(columns, width)
    complaint = f"this model labels a row of {columns} values"

    def label(row: Any) -> int:
        cells, known = np.asarray(row), codebook()
        if cells.size != columns:
            raise ValueError(complaint)
        memory = heap(np.float64, room)
        for j, value in enumerate(cells.flat):
            # LLVM would make `memory[j] = value` an atomic copy, which it then cannot link.
            store(memory, j, lanes.splat(np.float64(value), 1))
        found = call(known.label_row, (known, memory))
        release(memory)
        return found

    return numba.njit(label)
