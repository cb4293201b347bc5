"""From the outcome of any algorithm to the fields of its result."""

from typing import Any

import numpy as np

from ..aliases import Points, RowNumbers
from ..centers.catalogue import rule_type
from ..centers.medoid import rows_equal_to
from ..data.completion import rows_as_centers
from ..data.costs import LARGEST_FINITE, replaced_beyond
from ..data.gaps import as_if_complete, filled_where_empty
from ..data.table import local
from ..errors import ClusteringWarning, warn
from .constraints import Fixed
from .control import Verdict
from .history import Iteration, read_only
from .outcome import Outcome, require_in_range
from .per_row import PerRow


def fit_fields(
    outcome: Outcome,
    history: tuple[Iteration, ...],
    verdict: Verdict,
    medoids: RowNumbers | None = None,
    fixed: Fixed | None = None,
) -> dict[str, Any]:
    """The arguments that every kind of fit takes."""
    require_in_range(outcome)
    table, labels, costs = outcome.table, outcome.labels, outcome.point_costs
    k = len(outcome.centers)
    if (found := outcome.n_occupied) < k:
        cause = f"only {found} distinct points exist"
        if fixed or outcome.prices is not None:
            cause = "too few distinct rows are free to move"
        warn(f"{cause}, so {k - found} of {k} clusters are empty", ClusteringWarning)
    space = table.space.around(outcome.centers[:1])
    if table.weights is not None and not space.degree:  # only a row of no weight can be that far
        labels = replaced_beyond(table, labels, costs, LARGEST_FINITE, -1)
    labels, costs = filled_where_empty(table, labels, -1), filled_where_empty(table, costs, 0)
    if medoids is None and rule_type(space.metric).gives_rows:
        medoids = rows_equal_to(local(table), outcome.centers, labels, np.ones(k, bool))
    remoteness = outcome.own_costs
    if space.has_gaps:
        remoteness = as_if_complete(table, costs if remoteness is None else remoteness)
    return PerRow(labels, costs, table.weights, table.source.row_axes, remoteness).fields() | dict(
        centers=space.shown(_in_own_units(outcome, medoids, fixed)),
        cost=outcome.cost,
        medoids=read_only(medoids),
        n_iter=len(history),
        converged=verdict.converged,
        stop_reason=verdict.reason,
        history=history,
        n_distances=outcome.n_distances,
        cutoff=outcome.cutoff,
        prices=outcome.prices,
        columns=table.source.columns,
        _space=space,
        _points=outcome.centers,
        _threads=table.threads.limit,
        _reopen=history[0]._trail.let_go(space, table) if history else None,
        _known={},
    )


def _in_own_units(outcome: Outcome, medoids: RowNumbers | None, fixed: Fixed | None) -> Points:
    """Medoids and fixed centres are as the user gave them, and not their points mapped back."""
    centers = outcome.table.space.restore(outcome.centers)
    if medoids is not None:
        rows = rows_as_centers(outcome.table, medoids.clip(0))
        centers = np.where(medoids[:, None] < 0, centers, rows).astype(centers.dtype)
    return np.concatenate([fixed.given, centers[len(fixed.given) :]]) if fixed else centers
