"""Wraps a centre rule that is not known to be right, and never lets it raise the cost."""

import numpy as np

from ..aliases import Doubles, Labels, Mask, Points
from ..data.costs import cluster_costs, own_costs
from ..data.space import Space
from ..data.table import LocalTable, local
from ..sampling.draws import weigh_clusters
from .clusters import Clusters
from .medoid import rows_equal_to
from .rule import CenterRule


class Guarded(CenterRule):
    def __init__(self, rule: CenterRule) -> None:
        super().__init__(rule.space)
        self.rule = rule
        self._held: set[int] = set()  # clusters whose rule would have raised their cost
        self._are_rows = False  # whether the present centres are known to be rows

    @property
    def keeps_sums(self) -> bool:
        return self.rule.keeps_sums

    def propose(self, clusters: Clusters) -> Points:
        old, new = clusters.centers, self.rule.propose(clusters)
        if self.space.is_quadratic and self.rule.minimises == 2 and not self.space.has_gaps:
            # The cost exceeds its minimum by the cluster's weight times the cost from its mean.
            before, after = (self.space.paired(clusters.draft, centers) for centers in (old, new))
        else:
            before, after = costs_under(clusters, clusters.changed > 0, old, new)
        if self.rule.gives_rows:  # the medoid of a large cluster is an estimate, and may lose
            stays = after > before
            if stays.any() and not self._are_rows:  # a start that is no row cannot be a medoid
                stays &= rows_equal_to(local(clusters.table), old, clusters.labels, stays) >= 0
            self._are_rows = True
            return np.where(stays[:, None], old, new)
        is_worse = confirmed_worse(clusters, is_higher(self.space, after, before), old, new)
        self._held = {cluster for cluster in self._held if not clusters.changed[cluster]}
        if is_worse.any():
            is_to_blame = is_worse & (before > 0) & can_be_told_apart(self.space, old, new)
            if is_to_blame.any():
                warn_of_rule(self.space)
            self._held |= set(np.flatnonzero(is_to_blame).tolist())
            new = np.where(is_worse[:, None], old, new)
        self.impasse = "held_back" if self._held else None
        return new


def costs_under(clusters: Clusters, which: Mask, *versions: Points) -> Doubles:
    """The costs of these clusters under one or two versions of the centres, a row for each."""
    stacked, wanted = np.array(versions), which.astype(np.int64)
    first, *others = clusters.table.each(cluster_costs, stacked, clusters.labels, wanted)
    return sum(others, first)


def confirmed_worse(clusters: Clusters, seem_worse: Mask, old: Points, new: Points) -> Mask:
    """In float32 a tile may have too few digits, as for large angles, so float64 decides."""
    table = clusters.table
    if table.space.dtype == np.float64 or not seem_worse.any():
        return seem_worse
    before, after = (
        np.sum(table.each(_precise_costs, c, clusters.labels), axis=0) for c in (old, new)
    )
    return seem_worse & is_higher(table.space, after, before)


def _precise_costs(table: LocalTable, centers: Points, labels: Labels) -> Doubles:
    weights = np.where(labels < 0, 0, table.all_weights)
    costs = own_costs(table, centers, labels.clip(0))
    return weigh_clusters(table.reweighted(weights), labels.clip(0), costs, len(centers))[1]


def is_higher(space: Space, after: Doubles | float, before: Doubles | float) -> Mask:
    """Whether a cost rose by more than rounding."""
    return np.greater(after, before * (1 + space.floats.epsilon**0.5))


def has_moved(space: Space, old: Points, new: Points) -> Mask:
    """Whether each centre changed in more than its last bits."""
    return abs(new - old).max(axis=1) > 4 * space.floats.epsilon * abs(old).max(axis=1)


def can_be_told_apart(space: Space, old: Points, new: Points) -> Mask:
    """By the metric too, under which 365 degrees may be 5."""
    apart = space.paired(old, np.roll(old, 1, axis=0))
    spread = np.max(apart, where=np.isfinite(apart), initial=0)
    least = spread * (64 * space.floats.epsilon) ** space.growth
    return has_moved(space, old, new) & (space.paired(old, new) > least)


def warn_of_rule(space: Space) -> None:
    rule = (
        space.metric.center
        if callable(space.metric.center)
        else space.metric.pull or space.metric.center
    )
    space.warn_once(
        f"the centre rule {getattr(rule, '__name__', rule)!r} raised the cost under metric "
        f"{space.metric.name!r}, so such centres were not moved; give the metric a rule that "
        'minimises its cost, or center="medoid"; or declare heuristic=True'
    )
