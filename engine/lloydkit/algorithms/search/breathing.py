"""Breathing k-means (Fritzke, "The Breathing K-Means Algorithm", 2020), under any metric."""

import numpy as np

from ...aliases import Points
from ...thresholds import BREATH_DEPTHS, BREATH_LEAST_GAIN, EXHALE_TRIAL, INHALE_TRIAL
from ..outcome import Outcome
from ..problem import Problem
from .appraisal import Appraisal
from .trials import trial


def breathe(problem: Problem, centers: Points) -> Points:
    """Add centres where the error is greatest and iterate; remove the least useful and iterate."""
    control, k = problem.control, len(centers)
    best = trial(problem, centers, EXHALE_TRIAL)
    for depth in BREATH_DEPTHS:
        count = max(min(depth, k - problem.constraints.n_fixed, problem.table.n - k), 0)
        while count and best.cost > 0 and not control.out_of_budget:
            larger = trial(problem, _with_more(problem, best, count), INHALE_TRIAL)
            result = trial(problem, _with_fewer(problem, larger, count), EXHALE_TRIAL)
            is_progress = result.cost < best.cost * (1 - BREATH_LEAST_GAIN)
            if result.cost < best.cost:
                best = result
            if not is_progress:
                break
    return best.centers


def _with_more(problem: Problem, state: Outcome, count: int) -> Points:
    splits, centers = Appraisal(problem, state).splits(problem.rng), state.centers.copy()
    chosen = np.argsort(-splits.gains, kind="stable")[:count]
    centers[chosen] = splits.halves[0, chosen]
    return np.concatenate([centers, splits.halves[1, chosen]])


def _with_fewer(problem: Problem, state: Outcome, count: int) -> Points:
    """Two close centres each look useless, so the neighbour of one that goes is spared."""
    mergers = Appraisal(problem, state).mergers()
    by_loss = np.argsort(mergers.losses, kind="stable")
    order = by_loss[by_loss >= problem.constraints.n_fixed].tolist()
    gone: list[int] = []
    spared: set[int] = set()
    for center in order:
        if center not in spared and len(gone) < count:
            gone.append(center)
            spared.add(mergers.merge_targets[center])
    if len(gone) < count:
        gone += [center for center in order if center not in gone][: count - len(gone)]
    is_kept = np.ones(len(state.centers), bool)
    is_kept[gone] = False
    return state.centers[is_kept]
