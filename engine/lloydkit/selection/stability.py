"""Chooses k by how well each cluster comes back in fits to half of the rows (Hennig, 2007)."""

import numpy as np

from .. import thresholds
from ..algorithms.outcome import Outcome
from ..aliases import Counts, Doubles, Labels
from ..assign.tuning import nearest
from .criteria import Criterion
from .separation import Dips, dips_in, halves, resampling_problem


class Stability(Criterion):
    """The score is that of the least stable cluster. Slices of one cloud can be stable too, so a k
    counts only if its clusters are also separate; and k=1, which is always stable, if none does.
    """

    least_k = 1

    def begin(self) -> None:
        self._sample = resampling_problem(self.problem, self.sweep.ks[-1])
        self.sample_size = None if self._sample is self.problem else self._sample.table.n
        self._labelings: list[Labels] = []

    def see(self, state: Outcome) -> None:
        super().see(state)
        self._labelings.append(nearest(self._sample.table, state.centers, state.cutoff))

    def scores(self, ks: Counts, costs: Doubles) -> Doubles:
        table, self._ks = self._sample.table, ks
        # If rows are only copies of k points, no count is needed to show the gaps between those.
        self._is_exact = (costs == 0) & (ks > 1)
        sweep = self.sweep._replace(ks=[k for k in ks.tolist() if 1 < k <= table.n_weighted // 2])
        places = [self.sweep.ks.index(k) for k in sweep.ks]
        self._by_cluster = [np.full(k, 1.0 if k == 1 else np.nan) for k in ks]
        self._dips = [Dips(np.empty(0), np.empty(0))] * len(ks)
        found: list[list[Doubles]] = [[] for _ in ks]
        for turn in range(thresholds.RESAMPLED_PAIRS):
            for half, is_held_out in halves(self._sample):
                for at, (outcome, _) in zip(places, sweep.steps(half), strict=True):
                    labels = nearest(table, outcome.centers, outcome.cutoff)
                    overlaps = _jaccard(self._labelings[at], labels, ks[at], table.all_weights)
                    found[at].append(overlaps.max(axis=1))
                    if turn == 0:
                        dips = dips_in(table, outcome.centers, labels, is_held_out)
                        self._dips[at] = self._dips[at].joined(dips)
        for at in places:
            self._by_cluster[at] = np.mean(found[at], axis=0)
        return np.where(np.isnan(self.seen), np.nan, [each.min() for each in self._by_cluster])

    def pick(self, scores: Doubles) -> int:
        """Groups of clusters are stable too, so it takes the most that are about as stable."""
        has_dips = np.array([dips.depth > thresholds.CLEAR_DIP for dips in self._dips])
        is_real = (has_dips | self._is_exact) & ~np.isnan(scores)
        if not is_real.any():
            self.doubt = "at no k are the clusters separate" * (int(self._ks[0]) > 1)
            at = 0 if self._ks[0] == 1 else int(np.nanargmax(scores))
        else:
            slices = np.array([dips.n_slices for dips in self._dips])
            is_real &= slices <= slices[is_real].min() + 1
            best = scores[is_real].max()
            at = np.flatnonzero(is_real & (scores >= best - thresholds.AS_STABLE))[-1]
        self.by_cluster = self._by_cluster[at]
        return int(at)


def _jaccard(labels: Labels, others: Labels, k: int, weights: Doubles) -> Doubles:
    """For each cluster and each of the others: the weight in both, over that in either."""
    size = k + 1  # with the outliers first
    cells = (labels + 1) * size + others + 1
    both = np.bincount(cells, weights, size * size).reshape(size, size)
    either = both.sum(axis=1, keepdims=True) + both.sum(axis=0) - both
    return (both / np.maximum(either, 1e-300))[1:, 1:]
