"""The one driver: Lloyd's iteration (Lloyd, "Least squares quantization in PCM", 1982).

For k-means it runs a `Partition`. k-medoids, fuzzy c-means and mini-batches bring other states.
"""

from collections.abc import Callable
from typing import Generic, NamedTuple, TypeVar

from .control import Control, Verdict
from .history import Iteration, Trail
from .state import State

S = TypeVar("S")
Driven = TypeVar("Driven", bound=State)


class Run(NamedTuple, Generic[S]):
    state: S
    history: tuple[Iteration, ...]
    verdict: Verdict


def iterate(state: State) -> float:
    """One iteration. It returns the farthest that a centre moved."""
    state.assign()
    state.refill()
    return state.update()


def lloyd(state: Driven, control: Control) -> Run[Driven]:
    """Iterate until a rule fires. Afterwards the state's labels are those of its centres."""
    trail, history, verdict = Trail.of_run(state, iterate), [], None
    while verdict is None:
        shift = iterate(state)
        history.append(trail.record(state, shift, control.elapsed()))
        verdict = control.test(history[-1])
    trail.end_run()
    state.finish()
    return Run(state, tuple(history), verdict.despite(state.impasse))


def best_of(
    attempt: Callable[[], Run[S]], count: int, control: Control, cost_of: Callable[[S], float]
) -> Run[S]:
    """The cheapest of `count` runs, or of as many as the budget allows."""
    best = attempt()
    for _ in range(count - 1):
        if not control.out_of_budget:
            best = min(best, attempt(), key=lambda run: cost_of(run.state))
    return best
