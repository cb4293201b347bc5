"""Breathing k-means (Fritzke, "The Breathing K-Means Algorithm", 2020), under any metric."""

import numpy as np

from ...aliases import Points
from ...thresholds import BREATH_DEPTHS, BREATH_LEAST_GAIN, EXHALE_TRIAL, INHALE_TRIAL
from ..partition import Partition
from ..problem import Problem
from .appraisal import Appraisal


def breathe(problem: Problem, centers: Points) -> Points:
    """Add centres where the error is greatest and iterate; remove the least useful and iterate."""
    control, k = problem.control, len(centers)
    inhale, exhale = control.for_trials(*INHALE_TRIAL), control.for_trials(*EXHALE_TRIAL)
    best = problem.solve(centers, exhale).state
    for depth in BREATH_DEPTHS:
        count = max(min(depth, k - problem.constraints.n_fixed, problem.table.n - k), 0)
        while count and best.cost() > 0 and not control.out_of_budget:
            larger = problem.solve(_with_more(best, count, problem.rng), inhale).state
            trial = problem.solve(_with_fewer(larger, count), exhale).state
            is_progress = trial.cost() < best.cost() * (1 - BREATH_LEAST_GAIN)
            if trial.cost() < best.cost():
                best = trial
            if not is_progress:
                break
    return best.centers


def _with_more(state: Partition, count: int, rng: np.random.Generator) -> Points:
    splits, centers = Appraisal(state).splits(rng), state.centers.copy()
    chosen = np.argsort(-splits.gains, kind="stable")[:count]
    centers[chosen] = splits.halves[0, chosen]
    return np.concatenate([centers, splits.halves[1, chosen]])


def _with_fewer(state: Partition, count: int) -> Points:
    """Two close centres each look useless, so the neighbour of one that goes is spared."""
    mergers = Appraisal(state).mergers()
    by_loss = np.argsort(mergers.losses, kind="stable")
    order = by_loss[by_loss >= state.clusters.n_fixed].tolist()
    gone: list[int] = []
    spared: set[int] = set()
    for center in order:
        if center not in spared:
            gone.append(center)
            spared.add(mergers.merge_targets[center])
    return np.delete(state.centers, (gone + [c for c in order if c not in gone])[:count], axis=0)
