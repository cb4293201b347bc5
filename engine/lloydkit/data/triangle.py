"""The triangle inequality: how far rounding may break it, and checks of a metric's claim to it.

Reach is the root of the cost that obeys the inequality.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import PluginError
from ..kernels import sparse
from ..kernels.bounds import Reach
from .space import Space, limits

_ROWS = 16  # whose every triple is tried before a fit


def _claimed_exponent(space: Space) -> float:
    return float(space.metric.power * (2 if space.metric.triangle == "sqrt" else 1))


def is_only_claimed(space: Space) -> bool:
    """A fold of abs(x - c) ** p is known to obey it in the p-th root; anything else may not."""
    is_proven = space.degree or space.compiled.term_degree == _claimed_exponent(space)
    return bool(space.metric.triangle) and not is_proven


def reach_of(space: Space, centers: NDArray[Any]) -> Reach:
    epsilon, tiny, largest = limits(space.dtype)
    exponent = float(space.degree or _claimed_exponent(space))
    margin = max((space.width + 16) * epsilon / min(exponent, 1), sparse.PRECISION)
    slack = (space.width * tiny) ** min(1 / exponent, 1)
    if space.degree is None:
        # Its own arithmetic may cancel. Allow for half the digits of the centres' spread, and for
        # what it makes of the distance from a point to itself.
        margin += epsilon**0.5
        to_self, to_next = (space.paired(centers, np.roll(centers, by, axis=0)) for by in (0, 1))
        spread = float(np.median(to_next)) ** (1 / exponent)
        floor = 2 * epsilon if space.metric.triangle == "sqrt" else 0  # as in 1 - cos
        slack += epsilon**0.5 * spread + 4 * max(float(to_self.max()), floor) ** (1 / exponent)
    return Reach(exponent, margin, slack, (largest / 4) ** min(1 / exponent, 1))


def _rounding(space: Space, points: NDArray[Any], centers: NDArray[Any], largest: float) -> float:
    """How far off a reach of up to `largest` may be, from rounding alone."""
    reach, epsilon = reach_of(space, centers), limits(space.dtype)[0]
    try:  # large values under a short period, say, leave few digits in the result
        blur = space.paired(points, points * space.dtype.type(1 - 16 * epsilon)).max()
    except PluginError:
        blur = 0.0
    blur = min(blur ** (1 / reach.exponent), largest / 8)  # a metric that jumps is not all blur
    return 4 * (reach.margin * largest + reach.slack) + blur


def show(values: Any) -> str:
    text = np.array2string(np.asarray(values), separator=", ", max_line_width=10**6, threshold=64)
    return text.replace("\n", "")


def counterexample(
    table: Any, rows: NDArray[np.intp], tolerance: float | None = None
) -> str | None:
    """Words for a pair or a triple among these rows that refutes the claim, if there is one."""
    space, points = table.space, table.points(rows)
    reach = space.between(points, points).T.astype(np.float64) ** (1 / _claimed_exponent(space))
    largest = float(np.max(reach, where=np.isfinite(reach), initial=0))
    detours = reach[:, :, None] + reach[None]
    with np.errstate(invalid="ignore"):
        uneven, shortcut = np.fmax(reach - reach.T, 0), np.fmax(reach[:, None] - detours, 0)
    if (worst := max(uneven.max(), shortcut.max())) <= 1e-9 * largest:
        return None
    slack = _rounding(space, points, points, largest) if tolerance is None else tolerance * largest
    if worst <= slack:
        return None
    given = [show(row) for row in table.source.take(rows).astype(np.float64)]
    noun = "the root of the distance" if space.metric.triangle == "sqrt" else "the distance"
    claim = f"triangle={space.metric.triangle!r} is false: {noun} from"
    if uneven.max() > slack:
        a, b = np.unravel_index(uneven.argmax(), uneven.shape)
        there, back = reach[a, b], reach[b, a]
        return f"{claim} {given[a]} to {given[b]} is {there:g}, but back it is {back:g}"
    a, b, c = np.unravel_index(shortcut.argmax(), shortcut.shape)
    return (
        f"{claim} {given[a]} to {given[c]} is {reach[a, c]:g}, but by way of {given[b]} it is "
        f"{detours[a, b, c]:g}"
    )


def _refuse(space: Space, finding: str) -> PluginError:
    return PluginError(f"{finding}; declare triangle=False for metric {space.metric.name!r}")


def require_triangle(table: Any) -> None:
    """Try the claim on a few rows, before any work rests on it."""
    if is_only_claimed(table.space):
        count = min(_ROWS, table.n)
        if finding := counterexample(table, np.arange(count) * table.n // count):
            raise _refuse(table.space, finding)


def require_same_labels(table: Any, centers: NDArray[Any], pruned: Any, exact: Any) -> None:
    """Pruning may have missed a centre only if that is nearer by no more than rounding."""
    rows = np.flatnonzero(pruned != exact)[:1024]
    if not len(rows):
        return
    space, points = table.space, table.points(rows)
    kept, nearest = (
        space.paired(points, centers[labels[rows]]) ** (1 / _claimed_exponent(space))
        for labels in (pruned, exact)
    )
    at = int(np.argmax(kept - nearest))
    if kept[at] - nearest[at] > _rounding(space, points, centers, float(nearest.max()) * 4):
        raise _refuse(
            space,
            f"triangle={space.metric.triangle!r} is false: it ruled out a centre at "
            f"{nearest[at]:g} from row {rows[at]}, in favour of one at {kept[at]:g}",
        )
