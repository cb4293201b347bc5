"""The triangle inequality: how far rounding may break it, and checks of a metric's claim to it.

Here a distance is the root of the cost that obeys the inequality.
"""

import numpy as np
from numpy.typing import ArrayLike

from ..aliases import Labels, Points, RowNumbers
from ..errors import PluginError
from ..kernels import sparse
from ..kernels.measure import RoundingMargin
from ..kernels.powers import power_routine
from ..thresholds import TRIANGLE_ROWS
from .space import Space
from .table import Table


def _claimed_exponent(space: Space) -> float:
    return float(space.metric.power * (2 if space.metric.triangle == "sqrt" else 1))


def is_only_claimed(space: Space) -> bool:
    """A fold of abs(x - c) ** p is known to obey it in the p-th root; anything else may not."""
    if space.degree or not space.can_prune:
        return False
    if space.compiled.counts_mismatches:  # so do counts of mismatches, and their roots
        return _claimed_exponent(space) < 1
    return space.compiled.term_degree != _claimed_exponent(space)


def rounding_margin(space: Space, centers: Points) -> RoundingMargin:
    epsilon, tiny, largest = space.floats
    exponent = float(space.degree or _claimed_exponent(space))
    relative = max((space.width + 16) * epsilon / min(exponent, 1), sparse.PRECISION)
    absolute = (space.width * tiny) ** min(1 / exponent, 1)
    if space.degree is None and not space.compiled.counts_mismatches:
        # Its own arithmetic may cancel. Allow for half the digits of the centres' spread, and for
        # what it makes of the distance from a point to itself.
        relative += epsilon**0.5
        to_self, to_next = (space.paired(centers, np.roll(centers, by, axis=0)) for by in (0, 1))
        spread = float(np.sort(to_next)[len(to_next) // 2]) ** (1 / exponent)
        floor = 2 * epsilon if space.metric.triangle == "sqrt" else 0  # as in 1 - cos
        absolute += epsilon**0.5 * spread + 4 * max(float(to_self.max()), floor) ** (1 / exponent)
    ceiling = (largest / 4) ** min(1 / exponent, 1)
    power = 0 if exponent in (1, 2) else power_routine(space.dtype)
    return RoundingMargin(exponent, relative, absolute, ceiling, power)


def _rounding_error(space: Space, points: Points, centers: Points, largest: float) -> float:
    """How far off a distance of up to `largest` may be, from rounding alone."""
    margin = rounding_margin(space, centers)
    try:  # large values under a short period, say, leave few digits in the result
        blur = space.paired(points, points * (1 - 16 * space.floats.epsilon)).max()
    except PluginError:
        blur = 0.0
    blur = min(blur ** (1 / margin.exponent), largest / 8)  # a metric that jumps is not all blur
    return 4 * (margin.relative * largest + margin.absolute) + blur


def show(values: ArrayLike) -> str:
    text = np.array2string(np.asarray(values), separator=", ", max_line_width=10**6, threshold=64)
    return text.replace("\n", "")


def counterexample(table: Table, rows: RowNumbers, tolerance: float | None = None) -> str | None:
    """Words for a pair or a triple among these rows that refutes the claim, if there is one."""
    space, points = table.space, table.points(rows)
    if space.has_gaps:  # the claim is for complete rows
        points = np.where(np.isnan(points), space.anchor, points)
    apart = space.between(points, points).T.astype(np.float64) ** (1 / _claimed_exponent(space))
    largest = float(np.max(apart, where=np.isfinite(apart), initial=0))
    detours = apart[:, :, None] + apart[None]
    with np.errstate(invalid="ignore"):
        uneven, shortcut = np.fmax(apart - apart.T, 0), np.fmax(apart[:, None] - detours, 0)
    if (worst := max(uneven.max(), shortcut.max())) <= 1e-9 * largest:
        return None
    slack = tolerance * largest if tolerance else _rounding_error(space, points, points, largest)
    if worst <= slack:
        return None
    given = [show(row) for row in table.source.take(rows).astype(np.float64)]
    noun = "the root of the distance" if space.metric.triangle == "sqrt" else "the distance"
    claim = f"triangle={space.metric.triangle!r} is false: {noun} from"
    if uneven.max() > slack:
        a, b = np.unravel_index(uneven.argmax(), uneven.shape)
        there, back = apart[a, b], apart[b, a]
        return f"{claim} {given[a]} to {given[b]} is {there:g}, but back it is {back:g}"
    a, b, c = np.unravel_index(shortcut.argmax(), shortcut.shape)
    return (
        f"{claim} {given[a]} to {given[c]} is {apart[a, c]:g}, but by way of {given[b]} it is "
        f"{detours[a, b, c]:g}"
    )


def _false_claim(space: Space, finding: str) -> PluginError:
    return PluginError(f"{finding}; declare triangle=False for metric {space.metric.name!r}")


def require_triangle(table: Table) -> None:
    """Try the claim on a few rows, before any work rests on it."""
    if is_only_claimed(table.space):
        count = min(TRIANGLE_ROWS, table.n)
        if finding := counterexample(table, np.arange(count) * table.n // count):
            raise _false_claim(table.space, finding)


def require_same_labels(table: Table, centers: Points, pruned: Labels, exact: Labels) -> None:
    """Pruning may have missed a centre only if that is nearer by no more than rounding."""
    rows = np.flatnonzero(pruned != exact)[: TRIANGLE_ROWS**2]
    if not len(rows):
        return
    space, points = table.space, table.points(rows)
    kept, nearest = (
        space.paired(points, centers[labels[rows]]) ** (1 / _claimed_exponent(space))
        for labels in (pruned, exact)
    )
    at = int(np.argmax(kept - nearest))
    if kept[at] - nearest[at] > _rounding_error(space, points, centers, 4 * float(nearest.max())):
        raise _false_claim(
            space,
            f"triangle={space.metric.triangle!r} is false: it ruled out a centre at "
            f"{nearest[at]:g} from row {rows[at]}, in favour of one at {kept[at]:g}",
        )
