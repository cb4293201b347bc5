"""Applies a metric's centre rule to the clusters that changed, and never lets it raise the cost."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ..contract.metric import Metric
from ..errors import PluginError
from ..kernels import medians
from .medoid import medoid
from .space import limits

if TYPE_CHECKING:
    from .membership import Membership
    from .table import Table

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
    return _keep_better(space, old, new, before, after)


def projected(space: Any, centers: NDArray[Any], old: NDArray[Any], changed: Any) -> NDArray[Any]:
    """Centres that rows could map to. One with no image, like a zero mean under cosine, stays."""
    images = space.project(centers)
    return np.where(((changed > 0) & np.isfinite(images).all(axis=1))[:, None], images, old)


def _keep_better(space: Any, old: Any, new: Any, before: Any, after: Any) -> NDArray[Any]:
    """The new centres, except where they cost more than the old by more than rounding."""
    rule = space.metric.center
    if rule == "medoid":  # that of a large cluster is an estimate, so it must earn its place
        return np.where((after <= before)[:, None], new, old)
    worse = after > before * (1 + limits(space.dtype)[0] ** 0.5)
    if not worse.any():
        return new
    scale = abs(old[worse]).max() * 4 * limits(space.dtype)[0]
    if abs(new[worse] - old[worse]).max() > scale:
        message = (
            f"the centre rule {getattr(rule, '__name__', rule)!r} raised the cost under metric "
            f"{space.metric.name!r}, so such centres were not moved; give the metric a rule that "
            'minimises its cost, or center="medoid"'
        )
        space.warn_once(message)
    return np.where(worse[:, None], old, new)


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
        _medians(table, order, edges, changed, centers)
        return
    for cluster in np.flatnonzero(changed):
        rows = order[edges[cluster] : edges[cluster + 1]]
        members, out = table.select(rows), centers[cluster : cluster + 1]
        if rule == "median":
            _medians(
                members, np.arange(len(rows)), np.array([0, len(rows)]), changed[[cluster]], out
            )
        elif rule == "medoid":
            out[:] = members.points(np.array([medoid(members)]))
        else:
            out[:] = _call_rule(members, rule)


def _medians(table: "Table", order: Any, edges: Any, changed: Any, out: NDArray[Any]) -> None:
    longest, weights = int(np.diff(edges).max()), table.weights_of(slice(None))
    # Each thread has scratch for the largest cluster; together they get 64 bytes a row.
    team = table.threads.for_work(64 * table.n * out.shape[1])
    threads = min(team.working, 2 * table.n // longest)
    scratch = np.empty((2 * threads, longest), out.dtype)
    weight_scratch = np.empty((2 * threads, longest if len(weights) else 0))
    job = table.matrix, weights, order, edges, changed, scratch, weight_scratch, out
    table.space.kernels[medians.find_medians](out.size, team._replace(working=threads), *job)


def _call_rule(members: "Table", rule: Any) -> NDArray[Any]:
    space = members.space
    result = rule(np.asarray(members.matrix, np.float64), np.array(members.all_weights))
    with np.errstate(over="ignore"):
        center = np.asarray(result)
        is_numeric = center.dtype.kind in "biuf" and center.size == space.width
        if is_numeric and np.isfinite(center := center.astype(space.dtype).ravel()).all():
            return center
    raise PluginError(
        f"the centre rule of metric {space.metric.name!r} must return {space.width} finite "
        f"numbers, but gave {result!r:.80}"
    )
