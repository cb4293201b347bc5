"""Draws of rows by mass, which is weight times cost."""

from typing import Any

import numpy as np

from ..compiler.kernel import serial
from .arrays import Counts, DoubleMatrix, Doubles, Indices, Reals, weight_of


def running_mass(costs: Any, cap: float, weights: Any, out: Any) -> float:
    """The running sum of the masses, in which no cost counts for more than `cap`."""
    total = 0.0
    for row in range(len(costs)):
        total += min(np.float64(costs[row]), cap) * weights[row]
        out[row] = total
    return total


@serial
def cumulate(costs: Reals, cap: float, weights: Reals, out: Doubles) -> float:
    return running_mass(costs, cap, weights, out)


@serial
def weigh_clusters(
    labels: Indices, costs: Doubles, cap: float, weights: Doubles, out: DoubleMatrix
) -> None:
    """Add each cluster's weight to `out[0]`, and its mass to `out[1]`."""
    for row in range(len(labels)):
        out[0][labels[row]] += weight_of(weights, row)
        out[1][labels[row]] += weight_of(weights, row) * min(costs[row], cap)


@serial
def draw_in_each(
    labels: Indices, costs: Doubles, cap: float, weights: Doubles, marks: Doubles, out: Counts
) -> None:
    """In each cluster, the row at which the running mass passes its mark; or else its last."""
    for row in range(len(labels)):
        label, weight = labels[row], weight_of(weights, row)
        out[label] += (row - out[label]) * ((marks[label] >= 0) & (weight > 0))
        marks[label] -= weight * min(costs[row], cap)


@serial
def draw_mixed(
    labels: Indices,
    costs: Doubles,
    cap: float,
    weights: Doubles,
    scale: float,
    shares: Doubles,
    marks: Doubles,
    rows: Counts,
    chances: Doubles,
) -> int:
    """A row's chance is its weight times the sum of its scaled cost and its cluster's share.

    For each of the rising marks, give the row at which the running chance passes it, and that
    row's chance. Return how many marks were passed.
    """
    total, count = 0.0, 0
    for row in range(len(labels)):
        weight = weight_of(weights, row)  # first, as a row without any may have a vast cost
        chance = weight * min(costs[row], cap) * scale + weight * shares[labels[row]]
        total += chance
        while count < len(marks) and marks[count] < total:
            rows[count], chances[count] = row, chance
            count += 1
    return count
