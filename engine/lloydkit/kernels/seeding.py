"""Greedy k-means++ in one call, for rows so few that Python between its steps would cost most."""

import functools
from typing import NamedTuple

import numpy as np

from ..aliases import FloatType
from ..compiler.kernel import plain, real, serial
from ..simd.allocation import heap, release
from ..simd.calls import call
from ..simd.spans import as_matrix
from .arrays import Counts, DoubleMatrix, Doubles, Matrix, Operands, Reals, tasks_for
from .choosing import choose
from .drawing import running_mass
from .spans import copy
from .tables import TABLE_BLOCK, by_center


class Seeding(NamedTuple):
    """The addresses of kernels."""

    by_center: int
    choose: int


@functools.cache
def seeding_for(dtype: FloatType) -> Seeding:
    return Seeding(*map(plain(dtype).address, (by_center, choose)))


def offer(
    steps: Seeding,
    operands: Operands,
    table: Matrix,
    shares: Reals,
    cap: float,
    costs: Reals,
    chosen: Counts,
) -> None:
    """Lower the costs by the best of the operands' centres, and note which that is."""
    for block in range(tasks_for(len(costs), TABLE_BLOCK)):
        call(steps.by_center, (block, 0, operands, 0, table))
    call(steps.choose, (table, shares, cap, costs, chosen))


def _row_at(cumulative: Doubles, mark: float) -> int:
    low, high = 0, len(cumulative) - 1
    while low < high:
        middle = (low + high) // 2
        low, high = (low, middle) if cumulative[middle] > mark else (middle + 1, high)
    return low


@serial
def extend(
    steps: Seeding,
    operands: Operands,
    places: DoubleMatrix,
    shares: Reals,
    cap: float,
    costs: Reals,
    chosen: Counts,
    masses: Doubles,
) -> None:
    """Choose a row for each row of `places`, which are draws from [0, 1). Note the cost before."""
    n, trials, rows = len(costs), places.width, operands.rows.values
    memory, cumulative = heap(real, trials * (n + rows.width)), heap(np.float64, n)
    table, offered = as_matrix(memory[: trials * n], n), as_matrix(memory[trials * n :], rows.width)
    numbers = heap(np.int64, trials)
    for turn in range(len(places)):
        masses[turn] = mass = running_mass(costs, cap, shares, cumulative)
        if not mass:  # every row has a centre on it, so any that has weight will do
            mass = running_mass(shares, 1.0, shares, cumulative)
        count = trials if costs[0] < np.inf or turn else 1  # any first row gains alike
        for trial in range(count):
            numbers[trial] = _row_at(cumulative, mass * (1 - 2.0**-52) * places[turn][trial])
            copy(rows[numbers[trial]], offered[trial])
        candidates = Operands(operands.metric, operands.rows, offered[:count], operands.transposed)
        offer(steps, candidates, table[:count], shares, cap, costs, chosen[turn:][:1])
        chosen[turn] = numbers[chosen[turn]]
    release(memory)
    release(cumulative)
    release(numbers)
