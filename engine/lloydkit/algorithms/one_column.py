"""The proven optimum for one column, under the squared or the absolute difference.

Optimal clusters are runs of the sorted values. With a penalty for each cluster, the best cuts take
one pass whatever their number, and a search finds the penalty at which that is k (Grønlund et al.,
"Fast exact k-means, k-medians and Bregman divergence clustering in 1D", arXiv 1701.07204).
"""

import itertools
from typing import NamedTuple

import numpy as np

from .. import thresholds
from ..aliases import Counts, Doubles, Points
from ..centers.catalogue import rule_type
from ..compiler.kernel import plain
from ..data.inputs import FLOAT64
from ..data.table import LocalTable, local
from ..kernels import one_column
from .problem import Problem


def is_solvable(problem: Problem) -> bool:
    space, constraints = problem.table.space, problem.constraints
    if space.width != 1 or not problem.table.is_local:
        return False
    if not constraints.labels_by_nearest or constraints.fixed:
        return False
    metric = space.metric
    is_plain = not (metric.prepare or metric.categorical)
    return is_plain and space.degree is not None and rule_type(metric).minimises == space.degree


class Optimum(NamedTuple):
    centers: Points  # in rising order
    is_proven: bool  # not if weights differ so vastly that the light rows are lost in the sums


def find_optimum(problem: Problem) -> Optimum | None:
    """None if there are too few distinct values, or if time ran out."""
    table, k = local(problem.table), problem.k
    values, weights = _distinct_values(table)
    if len(values) < k:
        return None
    column, forced = _Column(values, weights, table.space.is_quadratic), np.empty(0, np.int64)
    while (cuts := _search(pieces := column.pieces_between(forced), k, problem)) is not None:
        centers, cost = column.centers_and_cost(cuts)
        # Running sums cancel across a vast gap. But a cluster that spans one would alone cost
        # more than all these, so it is sure to be cut, and the two sides can be summed apart.
        wide = column.spacings_dearer_than(thresholds.VAST_GAP * cost)
        if len(wide) <= len(forced) or len(wide) >= k:
            is_proven = not cost or cost > thresholds.RESOLVED_COST * column.size_of_sums(pieces)
            return Optimum(centers[:, None].astype(table.space.dtype), is_proven)
        forced = wide
    return None


def _distinct_values(table: LocalTable) -> tuple[Doubles, Doubles]:
    matrix = table.points(np.arange(table.n)) if table.matrix is None else table.matrix
    values, weights = matrix[:, 0], table.weights
    if weights is None:
        values = np.sort(values)
    else:
        rows = np.flatnonzero(weights)
        rows = rows[np.argsort(values[rows])]
        values, weights = values[rows], weights[rows] / weights.max()
    is_first = np.concatenate([[True], values[1:] != values[:-1]])
    if is_first.all():
        totals = np.ones(len(values)) if weights is None else weights
        return values.astype(np.float64, copy=False), totals
    firsts = np.flatnonzero(is_first)
    totals = (
        np.diff(firsts, append=len(values)) if weights is None else np.add.reduceat(weights, firsts)
    )
    return values[firsts].astype(np.float64), totals.astype(np.float64)


class _Piece(NamedTuple):
    first: int
    sums: one_column.Sums


