"""Puts a partition together from an assignment, a centre rule and what wraps them."""

import functools

from ..aliases import Points
from ..assign.trimmed import Trimmed, Trimming
from ..assign.tuning import pick_assignment
from ..centers.catalogue import rule_for
from ..data.table import Table
from ..deadline import NEVER, Deadline
from .fused import FusedPartition, can_fuse
from .partition import Partition


def assemble(
    table: Table,
    centers: Points,
    trimming: Trimming | None = None,
    deadline: Deadline = NEVER,
    *,
    repeats: bool = True,
) -> Partition:
    """Without `repeats` it will assign only once or twice, so it keeps no bounds."""
    assignment, rule = pick_assignment(table, centers, repeats=repeats), rule_for(table.space)
    if trimming:
        assignment = Trimmed(assignment, trimming)
    kind = FusedPartition if repeats and can_fuse(assignment, rule) else Partition
    partition = kind(assignment, rule, deadline)
    partition.resume = functools.partial(_resume, trimming)
    return partition


def _resume(trimming: Trimming | None, table: Table, centers: Points, carried: object) -> Partition:
    return assemble(table, centers, trimming)
