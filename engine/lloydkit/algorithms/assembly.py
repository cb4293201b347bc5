"""Puts a partition together from an assignment, a centre rule and what wraps them."""

import functools
from typing import cast

from ..aliases import Doubles, Points
from ..assign.assignment import Assignment
from ..assign.limited import Limited
from ..assign.trimmed import Trimmed
from ..assign.tuning import pick_assignment
from ..centers.catalogue import rule_for
from ..data.table import Table, local
from ..deadline import NEVER, Deadline
from .constraints import FREE, Constraints
from .fused import FusedPartition, can_fuse
from .partition import Partition
from .uneven_partition import UnevenPartition


def assemble(
    table: Table,
    centers: Points,
    constraints: Constraints = FREE,
    deadline: Deadline = NEVER,
    *,
    repeats: bool = True,
) -> Partition:
    """Without `repeats` it will assign only once or twice, so it keeps no bounds."""
    trimming, limits = constraints.trimming, constraints.limits
    assignment: Assignment
    if limits and len(centers) == len(limits.least):  # a search may try another number
        assignment = Limited(local(table), centers, limits, constraints.first_prices)
    else:
        assignment = pick_assignment(table, centers, repeats=repeats)
    if trimming:
        assignment = Trimmed(assignment, trimming)
    rule = rule_for(table.space)
    kind = FusedPartition if repeats and can_fuse(assignment, rule) else Partition
    if isinstance(assignment, Limited) and table.weights is not None:
        kind = UnevenPartition
    partition = kind(assignment, rule, deadline, constraints.n_fixed)
    partition.resume = functools.partial(_resume, constraints)
    return partition


def _resume(constraints: Constraints, table: Table, centers: Points, carried: object) -> Partition:
    return assemble(table, centers, constraints._replace(first_prices=cast(Doubles, carried)))
