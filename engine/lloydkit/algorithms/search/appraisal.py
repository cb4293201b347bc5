"""What it would cost to take each centre away, and what a second centre would gain its cluster."""

from typing import NamedTuple

import numpy as np

from ...aliases import Doubles, Labels, Points
from ...centers.catalogue import rule_for
from ...centers.clusters import Clusters
from ...data.completion import centers_at
from ...data.costs import PAIR_EFFORT, own_costs
from ...data.table import local
from ...kernels.tables import pick_halves
from ...sampling.draws import LARGEST_COST, draw_in_each, weigh_clusters
from ...thresholds import SPLIT_ITERATIONS
from ..outcome import Outcome
from ..problem import Problem


class Mergers(NamedTuple):
    losses: Doubles
    merge_targets: list[int]  # each centre's nearest neighbour, which would take its rows


class Splits(NamedTuple):
    gains: Doubles
    halves: Points  # (2, k, d): the two centres that would replace each one


class Appraisal:
    """Estimates for one clustering, under any metric, from passes that cost O(n) distances each."""

    def __init__(self, problem: Problem, state: Outcome) -> None:
        table, labels, cutoff = local(state.table), state.labels, state.cutoff
        if cutoff < np.inf:  # outliers get a valid label, and lose their weight
            table = table.reweighted((labels >= 0) * table.all_weights)
            labels = np.maximum(labels, 0)
        self.table, self.labels, self.centers = table, labels, state.centers
        self._deadline, self._costs = problem.control.deadline, state.point_costs
        self._prices = state.prices
        self._n_fixed = problem.constraints.n_fixed
        self._cap = min(cutoff, LARGEST_COST)  # beyond the cut-off, a row would be an outlier
        totals = self._weigh(self._costs)
        self._sizes, self.errors = totals[0], totals[1]

    def _weigh(self, costs: Doubles) -> Doubles:
        return weigh_clusters(self.table, self.labels, costs, len(self.centers), self._cap)

    def mergers(self) -> Mergers:
        """The rise from handing a cluster to its neighbour, less what that regains by moving.

        For the mean this is Ward's cost of a merger.
        """
        targets = self.table.space.neighbours(self.centers, self.table.threads)
        away = self._weigh(own_costs(self.table, self.centers.take(targets, 0), self.labels))[1]
        theirs = self._sizes[targets] + 1e-300  # an empty neighbour regains nothing
        share = np.where(theirs > 1e-300, theirs / (self._sizes + theirs), 1)
        losses = np.maximum(away - self.errors, 0) * np.where(targets < self._n_fixed, 1, share)
        if self._prices is not None:  # its rows would pay another price
            losses = np.maximum(losses + self._sizes * (self._prices[targets] - self._prices), 0)
        losses[: self._n_fixed] = np.inf
        return Mergers(losses, targets.tolist())

    def splits(self, rng: np.random.Generator) -> Splits:
        """Run 2-means inside every cluster at once, from a k-means++ start."""
        table, k = self.table, len(self.centers)
        first = self._draw(self._costs, self.errors, rng)
        first[: self._n_fixed] = self.centers[: self._n_fixed]
        to_first = own_costs(table, first, self.labels)
        second = self._draw(to_first, self._weigh(to_first)[1], rng)
        halves, rule = np.concatenate([first, second]), rule_for(table.space)
        clusters = Clusters(table, 2 * k, rule.keeps_sums, self._deadline, self._n_fixed)
        for _ in range(SPLIT_ITERATIONS):
            halves = rule.propose(clusters.impose(self._nearer_halves(halves)[0], halves))
        errors = self._weigh(self._nearer_halves(halves)[1])[1]
        if self._prices is not None:  # a full cluster gains more, as half its rows then pay less
            errors = errors - self._sizes / 2 * (self._prices - np.median(self._prices))
        return Splits(self.errors - errors, halves.reshape(2, k, -1))

    def _draw(self, costs: Doubles, totals: Doubles, rng: np.random.Generator) -> Points:
        marks = rng.random(len(totals)) * totals
        return centers_at(
            self.table, draw_in_each(self.labels, costs, self.table.weights, marks, self._cap)
        )

    def _nearer_halves(self, halves: Points) -> tuple[Labels, Doubles]:
        """Cluster c is split between centres c and c + k. Each row's nearer one, and its cost."""
        table = self.table
        sides, costs = np.empty(table.n, np.int32), np.empty(table.n)
        for span, rows in table.blocks():
            tasks, team = table.tasks_for(span), table.team_for(span, 2 * PAIR_EFFORT)
            operands, labels = table.operands(rows, halves), self.labels[span]
            table.space.run(pick_halves, tasks, team, operands, labels, sides[span], costs[span])
        return sides, costs
