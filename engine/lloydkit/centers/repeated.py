"""Wraps a centre rule that starts from the present centre, and repeats it until it rests."""

import numpy as np

from ..aliases import Mask, Points
from ..thresholds import MOST_CENTER_STEPS, RESTING_SHIFT
from .clusters import Clusters
from .rule import CenterRule


class Repeated(CenterRule):
    """Like a pull, it takes one step in each iteration while labels still change."""

    def __init__(self, rule: CenterRule) -> None:
        super().__init__(rule.space)
        self.rule = rule
        self._moving: Mask | np.bool_ = np.False_

    def propose(self, clusters: Clusters) -> Points:
        old = clusters.centers
        clusters.reopen(old, ((clusters.changed > 0) | self._moving) & (clusters.sizes > 0))
        new, self.impasse = self.rule.propose(clusters), self.rule.impasse
        least = RESTING_SHIFT * self.space.floats.epsilon**0.5 * abs(old).max(axis=1)
        self._moving = abs(new - old).max(axis=1) > least
        self.is_rough = bool(self._moving.any())
        return new

    def finish(self, clusters: Clusters, centers: Points) -> Points:
        for _ in range(MOST_CENTER_STEPS):
            if not self.is_rough or clusters.deadline.has_passed():
                break
            clusters.reopen(centers, np.zeros(len(centers), bool))
            centers = self.propose(clusters)
        self._moving, self.is_rough = np.False_, False
        return centers
