"""Tells clusters from the slices that any algorithm cuts out of a single cloud.

Along the line between two neighbouring centres, real clusters leave a dip in the density. A convex
cloud with one mode has none, however stable its slices are. Only rows that the centres were not
fitted to are counted, as in many columns a fit can make a dip among its own rows.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .. import thresholds
from ..algorithms.problem import Problem
from ..aliases import Doubles, Labels, Mask, Points
from ..centers.catalogue import rule_type
from ..data import precomputed
from ..data.costs import by_center
from ..data.table import Table, local
from ..data.triangle import rounding_margin
from ..sampling.coresets import coreset


def resampling_problem(problem: Problem, most_k: int) -> Problem:
    """On rows few enough to be fitted many times. A matrix of distances must stay square."""
    size = max(thresholds.RESAMPLED_ROWS, thresholds.RESAMPLED_ROWS_PER_CENTER * most_k)
    if problem.table.n <= size or precomputed.is_matrix(problem.table.space.metric):
        return problem
    return problem.on_sample(coreset(problem.table, size, problem.rng).table)


def halves(problem: Problem) -> Iterator[tuple[Problem, Mask]]:
    """Two problems, each on a random half of the rows; and the rows that each leaves out."""
    table, sides = local(problem.table), np.full(problem.table.n, -1)
    rows = problem.rng.permutation(np.flatnonzero(table.all_weights))
    sides[rows] = np.arange(len(rows)) % 2
    problem = problem._replace(control=problem.control.for_trials(*thresholds.RESAMPLED_TRIAL))
    for side in 0, 1:
        if precomputed.is_matrix(table.space.metric):
            half = table.reweighted(np.where(sides == side, table.all_weights, 0))
        else:
            rows = np.flatnonzero(sides == side)
            half = table.take(rows)
        yield problem.on_sample(half), sides == 1 - side


class Dips(NamedTuple):
    """For each pair of neighbours, the rows halfway between them and those at the emptier one."""

    between: Doubles
    beside: Doubles

    def joined(self, other: "Dips") -> "Dips":
        return Dips(np.append(self.between, other.between), np.append(self.beside, other.beside))

    @property
    def depth(self) -> float:
        """In standard errors, of them all together."""
        between, beside = self.between.sum(), self.beside.sum()
        return float((beside - between) / np.sqrt(max(beside + between, 1)))

    @property
    def are_absent(self) -> bool:
        has_evidence = self.between.sum() >= thresholds.LEAST_ROWS_BETWEEN
        return bool(has_evidence and self.depth < thresholds.NO_DIP)

    @property
    def n_slices(self) -> int:
        """The pairs that look like parts of one cluster."""
        return int(np.count_nonzero((self.between >= self.beside) & (self.between > 1)))


def dips_in(whole: Table, centers: Points, labels: Labels, is_held_out: Mask) -> Dips:
    table, k, weights = local(whole), len(centers), whole.all_weights
    space, costs = table.space, by_center(table, centers)
    is_matrix = precomputed.is_matrix(space.metric)
    apart = costs[:, centers.argmax(axis=1)] if is_matrix else space.between(centers, centers)
    is_divergence = not space.metric.triangle and rule_type(space.metric).is_mean
    exponent = 2 if is_divergence else rounding_margin(space, centers).exponent
    rows = np.flatnonzero(is_held_out & (labels >= 0))
    squares, apart = (c.astype(np.float64) ** (2 / exponent) for c in (costs[:, rows], apart))
    np.fill_diagonal(apart, np.inf)
    labels, counts = labels[rows], np.zeros((2, k))
    shares = weights[rows] / weights.max()
    shares *= shares.sum() / ((shares**2).sum() or 1)  # as so many rows
    for at, (a, b) in enumerate({tuple(sorted(pair)) for pair in enumerate(apart.argmin(axis=1))}):
        is_own = (labels == a) | (labels == b)
        if is_own.any() and 0 < apart[a, b] < np.inf:
            counts[:, at] = _counts(squares[a], squares[b], apart[a, b], shares, is_own)
    return Dips(*counts)


def _counts(
    to_a: Doubles, to_b: Doubles, apart: float, shares: Doubles, is_own: Mask
) -> tuple[float, float]:
    """Of all rows in a cylinder around the line. It is convex, which the two cells are not."""
    with np.errstate(invalid="ignore"):
        along = (to_a - to_b) / apart  # -1 at a and 1 at b
        across = np.nan_to_num(to_a / apart - (along + 1) ** 2 / 4, nan=np.inf)
    place = int(thresholds.CYLINDER_SHARE * (np.count_nonzero(is_own) - 1))
    shares = shares * (across <= max(np.partition(across[is_own], place)[place], 0.01))
    first, middle, last = (shares[abs(along - at) < 0.25].sum() for at in (-0.9, 0, 0.9))
    return middle, min(first, last)
