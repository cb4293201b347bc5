"""Applies a centre rule as it stands, though it may raise the cost, and ends a run that loops."""

import hashlib

from ..aliases import Points
from .clusters import Clusters
from .rule import CenterRule


class Visits:
    """The centres that a run has been at. Each determines the next, so a return is a loop."""

    def __init__(self) -> None:
        self._seen: set[bytes] = set()

    def is_return(self, old: Points, new: Points) -> bool:
        here, there = (hashlib.sha256(centers.tobytes()).digest() for centers in (old, new))
        self._seen.add(here)
        return there != here and there in self._seen


class Heuristic(CenterRule):
    def __init__(self, rule: CenterRule) -> None:
        super().__init__(rule.space)
        self.rule, self._visits = rule, Visits()

    @property
    def keeps_sums(self) -> bool:
        return self.rule.keeps_sums

    def propose(self, clusters: Clusters) -> Points:
        old, self.rule.absorbs = clusters.centers, self.absorbs
        new = self.rule.propose(clusters) if self.absorbs else self.rule.exact(clusters)
        if self.impasse or self._visits.is_return(old, new):
            self.impasse = "cycle"
            return old  # so that no label changes again
        return new
