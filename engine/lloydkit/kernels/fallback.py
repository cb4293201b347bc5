"""Loops that run a metric's compiled loops, and ask its Python for each cost that is not finite.

The last row of `params` holds three addresses: of the compiled tile, of its pairs, and of a
callback from two points to their cost.
"""

import math
from typing import Any

import numpy as np

from ..compiler.kernel import routine
from ..simd.calls import call, call_back
from ..simd.spans import reinterpret, stack
from .arrays import BATCH, DoubleMatrix, Doubles, Indices, Operands, Reals

_TILE, _PAIRS, _CALLBACK = range(3)


def with_addresses(params: DoubleMatrix, tile: int, pairs: int, callback: int) -> Any:
    table = np.zeros((len(params) + 1, max(params.shape[1], BATCH)))
    table[:-1, : params.shape[1]] = params
    table[-1].view(np.int64)[:3] = tile, pairs, callback
    return table


def _address(operands: Operands, which: int) -> int:
    params = operands.metric.params
    return reinterpret(params[len(params) - 1], np.int64)[which]


def _settled(cost: Any, operands: Operands, row: int, center: int) -> float:
    if math.isfinite(cost):
        return cost
    x, c = operands.rows.values[row], operands.centers[center]
    return call_back(_address(operands, _CALLBACK), x, c)


@routine
def tile(
    operands: Operands, rows: Indices, centers: Indices, out: Reals, upcoming: Indices
) -> None:
    call(_address(operands, _TILE), (operands, rows, centers, out, upcoming))
    for c in range(len(centers)):
        costs = out[c * BATCH :]
        for i in range(BATCH):
            costs[i] = _settled(costs[i], operands, rows[i], centers[c]) if i < len(rows) else 0.0


def _pairs(operands: Operands, rows: Indices, centers: Indices, out: Any) -> None:
    cost = stack(np.float64, BATCH)
    for i in range(len(rows)):
        call(_address(operands, _PAIRS), (operands, rows[i : i + 1], centers[i : i + 1], cost))
        out[i] = _settled(cost[0], operands, rows[i], centers[i])


@routine
def pairs(operands: Operands, rows: Indices, centers: Indices, out: Doubles) -> None:
    _pairs(operands, rows, centers, out)


@routine
def quick_pairs(operands: Operands, rows: Indices, centers: Indices, out: Reals) -> None:
    _pairs(operands, rows, centers, out)
