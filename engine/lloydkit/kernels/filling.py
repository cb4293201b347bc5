"""Fills each gap of some rows from the nearest donor that has a value there."""

import numpy as np

from ..compiler.kernel import serial
from .arrays import Counts, Matrix


@serial
def fill_from_nearest(
    points: Matrix, rows: Counts, costs: Matrix, donors: Matrix, filled: Matrix
) -> None:
    """`costs` is of shape (donors, rows). Where no donor has a value, `filled` gives one."""
    for i in range(len(rows)):
        row = points[rows[i]]
        for j in range(len(row)):
            if row[j] != row[j]:
                best, least = 0, np.inf
                for donor in range(len(donors)):
                    if costs[donor][i] <= least and donors[donor][j] == donors[donor][j]:
                        best, least = donor, costs[donor][i]
                row[j] = filled[best][j]
