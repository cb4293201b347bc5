"""The weighted mean: the best centre for squared distances, and any other Bregman divergence."""

import numpy as np

from ..aliases import Doubles, Points
from .clusters import Clusters
from .rule import CenterRule


class Mean(CenterRule):
    is_reducible = is_mean = does_arithmetic = is_compiled = True
    minimises = 2

    def propose(self, clusters: Clusters) -> Points:
        """The ledger has followed the rows that moved, and left the means in the draft."""
        return self._reachable(clusters.draft, clusters.centers, clusters.changed)

    def pulled(self, centers: Points, pulls: Doubles, weights: Doubles) -> Points:
        """Where centres go when rows pull on them: by the mean of the rows' weighted offsets."""
        moved = centers + pulls / np.where(weights > 0, weights, 1)
        return self._reachable(moved.astype(centers.dtype), centers, weights.max(axis=1))

    def towards(self, centers: Points, point: Points, share: float) -> Points:
        """Each centre's mean with a point that has this share of the weight."""
        return self._reachable(centers + share * (point - centers), centers, np.ones(len(centers)))
