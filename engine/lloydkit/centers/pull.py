"""A centre that its rows pull towards them, step by step: the quotient of two sums.

While labels still change, a cluster takes one step in each iteration, as its centre would soon be
out of date anyway. Once they rest, or the run ends, the steps go on until the centre rests too.
"""

import numpy as np

from ..aliases import Doubles, Mask, Points
from ..data.space import Space
from ..errors import PluginError
from ..thresholds import MOST_CENTER_STEPS, PULL_HALVINGS, PULL_LEAST_GAIN
from .clusters import Clusters
from .custom import Custom, guarded_function
from .guard import (
    can_be_told_apart,
    confirmed_worse,
    costs_under,
    has_moved,
    is_higher,
    warn_of_rule,
)
from .pulling import Pulls, added, sum_clusters
from .rule import CenterRule


class Pull(CenterRule):
    is_reducible = does_arithmetic = True

    def __init__(self, space: Space) -> None:
        super().__init__(space)
        self._moving: Mask | np.bool_ = np.False_  # clusters whose last step gained something
        self._inexact: Mask | np.bool_ = np.False_  # those that have changed since `finish`
        self._costs: Doubles | None = None  # after the last step, while the labels stay
        self._held: Mask | np.bool_ = np.False_

    def propose(self, clusters: Clusters) -> Points:
        active = ((clusters.changed > 0) | self._moving) & (clusters.sizes > 0)
        if not active.any():
            return clusters.centers
        self._costs = None
        self._inexact, self.is_rough = self._inexact | active, True
        return self._step(clusters, clusters.centers, active)

    def finish(self, clusters: Clusters, centers: Points) -> Points:
        metric, inexact = self.space.metric, self._inexact & (clusters.sizes > 0)
        if callable(metric.center) and clusters.table.is_local:
            rule = Custom(self.space) if metric.heuristic else guarded_function(self.space)
            clusters.reopen(centers, inexact)
            centers, self.impasse = rule.exact(clusters), rule.impasse
        else:
            for _ in range(MOST_CENTER_STEPS):
                active = self._moving & (clusters.sizes > 0)
                if not active.any() or clusters.deadline.has_passed():
                    break
                centers = self._step(clusters, centers, active)
        self._moving = self._inexact = np.False_
        self.is_rough = False
        return centers

    def target(self, centers: Points, pulls: Pulls) -> Points:
        """Rows that lie on a centre hold it back by their share of the weight."""
        if not np.isfinite(pulls.vectors).all() or not np.isfinite(pulls.strengths).all():
            raise PluginError(
                f"the pull of metric {self.space.metric.name!r} returned NaN or infinity"
            )
        is_pulled = pulls.strengths != 0
        quotient = np.where(
            is_pulled, pulls.vectors / np.where(is_pulled, pulls.strengths, 1), centers
        )
        share = pulls.resting / np.maximum(pulls.weights + pulls.resting, 1e-300)
        moved = quotient + share[:, None] * (centers - quotient)
        return self._reachable(moved.astype(centers.dtype), centers, pulls.weights)

    def halfway(self, old: Points, new: Points, which: Mask) -> Points:
        return self._reachable(np.where(which[:, None], old + (new - old) / 2, new), new, which)

    def _step(self, clusters: Clusters, old: Points, active: Mask) -> Points:
        space, labels = self.space, clusters.labels
        parts = clusters.for_centers.reduce(
            added, sum_clusters, old, labels, active.astype(np.int64)
        )
        pulls = Pulls.of(added(parts), space.width)
        new = self.target(old, pulls)
        self._moving = has_moved(space, old, new)
        if self.absorbs or space.metric.heuristic or not self._moving.any():
            return new
        if self._costs is None:
            before, after = costs_under(clusters, self._moving, old, new)
        else:
            before = np.where(self._moving, self._costs, 0)
            (after,) = costs_under(clusters, self._moving, new)
        is_worse = is_higher(space, after, before)
        for _ in range(PULL_HALVINGS):
            if not is_worse.any():
                break
            new = self.halfway(old, new, is_worse)
            after[is_worse] = costs_under(clusters, is_worse, new)[0, is_worse]
            is_worse = is_higher(space, after, before)
        is_worse, self._costs = confirmed_worse(clusters, is_worse, old, new), after
        self._moving &= after < before * (1 - PULL_LEAST_GAIN * space.floats.epsilon)
        self._held = self._held & ~active
        if is_worse.any() and not callable(space.metric.center):
            # A cost may have a corner at a row, so a centre that lies on one may well be the best.
            is_to_blame = is_worse & (pulls.resting == 0) & can_be_told_apart(space, old, new)
            self._held = self._held | is_to_blame
            if is_to_blame.any():
                warn_of_rule(space)
        self.impasse = "held_back" if self._held.any() else None
        return np.where(is_worse[:, None], old, new)
