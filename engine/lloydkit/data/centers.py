"""Applies a metric's centre rule to the clusters that changed, and never lets it raise the cost."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ..contract.metric import Metric
from ..errors import PluginError
from ..kernels import medians
from ..kernels.arrays import NO_WEIGHTS
from .inputs import FLOAT64
from .medoid import medoid
from .space import limits

if TYPE_CHECKING:
    from .membership import Membership
    from .table import Table

_BLOCK_VALUES = 1 << 17
_PROVEN = {("mean", 2), ("median", 1)}  # a rule, and the degree of the cost that it minimises


def require_mean(metric: Metric, reason: str) -> None:
    if metric.center != "mean":
        raise ValueError(
            f"{reason}, so it needs a metric whose centre is the mean, which that of "
            f"{metric.name!r} is not; use kmeans on an array in memory or a file"
        )


def proposed(clusters: "Membership") -> NDArray[Any]:
    """The centres as the rule would have them."""
    space = clusters.table.space
    centers = clusters.draft
    if space.metric.center != "mean":
        _apply_rule(clusters, centers)
    if space.metric.prepare and space.metric.center != "medoid":
        return projected(space, centers, clusters.centers, clusters.ledger.changed)
    return centers


def improved(clusters: "Membership") -> NDArray[Any]:
    """The proposed centres, except any that would raise its cluster's cost."""
    space, old, new = clusters.table.space, clusters.centers, proposed(clusters)
    is_proven = (space.metric.center, space.degree) in _PROVEN
    if is_proven and not space.metric.prepare:
        return new
    if is_proven and space.degree == 2:
        # The cost exceeds its minimum by the cluster's weight times the cost from its mean.
        before, after = space.paired(clusters.draft, old), space.paired(clusters.draft, new)
    else:
        before, after = clusters.table.compare(old, new, clusters.labels, clusters.ledger.changed)
    centers, held = _keep_better(space, old, new, before, after)
    clusters.held = {c for c in clusters.held if not clusters.ledger.changed[c]} | held
    return centers


def projected(space: Any, centers: NDArray[Any], old: NDArray[Any], changed: Any) -> NDArray[Any]:
    """Centres that rows could map to. One with no image, like a zero mean under cosine, stays."""
    images = space.project(centers)
    return np.where(((changed > 0) & np.isfinite(images).all(axis=1))[:, None], images, old)


def _keep_better(space: Any, old: Any, new: Any, before: Any, after: Any) -> tuple[Any, set[int]]:
    """The new centres, except where they cost more; and the clusters where the rule is to blame."""
    if space.metric.center == "medoid":  # that of a large cluster is an estimate, and may lose
        return np.where((after <= before)[:, None], new, old), set()
    epsilon = limits(space.dtype)[0]
    worse = after > before * (1 + epsilon**0.5)
    if not worse.any():
        return new, set()
    # It is only rounding if the old centre was perfect, or if the two can hardly be told apart.
    apart = space.paired(old, np.roll(old, 1, axis=0))
    spread = np.max(apart, where=np.isfinite(apart), initial=0)
    is_real = (
        worse
        & (before > 0)
        & (abs(new - old).max(axis=1) > 4 * epsilon * abs(old).max(axis=1))
        & (space.paired(old, new) > spread * (64 * epsilon) ** space.growth)
    )
    if is_real.any():
        warn_of_rule(space)
    return np.where(worse[:, None], old, new), set(np.flatnonzero(is_real).tolist())


def warn_of_rule(space: Any) -> None:
    rule = space.metric.center
    space.warn_once(
        f"the centre rule {getattr(rule, '__name__', rule)!r} raised the cost under metric "
        f"{space.metric.name!r}, so such centres were not moved; give the metric a rule that "
        'minimises its cost, or center="medoid"'
    )


def members_by_cluster(table: "Table", labels: Any, counts: Any) -> tuple[Any, Any]:
    """The `counts[c]` rows of positive weight in cluster c are `order[edges[c]:edges[c + 1]]`."""
    edges = np.concatenate([[0], counts.cumsum()])
    order, weights = np.empty(edges[-1], np.int64), table.weights_of(slice(None))
    table.space.kernels[medians.list_members](labels, weights, edges[:-1].copy(), order)
    return order, edges


def _apply_rule(partition: "Membership", centers: NDArray[Any]) -> None:
    table = partition.table
    changed = partition.ledger.changed
    rule = partition.table.space.metric.center
    order, edges = members_by_cluster(table, partition.labels, partition.ledger.members)
    if rule == "median" and table.matrix is not None:
        _medians(table, table.matrix, table.weights_of(slice(None)), order, edges, changed, centers)
        return
    for cluster in np.flatnonzero(changed):
        if table.deadline.has_passed():
            return
        rows = order[edges[cluster] : edges[cluster + 1]]
        if rule == "medoid":
            centers[cluster] = table.points(rows[[medoid(table, rows)]])
            continue
        weights = np.array(table.all_weights[rows])
        for columns in _column_blocks(table, len(rows)):
            out = centers[cluster : cluster + 1, columns]
            if rule == "median":
                out[:] = _median(table, table.gather(rows, columns, table.space.dtype), weights)
            else:
                points = table.gather(rows, columns, FLOAT64)
                out[:] = _call_rule(table.space, points, weights, columns)


def _column_blocks(table: "Table", members: int) -> list[slice]:
    """All the columns at once, or as few as keep a copy small if the rule takes them so."""
    width, space = table.space.width, table.space
    size = width
    if space.metric.center == "median" or space.center_takes_columns:
        size = max(max(_BLOCK_VALUES, table.n * width // 64) // members, 1)
    return [slice(first, min(first + size, width)) for first in range(0, width, size)]


def _median(table: "Table", points: NDArray[Any], weights: NDArray[Any]) -> NDArray[Any]:
    out, count = np.empty((1, points.shape[1]), points.dtype), len(points)
    weights = NO_WEIGHTS if table.weights is None else weights
    _medians(table, points, weights, np.arange(count), np.array([0, count]), np.ones(1, int), out)
    return out


def _medians(
    table: "Table", points: Any, weights: Any, order: Any, edges: Any, changed: Any, out: Any
) -> None:
    longest = int(np.diff(edges).max())
    # Each thread has scratch for the largest cluster; together they get 64 bytes a row.
    team = table.threads.for_work(64 * points.size)
    threads = min(team.working, 2 * len(points) // longest)
    scratch = np.empty((2 * threads, longest), out.dtype)
    weight_scratch = np.empty((2 * threads, longest if len(weights) else 0))
    job = points, weights, order, edges, changed, scratch, weight_scratch, out
    table.space.kernels[medians.find_medians](out.size, team._replace(working=threads), *job)


def _call_rule(space: Any, points: Any, weights: Any, columns: slice) -> NDArray[Any]:
    keywords = dict(columns=columns) if space.center_takes_columns else {}
    result = space.metric.center(points, weights.copy(), **keywords)
    with np.errstate(over="ignore"):
        center = np.asarray(result)
        is_numeric = center.dtype.kind in "biuf" and center.size == points.shape[1]
        if is_numeric and np.isfinite(center := center.astype(space.dtype).ravel()).all():
            return center
    raise PluginError(
        f"the centre rule of metric {space.metric.name!r} must return {points.shape[1]} finite "
        f"numbers, but gave {result!r:.80}"
    )
