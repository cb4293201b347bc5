"""Turns stored rows into points in compiled code, where only their type or their scale differs."""

import numpy as np

from ..aliases import Doubles, Points, Values
from ..compiler.threads import Threads
from ..kernels.arrays import tasks_for
from ..kernels.converting import TASK_VALUES, reader_of
from .space import Space


class Converter:
    """It gives the bits that `Space.embed` does, but checks nothing.

    NaN and infinity stay what they are, so the scan of the points finds them.
    """

    def __init__(self, scaling: Doubles | None, width: int, threads: Threads) -> None:
        rows = max(TASK_VALUES // width, 1)
        self._step, self._threads = rows * width, threads
        self._scaling = np.empty((0, 0)) if scaling is None else np.tile(scaling, rows)

    @staticmethod
    def suits(space: Space, piece: Values) -> bool:
        metric, kind = space.metric, piece.dtype
        is_simple = not (metric.prepare or metric.domain) and space.order is None
        is_native = piece.flags.c_contiguous and kind.isnative and kind.itemsize <= 8
        return is_simple and is_native and kind.kind in "iuf" and space.unobserved is None

    def write(self, rows: Values, out: Points) -> Points:
        kernel = reader_of(rows.dtype, out.dtype)
        tasks, team = tasks_for(out.size, self._step), self._threads.for_work(16 * out.size)
        raw = np.asarray(rows).reshape(-1).view(np.uint8)
        kernel(tasks, team, raw, self._step, self._scaling, out.reshape(-1))
        return out