class _Column(NamedTuple):
    values: Doubles  # distinct, and rising
    weights: Doubles
    is_squared: bool

    def pieces_between(self, forced: Counts) -> list[_Piece]:
        edges = [0, *forced.tolist(), len(self.values)]
        return [_Piece(a, self._sums(slice(a, b))) for a, b in itertools.pairwise(edges)]

    def _sums(self, span: slice) -> one_column.Sums:
        values = self.values[span] - self.values[(span.start + span.stop) // 2]
        weights, moments = np.zeros((2, len(values) + 1))
        np.cumsum(self.weights[span], out=weights[1:])
        np.cumsum(self.weights[span] * values, out=moments[1:])
        if self.is_squared:
            return one_column.Sums(weights, moments, np.empty(0), np.empty(0, np.int32))
        steps = (weights[1:] * (len(values) / weights[-1])).astype(np.int64)
        reached = np.bincount(steps + 1, minlength=len(values) + 1).cumsum(dtype=np.int32)
        return one_column.Sums(weights, moments, values, reached)

    def centers_and_cost(self, cuts: Counts) -> tuple[Doubles, float]:
        values, weights, _ = self
        lengths = np.diff(cuts, append=len(values))
        if self.is_squared:
            offsets = (values - values[cuts].repeat(lengths)) * weights
            centers = values[cuts] + np.add.reduceat(offsets, cuts) / np.add.reduceat(weights, cuts)
        else:
            reached = weights.cumsum()
            halves = reached[cuts] - weights[cuts] + np.add.reduceat(weights, cuts) / 2
            centers = values[reached.searchsorted(halves).clip(cuts, cuts + lengths - 1)]
        errors = abs(values - centers.repeat(lengths))
        return centers, float(
            np.einsum("i,i", errors * errors if self.is_squared else errors, weights)
        )

    def size_of_sums(self, pieces: list[_Piece]) -> float:
        """A bound on the numbers whose differences give a run's cost."""
        firsts = [piece.first for piece in pieces]
        ranges = np.maximum.reduceat(self.values, firsts) - self.values[firsts]
        totals = [piece.sums.weights[-1] for piece in pieces]
        return float(np.max(totals * ranges ** (2 if self.is_squared else 1)))

    def spacings_dearer_than(self, cost: float) -> Counts:
        spacings, lighter = np.diff(self.values), np.minimum(self.weights[1:], self.weights[:-1])
        least = lighter * (spacings * spacings / 2 if self.is_squared else spacings)
        return np.flatnonzero(least > cost) + 1


class _Cutting(NamedTuple):
    cuts: Counts  # where each run starts
    cost: float  # less a constant
    penalty: float


def _cost_of(sums: one_column.Sums, cuts: Counts) -> float:
    return float(plain(FLOAT64)[one_column.cost_of](sums, cuts))


def _cut(pieces: list[_Piece], penalty: float, stride: int) -> _Cutting:
    parts, cost = [], 0.0
    for first, sums in pieces:
        size = -(-(len(sums.weights) - 1) // stride) + 1
        best, queue, out = np.empty(size), np.empty((3, size), np.int32), np.empty(size, np.int64)
        count = plain(FLOAT64)[one_column.cut](sums, penalty, stride, best, *queue, out)
        parts.append(first + out[:count][::-1])
        cost += _cost_of(sums, parts[-1] - first)
    return _Cutting(np.concatenate(parts), cost, penalty)


def _search(pieces: list[_Piece], k: int, problem: Problem) -> Counts | None:
    """The penalty is first found with cuts at few places, and then at ever more."""
    n, step = sum(len(piece.sums.weights) - 1 for piece in pieces), thresholds.CUT_STRIDE_STEP
    stride, penalty = 1, None
    while n // (stride * step) >= thresholds.CUTS_PER_CLUSTER * k:
        stride *= step
    while stride:
        if problem.is_late():
            return None
        (cuts, penalty), stride = _with_k_runs(pieces, k, stride, penalty), stride // step
    return cuts


def _with_k_runs(
    pieces: list[_Piece], k: int, stride: int, guess: float | None
) -> tuple[Counts, float | None]:
    """The cost is convex in the number of runs, so a chord gives a penalty between its ends."""
    few, many = _extreme(pieces, None), None
    if len(few.cuts) == k:
        return few.cuts, guess
    power = 2 if len(pieces[0].sums.values) else 3  # penalties fall about as this power of k
    while True:
        if many is None and guess is None:
            many = _extreme(pieces, stride)
        if many and len(many.cuts) == k:
            return many.cuts, guess
        is_chord = guess is None or bool(many and not many.penalty < guess < few.penalty)
        if many and is_chord:
            guess = (few.cost - many.cost) / (len(many.cuts) - len(few.cuts))
        assert guess is not None
        found = _cut(pieces, guess, stride)
        if (count := len(found.cuts)) == k:
            return found.cuts, guess
        is_between = len(few.cuts) < count and (many is None or count < len(many.cuts))
        if many and is_chord and not is_between:
            return _spliced(few.cuts, many.cuts, k), guess
        if is_between:
            few, many = (found, many) if count < k else (few, found)
        guess = guess * (count / k) ** power if is_between else None


def _extreme(pieces: list[_Piece], stride: int | None) -> _Cutting:
    """Cut at every stride, as no penalty would; or, without one, nowhere."""
    parts = [np.arange(0, len(sums.weights) - 1, stride or len(sums.weights)) for _, sums in pieces]
    cost = sum(_cost_of(piece.sums, cuts) for piece, cuts in zip(pieces, parts, strict=True))
    cuts = np.concatenate([piece.first + cuts for piece, cuts in zip(pieces, parts, strict=True)])
    return _Cutting(cuts, cost, 0.0 if stride else np.inf)


def _spliced(few: Counts, many: Counts, k: int) -> Counts:
    """Both are best at one penalty. Where a run of one lies within a run of the other, they can
    change over, and the result is best too.
    """
    extra, end = k - len(few), np.iinfo(np.int64).max
    ends = np.append(few[1:], end)
    at = int(np.argmax(many[extra + 1 : extra + 1 + len(few)] <= ends))
    return np.concatenate([many[: at + extra + 1], few[at + 1 :]])
