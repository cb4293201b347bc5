"""Other numbers for the same clusters."""

import functools

import numpy as np

from ..aliases import Labels, Points, RowNumbers
from ..data.space import Space


def as_permutation(order: object, k: int) -> RowNumbers:
    numbers = np.asarray(order)
    if numbers.dtype.kind not in "iu" or numbers.shape != (k,) or sorted(numbers) != [*range(k)]:
        raise ValueError(
            f'order must be "size", "center" or each of 0 to {k - 1} once, not {order!r:.60}'
        )
    return numbers.astype(np.intp)


def relabelled(labels: Labels, numbers: Labels) -> Labels:
    """Label j becomes `numbers[j]`, and -1 stays. The labels may be a Dask array."""
    lookup = functools.partial(np.take, np.append(numbers, -1).astype(np.int32))
    if hasattr(labels, "map_blocks"):
        return labels.map_blocks(lookup, meta=np.empty(0, np.int32))
    return lookup(labels)


def paired_with(space: Space, points: Points, reference: Points) -> RowNumbers:
    """The order that puts each centre at its partner's place, for the least total distance."""
    from scipy.optimize import linear_sum_assignment  # slow to import

    apart = space.between(reference, points, as_distances=True).T.astype(np.float64)
    ceiling = (np.max(apart, where=np.isfinite(apart), initial=0) or 1) * 2 * len(points)
    paired = linear_sum_assignment(np.minimum(apart, ceiling))[1]
    return np.concatenate([paired, np.setdiff1d(np.arange(len(points)), paired)])
