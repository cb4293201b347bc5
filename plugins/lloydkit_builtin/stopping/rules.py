"""The built-in stopping rules."""

from functools import partial

import lloydkit as lk


def labels(step: lk.Iteration) -> bool:
    """No label changed."""
    return step.moved == 0


def auto(step: lk.Iteration) -> str:
    """No label changed or, on large data, hardly any did. Counts have no units.

    In more columns, more rows lie near a boundary, where a move gains next to nothing.
    """
    if step.moved == 0:
        return "labels"
    n, width = step.shape

    def is_few_of(rows: int) -> bool:
        return rows > 10_000 and step.moved <= rows * min(width, 16) // 16_000

    return "settled" if is_few_of(n) and is_few_of(step.n_active) else ""


def shift(step: lk.Iteration, *, tol: float = 0.0) -> bool:
    """No centre moved farther than `tol`, in the metric."""
    return step.shift <= tol


def cost(step: lk.Iteration, *, tol: float = 1e-4) -> bool:
    """The cost fell by at most `tol` of itself."""
    return step.cost * (1 + tol) >= step.previous_cost and step.number > 1


def _is_late(seconds: float, step: lk.Iteration) -> bool:
    return step.elapsed >= seconds


def time(*, seconds: float) -> lk.StoppingRule:
    """The whole fit has run for `seconds`."""
    return lk.StoppingRule(partial(_is_late, seconds), seconds=seconds)
