"""Refuses values that are not numbers, or whose costs the working type cannot hold."""

import math
import zlib
from typing import Any

import numpy as np

from ..compiler.threads import Threads
from ..errors import PluginError
from ..kernels.arrays import Rows, tasks_for
from ..kernels.scan import SCAN_BLOCK, scan
from .inputs import require_finite
from .space import Space, limits


def survey(space: Space, rows: Rows, threads: Threads, checksum: int) -> tuple[bool, int]:
    """Whether the values are plainly safe, and a checksum that goes on from the one given."""
    values = rows.values.ravel()
    out = np.empty((tasks_for(values.size, SCAN_BLOCK), 2))
    space.kernels[scan](len(out), threads.for_work(4 * values.size), values, out)
    largest = out.item(0) if len(out) == 1 else out[:, 0].max(initial=0)
    for part in (out, rows.columns, rows.starts) if len(rows.starts) else (out,):
        checksum = zlib.crc32(part.data, checksum)
    return largest < space.safe_magnitude, checksum


def diagnose(space: Space, name: str, rows: Any, points: Any, first_row: int, origin: Any) -> None:
    """Raise for the first bad value in rows that `survey` doubted. A mere offset is fine."""
    require_finite(name, rows, first_row)
    with np.errstate(all="ignore"):
        gaps = abs(points - origin).max(axis=1)
    row = int(np.argmin(gaps < space.safe_magnitude))
    if gaps[row] < space.safe_magnitude:
        return
    if space.metric.prepare and np.isnan(gaps[row]):
        message = (
            f"prepare of metric {space.metric.name!r} gave NaN for {name} row {first_row + row}"
        )
        raise PluginError(message)
    size = max(abs(rows[row]).max(), abs(space.example).max())
    raise ValueError(
        f"{name} has values of magnitude {size:.3g} (see row {first_row + row}), so its costs "
        f"overflow {space.dtype}; {_remedy(space)}"
    )


def _remedy(space: Space) -> str:
    return "rescale it" + (" or convert it to float64" if space.dtype == np.float32 else "")


def check_outcome(table: Any, centers: Any, labels: Any, cost: float) -> None:
    """Refuse a result whose total overflowed, or whose costs were too small to tell rows apart."""
    if not math.isfinite(cost):
        raise ValueError(
            f"the cost under metric {table.space.metric.name!r} is infinite: a distance is, or the "
            "magnitude of X or of the weights overflows float64"
        )
    epsilon, tiny, _ = limits(table.space.dtype)
    if cost <= table.total_weight * tiny / epsilon:
        table.each(_check_underflow, centers, labels)


def _check_underflow(table: Any, centers: Any, labels: Any) -> None:
    space, (epsilon, tiny, _) = table.space, limits(table.space.dtype)
    rows = np.flatnonzero((labels >= 0) & (table.all_weights > 0))
    size = 1 + (1 << 18) // space.width
    for start in range(0, len(rows), size):
        points = table.points(rows[start : start + size])
        gaps = abs(points - centers[labels[rows[start : start + size]]])
        gap = float(gaps[gaps > 8 * epsilon * abs(points)].max(initial=0))
        if 0 < gap < (tiny / epsilon) ** (1 / space.growth):
            raise ValueError(
                f"the rows of X differ by a magnitude of only {gap:.3g}, so their costs underflow "
                f"{space.dtype}; {_remedy(space)}"
            )
