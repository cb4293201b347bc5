"""Searches beyond the local minimum that Lloyd's iteration ends in."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..data.support import within_reach
from .appraisal import Appraisal, Splits
from .breathing import breathe
from .lloyd import Control, Run, lloyd

_LEVELS = ("auto", "thorough", None)
_ROWS_PER_CLUSTER = 256  # in the sample that the search works on
# After a move the other centres settle, and if there are a dozen they win back up to this much of
# the loss that was estimated.
_RECOVERY = 0.7
_WORTHWHILE = 0.001  # the share of the cost below which a gain does not pay for another run
_FAILURES = 2


def as_level(refine: Any) -> str | None:
    if not isinstance(refine, str | None) or refine not in _LEVELS:
        raise ValueError(f"refine must be one of {_LEVELS}, not {refine!r}")
    return refine


def refined(run: Run, level: str | None, control: Control, rng: Any) -> Run:
    """The run itself, or a run to a lower cost from centres that a search has found."""
    if level is None or control.out_of_budget or len(run.state.centers) < 2:
        return run
    state = run.state
    if not 0 < state.cost() < np.inf:
        return run
    size = max(8192, _ROWS_PER_CLUSTER * len(state.centers))
    stand_in = state.stand_in(size if level == "auto" else 8 * size, rng)
    centers = relocate(
        stand_in, control, rng, has_settled=stand_in is state and run.verdict.converged
    )
    if level == "thorough":
        centers = breathe(
            stand_in.table, state.centers if centers is None else centers, control, rng
        )
    if centers is None or control.out_of_budget:
        return run
    centers = within_reach(state.table, centers, sparingly=True)
    challenger = lloyd(state.table.partition(centers), control)
    return challenger if challenger.state.cost() < state.cost() else run


def relocate(state: Any, control: Control, rng: Any, *, has_settled: bool) -> NDArray[Any] | None:
    """Move centres from where they are least useful to where the error is greatest.

    Returns better centres than the state's, or None.
    """
    table, trial_control, best = state.table, control.for_trials(0.005, 20), None
    # A centre with no row in the sample is spare, and a rival would gain by that alone.
    cost = state.cost() if has_settled or state.occupied() < len(state.centers) else None
    while not control.out_of_budget:
        for failures, centers in enumerate(_proposals(best or state, rng)):
            if cost is None:  # a fair rival has had the same rows to settle on
                cost = lloyd(table.partition(state.centers), trial_control).state.cost()
            trial = lloyd(table.partition(centers), trial_control).state
            if trial.cost() < cost * (1 - _WORTHWHILE):
                best, cost = trial, trial.cost()
                break
            if failures == _FAILURES or control.out_of_budget:
                return best and best.centers
        else:
            break
    return best and best.centers


def _proposals(state: Any, rng: Any) -> Iterator[NDArray[Any]]:
    """Centres after all the moves that are sure to gain, and then after each likely one alone."""
    appraisal = Appraisal(state)
    errors, mergers = appraisal.errors.tolist(), appraisal.mergers()
    losses, least_gain = mergers.losses.tolist(), _WORTHWHILE * sum(errors)
    lasting = (mergers.losses * (1 - _RECOVERY * min(1, (len(losses) - 2) / 12))).tolist()
    if max(errors) <= min(lasting):
        return
    splits = appraisal.splits(rng)
    gains = splits.gains.tolist()
    moves = list(_pairings(gains, lasting, mergers.heirs))
    sure = [(away, split) for away, split in moves if gains[split] > losses[away]]
    for batch in ([sure] if len(sure) > 1 else []) + [[move] for move in moves]:
        if sum(gains[split] - lasting[away] for away, split in batch) > least_gain:
            yield _moved(state.centers, batch, splits)


def _pairings(
    gains: list[float], losses: list[float], heirs: list[int]
) -> Iterator[tuple[int, int]]:
    """Pair the cheapest centres to lose with the best clusters to split, while that pays."""
    busy: set[int] = set()
    takers = sorted(range(len(gains)), key=gains.__getitem__, reverse=True)
    for away in sorted(range(len(losses)), key=losses.__getitem__):
        if away in busy:
            continue
        split = next((c for c in takers if c not in busy and c not in (away, heirs[away])), None)
        if split is None or gains[split] <= losses[away]:
            return
        busy |= {away, heirs[away], split}
        yield away, split


def _moved(centers: NDArray[Any], moves: list[tuple[int, int]], splits: Splits) -> NDArray[Any]:
    centers = centers.copy()
    for away, split in moves:
        centers[away], centers[split] = splits.halves[0, split], splits.halves[1, split]
    return centers
