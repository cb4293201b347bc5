"""Breathing k-means (Fritzke, "The Breathing K-Means Algorithm", 2020), under any metric."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .appraisal import Appraisal
from .lloyd import Control, lloyd

# How many centres are added and removed. Each breath that gains nothing moves on to the next.
_DEPTHS = (16, 12, 12, 9, 9, 7, 7, 5, 5, 4, 4, 3, 3, 3, 2, 2, 2, 2, 1, 1, 1)


def breathe(table: Any, centers: NDArray[Any], control: Control, rng: Any) -> NDArray[Any]:
    """Add centres where the error is greatest, settle, remove the least useful, and settle."""
    inhale, exhale = control.for_trials(0.005, 30), control.for_trials(0.001, 100)
    best, k = lloyd(table.partition(centers), exhale).state, len(centers)
    for depth in _DEPTHS:
        count = min(depth, k, table.n - k)
        while count and best.cost() > 0 and not control.out_of_budget:
            larger = lloyd(table.partition(_with_more(best, count, rng)), inhale).state
            trial = lloyd(table.partition(_with_fewer(larger, count)), exhale).state
            is_progress = trial.cost() < best.cost() * (1 - 1e-4)
            best = trial if trial.cost() < best.cost() else best
            if not is_progress:
                break
    return best.centers


def _with_more(state: Any, count: int, rng: Any) -> NDArray[Any]:
    splits, centers = Appraisal(state).splits(rng), state.centers.copy()
    chosen = np.argsort(-splits.gains, kind="stable")[:count]
    centers[chosen] = splits.halves[0, chosen]
    return np.concatenate([centers, splits.halves[1, chosen]])


def _with_fewer(state: Any, count: int) -> NDArray[Any]:
    """Two close centres each look useless, so the neighbour of one that goes is spared."""
    (losses, heirs), gone, spared = Appraisal(state).mergers(), [], set()
    order = np.argsort(losses, kind="stable").tolist()
    for center in order:
        if center not in spared:
            gone.append(center)
            spared.add(heirs[center])
    return np.delete(state.centers, (gone + [c for c in order if c not in gone])[:count], axis=0)
