"""Dynamic time warping (Sakoe and Chiba, 1978), with DBA as its centre (Petitjean et al., 2011).

A row has the shape (time, channels). The cost is the least sum of squared differences along a path.
"""

import math
import numbers

import numpy as np

import lloydkit as lk

from .floats import Floats

_DIAGONAL, _UP, _LEFT = 0.0, 1.0, 2.0


def _gap(first: Floats, second: Floats) -> float:
    total = (first[0] - second[0]) ** 2
    for channel in range(1, len(first)):
        total += (first[channel] - second[channel]) ** 2
    return total


def _warped_distance(x: Floats, c: Floats, window: float) -> float:
    """`row[j + 1]` is the cost of the best path to (i, j), and `above` is the row of i - 1."""
    length, radius = len(x), int(min(window, len(x)))
    above, row = np.full(length + 1, np.inf), np.full(length + 1, np.inf)
    above[0] = 0.0
    for i in range(length):
        first = max(i - radius, 0)
        row[first] = left = np.inf
        now, diagonal = x[i], above[first]
        for j in range(first, min(i + radius + 1, length)):
            up = above[j + 1]
            left = _gap(now, c[j]) + min(diagonal, up, left)
            row[j + 1], diagonal = left, up
        above, row = row, above
    return math.sqrt(above[length])


def _warped_onto(x: Floats, c: Floats, window: float) -> tuple[Floats, Floats]:
    """For each time of the centre, the sum and the number of the row's values that match it.

    The path is followed back by a sweep over the band, as an index may not depend on the values if
    this is to run as SIMD. `came_from[i, j - first]` says how the best path reached (i, j).
    """
    length, radius = len(x), int(min(window, len(x)))
    came_from = np.empty((length, min(2 * radius + 1, length)), np.float32)
    above, row = np.full(length + 1, np.inf), np.full(length + 1, np.inf)
    above[0] = 0.0
    for i in range(length):
        first = max(i - radius, 0)
        row[first] = left = np.inf
        now, diagonal = x[i], above[first]
        for j in range(first, min(i + radius + 1, length)):
            up = above[j + 1]
            straight = min(up, left)
            way = _UP if up <= left else _LEFT
            came_from[i, j - first] = _DIAGONAL if diagonal <= straight else way
            left = _gap(now, c[j]) + min(diagonal, straight)
            row[j + 1], diagonal = left, up
        above, row = row, above

    sums, counts = np.zeros(x.shape), np.zeros((length, 1))
    path = length - 1  # the centre's time at which the path enters this row
    for i in range(length - 1, -1, -1):
        first, here = max(i - radius, 0), path
        for j in range(min(i + radius, length - 1), first - 1, -1):
            if here == j:
                for channel in range(x.shape[1]):
                    sums[j, channel] += x[i, channel]
                counts[j, 0] += 1.0
                way = came_from[i, j - first]
                path = j - int(way != _UP)
                here = j - 1 if way == _LEFT else -1
    return sums, counts


def dtw(*, window: int | None = None) -> lk.Metric:
    """`window` is the Sakoe-Chiba radius: the most steps that two matched times may be apart."""
    if window is not None and (not isinstance(window, numbers.Integral) or window < 0):
        raise ValueError(f"window must be a whole number of steps or None, not {window!r}")
    return lk.Metric(
        distance=_warped_distance,
        pull=_warped_onto,
        params={"window": math.inf if window is None else window},
        power=2,
        shape=(None, None),
    )
