"""The initialisers of a few lines. Where fewer than k rows have weight, rows repeat."""

import numpy as np
from numpy.typing import NDArray

import lloydkit as lk


def first_rows(data: lk.Data, k: int, rng: np.random.Generator) -> NDArray[np.number]:
    """The first k rows of positive weight."""
    count = k
    while count < data.shape[0] and np.count_nonzero(data.weights[:count]) < k:
        count *= 2
    return data.rows(np.resize(np.flatnonzero(data.weights[:count]), k))


def random_rows(data: lk.Data, k: int, rng: np.random.Generator) -> NDArray[np.number]:
    """k different rows, drawn by weight."""
    weights = data.weights
    shares = None if weights.min() == weights.max() else weights / weights.sum()
    count = k if shares is None else min(k, int(np.count_nonzero(shares)))
    return data.rows(np.resize(rng.choice(len(weights), count, replace=False, p=shares), k))


def in_bounds(data: lk.Data, k: int, rng: np.random.Generator) -> NDArray[np.number]:
    """Uniform in the bounding box of the data."""
    low, high = data.bounds()
    return rng.uniform(low, high, size=(k, data.shape[1]))


def farthest(data: lk.Data, k: int, rng: np.random.Generator) -> NDArray[np.number]:
    """A random row, then each time the row farthest from those chosen (Gonzalez, 1985)."""
    cover = data.cover()
    cover.add(cover.draw(1, rng))
    while len(cover) < k:
        cover.add(cover.farthest())
    return cover.centers()
