"""Lower bounds on Euclidean distances, from rows and centres rounded to one byte a column.

Each vector v becomes `step * codes + offset`, at a measured distance `error` from v. The distance
between two rounded vectors follows from the dot product of their codes, and the true distance is at
least that, less both errors. The screen only rules centres out; it never picks one.
"""

import functools
from typing import Annotated, Any, NamedTuple

import numpy as np

from ..aliases import FloatType
from ..compiler.kernel import Variant, real, routine, serial
from ..simd.calls import call
from ..simd.cpu import LARGEST_BYTE, VECTOR_BYTES
from ..simd.integers import ROUNDER, add_byte_products, store_low_bytes
from ..simd.lanes import convert, fma, greater, iota, lesser, smallest, splat, sqrt, total, where
from ..simd.lanes import totals as run_totals
from ..simd.memory import load, load_clipped, store, transpose
from ..simd.spans import reinterpret, stack
from .arrays import BATCH, TILE, Counts, DoubleMatrix, Indices, Matrix, Operands, Reals
from .measure import count_from
from .terms import fold_rows

Words = Annotated[Any, np.int32, 2]
Notes = Annotated[Any, np.float32, 2]

WIDEST = 4096  # the most columns: two rows of float32 must fit on a thread's stack
FLOATS = VECTOR_BYTES // 4  # at least 8, as the screen needs AVX2: one vector holds all the notes
STEP_SIZE, OFFSET, CODE_SUM, NORM, ERROR = range(5)
NOTES = 5
_TRANSPOSED_NOTES = FLOATS * BATCH
_TWO_VECTORS, _TOTALS = 2 * WIDEST, 6 * BATCH
_ROUNDING = 2.0**-24


class Screen(NamedTuple):
    pack: int  # (screen, operands, rows, slot): prepares rows at row + slot; may be 0
    estimate: int  # (screen, operands, rows, slot, centres, costs, errors); 0 for no screen
    multiply: int
    frame: Matrix  # an origin and a gain for each column, which bring values near 1
    unit: float  # the distance that the gains make 1
    center_codes: Words
    center_notes: Notes
    row_codes: Words  # BLOCK rows of scratch for each thread
    row_notes: Notes
    misses: Counts  # how often it failed to rule a centre out; each thread has every eighth entry


@functools.cache
def no_screen(dtype: FloatType) -> Screen:
    codes, notes = np.empty((0, 0), np.int32), np.empty((0, 0), np.float32)
    return Screen(
        0, 0, 0, np.empty((0, 0), dtype), 1.0, codes, notes, codes, notes, np.empty(0, np.int64)
    )


def _framed(x: Any, frame: Matrix, at: int) -> Any:
    return convert((x - load(frame[0], at, FLOATS)) * load(frame[1], at, FLOATS), np.float32)


def _range_of(vector: Reals, frame: Matrix, out: Any) -> tuple[Any, Any]:
    """Write the vector's framed values, padded with its first, and return their range."""
    whole = len(vector) - len(vector) % FLOATS
    first = np.float32((vector[0] - frame[0][0]) * frame[1][0])
    least = most = splat(first, FLOATS)
    if whole < len(vector):
        tail = _framed(load_clipped(vector, whole, FLOATS), frame, whole)
        least = most = where(iota(FLOATS) < len(vector) - whole, tail, first)
        store(out, whole, least)
    for at in range(0, whole, FLOATS):
        y = _framed(load(vector, at, FLOATS), frame, at)
        store(out, at, y)
        least, most = lesser(y, least), greater(y, most)
    return smallest(least), -smallest(0 - most)


def _encode(scaled: Any, codes: Any, at: int, sums: Any, squares: Any, errors: Any) -> Any:
    marked = scaled + ROUNDER
    store_low_bytes(reinterpret(codes, np.int8), at, marked)
    code = marked - ROUNDER
    return sums + code, fma(code, code, squares), fma(scaled - code, scaled - code, errors)


def _quantise(
    vectors: Matrix,
    listed: Indices,
    frame: Matrix,
    low: int,
    high: int,
    codes: Any,
    notes: Notes,
    slot: int,
) -> None:
    """Round a batch of vectors to the whole numbers from `low` to `high`; padding gets the code 0.

    Each vector is ranged one turn before it is encoded, so that the two overlap in the CPU.
    """
    width = vectors.width
    framed = stack(np.float32, _TWO_VECTORS)
    totals = stack(np.float32, _TOTALS)
    whole, ranged = width - width % FLOATS, (np.float32(0), np.float32(0))
    for i in range(-1, len(listed)):
        bottom, top = ranged
        if i + 1 < len(listed):
            ranged = _range_of(vectors[listed[i + 1]], frame, framed[(~i & 1) * WIDEST :])
        if i < 0:
            continue
        size = max(-bottom, top, np.float32(1e-15))
        step = max(top - bottom, size * np.float32(1e-3)) * np.float32(1 / (high - low))
        offset, inverse = bottom - np.float32(low) * step, np.float32(1) / step
        y = framed[(i & 1) * WIDEST :]
        own = codes[listed[i] + slot]
        zero = splat(np.float32(0), FLOATS)
        sums = zero, zero, zero
        for at in range(0, whole, FLOATS):
            sums = _encode((load(y, at, FLOATS) - offset) * inverse, own, at, *sums)
        if whole < width:
            tail = (load(y, whole, FLOATS) - offset) * inverse
            sums = _encode(where(iota(FLOATS) < width - whole, tail, 0), own, whole, *sums)
        totals[i], totals[BATCH + i], totals[2 * BATCH + i] = step, offset, total(sums[0])
        totals[3 * BATCH + i], totals[4 * BATCH + i] = total(sums[1]), total(sums[2])
        totals[5 * BATCH + i] = size
    _annotate(totals, width)
    for i in range(len(listed)):
        for note in range(NOTES):
            notes[listed[i] + slot][note] = totals[note * BATCH + i]


