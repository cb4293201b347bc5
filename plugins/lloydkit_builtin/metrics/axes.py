"""One minus the squared correlation, under which a row is the same as its negative."""

import numpy as np

import lloydkit as lk

from .angles import VARIES, standardised
from .floats import Floats


def _unexplained(x: Floats, c: Floats) -> float:
    """For unit vectors, (1 - r)(1 + r); in this form neither factor can cancel."""
    apart = opposed = 0.0
    for j in range(len(x)):
        apart += (x[j] - c[j]) * (x[j] - c[j])
        opposed += (x[j] + c[j]) * (x[j] + c[j])
    return apart * opposed / 4


def _power_step(x: Floats, c: Floats) -> tuple[Floats, float]:
    agreement = float(x @ c)
    return agreement * x, agreement * agreement


def _leading_eigenvector(points: Floats, weights: Floats) -> Floats:
    """From the smaller of the two products of the rows; its largest value is made positive."""
    rows = points * np.sqrt(weights)[:, None]
    if len(rows) < rows.shape[1]:
        vector = np.linalg.eigh(rows @ rows.T)[1][:, -1] @ rows
    else:
        vector = np.linalg.eigh(rows.T @ rows)[1][:, -1]
    return vector * np.sign(vector[np.argmax(abs(vector))])


absolute_correlation = lk.Metric(
    distance=_unexplained,
    center=_leading_eigenvector,
    pull=_power_step,
    triangle="sqrt",  # the sine of the angle between two lines
    prepare=standardised,
    domain=VARIES,
)
