"""Picks how to assign, from the shape of the problem. No choice here can change a label."""

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..kernels import screen
from ..kernels.arrays import BATCH, CHUNK
from ..kernels.bounds import FIELDS, Groups
from ..simd.cpu import LARGEST_BYTE
from .space import Space

_SCREENED = 48  # centres


def wants_screen(space: Space, n: int, k: int) -> bool:
    """The screen pays once a row meets enough centres, in enough columns, to repay its packing."""
    is_possible = space.degree == 2 and LARGEST_BYTE > 0 and space.width <= screen.WIDEST
    return is_possible and n >= 256 and space.width >= 32 and k >= _SCREENED


def surveys_neighbours(space: Space, n: int, k: int) -> bool:
    """All distances between centres must be cheap beside a pass over the rows."""
    return (
        n >= 4096 and k * k * (space.width + 60) * (8 if space.compiled.obstacle else 1) <= 100 * n
    )


def screen_pays(duels: int, distances: int) -> bool:
    """One byte is too coarse for some data, such as tight clusters inside far wider ones."""
    return duels < distances // 6


def group_count(space: Space, n: int, pieces: int, k: int, screens: bool) -> int:
    """More groups prune better, but each costs a bound for every row on every pass."""
    size = space.dtype.itemsize
    # Bounds get this much of the memory allowed: 128 bytes a row, or a quarter of the data.
    affordable = (max(128, space.width * size // 4) * 7 // 8 - 40) // size
    if pieces > 1:  # each has its bounds padded to a whole batch
        affordable = affordable * n // (n + BATCH * pieces)
    effort = (space.width + 3) * size * (1 if space.compiled.obstacle is None else 8)
    if space.width * size >= 2048 and k <= min(_SCREENED - 1, CHUNK, affordable) and n >= 256:
        return k  # long rows take longer to fetch than to measure, so few must stay in doubt
    if n * k < 1 << 18 or k * effort < 12_000:
        return 1
    # A visit to a group has a fixed price, which its distances must outweigh.
    members = min(4096 // (space.width + 16) if screens else 3000 // effort, k // 4)
    return max(1, min(affordable, k // max(16, members)))


@functools.lru_cache(maxsize=64)
def _in_order(k: int, count: int) -> tuple[NDArray[np.int32], ...]:
    order = np.arange(k, dtype=np.int32)
    return order, np.arange(0, k + 1, k // count, dtype=np.int32), order // np.int32(k // count)


def make_groups(centers: NDArray[Any], count: int) -> Groups:
    k = len(centers)
    if count in (1, k):
        order, edges, group = _in_order(k, count)
    else:
        members = _neighbours(centers.astype(np.float64), np.arange(k), count)
        sizes = [len(numbers) for numbers in members]
        order = np.concatenate(members).astype(np.int32)
        edges = np.cumsum([0, *sizes], dtype=np.int32)
        group = np.repeat(np.arange(count, dtype=np.int32), sizes)[np.argsort(order)]
    return Groups(
        order, edges, group, np.zeros((k, FIELDS), centers.dtype), np.zeros(count, centers.dtype)
    )


def _neighbours(centers: NDArray[Any], numbers: NDArray[Any], count: int) -> list[NDArray[Any]]:
    """Halve the centres across their principal axis until there are `count` groups.

    `einsum` keeps BLAS asleep: its threads would spin against the kernels' own.
    """
    if count == 1:
        return [numbers]
    points = centers[numbers]
    points -= points.mean(axis=0)
    points /= max(points.max(), -points.min()) or 1
    along = np.einsum("ij,j", points, points[np.einsum("ij,ij->i", points, points).argmax()])
    for _ in range(2):
        along = np.einsum("ij,j", points, np.einsum("ij,i", points, along))
    numbers, half = numbers[np.argsort(along)], count // 2
    cut = (len(numbers) * half // count + 2) // 4 * 4  # tiles take centres four at a time
    return _neighbours(centers, numbers[:cut], half) + _neighbours(
        centers, numbers[cut:], count - half
    )
