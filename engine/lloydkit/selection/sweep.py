"""Fits for a rising sequence of k, each grown from the one before."""

from collections.abc import Iterator

import numpy as np

from ..algorithms.lloyd import Run
from ..algorithms.partition import Partition
from ..algorithms.problem import Problem
from ..algorithms.search.refinement import Refine, on_sample, refined
from ..algorithms.starts import InitLike, start
from ..aliases import Points
from ..data.completion import centers_at
from ..sampling.cover import Cover
from ..thresholds import EXTENSION_ROWS, EXTENSION_ROWS_PER_CENTER, EXTENSION_TRIALS


def sweep(
    problem: Problem, ks: list[int], init: InitLike, level: Refine | None
) -> Iterator[Run[Partition]]:
    """The cost never rises: new centres are added to the old, and no step after that raises it."""
    run = None
    for k in ks:
        problem = problem._replace(k=k)
        centers = _extended(problem, run.state) if run else start(problem, init)
        run = refined(problem, problem.solve(centers), level)
        run.state.confirm()
        yield run


def _extended(problem: Problem, state: Partition) -> Points:
    """Greedy k-means++, carried on from the state's centres."""
    size = max(EXTENSION_ROWS, EXTENSION_ROWS_PER_CENTER * problem.k)
    smaller, sample = on_sample(problem, state, size)
    cover, count = Cover(smaller, sample.point_costs()), problem.k - len(state.centers)
    cover.extend(count, EXTENSION_TRIALS, problem.rng)
    rows = np.array(cover.chosen)
    return np.concatenate([state.centers, centers_at(smaller.table, rows)])