def _annotate(totals: Any, width: int) -> None:
    """Turn a batch's steps, offsets, sums (of codes, squares and errors) and sizes into notes."""
    step = load(totals, 0, BATCH)
    offset = load(totals, BATCH, BATCH)
    size = load(totals, 5 * BATCH, BATCH)
    code_sum, squares = load(totals, 2 * BATCH, BATCH) * step, load(totals, 3 * BATCH, BATCH)
    norm = squares * step * step + offset * (2 * code_sum + offset * width)
    # Both allowances cover all of this vector's share in the rounding of float32.
    norm -= size * size * (_ROUNDING * (64 + width / 2) * width)
    error = 1.01 * step * sqrt(load(totals, 4 * BATCH, BATCH)) + size * (
        8 * _ROUNDING * np.sqrt(width)
    )
    is_safe = size < 1e15  # or else its products could overflow, and it must rule nothing out
    store(totals, STEP_SIZE * BATCH, where(is_safe, step, 0))
    store(totals, OFFSET * BATCH, where(is_safe, offset, 0))
    store(totals, CODE_SUM * BATCH, where(is_safe, code_sum, 0))
    store(totals, NORM * BATCH, where(is_safe, norm, 0))
    store(totals, ERROR * BATCH, where(is_safe, error, np.inf))


@serial
def pack_centers(screen: Screen, centers: Matrix) -> None:
    for first in range(0, len(centers), BATCH):
        listed = count_from(first, len(centers), stack(np.int32, BATCH))
        _quantise(
            centers, listed, screen.frame, -127, 127, screen.center_codes, screen.center_notes, 0
        )


@routine
def pack_rows(screen: Screen, operands: Operands, rows: Indices, slot: int) -> None:
    codes, notes = screen.row_codes, screen.row_notes
    _quantise(operands.rows.values, rows, screen.frame, 0, LARGEST_BYTE, codes, notes, slot)


@routine
def _multiply(
    codes: Matrix, rows: Indices, table: Matrix, centers: Indices, unused: DoubleMatrix, out: Reals
) -> None:
    fold_rows(codes, rows, table, centers, unused, out, rows[:0])


@functools.cache
def multiplier() -> int:
    """The address of the tile loop with four bytes in the place of each number."""
    return Variant(np.int32, accumulate=add_byte_products, collapse=run_totals)[_multiply]


@routine
def estimate(
    screen: Screen,
    operands: Operands,
    rows: Indices,
    slot: int,
    centers: Indices,
    costs: Reals,
    errors: Reals,
) -> None:
    slots, products = stack(np.int32, BATCH), stack(np.int32, TILE)
    notes, width = stack(np.float32, _TRANSPOSED_NOTES), operands.centers.width
    store(slots, 0, where(iota(BATCH) < len(rows), load_clipped(rows, 0, BATCH), rows[0]) + slot)
    codes, table, listed = screen.row_codes, screen.center_codes, slots[: len(rows)]
    call(screen.multiply, (codes, listed, table, centers, operands.metric.params, products))
    for at in range(0, BATCH, FLOATS):
        transpose(screen.row_notes, slots[at:], 0, notes[at:], BATCH, FLOATS, 8)
    step, offset = load(notes, STEP_SIZE * BATCH, BATCH), load(notes, OFFSET * BATCH, BATCH)
    code_sum, norm = load(notes, CODE_SUM * BATCH, BATCH), load(notes, NORM * BATCH, BATCH)
    full_sum, worst = fma(offset, width, code_sum), np.float32(0)
    for c in range(len(centers)):
        center = screen.center_notes[centers[c]]
        product = convert(load(products, c * BATCH, BATCH), np.float32) * step * center[STEP_SIZE]
        product = fma(full_sum, center[OFFSET], fma(offset, center[CODE_SUM], product))
        square = greater(fma(product, -2, norm + center[NORM]), 0)
        store(costs, c * BATCH, convert(square, real) * (screen.unit * screen.unit))
        worst = max(worst, center[ERROR])
    store(errors, 0, convert(load(notes, ERROR * BATCH, BATCH) + worst, real) * screen.unit)
