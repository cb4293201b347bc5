"""How hard to search, and on which rows."""

from typing import Literal

import numpy as np

from ... import thresholds
from ...aliases import Points
from ...data.costs import replaced_beyond
from ...data.table import local
from ...sampling.coresets import coreset
from ..ensemble import has_plain_means
from ..lloyd import Run
from ..partition import Partition
from ..problem import Problem
from ..support import within_reach
from .breathing import breathe
from .relocation import relocate
from .restarts import in_one_array, restarted
from .row_moves import after_moving_rows, can_move_rows

Refine = Literal["auto", "thorough"]
_LEVELS = ("auto", "thorough", None)


def as_level(refine: Refine | None) -> Refine | None:
    if not isinstance(refine, str | None) or refine not in _LEVELS:
        raise ValueError(f"refine must be one of {_LEVELS}, not {refine!r}")
    return refine


def refined(problem: Problem, run: Run[Partition], level: Refine | None) -> Run[Partition]:
    """The run itself, or a run to a lower cost from centres that a search has found."""
    state, k = run.state, len(run.state.centers)
    if level is None or problem.control.out_of_budget or k < 2 or not 0 < state.cost() < np.inf:
        return run
    problem = problem.priced_at(state.assignment.prices)
    centers = _searched(problem, state, level, run.verdict.converged)
    if centers is state.centers or problem.control.out_of_budget:
        return run
    second = problem.solve(within_reach(problem, centers))
    return second if second.state.cost() < state.cost() else run


def _searched(problem: Problem, state: Partition, level: Refine, has_converged: bool) -> Points:
    """Better centres, or else the state's own."""
    k = len(state.centers)
    is_plain = problem.table.is_local and problem.constraints.labels_by_nearest
    if is_plain and (rows := in_one_array(local(problem.table))) is not problem.table:
        problem = problem.on(rows)
    centers = restarted(problem, state) if is_plain else None
    if centers is not None:
        is_enough = k <= thresholds.RESTARTS_SUFFICE and has_plain_means(problem.table.space)
        if is_enough and level == "auto":
            return centers
        if centers is not state.centers:
            state, has_converged = _labelled(problem, centers), True
    moved = _rearranged(problem, state, level, has_converged=has_converged)
    is_polished = centers is not None and moved is None
    centers = state.centers if moved is None else moved
    if not is_plain or is_polished or not can_move_rows(local(problem.table)):
        return centers
    polished = after_moving_rows(problem, state if moved is None else _labelled(problem, moved))
    return centers if polished is None else polished


def _rearranged(
    problem: Problem, state: Partition, level: Refine, *, has_converged: bool
) -> Points | None:
    """Centres that have been moved from where they did least good, if that gained anything."""
    size = max(thresholds.SEARCH_ROWS, thresholds.SEARCH_ROWS_PER_CENTER * len(state.centers))
    if level == "thorough":
        size *= thresholds.THOROUGH_FACTOR
    smaller, sample = on_sample(problem, state, size)
    centers = relocate(smaller, sample.outcome(), has_converged=sample is state and has_converged)
    if level == "thorough":
        return breathe(smaller, state.centers if centers is None else centers)
    return centers


def _labelled(problem: Problem, centers: Points) -> Partition:
    state = problem.partition(centers)
    state.label()
    return state


def on_sample(problem: Problem, state: Partition, size: int) -> tuple[Problem, Partition]:
    """The two themselves if the rows are few and in memory; or else those for a weighted sample."""
    table = problem.table
    if table.is_local and table.n <= 2 * size:
        return problem, state
    size = min(size, max(table.n // thresholds.SAMPLE_MOST_SHARE, thresholds.SAMPLE_LEAST_ROWS))
    costs, cutoff = state.point_costs(), state.assignment.cutoff
    if cutoff < np.inf:
        costs = replaced_beyond(table, costs, costs, cutoff, cutoff)
    sample = coreset(table, size, problem.rng, state.assignment.nearest, costs)
    smaller = problem.on_sample(sample.table)
    return smaller, _labelled(smaller, state.centers)
