"""Adapts seeds, which an initialiser chose with no thought of size limits, to those limits."""

import numpy as np

from .. import thresholds
from ..aliases import Points
from ..sampling.coresets import coreset
from .problem import Problem


def suited_to_sizes(problem: Problem, seeds: Points) -> tuple[Problem, Points]:
    """The seed with the most rows gets the largest limits. Then they all settle on samples."""
    if (limits := problem.constraints.limits) is None:
        return problem, seeds
    if np.ptp(limits.least) or np.ptp(limits.most):
        n_fixed, weights = problem.constraints.n_fixed, problem.table.weights
        totals = np.bincount(problem.nearest(seeds), weights, problem.k)
        places, by_total = (
            n_fixed + np.argsort(sizes[n_fixed:], kind="stable")
            for sizes in (limits.least + limits.most, totals)
        )
        seeds = seeds.copy()
        seeds[places] = seeds[by_total]
    return _settled(problem, seeds)


def _settled(problem: Problem, seeds: Points) -> tuple[Problem, Points]:
    """Limits drag centres a long way, which is cheaper on a sample, and on a sample of that."""
    size = problem.table.n // thresholds.PRICING_SAMPLE_SHARE
    if size < thresholds.SETTLING_ROWS_PER_CENTER * problem.k or problem.is_late():
        return problem, seeds
    smaller = problem.on_sample(coreset(problem.table, size, problem.rng).table)
    control = problem.control.for_trials(*thresholds.SETTLING_TRIAL)
    smaller, seeds = _settled(smaller, seeds)
    state = smaller.solve(seeds, control).state
    return problem.priced_at(state.assignment.prices), state.centers
