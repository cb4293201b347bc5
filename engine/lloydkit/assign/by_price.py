"""Labels each row by its least cost plus price, for prices that are given."""

import numpy as np

from ..aliases import Doubles, Labels, Points
from ..data.costs import LIKE_LABELS, own_costs, replaced_beyond
from ..data.table import LocalTable, Table
from ..kernels import priced
from ..kernels.arrays import tasks_for


def relabel(
    table: LocalTable, centers: Points, pricing: priced.Pricing, labels: Labels, margins: Points
) -> tuple[int, int]:
    """Give the rows whose label changed, and those that were measured."""
    report = 0
    for span, rows in table.blocks():
        tasks, team = tasks_for(span.stop - span.start), table.team_for(span, len(centers))
        operands = table.operands(rows, centers)
        report += table.run(
            priced.assign_priced,
            tasks,
            team,
            operands,
            pricing,
            labels[span],
            priced.Margins(*margins[:, span]),
        )
    return divmod(report, priced.CHANGED)


def cheapest(table: Table, centers: Points, prices: Doubles, cutoff: float) -> Labels:
    """Each row's least cost plus price; or -1, if the cost there is beyond the cut-off."""
    labels = table.by_row(LIKE_LABELS, _cheapest, centers, prices)
    if cutoff == np.inf:
        return labels
    return replaced_beyond(table, labels, own_costs(table, centers, labels), cutoff, -1)


def _cheapest(table: LocalTable, centers: Points, prices: Doubles) -> Labels:
    labels = np.full(table.n, -1, np.int32)
    relabel(table, centers, priced.Pricing(prices), labels, np.empty((2, table.n), np.float32))
    return labels
