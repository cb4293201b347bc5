"""Puts the centres in the groups that share a lower bound."""

import functools

import numpy as np

from ..aliases import Doubles, FloatType, Labels, Points, RowNumbers
from ..kernels.bounds import FIELDS, Groups


def _groups(order: Labels, edges: Labels, group: Labels, dtype: FloatType) -> Groups:
    moves, drifts = np.zeros((len(order), FIELDS), dtype), np.zeros(len(edges) - 1, dtype)
    return Groups(order, edges, group, moves, drifts)


@functools.lru_cache(maxsize=64)
def _in_order(k: int, size: int) -> tuple[Labels, Labels, Labels]:
    order = np.arange(k, dtype=np.int32)
    return order, np.arange(0, k + 1, size, dtype=np.int32), order // np.int32(size)


def in_one_group(k: int, dtype: FloatType) -> Groups:
    return _groups(*_in_order(k, k), dtype)


def each_alone(k: int, dtype: FloatType) -> Groups:
    return _groups(*_in_order(k, 1), dtype)


def by_nearness(centers: Points, count: int) -> Groups:
    if count == 1:
        return in_one_group(len(centers), centers.dtype)
    members = _halve(centers.astype(np.float64), np.arange(len(centers)), count)
    sizes = [len(numbers) for numbers in members]
    order = np.concatenate(members).astype(np.int32)
    edges = np.cumsum([0, *sizes], dtype=np.int32)
    group = np.repeat(np.arange(count, dtype=np.int32), sizes)[np.argsort(order)]
    return _groups(order, edges, group, centers.dtype)


def _halve(centers: Doubles, numbers: RowNumbers, count: int) -> list[RowNumbers]:
    """Cut the centres across their principal axis until there are `count` groups.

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
    return _halve(centers, numbers[:cut], half) + _halve(centers, numbers[cut:], count - half)
