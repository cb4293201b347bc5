"""Refuses values that are not numbers, or whose costs the working type cannot hold."""

import numpy as np

from ..aliases import Doubles, Points, Values
from ..compiler.threads import Threads
from ..errors import PluginError
from ..kernels.arrays import tasks_for
from ..kernels.scan import SCAN_BLOCK, scan
from .inputs import require_finite
from .space import Space


def scan_values(space: Space, values: Points, threads: Threads) -> tuple[bool, Doubles]:
    """Whether the values are plainly safe, and a summary that any change to them would alter."""
    summary = np.empty((tasks_for(values.size, SCAN_BLOCK), 2))
    space.kernels[scan](
        len(summary), threads.for_work(4 * values.size), values.ravel(), space.has_gaps, summary
    )
    largest = summary.item(0) if len(summary) == 1 else summary[:, 0].max(initial=0)
    return largest < space.safe_magnitude, summary


def locate_bad_value(
    space: Space, name: str, rows: Values, points: Points, first_row: int, origin: Points | float
) -> None:
    """Raise for the first bad value in rows that the scan doubted. A mere offset is fine."""
    require_finite(name, rows, first_row, has_gaps=space.has_gaps)
    with np.errstate(all="ignore"):
        gaps = (np.fmax if space.has_gaps else np.maximum).reduce(
            abs(points - origin), axis=1, initial=0
        )
    row = int(np.argmin(gaps < space.safe_magnitude))
    if gaps[row] < space.safe_magnitude:
        return
    size = np.nanmax(np.abs(np.r_[rows[row], space.example[0]]))
    if space.metric.prepare and np.isnan(gaps[row]):
        raise PluginError(
            f"prepare of metric {space.metric.name!r} gave NaN for {name} row {first_row + row}, "
            f"among values of magnitude {size:.3g}"
        )
    raise ValueError(
        f"{name} has values of magnitude {size:.3g} (see row {first_row + row}), so its costs "
        f"overflow {space.dtype}; {remedy(space)}"
    )


def remedy(space: Space) -> str:
    return "rescale it" + (" or convert it to float64" if space.dtype == np.float32 else "")
