"""The SIMD loops of a metric that is a fold over columns.

The tile is the arithmetic that settles every close call. It folds each cost in an order that
depends on the number of columns alone: not on what else is in the tile, nor on the CPU.
"""

from typing import Any

import numpy as np

from ..compiler.kernel import LANES, LINE, STEP, Slot, real, routine
from ..simd.cpu import VECTOR_BYTES
from ..simd.lanes import convert, iota, repeat, splat, where
from ..simd.memory import load, load_clipped, load_rows, prefetch, store, transpose
from ..simd.spans import stack
from .arrays import BATCH, DoubleMatrix, Doubles, Indices, Matrix, Operands, Reals
from .measure import fetch
from .scan import gaps_in

accumulate: Any = Slot("accumulate")  # (so_far, x, c, params, column) -> so_far
collapse: Any = Slot("collapse")  # (lanes, run) -> the fold of each run of lanes
AVERAGES: Any = Slot("AVERAGES")  # whether to divide by the number of columns
HAS_GAPS: Any = Slot("HAS_GAPS")  # whether a row may have NaN, which `accumulate` then skips

SLAB = 64  # columns transposed at a time: with the tile, they stay in the first-level cache
_COLUMNS = SLAB * BATCH
_NARROW = 4
WIDE = 8  # a row of this many lines is not transposed
_ABREAST = 4 if VECTOR_BYTES == 64 else 1  # wide rows at a time, as registers allow
_DOUBLES = 2 * VECTOR_BYTES // 8


def fold_rows(
    matrix: Matrix,
    rows: Indices,
    table: Matrix,
    centers: Indices,
    params: DoubleMatrix,
    out: Reals,
    upcoming: Indices,
) -> None:
    """Fold the listed rows of `matrix` against the listed rows of `table`.

    Lanes of `out` past the end of a short list get valid costs that mean nothing.
    """
    listed = stack(np.int32, BATCH)
    store(listed, 0, where(iota(BATCH) < len(rows), load_clipped(rows, 0, BATCH), rows[0]))
    if table.width >= WIDE * LINE:
        _fold_wide(matrix, listed, len(rows), table, centers, params, out, upcoming)
    else:
        if len(upcoming) and table.width <= _NARROW and upcoming[0] - rows[0] > 2 * BATCH:
            fetch(matrix, upcoming, 0)
        _fold_turned(matrix, listed, rows, table, centers, params, out, upcoming)


def _fold_wide(
    matrix: Matrix,
    rows: Indices,
    count: int,
    table: Matrix,
    centers: Indices,
    params: DoubleMatrix,
    out: Reals,
    upcoming: Indices,
) -> None:
    """Lanes run along the rows, which are so long that folding the lanes at the end is cheap.

    A few rows meet all the centres while they are in the cache, and the next few are fetched.
    """
    last, whole = len(centers) - 1, table.width - table.width % LINE
    zero = repeat(splat(real(0), LINE), _ABREAST)
    inside = (iota(zero) & (LINE - 1)) < table.width - whole
    for to in range(0, len(centers) * BATCH if count < BATCH else 0, STEP):
        store(out, to, splat(real(0), STEP))
    for at in range(0, count, _ABREAST):
        some = load(rows, at, _ABREAST)
        soon = rows[at + _ABREAST : count] if at + _ABREAST < count else upcoming
        soon = soon[:_ABREAST]
        for c in range(0, len(centers), 4):
            c0, c1 = table[centers[c]], table[centers[min(c + 1, last)]]
            c2, c3 = table[centers[min(c + 2, last)]], table[centers[min(c + 3, last)]]
            s0, s1, s2, s3 = zero, zero, zero, zero
            now, soon = soon[:2], soon[min(2, len(soon)) :]
            first = matrix[now[0] if len(now) else rows[0]]
            second = matrix[now[len(now) - 1] if len(now) else rows[0]]
            for j in range(0, whole, LINE):
                if len(now):
                    prefetch(first, j)
                    prefetch(second, j)
                x = load_rows(matrix, some, j, LINE, False)
                s0 = accumulate(s0, x, load(c0, j, LINE), params, j)
                s1 = accumulate(s1, x, load(c1, j, LINE), params, j)
                s2 = accumulate(s2, x, load(c2, j, LINE), params, j)
                s3 = accumulate(s3, x, load(c3, j, LINE), params, j)
            if whole < table.width:
                x, j = load_rows(matrix, some, whole, LINE, True), whole
                s0 = where(inside, accumulate(s0, x, load_clipped(c0, j, LINE), params, j), s0)
                s1 = where(inside, accumulate(s1, x, load_clipped(c1, j, LINE), params, j), s1)
                s2 = where(inside, accumulate(s2, x, load_clipped(c2, j, LINE), params, j), s2)
                s3 = where(inside, accumulate(s3, x, load_clipped(c3, j, LINE), params, j), s3)
            to = c * BATCH + at
            store(out, to, collapse(s0, LINE))
            store(out, to + BATCH, collapse(s1, LINE))
            store(out, to + 2 * BATCH, collapse(s2, LINE))
            store(out, to + 3 * BATCH, collapse(s3, LINE))


