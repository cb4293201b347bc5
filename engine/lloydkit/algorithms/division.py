"""Runs k-means inside each of many groups of rows: the step that any tree of fits repeats."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .. import thresholds
from ..aliases import Counts, Doubles, Labels, Points, RowNumbers
from ..centers.clusters import Members
from ..data.completion import centers_at
from ..data.costs import own_costs
from ..data.table import LocalTable, local
from ..sampling.cover import Cover, costs_to_fixed
from ..sampling.draws import weigh_clusters
from ..sampling.setting import Setting, inlier_costs
from .ensemble import Ensemble


class _Batch(NamedTuple):
    """Groups whose rows are copied together."""

    groups: slice
    rows: RowNumbers
    table: LocalTable


class Division:
    """The groups are the wanted clusters of a labelling, and each must have a row of weight."""

    def __init__(self, setting: Setting, labels: Labels, is_wanted: Counts) -> None:
        self._setting, self._table = setting, local(setting.table)
        self._members = Members.of(self._table, labels, is_wanted)
        self._edges = np.append(self._members.edges[:-1][is_wanted > 0], self._members.edges[-1])
        self.lengths = np.diff(self._edges)
        has_fixed = len(setting.with_fixed(self._table.space.anchor[:0])) > 0
        self.runs_together = self._table.is_dense and not (self._table.space.has_gaps or has_fixed)

    def _batches(self) -> Iterator[_Batch]:
        table, edges, first = self._table, self._edges, 0
        most = max(
            thresholds.DIVIDED_VALUES // table.space.width, table.n // thresholds.DIVIDED_SHARE
        )
        while first < len(self.lengths):
            stop = int(edges.searchsorted(edges[first] + most, "right")) - 1
            stop = max(stop, first + 1) if self.runs_together else first + 1
            rows = self._members.order[edges[first] : edges[stop]]
            yield _Batch(slice(first, stop), rows, table.take(rows))
            first = stop

    def _ensemble(self, batch: _Batch, ks: Counts) -> Ensemble:
        starts = self._edges[batch.groups] - self._edges[batch.groups.start]
        return Ensemble(batch.table, starts, self.lengths[batch.groups], ks[batch.groups])

    def seeds(self, ks: Counts, rng: np.random.Generator) -> tuple[Points, Doubles]:
        """So many for each group, end to end; and the group's cost before each was added."""
        space, edges = self._table.space, np.append(0, ks.cumsum())
        centers, masses = np.empty((edges[-1], space.width), space.dtype), np.empty(edges[-1])
        for batch in self._batches():
            span = slice(edges[batch.groups.start], edges[batch.groups.stop])
            if self.runs_together and not self._setting.is_late():
                masses[span] = self._ensemble(batch, ks).seed(centers[span], 0, rng)
                continue
            for group in range(batch.groups.start, batch.groups.stop):
                own = slice(edges[group], edges[group + 1])
                centers[own], masses[own] = self._seeds_alone(group, int(ks[group]), rng)
        return centers, masses

    def _seeds_alone(self, group: int, k: int, rng: np.random.Generator) -> tuple[Points, Doubles]:
        rows = self._members.order[self._edges[group] : self._edges[group + 1]]
        table = self._table.take(rows)
        setting, masses = self._setting.on(table), np.empty(k)
        cover = Cover(setting, costs_to_fixed(setting))
        for at in range(k):
            with np.errstate(over="ignore"):
                masses[at] = np.einsum("i,i", cover.costs, table.all_weights)
            cover.extend(1, thresholds.DIVIDED_CANDIDATES, rng)
        return centers_at(table, np.array(cover.chosen)), masses

    def solve(
        self, centers: Points, ks: Counts, length: thresholds.TrialLength, sweeps: int
    ) -> Labels:
        """Improve the centres in place. Give each row's place among them; -1 outside any group."""
        edges, labels = np.append(0, ks.cumsum()), np.full(self._table.n, -1, np.int32)
        for batch in self._batches():
            own = centers[edges[batch.groups.start] : edges[batch.groups.stop]]
            max_iter = 1 if self._setting.is_late() else length.max_iter
            if self.runs_together:
                ensemble = self._ensemble(batch, ks)
                own[:] = ensemble.solve(own, max_iter, length.settled_share, sweeps).centers
                found = ensemble.labels
            else:
                setting = self._setting.on(batch.table)
                own[:] = setting.improve(own, max_iter)
                found = setting.nearest(own)
            labels[batch.rows] = found + edges[batch.groups].repeat(self.lengths[batch.groups])
        return labels


def divided(setting: Setting, coarse: Points, k: int, rng: np.random.Generator) -> Points:
    """k centres, shared out among the clusters of the coarse ones, and fitted within each.

    Each cluster is seeded with more than its likely share, and the seeds that gain most are kept.
    """
    table, labels = local(setting.table), setting.nearest(coarse)
    costs = inlier_costs(setting, coarse, labels)
    weights, masses = weigh_clusters(table, labels, costs, len(coarse))
    if setting.has_outliers:
        labels = np.where(own_costs(table, coarse, labels) > costs, -1, labels)
    is_wanted = np.bincount(labels + 1, table.all_weights, len(coarse) + 1)[1:] > 0
    division = Division(setting, labels, is_wanted.astype(np.int64))
    shares = (weights / weights.sum() + masses / (masses.sum() or 1))[is_wanted] / 2
    offered = _seed_counts(shares, division.lengths, k)
    seeds, before = division.seeds(offered, rng)
    ks = _best_shares(before, offered, k)
    places = np.arange(len(seeds)) - (offered.cumsum() - offered).repeat(offered)
    centers = seeds[places < ks.repeat(offered)]
    division.solve(centers, ks, thresholds.DIVIDED_TRIAL, thresholds.DIVIDED_SWEEPS)
    return np.resize(centers, (k, centers.shape[1]))  # too few rows are repeated


def _seed_counts(shares: Doubles, lengths: Counts, k: int) -> Counts:
    """For each group. Its last seed only shows what the others gain, so k must remain without."""
    total = thresholds.OVERSEEDING * k
    while True:
        counts = np.minimum(total * shares + thresholds.SPARE_SEEDS, lengths).astype(np.int64)
        if counts.sum() - len(counts) >= k or np.all(counts == lengths):
            return counts
        total *= 2


def _best_shares(before: Doubles, offered: Counts, k: int) -> Counts:
    """Each group keeps its first seed. A seed counts as gaining at least what any after it does."""
    gains, stops = np.zeros(len(before)), offered.cumsum()
    for start, stop in zip((stops - offered).tolist(), stops.tolist(), strict=True):
        own = -np.diff(before[start + 1 : stop])
        gains[start + 1 : stop - 1] = np.maximum.accumulate(own[::-1])[::-1]
        gains[start] = np.inf
    kept = np.argsort(-gains, kind="stable")[: max(k, len(offered))]
    return np.bincount(stops.searchsorted(kept, "right"), minlength=len(offered))
