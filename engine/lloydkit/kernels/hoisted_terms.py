"""The tile of a term whose dear parts read only the row or only the centre. It is in float64."""

from typing import Any

import numpy as np

from ..compiler.kernel import Slot, real, routine
from ..simd.allocation import heap, release
from ..simd.lanes import convert, splat
from ..simd.memory import load, load_clipped, store
from ..simd.values import WIDTH
from . import terms
from .arrays import BATCH, Indices, Operands, Reals
from .lanewise import fill_batch, room_to_turn, turned
from .terms import AVERAGES, average

of_x: Any = Slot("of_x")  # each as a term's `accumulate`
of_c: Any = Slot("of_c")
rest: Any = Slot("rest")

pairs, quick_pairs = terms.pairs, terms.quick_pairs  # there each part is needed once anyway

_STEP = WIDTH // 4  # one register


@routine
def tile(
    operands: Operands, rows: Indices, centers: Indices, out: Reals, upcoming: Indices
) -> None:
    values, params, width = operands.rows.values, operands.metric.params, operands.centers.width
    scratch, parts = heap(real, room_to_turn(width)), heap(np.float64, (width + 1) * (WIDTH + 1))
    row_parts, center_parts = parts[: width * WIDTH], parts[width * WIDTH :]
    zeros, few_zeros = splat(0.0, WIDTH), splat(0.0, _STEP)
    for at in range(0, len(rows), WIDTH):
        columns = turned(values, rows[at:], scratch)
        for j in range(width):
            x = convert(load(columns, j * WIDTH, WIDTH), parts)
            store(row_parts, j * WIDTH, of_x(zeros, x, 0.0, params, j))
        for c in range(len(centers)):
            center, total = operands.centers[centers[c]], zeros
            for j in range(0, width, _STEP):
                some = convert(load_clipped(center, j, _STEP), parts)
                store(center_parts, j, of_c(few_zeros, some, some, params, j))
            for j in range(width):
                x = convert(load(columns, j * WIDTH, WIDTH), parts)
                row_side = x, load(row_parts, j * WIDTH, WIDTH)
                total = rest(total, row_side, (np.float64(center[j]), center_parts[j]), params, j)
            store(out, c * BATCH + at, convert(total, out))
    release(scratch)
    release(parts)
    fill_batch(len(rows), len(centers), out)
    if AVERAGES:
        average(values, rows, len(centers), out)
