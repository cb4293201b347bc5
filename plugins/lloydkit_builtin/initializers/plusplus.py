"""Greedy k-means++ (Arthur and Vassilvitskii, "The advantages of careful seeding", 2007)."""

import math

import numpy as np
from numpy.typing import NDArray

import lloydkit as lk

# The default contest of the race sets these; "many" sets those of the tree.
TREE_LEAST_CENTERS = 1024
SEEDING_ROWS, SEEDING_ROWS_PER_CENTER = 4096, 16  # the sample from which seeds are drawn
SETTLING_ROWS, SETTLING_ROWS_PER_CENTER = 8192, 256  # that on which they then settle
SETTLING_LEAST_ROWS_PER_CENTER, SETTLING_ITERATIONS = 64, 40
ROUGH_CENTERS = 64  # the most that guide a sample


def kmeans_plusplus(
    data: lk.Data, k: int, rng: np.random.Generator, *, trials: int | None = None
) -> NDArray[np.number]:
    """Each centre is the best of `trials` rows drawn in proportion to their cost.

    Large data is seeded on a weighted sample. Rough centres guide that sample through one pass
    over all the rows, so it holds even a tiny far cluster. If the sample is large enough for it,
    the seeds then settle on it by Lloyd's iteration, which saves passes over all the rows.

    Its time grows with k squared, so from 1,024 centres it hands over to `tree`, unless `trials` is
    given.
    """
    if trials is not None and trials < 1:
        raise ValueError(f"trials must be at least 1, not {trials}")
    if k >= TREE_LEAST_CENTERS and trials is None:
        return tree(data, k, rng)
    # In many columns all candidates are about as good, and each is dear.
    trials = trials or max(4, int((4 + 2 * math.log(k)) * min(1, 128 / data.shape[1])))
    n, size = data.shape[0], max(SEEDING_ROWS, SEEDING_ROWS_PER_CENTER * k)
    if n <= 3 * size:
        return _grow(data, k, rng, trials)
    larger = max(size, min(n // 8, SETTLING_ROWS + SETTLING_ROWS_PER_CENTER * k))
    rough = _grow(data.sample(size // 4, rng), min(k, ROUGH_CENTERS), rng, 4)
    sample = data.sample(larger, rng, guide=rough)
    centers = _grow(
        sample.sample(size, rng, guide=rough) if larger > 2 * size else sample, k, rng, trials
    )
    if larger < SETTLING_LEAST_ROWS_PER_CENTER * k:
        return centers
    return sample.improve(centers, SETTLING_ITERATIONS)


def tree(
    data: lk.Data, k: int, rng: np.random.Generator, *, leaves: int | None = None
) -> NDArray[np.number]:
    """Cluster coarsely, and then inside each cluster, with about `leaves` centres in each.

    Fewer clusters cut through fewer real ones, but each is a task for one thread.
    """
    leaves = min(max(k // 32, 32), 128) if leaves is None else leaves
    if leaves < 2:
        raise ValueError(f"leaves must be at least 2, not {leaves}")
    coarse = kmeans_plusplus(data, math.ceil(k / leaves), rng)
    size = SETTLING_ROWS + SETTLING_ROWS_PER_CENTER * k
    if data.shape[0] <= 2 * size:
        return data.divide(coarse, k, rng)
    sample = data.sample(size, rng, guide=coarse)
    return sample.improve(sample.divide(coarse, k, rng), SETTLING_ITERATIONS)


def _grow(data: lk.Data, k: int, rng: np.random.Generator, trials: int) -> NDArray[np.number]:
    # A pass holds the cost from every row to every candidate: about a million at most.
    cover, most = data.cover(), max(1, min(8, 2**20 // (data.shape[0] * trials)))
    cover.add(cover.draw(1, rng))
    cover.extend(min(k, 16) - 1, trials, rng)
    while len(cover) < k:
        # Once there are many centres, one more changes few costs, so several share one pass.
        count = min(1 + len(cover) // 16, most, k - len(cover))
        cover.add(cover.draw((count, trials), rng))
    return cover.centers()
