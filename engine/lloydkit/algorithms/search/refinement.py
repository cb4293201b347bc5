"""How hard to search, and on which rows."""

from typing import Literal

import numpy as np

from ... import thresholds
from ...sampling.coresets import coreset
from ..lloyd import Run
from ..partition import Partition
from ..problem import Problem
from ..support import within_reach
from .breathing import breathe
from .relocation import relocate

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
    size = max(thresholds.SEARCH_ROWS, thresholds.SEARCH_ROWS_PER_CENTER * k)
    if level == "thorough":
        size *= thresholds.THOROUGH_FACTOR
    problem = problem.priced_as(state)
    smaller, sample = on_sample(problem, state, size)
    centers = relocate(smaller, sample, has_converged=sample is state and run.verdict.converged)
    if level == "thorough":
        centers = breathe(smaller, state.centers if centers is None else centers)
    if centers is None or problem.control.out_of_budget:
        return run
    second = problem.solve(within_reach(problem, centers))
    return second if second.state.cost() < state.cost() else run


def on_sample(problem: Problem, state: Partition, size: int) -> tuple[Problem, Partition]:
    """The two themselves if the rows are few and in memory; or else those for a weighted sample."""
    table = problem.table
    if table.is_local and table.n <= 2 * size:
        return problem, state
    size = min(size, max(table.n // thresholds.SAMPLE_MOST_SHARE, thresholds.SAMPLE_LEAST_ROWS))
    costs, cutoff = state.point_costs(), state.assignment.cutoff
    if cutoff < np.inf:
        costs = np.minimum(costs, cutoff)
    sample = coreset(table, size, problem.rng, state.assignment.nearest, costs)
    smaller = problem.on_sample(sample.table)
    labelled = smaller.partition(state.centers)
    labelled.label()
    return smaller, labelled
