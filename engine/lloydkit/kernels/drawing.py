"""Draws of rows by mass, which is weight times cost."""

from typing import NamedTuple

import numpy as np

from ..compiler.kernel import parallel, serial
from .arrays import Counts, DoubleMatrix, Doubles, Indices, Reals, weight_of


def running_mass(costs: Reals, cap: float, weights: Reals, out: Doubles) -> float:
    """The running sum of the masses, in which no cost counts for more than `cap`."""
    total = 0.0
    for row in range(len(costs)):
        total += min(np.float64(costs[row]), cap) * weights[row]
        out[row] = total
    return total


@serial
def cumulate(costs: Reals, cap: float, weights: Reals, out: Doubles) -> float:
    return running_mass(costs, cap, weights, out)


def _rows_of(part: int, parts: int, n: int) -> range:
    return range(n * part // parts, n * (part + 1) // parts)


@parallel
def weigh_clusters(
    task: int,
    thread: int,
    labels: Indices,
    costs: Doubles,
    cap: float,
    weights: Doubles,
    out: DoubleMatrix,
) -> int:
    """Each part of the rows has two rows of `out`: for the clusters' weights, and their masses."""
    totals, masses = out[2 * task], out[2 * task + 1]
    for row in _rows_of(task, len(out) // 2, len(labels)):
        totals[labels[row]] += weight_of(weights, row)
        masses[labels[row]] += weight_of(weights, row) * min(costs[row], cap)
    return 0


@serial
def draw_in_each(
    labels: Indices, costs: Doubles, cap: float, weights: Doubles, marks: Doubles, out: Counts
) -> None:
    """In each cluster, the row at which the running mass passes its mark; or else its last."""
    for row in range(len(labels)):
        label, weight = labels[row], weight_of(weights, row)
        out[label] += (row - out[label]) * ((marks[label] >= 0) & (weight > 0))
        marks[label] -= weight * min(costs[row], cap)


class Mixture(NamedTuple):
    """A row's chance is its weight times the sum of its scaled cost and its cluster's share."""

    labels: Indices
    costs: Doubles
    cap: float
    weights: Doubles
    scale: float
    shares: Doubles
    starts: Doubles  # the running chance before each part of the rows


class Marks(NamedTuple):
    places: Doubles  # rising, in [0, 1)
    edges: Counts  # of those that fall in each part
    rows: Counts  # at which the running chance passes each; left alone if rounding ends it short
    chances: Doubles  # of those rows


@parallel
def draw_mixed(task: int, thread: int, mixture: Mixture, marks: Marks) -> int:
    labels, costs, cap, weights, scale, shares, starts = mixture
    total, at, stop = starts[task], marks.edges[task], marks.edges[task + 1]
    for row in _rows_of(task, len(starts), len(labels)):
        weight = weight_of(weights, row)  # first, as a row without any may have a vast cost
        chance = weight * min(costs[row], cap) * scale + weight * shares[labels[row]]
        total += chance
        while at < stop and marks.places[at] < total:
            marks.rows[at], marks.chances[at] = row, chance
            at += 1
    return 0
