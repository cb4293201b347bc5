"""The SIMD loops of a function of two rows: each lane holds one row, which is transposed for it."""

import math
from typing import Any

import numpy as np

from ..compiler.kernel import LANES, Slot, real, routine
from ..simd.allocation import heap, release
from ..simd.lanes import convert, iota, magnitude, where
from ..simd.memory import load, load_clipped, store, store_clipped, transpose
from ..simd.spans import stack
from ..simd.values import WIDTH, Status
from .arrays import BATCH, Doubles, Indices, Matrix, Operands, Reals
from .measure import fetch

to_one: Any = Slot("to_one")  # ((columns, centre, params, results)) -> status
to_own: Any = Slot("to_own")  # the same, with the columns of a centre for each lane

_OUT_OF_BOUNDS, _OUT_OF_SCRATCH = int(Status.OUT_OF_BOUNDS), int(Status.OUT_OF_SCRATCH)


class ScratchError(MemoryError):
    """The function's arrays are too large to hold for a batch of rows."""


def room_to_turn(width: int) -> int:
    return (width + LANES) * WIDTH


def turned(matrix: Matrix, rows: Indices, out: Any) -> Any:
    """The first WIDTH listed rows, column by column. A short list is filled up with its first."""
    listed = stack(np.int32, WIDTH)
    store(listed, 0, where(iota(WIDTH) < len(rows), load_clipped(rows, 0, WIDTH), rows[0]))
    for lane in range(0, WIDTH, LANES):
        for j in range(0, matrix.width, LANES):
            transpose(matrix, listed[lane:], j, out[j * WIDTH + lane :], WIDTH, LANES, LANES)
    return out[: matrix.width * WIDTH]


def require_done(status: int) -> None:
    if status & _OUT_OF_BOUNDS:
        raise IndexError("an index is out of bounds, or two shapes do not match")
    if status & _OUT_OF_SCRATCH:
        raise ScratchError


def fill_batch(n_rows: int, n_centers: int, out: Any) -> None:
    """Callers read the costs of a whole batch, so those past the last row must be valid too."""
    for at in range((n_rows + WIDTH - 1) // WIDTH * WIDTH, BATCH, WIDTH):
        for c in range(n_centers):
            store(out, c * BATCH + at, load(out, c * BATCH, WIDTH))


def _costs(distances: Any, power: float) -> Any:
    """A power must not hide a negative distance; and no -0.0, as costs are ranked by their bits."""
    if power != 1 and power != 2:
        for i in range(WIDTH):
            distances[i] = math.copysign(abs(distances[i]) ** power, distances[i])
    values = load(distances, 0, WIDTH)
    return (values * magnitude(values) if power == 2 else values) + 0.0


@routine
def tile(
    operands: Operands, rows: Indices, centers: Indices, out: Reals, upcoming: Indices
) -> None:
    values, metric, status = operands.rows.values, operands.metric, 0
    scratch, distances = heap(real, room_to_turn(values.width)), stack(np.float64, WIDTH)
    for at in range(0, len(rows), WIDTH):
        columns = turned(values, rows[at:], scratch)
        fetch(values, upcoming[: 0 if at else BATCH], 0)
        for c in range(len(centers)):
            status |= to_one((columns, operands.centers[centers[c]], metric.params, distances))
            store(out, c * BATCH + at, convert(_costs(distances, metric.power), out))
    release(scratch)
    require_done(status)
    fill_batch(len(rows), len(centers), out)


def _pairs(operands: Operands, rows: Indices, centers: Indices, out: Any) -> None:
    values, metric, status = operands.rows.values, operands.metric, 0
    room = room_to_turn(values.width)
    scratch, distances = heap(real, 2 * room), stack(np.float64, WIDTH)
    for at in range(0, len(rows), WIDTH):
        columns = turned(values, rows[at:], scratch)
        fetch(values, rows[min(at + WIDTH, len(rows)) : at + 2 * WIDTH], 0)
        owners = turned(operands.centers, centers[at : len(rows)], scratch[room:])
        status |= to_own((columns, owners, metric.params, distances))
        store_clipped(out[: len(rows)], at, convert(_costs(distances, metric.power), out))
    release(scratch)
    require_done(status)


@routine
def pairs(operands: Operands, rows: Indices, centers: Indices, out: Doubles) -> None:
    _pairs(operands, rows, centers, out)


@routine
def quick_pairs(operands: Operands, rows: Indices, centers: Indices, out: Reals) -> None:
    _pairs(operands, rows, centers, out)
