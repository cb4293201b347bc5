"""k-means|| (Bahmani, Moseley, Vattani, Kumar and Vassilvitskii, "Scalable k-means++", 2012)."""

import numpy as np
from numpy.typing import NDArray

import lloydkit as lk

from .plusplus import kmeans_plusplus


def kmeans_parallel(
    data: lk.Data, k: int, rng: np.random.Generator, *, rounds: int = 5, oversampling: float = 2.0
) -> NDArray[np.number]:
    """Draw `oversampling * k` rows by cost in each of a few passes, then seed on those."""
    if rounds < 1 or oversampling <= 0:
        raise ValueError("rounds must be at least 1, and oversampling must be positive")
    count = max(round(oversampling * k), -(-k // rounds))
    candidates = data.draw(1, rng)
    for _ in range(rounds):
        candidates = np.union1d(candidates, data.draw(count, rng, data.rows(candidates)))
    weights = data.cluster_weights(data.rows(candidates))
    return kmeans_plusplus(data.subset(candidates, weights), k, rng)
