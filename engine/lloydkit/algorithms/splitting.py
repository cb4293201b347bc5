"""Grows a tree of clusters by cutting the costliest in two, and then again."""

from typing import NamedTuple

import numpy as np

from .. import thresholds
from ..aliases import Counts, Doubles, Labels, Points
from ..data.costs import own_costs
from ..data.table import local
from ..sampling.draws import weigh_clusters
from .baseline import one_center
from .division import Division
from .problem import Problem


class Tree(NamedTuple):
    centers: Points  # of its leaves
    linkage: Doubles  # as SciPy has it


class _Nodes:
    """Every cluster that has been found. Two halves are numbered one after the other."""

    def __init__(self, problem: Problem) -> None:
        self._problem, self._table = problem, local(problem.table)
        self._labels = np.zeros(self._table.n, np.int32)
        self.centers = one_center(self._table, self._labels, self._table.space.anchor)
        self.costs = self._costs_of(self.centers, 0)
        self.first_halves = np.zeros(1, np.int64)  # 0 until it is tried, and -1 if it cannot be cut

    def _costs_of(self, centers: Points, first: int) -> Doubles:
        costs = own_costs(self._table, centers, self._labels)
        return weigh_clusters(self._table, self._labels, costs, len(centers))[1, first:]

    def costliest(self, count: int) -> Counts:
        """Of those that may be cut. A half costs no more than its whole, and so comes after it."""
        order = np.argsort(-self.costs, kind="stable")
        return order[(self.costs[order] > 0) & (self.first_halves[order] >= 0)][:count]

    def cut(self, nodes: Counts, n_init: int) -> None:
        """The nodes must be in rising order."""
        problem, first, twos = self._problem, len(self.costs), np.full(len(nodes), 2)
        division = Division(problem, self._labels, np.bincount(nodes, minlength=first))
        halves, sides = self._best_halves(division, twos, n_init)
        self._labels = np.where(sides < 0, self._labels, first + sides)
        self.centers = np.concatenate([self.centers, halves])
        sizes = np.bincount(sides + 1, minlength=len(halves) + 1)[1:]
        is_cut = sizes.reshape(-1, 2).all(axis=1)
        costs = np.minimum(self._costs_of(self.centers, first), self.costs[nodes].repeat(2))
        self.costs = np.append(self.costs, costs * is_cut.repeat(2))
        self.first_halves[nodes] = np.where(is_cut, first + 2 * np.arange(len(nodes)), -1)
        self.first_halves = np.append(self.first_halves, np.zeros(len(halves), np.int64))

    def _best_halves(self, division: Division, twos: Counts, n_init: int) -> tuple[Points, Labels]:
        def attempt() -> tuple[Points, Labels]:
            halves = division.seeds(twos, self._problem.rng)[0]
            return halves, division.solve(halves, twos, thresholds.BISECTING_TRIAL, 0)

        def costs_of(halves: Points, sides: Labels) -> Doubles:
            costs = np.where(sides < 0, 0, own_costs(self._table, halves, sides.clip(0)))
            return weigh_clusters(self._table, sides.clip(0) // 2, costs, len(twos))[1]

        halves, sides = attempt()
        for _ in range(n_init - 1):
            other = attempt()
            is_better = costs_of(*other) < costs_of(halves, sides)
            halves = np.where(is_better.repeat(2)[:, None], other[0], halves)
            sides = np.where(is_better[sides // 2], other[1], sides)
        return halves, sides


def grow_tree(problem: Problem, n_init: int) -> Tree:
    """All clusters that might be among the costliest are cut at once, in a few rounds."""
    nodes = _Nodes(problem)
    while len(untried := _untried(nodes, problem.k - 1)):
        nodes.cut(untried, n_init)
        problem.control.progress.advance()
    return _as_tree(nodes, nodes.costliest(problem.k - 1).tolist(), problem.k)


def _untried(nodes: _Nodes, count: int) -> Counts:
    chosen = nodes.costliest(count)
    return np.sort(chosen[nodes.first_halves[chosen] == 0])


def _as_tree(nodes: _Nodes, cuts: list[int], k: int) -> Tree:
    """Each cut leaves the label with its first half, and gives the next new one to its second."""
    label_of, leaves, merges = {0: 0}, [0], []
    for node in cuts:
        label, first = label_of[node], int(nodes.first_halves[node])
        label_of |= {first: label, first + 1: len(leaves)}
        merges.append((label, len(leaves), nodes.costs[node]))
        leaves[label] = first
        leaves.append(first + 1)
    while len(leaves) < k:  # too few distinct rows: these clusters stay empty
        merges.append((0, len(leaves), 0.0))
        leaves.append(leaves[0])
    names, sizes, linkage = list(range(k)), [1] * k, []
    for kept, gone, cost in reversed(merges):
        sizes[kept] += sizes[gone]
        linkage.append((names[kept], names[gone], cost, sizes[kept]))
        names[kept] = k + len(linkage) - 1
    return Tree(nodes.centers[leaves], np.array(linkage, np.float64).reshape(-1, 4))
