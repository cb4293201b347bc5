"""Lower bounds on Euclidean distances, from rows and centres rounded to one byte a column.

Each vector v becomes `step * codes + offset`, at a measured distance `error` from v. The distance
between two rounded vectors follows from the dot product of their codes, and the true distance is at
least that, less both errors. The screen only rules centres out; it never picks one.
"""

import functools
from typing import Annotated, Any, NamedTuple

import numpy as np

from ..compiler.kernel import Variant, real, routine, serial
from ..simd.calls import call
from ..simd.cpu import LARGEST_BYTE, VECTOR_BYTES
from ..simd.integers import ROUNDER, add_byte_products, store_low_bytes
from ..simd.lanes import convert, fma, greater, iota, largest, lesser, smallest, splat, total, where
from ..simd.memory import load, load_clipped, store, transpose
from ..simd.spans import reinterpret, stack
from .arrays import BATCH, TILE, DoubleMatrix, Indices, Matrix, Operands, Reals
from .terms import sweep

Words = Annotated[Any, np.int32, 2]
Notes = Annotated[Any, np.float32, 2]

WIDEST = 16_384  # beyond this the dot product of two rows of bytes could overflow
FLOATS = VECTOR_BYTES // 4
STEP_SIZE, OFFSET, CODE_SUM, NORM, ERROR = range(5)
NOTES = 5
_TRANSPOSED_NOTES = FLOATS * BATCH
_ROUNDING = 2.0**-24


class Screen(NamedTuple):
    pack: int  # (screen, operands, rows, slot): prepares rows at row + slot; may be 0
    estimate: int  # (screen, operands, rows, slot, centres, costs, errors); 0 for no screen
    multiply: int
    frame: Matrix  # an origin and a gain for each column, which bring values near 1
    unit: float  # the reach that the gains make 1
    center_codes: Words
    center_notes: Notes
    row_codes: Words  # BLOCK rows of scratch for each thread
    row_notes: Notes


@functools.cache
def no_screen(dtype: Any) -> Screen:
    codes, notes = np.empty((0, 0), np.int32), np.empty((0, 0), np.float32)
    return Screen(0, 0, 0, np.empty((0, 0), dtype), 1.0, codes, notes, codes, notes)


def _framed(vector: Any, frame: Any, at: int) -> Any:
    shifted = load_clipped(vector, at, FLOATS) - load(frame[0], at, FLOATS)
    return convert(shifted * load(frame[1], at, FLOATS), np.float32)


def _quantise(vector: Any, frame: Any, low: int, high: int, codes: Any, notes: Any) -> None:
    """Round to the whole numbers from `low` to `high`. Columns past the last get the code 0."""
    width, lanes = len(vector), iota(FLOATS)
    least, most = splat(np.float32(np.inf), FLOATS), splat(np.float32(-np.inf), FLOATS)
    for at in range(0, width, FLOATS):
        y, inside = _framed(vector, frame, at), lanes < width - at
        least = where(inside, lesser(y, least), least)
        most = where(inside, greater(y, most), most)
    bottom, top = smallest(least), largest(most)
    size = max(-bottom, top, np.float32(1e-15))
    step = max(top - bottom, size * np.float32(1e-3)) * np.float32(1 / (high - low))
    offset, inverse = bottom - np.float32(low) * step, np.float32(1) / step
    sums = norms = errors = splat(np.float32(0), FLOATS)
    for at in range(0, width, FLOATS):
        y, inside = _framed(vector, frame, at), lanes < width - at
        marked = where(inside, fma(y - offset, inverse, ROUNDER), ROUNDER)
        store_low_bytes(reinterpret(codes, np.int8), at, marked)
        code = marked - ROUNDER
        rounded = where(inside, fma(code, step, offset), 0)
        sums, norms = sums + code, fma(rounded, rounded, norms)
        errors = fma(y - rounded, y - rounded, errors)
    notes[STEP_SIZE], notes[OFFSET], notes[CODE_SUM] = step, offset, total(sums) * step
    # Both allowances cover all of this vector's share in the rounding of float32.
    notes[NORM] = total(norms) - _ROUNDING * (32 + width / 4) * width * size * size
    notes[ERROR] = 1.01 * np.sqrt(total(errors)) + 8 * _ROUNDING * np.sqrt(width) * size
    if not size < 1e15:  # its products could overflow, so let it rule nothing out
        notes[STEP_SIZE] = notes[OFFSET] = notes[CODE_SUM] = notes[NORM] = 0
        notes[ERROR] = np.inf


@serial
def pack_centers(screen: Screen, centers: Matrix) -> None:
    for c in range(len(centers)):
        codes, notes = screen.center_codes[c], screen.center_notes[c]
        _quantise(centers[c], screen.frame, -127, 127, codes, notes)


@routine
def pack_rows(screen: Screen, operands: Operands, rows: Indices, slot: int) -> None:
    for i in range(len(rows)):
        codes, notes = screen.row_codes[rows[i] + slot], screen.row_notes[rows[i] + slot]
        _quantise(operands.rows.values[rows[i]], screen.frame, 0, LARGEST_BYTE, codes, notes)


@routine
def _multiply(
    codes: Matrix, rows: Indices, table: Matrix, centers: Indices, unused: DoubleMatrix, out: Reals
) -> None:
    sweep(codes, rows, table, centers, unused, out)


@functools.cache
def multiplier() -> int:
    """The address of the tile loop with four bytes in the place of each number."""
    return Variant(np.int32, accumulate=add_byte_products)[_multiply]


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
    for lane in range(BATCH):
        slots[lane] = rows[min(lane, len(rows) - 1)] + slot
    codes, table, listed = screen.row_codes, screen.center_codes, slots[: len(rows)]
    call(screen.multiply, (codes, listed, table, centers, operands.metric.params, products))
    for at in range(0, BATCH, FLOATS):
        transpose(screen.row_notes, slots[at:], 0, notes[at:], BATCH, FLOATS)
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
