"""A model as a function for the user's own Numba code."""

import contextlib
import ctypes
from collections.abc import Callable

import numpy as np

from ..aliases import Doubles, Labels, Points, Values
from ..compiler.row_tracing import trace_row
from ..data.interpreted import CALLBACK
from ..data.shapes import for_functions
from ..data.space import Space
from ..errors import UnsupportedError
from ..kernels.arrays import Operands, Rows, aligned_copy
from ..kernels.one_row import Codebook, label_row, labeller, prepare_routine


class _PinnedModel:
    def __init__(
        self,
        space: Space,
        points: Points,
        prices: Doubles | None,
        tie_order: Labels | None,
        farthest: float,
    ) -> None:
        self._arguments, self._space = (space, points, prices, tie_order, farthest), space
        self._callback = CALLBACK(self._prepare_in_python)
        numbers = np.arange(len(points)) if tie_order is None else tie_order
        order = np.arange(space.n_columns) if space.order is None else space.order
        self.kind = space.kernels.numba_type(Codebook)
        self.value = Codebook(
            label_row=space.kernels[label_row],
            operands=Operands(space.routines, Rows(points[:0]), aligned_copy(points[numbers])),
            numbers=numbers.astype(np.int32),
            prices=np.zeros(len(points)) if prices is None else prices[numbers],
            order=order.astype(np.int64),
            scaling=np.ascontiguousarray(_scaling(space)[:, order]),
            prepare=_recorded_prepare(space, points),
            prepare_in_python=(ctypes.cast(self._callback, ctypes.c_void_p).value or 0)
            if space.metric.prepare
            else 0,
            has_gaps=int(space.has_gaps),
            by_pairs=int(space.metric.distance is not None),
            farthest=float(farthest),
        )

    def _prepare_in_python(self, given: int, out: int) -> float:
        space = self._space
        row, point = (
            np.ctypeslib.as_array((ctypes.c_double * size).from_address(address))
            for address, size in ((given, space.n_columns), (out, space.width))
        )
        try:
            with np.errstate(all="ignore"):
                point[:] = space.mapped("prepare", row[None].copy())[0]
        except Exception:  # it cannot cross compiled code, so the row gets no label
            return 0.0
        return 1.0

    def __reduce__(self) -> tuple[type["_PinnedModel"], tuple[object, ...]]:
        return _PinnedModel, self._arguments


def _scaling(space: Space) -> Doubles:
    if space.scaling is None and space.unobserved is None:
        return np.empty((0, space.n_columns))
    scaling = (
        np.repeat([[0.0], [1.0]], space.n_columns, axis=1)
        if space.scaling is None
        else space.scaling
    )
    return scaling if space.unobserved is None else np.where(space.unobserved, np.nan, scaling)


def _recorded_prepare(space: Space, points: Points) -> int:
    """0 if it cannot be recorded. A centre is the example, so that the usual branches are taken."""
    metric = space.metric
    if (prepare := metric.prepare) is None:
        return 0
    example = space.mapped("restore", points[:1].astype(np.float64))
    record = trace_row(
        lambda row: prepare(for_functions(metric, row), **metric._keywords("prepare")), example
    )
    return prepare_routine(*record) if record else 0


def labelling_function(
    space: Space, points: Points, prices: Doubles | None, tie_order: Labels | None, farthest: float
) -> Callable[[Values], int]:
    if space.layout.ignores_missing and not space.has_gaps:
        with contextlib.suppress(UnsupportedError):  # then a row with gaps gets no label
            space = space.with_gaps("rows")
    return labeller(
        _PinnedModel(space, points, prices, tie_order, farthest), space.n_columns, space.width
    )
