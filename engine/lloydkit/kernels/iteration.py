"""A whole iteration in one call, for data so small that calls cost more than arithmetic."""

from typing import NamedTuple

from ..compiler.kernel import serial
from ..simd.calls import call
from .arrays import Doubles, Indices, Matrix, Operands, Rows, block_for, tasks_for
from .bounds import Search
from .spans import copy
from .sums import Tally


class Stages(NamedTuple):
    """The addresses of the kernels that an iteration is made of."""

    assign_directly: int
    follow_moves: int
    merge: int
    measure_moves: int


@serial
def iterate(
    stages: Stages,
    operands: Operands,
    search: Search,
    labels: Indices,
    weights: Doubles,
    counted: Indices,
    tally: Tally,
    means: Matrix,
    report: Doubles,
) -> int:
    """Return the rows moved; or, with no label committed, -1 if `merge` finds trouble.

    `report` gets the largest cost of a centre's move, and the number of distances computed.
    """
    distances = moved = trouble = 0
    for task in range(tasks_for(len(labels), block_for(means.width))):
        distances += call(stages.assign_directly, (task, 0, operands, search, labels))
    for part in range(len(tally.ledgers) // len(means)):
        moved += call(
            stages.follow_moves, (part, 0, operands.rows, weights, counted, labels, tally, 1)
        )
    for cluster in range(len(means)):
        trouble += call(stages.merge, (cluster, 0, tally, means))
    if trouble:
        return -1
    copy(labels, counted)
    old = Rows(operands.centers, operands.rows.columns, operands.rows.starts)
    successors = Operands(operands.metric, old, means, operands.transposed)
    call(stages.measure_moves, (successors, search.margin, search.groups, report))
    report[1] = distances
    return moved
