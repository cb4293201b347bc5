"""The cost of the rows around one centre, and so the share of it that a clustering explains."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..aliases import Doubles, Labels, Points
from ..centers.catalogue import rule_for, rule_type
from ..centers.clusters import Clusters
from ..data.capabilities import require_rule_suits
from ..data.costs import LIKE_COSTS, LIKE_LABELS, total
from ..data.table import LocalTable, Table
from ..errors import PluginWarning, muting

Costs = Callable[[Table, Points, Labels], Doubles]  # from each row to the centre of its label


def _labelled_weights(table: LocalTable, labels: Labels) -> Doubles:
    return np.where(labels >= 0, table.all_weights, 0)


def _at_most(table: LocalTable, labels: Labels, most: int) -> Labels:
    return np.clip(labels, 0, most)


def one_center(table: Table, labels: Labels, centers: Points) -> Points:
    """By the metric's own rule, from the first centre."""
    rule = rule_for(table.space)
    with muting(PluginWarning):
        return rule.exact(Clusters(table, 1, rule.keeps_sums).impose(labels, centers[:1]))


class Baseline(NamedTuple):
    table: Table  # with no weight for the rows that are in no cluster
    center: Points  # of shape (1, width)
    own_costs: Doubles  # each row's, in its own cluster
    explained: float  # 0 if there is nothing to explain, as when all rows are equal


def measure(
    table: Table,
    labels: Labels,
    centers: Points,
    center_of: Callable[[Table, Labels], Points],
    costs: Costs,
) -> Baseline:
    require_rule_suits(type(table), table.space.metric, rule_type(table.space.metric))
    table = table.reweighted(table.keep(table.by_row(LIKE_COSTS, _labelled_weights, labels)))
    valid, zeros = (
        table.keep(table.by_row(LIKE_LABELS, _at_most, labels, n)) for n in (len(centers), 0)
    )
    own = table.keep(costs(table, centers, valid))
    center = center_of(table, zeros) if table.n_weighted else centers[:1]
    whole = total(table, costs(table, center, zeros))
    return Baseline(table, center, own, 1 - total(table, own) / whole if whole else 0.0)
