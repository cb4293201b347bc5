"""Picks rows by weight, at given or evenly spread places along the running total."""

import math

import numpy as np

from ..aliases import Doubles, Points, RowNumbers

_GOLDEN = (5**0.5 - 1) / 2


def spread_evenly(count: int) -> Doubles:
    """Numbers in [0, 1) that leave no wide gap, and fall in with no period in the rows."""
    return np.mod(np.arange(1.0, count + 1) * _GOLDEN, 1)


def rows_at(cumulative: Doubles, places: Doubles) -> RowNumbers:
    return cumulative.searchsorted(places * math.nextafter(cumulative[-1], 0), "right")


def draw(masses: Points, places: Doubles) -> RowNumbers:
    """One row for each number in [0, 1), in proportion to the masses; never one of zero mass."""
    return rows_at(masses.cumsum(dtype=np.float64), places)


def strata(size: int, rng: np.random.Generator) -> Doubles:
    """One random number in each of `size` equal parts of [0, 1)."""
    return (np.arange(size) + rng.random(size)) / size


def with_weights(
    drawn: RowNumbers, chances: Doubles, size: int, weights: Doubles | None
) -> tuple[RowNumbers, Doubles]:
    """The distinct rows among `size` rising draws, with weights that make them stand for all."""
    firsts = np.flatnonzero(np.diff(drawn, prepend=-1))
    rows, stands_for = drawn[firsts], np.add.reduceat(1 / (size * chances), firsts)
    return rows, stands_for if weights is None else stands_for * weights[rows]


def is_whole(weights: Doubles | None, n: int, size: int) -> bool:
    """Whether a sample of this size is simply all the rows that have weight."""
    return size >= n or (weights is not None and not weights.any())


def sample_by_weight(
    weights: Doubles | None, n: int, size: int, rng: np.random.Generator
) -> tuple[RowNumbers, Doubles]:
    """About `size` distinct rows, and their new weights."""
    if is_whole(weights, n, size):
        rows = np.arange(n) if weights is None else np.flatnonzero(weights)
        return rows, np.ones(n) if weights is None else weights[rows]
    places = strata(size, rng)
    if weights is None:
        drawn = np.minimum((places * n).astype(np.intp), n - 1)
        return with_weights(drawn, np.full(size, 1 / n), size, None)
    drawn = draw(weights, places)
    return with_weights(drawn, weights[drawn] / weights.sum(), size, weights)
