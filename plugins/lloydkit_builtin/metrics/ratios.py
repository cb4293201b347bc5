"""Differences relative to the values' own size, as for counts of species. Both keep the medoid."""

import lloydkit as lk

from .floats import Floats


def _relative_gap(x: float, c: float) -> float:
    return abs(x - c) / (abs(x) + abs(c)) if x != c else 0.0


canberra = lk.Metric(term=_relative_gap, triangle=True, scalable=False)


def _share_apart(x: Floats, c: Floats) -> float:
    apart = together = 0.0
    for j in range(len(x)):
        apart += abs(x[j] - c[j])
        together += abs(x[j] + c[j])
    return apart / together if apart else 0.0  # two empty rows are alike


braycurtis = lk.Metric(distance=_share_apart, scalable=False)
