"""Greedy k-means++ (Arthur and Vassilvitskii, "The advantages of careful seeding", 2007)."""

import math
from typing import Any

import numpy as np

import lloydkit as lk


def kmeans_plusplus(
    data: lk.Data, k: int, rng: np.random.Generator, *, trials: int | None = None
) -> Any:
    """Each centre is the best of `trials` rows drawn in proportion to their cost.

    Large data is seeded on a weighted sample. Rough centres guide that sample through one pass
    over all the rows, so it holds even a tiny far cluster.
    """
    if trials is not None and trials < 1:
        raise ValueError(f"trials must be at least 1, not {trials}")
    size = max(4096, 8 * k)
    if data.shape[0] > 3 * size:
        rough = _grow(data.sample(size // 4, rng), min(k, 64), rng, 4)
        data = data.sample(size, rng, guide=rough)
    return _grow(data, k, rng, trials or 2 + int(math.log(k)))


def _grow(data: lk.Data, k: int, rng: np.random.Generator, trials: int) -> Any:
    cover = data.cover()
    cover.add(cover.draw(1, rng))
    while len(cover) < k:
        # Once there are many centres, one more changes few costs, so several share one pass.
        count = min(1 + len(cover) // 16, 8, k - len(cover))
        cover.add(cover.draw((count, trials), rng))
    return cover.centers()
