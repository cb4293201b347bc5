"""Moves centres from where they are least useful to where the error is greatest."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

from ... import thresholds
from ...aliases import Points
from ...data.table import local
from ..outcome import Outcome
from ..problem import Problem
from .appraisal import Appraisal, Splits
from .trials import trial


class Move(NamedTuple):
    away: int  # the centre that leaves its cluster
    split: int  # the cluster that it goes to share


def relocate(problem: Problem, state: Outcome, *, has_converged: bool) -> Points | None:
    """Better centres than the state's, or None."""
    control, best, length = problem.control, state, thresholds.RELOCATION_TRIAL
    k, table = len(state.centers), local(problem.table)
    if k >= thresholds.MANY_CENTERS and table.work_of(table.n, k) > thresholds.DEAR_PASS:
        return next(_proposals(problem, state), None)  # the run that follows is its only trial
    # The cost to beat is that of these centres after they have had the same rows to adapt to. But
    # a centre with no row in a sample is spare, and a trial would gain by refilling that alone.
    cost = state.cost if has_converged or state.n_occupied < len(state.centers) else None
    has_gained = True
    while has_gained and not control.out_of_budget:
        has_gained = False
        for centers in itertools.islice(_proposals(problem, best), 1 + thresholds.FAILED_MOVES):
            if cost is None:
                cost = trial(problem, state.centers, length).cost
            result = trial(problem.priced_at(best.prices), centers, length)
            if has_gained := result.cost < cost * (1 - thresholds.WORTHWHILE_GAIN):
                best, cost = result, result.cost
            if has_gained or control.out_of_budget:
                break
    return None if best is state else best.centers


def _proposals(problem: Problem, state: Outcome) -> Iterator[Points]:
    """Centres after all the moves that are sure to gain, and then after each likely one alone."""
    appraisal = Appraisal(problem, state)
    errors, mergers = appraisal.errors.tolist(), appraisal.mergers()
    losses, least_gain = mergers.losses.tolist(), thresholds.WORTHWHILE_GAIN * sum(errors)
    recovered = thresholds.RECOVERED_LOSS * min(
        1, (len(losses) - 2) / thresholds.RECOVERING_CENTERS
    )
    lasting = (mergers.losses * (1 - recovered)).tolist()
    if max(errors) <= min(lasting):
        return
    splits = appraisal.splits(problem.rng)
    gains = splits.gains.tolist()
    moves = list(_pairings(gains, lasting, mergers.merge_targets))
    sure = [move for move in moves if gains[move.split] > losses[move.away]]
    batches = [[move] for move in moves]
    if len(sure) > 1:
        batches.insert(0, sure)
    for batch in batches:
        if sum(gains[move.split] - lasting[move.away] for move in batch) > least_gain:
            yield _moved(state.centers, batch, splits, problem.constraints.n_fixed)


def _pairings(gains: list[float], losses: list[float], merge_targets: list[int]) -> Iterator[Move]:
    """Pair the cheapest centres to lose with the best clusters to split, while that pays."""
    busy: set[int] = set()
    by_gain = sorted(range(len(gains)), key=gains.__getitem__, reverse=True)[::-1]  # the best last
    for away in sorted(range(len(losses)), key=losses.__getitem__):
        if away in busy:
            continue
        involved = {away, merge_targets[away]}
        while by_gain and by_gain[-1] in busy:
            by_gain.pop()
        split = next((c for c in reversed(by_gain) if c not in busy and c not in involved), None)
        if split is None or gains[split] <= losses[away]:
            return
        busy |= involved | {split}
        yield Move(away, split)


def _moved(centers: Points, moves: list[Move], splits: Splits, n_fixed: int) -> Points:
    centers = centers.copy()
    for away, split in moves:
        if split < n_fixed:  # it is its own first half
            centers[away] = splits.halves[1, split]
        else:
            centers[away], centers[split] = splits.halves[:, split]
    return centers