def _fold_turned(
    matrix: Matrix,
    listed: Indices,
    rows: Indices,
    table: Matrix,
    centers: Indices,
    params: DoubleMatrix,
    out: Reals,
    upcoming: Indices,
) -> None:
    """Lanes run across the rows, which are transposed for that.

    Two registers of rows meet four centres at a time: eight independent sums hide the latency of
    an addition and still fit the sixteen registers of AVX2.
    """
    columns = stack(real, _COLUMNS)
    last = len(centers) - 1
    for at in range(0, len(rows), STEP):
        if table.width <= _NARROW:
            _fold_narrow(matrix, listed[at:], table, centers, params, out[at:])
            continue
        for first in range(0, table.width, SLAB):
            count = min(SLAB, table.width - first)
            for half in range(0, STEP, LANES):
                for j in range(0, count, LANES):
                    square = columns[j * STEP + half :]
                    transpose(matrix, listed[at + half :], first + j, square, STEP, LANES, LANES)
            soon = upcoming[at : at + STEP] if at < len(upcoming) else upcoming[:0]
            # A burst of prefetches would stall until memory answers, so they come between centres.
            share = 1 + (STEP - 1) // min(1 + last // 4, 4)
            for c in range(0, len(centers), 4):
                c0, c1 = table[centers[c]], table[centers[min(c + 1, last)]]
                c2, c3 = table[centers[min(c + 2, last)]], table[centers[min(c + 3, last)]]
                to = c * BATCH + at
                if len(soon):
                    fetch(matrix, soon[:share], first)
                    soon = soon[min(share, len(soon)) :]
                s0 = s1 = s2 = s3 = splat(real(0), STEP)
                if first:
                    s0, s1 = load(out, to, STEP), load(out, to + BATCH, STEP)
                    s2, s3 = load(out, to + 2 * BATCH, STEP), load(out, to + 3 * BATCH, STEP)
                for j in range(first, first + count):
                    x = load(columns, (j - first) * STEP, STEP)
                    s0 = accumulate(s0, x, c0[j], params, j)
                    s1 = accumulate(s1, x, c1[j], params, j)
                    s2 = accumulate(s2, x, c2[j], params, j)
                    s3 = accumulate(s3, x, c3[j], params, j)
                store(out, to, s0)
                store(out, to + BATCH, s1)
                store(out, to + 2 * BATCH, s2)
                store(out, to + 3 * BATCH, s3)


def _fold_narrow(
    matrix: Matrix, rows: Indices, table: Matrix, centers: Indices, params: DoubleMatrix, out: Reals
) -> None:
    """The same arithmetic for so few columns that they all stay in registers."""
    columns = stack(real, _COLUMNS)
    for half in range(0, STEP, LANES):
        for j in range(0, _NARROW, LANES):
            transpose(matrix, rows[half:], j, columns[j * STEP + half :], STEP, LANES, _NARROW)
    x0, x1 = load(columns, 0, STEP), load(columns, STEP, STEP)
    x2, x3 = load(columns, 2 * STEP, STEP), load(columns, 3 * STEP, STEP)
    for c in range(len(centers)):
        center = table[centers[c]]
        so_far = accumulate(splat(real(0), STEP), x0, center[0], params, 0)
        if table.width > 1:
            so_far = accumulate(so_far, x1, center[1], params, 1)
        if table.width > 2:
            so_far = accumulate(so_far, x2, center[2], params, 2)
        if table.width > 3:
            so_far = accumulate(so_far, x3, center[3], params, 3)
        store(out, c * BATCH, so_far)


def _n_terms(row: Reals) -> Any:
    """The observed cells; or 1 if there are none."""
    return real(max(len(row) - gaps_in(row), 1) if HAS_GAPS else len(row))


def average(matrix: Matrix, rows: Indices, n_centers: int, out: Reals) -> None:
    """Turn a tile of sums into means."""
    counts = stack(real, BATCH)
    store(counts, 0, splat(real(matrix.width), BATCH))
    for i in range(len(rows) if HAS_GAPS else 0):
        counts[i] = _n_terms(matrix[rows[i]])
    for at in range(0, n_centers * BATCH, STEP):
        store(out, at, load(out, at, STEP) / load(counts, at % BATCH, STEP))


@routine
def tile(
    operands: Operands, rows: Indices, centers: Indices, out: Reals, upcoming: Indices
) -> None:
    fold_rows(
        operands.rows.values, rows, operands.centers, centers, operands.metric.params, out, upcoming
    )
    if AVERAGES:
        average(operands.rows.values, rows, len(centers), out)


def _pairs(operands: Operands, rows: Indices, centers: Indices, out: Any, lanes: Any) -> None:
    """Here the lanes run across columns, in the precision of `out`."""
    params, width, step = operands.metric.params, operands.centers.width, len(lanes)
    whole, values = width - width % step, operands.rows.values
    for i in range(len(rows)):
        row, center, so_far = values[rows[i]], operands.centers[centers[i]], lanes
        ahead = values[rows[min(i + 2, len(rows) - 1)]]
        for j in range(0, whole, step):
            x, c = load(row, j, lanes), load(center, j, lanes)
            so_far = accumulate(so_far, convert(x, out), convert(c, out), params, j)
            prefetch(ahead, j)
            prefetch(ahead, j + step // 2)
        if whole < width:
            x, c = load_clipped(row, whole, lanes), load_clipped(center, whole, lanes)
            more = accumulate(so_far, convert(x, out), convert(c, out), params, whole)
            so_far = where(iota(lanes) < width - whole, more, so_far)
        cost = collapse(so_far, lanes)
        store(out, i, cost / _n_terms(row) if AVERAGES else cost)


@routine
def pairs(operands: Operands, rows: Indices, centers: Indices, out: Doubles) -> None:
    if operands.centers.width <= _NARROW:
        _pairs(operands, rows, centers, out, splat(0.0, _NARROW))
    else:
        _pairs(operands, rows, centers, out, splat(0.0, _DOUBLES))


@routine
def quick_pairs(operands: Operands, rows: Indices, centers: Indices, out: Reals) -> None:
    _pairs(operands, rows, centers, out, splat(real(0), STEP))
