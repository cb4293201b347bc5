"""Fits for a rising sequence of k, each grown from the one before."""

import functools
from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

import numpy as np

from ..algorithms.control import Verdict
from ..algorithms.fit import Fit
from ..algorithms.fit_fields import fit_fields
from ..algorithms.history import Iteration
from ..algorithms.kmeans import best_run
from ..algorithms.kmedoids import best_medoids, medoid_fit
from ..algorithms.outcome import Outcome
from ..algorithms.partition import Partition
from ..algorithms.problem import Problem
from ..algorithms.search.refinement import Refine, on_sample
from ..algorithms.starts import InitLike
from ..aliases import Points
from ..data.completion import centers_at
from ..sampling.cover import Cover
from ..thresholds import EXTENSION_ROWS, EXTENSION_ROWS_PER_CENTER, EXTENSION_TRIALS

Algorithm = Literal["kmeans", "kmedoids"]


class Step(NamedTuple):
    outcome: Outcome
    fit: Callable[[], Fit]  # it holds nothing for each row, so it is cheap to keep


class Sweep(NamedTuple):
    """The cost never rises: new centres are added to the old, and no step after that raises it."""

    algorithm: Algorithm
    ks: list[int]
    init: InitLike
    n_init: int
    level: Refine | None

    def steps(self, problem: Problem) -> Iterator[Step]:
        return (self._by_means if self.algorithm == "kmeans" else self._by_medoids)(problem)

    def _by_means(self, problem: Problem) -> Iterator[Step]:
        state = None
        for k in self.ks:
            problem = problem._replace(k=k)
            first = _extended(problem, state) if state else None
            state, history, verdict = best_run(problem, self.init, self.n_init, self.level, first)
            fit = functools.partial(_fit_at, problem, state.centers, history, verdict)
            yield Step(state.outcome(), fit)

    def _by_medoids(self, problem: Problem) -> Iterator[Step]:
        fewer = None
        for k in self.ks:
            run = best_medoids(problem._replace(k=k), self.init, self.n_init, fewer=fewer)
            if fewer:
                fewer.forget()
            fewer = run.state
            yield Step(fewer.outcome(), functools.partial(medoid_fit, run))


def _fit_at(
    problem: Problem, centers: Points, history: tuple[Iteration, ...], verdict: Verdict
) -> Fit:
    state = problem.partition(centers)
    state.finish()
    return Fit(**fit_fields(state.outcome(), history, verdict))


def _extended(problem: Problem, state: Partition) -> Points:
    """Greedy k-means++, carried on from the state's centres."""
    size = max(EXTENSION_ROWS, EXTENSION_ROWS_PER_CENTER * problem.k)
    smaller, sample = on_sample(problem, state, size)
    cover, count = Cover(smaller, sample.point_costs()), problem.k - len(state.centers)
    cover.extend(count, EXTENSION_TRIALS, problem.rng)
    rows = np.array(cover.chosen)
    return np.concatenate([state.centers, centers_at(smaller.table, rows)])
