"""The one driver: Lloyd's iteration (Lloyd, "Least squares quantization in PCM", 1982).

It runs any `State`. For k-means that is a partition, whose step assigns the rows, refills empty
clusters and updates the centres.
"""

import dataclasses
import time
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

from ..contract.lookup import as_stopping_rules
from ..contract.signatures import require_arguments
from ..contract.stopping import StoppingRule
from ..data.inputs import whole_number
from ..errors import PluginError
from .history import Iteration
from .progress import progress_bar
from .starts import is_given


class State(Protocol):
    table: Any
    centers: Any

    @property
    def labels(self) -> Any: ...

    @property
    def respawn(self) -> Any:
        """Makes a like state from given centres, to repeat a step; None if steps cannot repeat."""

    def step(self) -> tuple[int, float]:
        """One iteration. Returns the rows that moved, and the farthest that a centre did."""

    def settle(self) -> None:
        """Make the labels those of the centres."""

    def cost(self) -> float: ...


class Verdict(NamedTuple):
    reason: str
    converged: bool


class Run(NamedTuple):
    state: Any
    history: tuple[Iteration, ...]
    verdict: Verdict


def lloyd(state: State, control: "Control") -> Run:
    """Iterate from the state's centres. Afterwards its labels are those of its centres."""
    history, verdict = [Iteration(state, None, 0, 0.0, 0.0)], None
    while verdict is None:
        history[-1]._retire()
        moved, shift = state.step()
        elapsed = time.perf_counter() - control.began
        history.append(Iteration(state, history[-1], moved, shift, elapsed))
        verdict = control.review(history[-1])
    history[-1]._retire()
    state.settle()
    return Run(state, tuple(history[1:]), verdict)


def best_of(attempt: Callable[[], Run], n_init: Any, init: Any, control: "Control") -> Run:
    """The cheapest of several runs. Given centres would only repeat themselves, so they get one."""
    restarts, best = whole_number("n_init", n_init) - 1, attempt()
    for _ in range(0 if is_given(init) else restarts):
        if not control.out_of_budget:
            best = min(best, attempt(), key=lambda run: run.state.cost())
    return best


@dataclasses.dataclass
class Control:
    """When runs stop and who watches them, over one whole fit."""

    rules: list[StoppingRule]
    max_iter: int
    callback: Callable[[Iteration], Any] | None = None
    progress: progress_bar = dataclasses.field(default_factory=progress_bar)
    began: float = dataclasses.field(default_factory=time.perf_counter)
    spent: list[StoppingRule] = dataclasses.field(default_factory=list)  # budgets that have fired

    @classmethod
    def of(
        cls, stop: Any, max_iter: Any, callback: Any, progress: Any, auto: Any = None
    ) -> "Control":
        """From a caller's arguments. `auto` is what "auto" means, if not the rule of that name."""
        if callback is not None:
            if not callable(callback):
                raise TypeError(f"callback must be a function of one iteration, not {callback!r}")
            require_arguments("callback", callback, ["iteration"])
        rules = [auto if auto and rule.name == "auto" else rule for rule in as_stopping_rules(stop)]
        return cls(rules, whole_number("max_iter", max_iter), callback, progress_bar(progress))

    @property
    def out_of_budget(self) -> bool:
        return bool(self.spent)

    def for_trials(self, share: float, max_iter: int) -> "Control":
        """For unseen runs, which end once that share of the rows moves. Only budgets carry over."""
        settled = StoppingRule(lambda step: step.moved <= share * step.shape[0], name="settled")
        rules = [*(rule for rule in self.rules if rule.budget), settled]
        return Control(
            rules, min(max_iter, self.max_iter), None, self.progress, self.began, self.spent
        )

    def review(self, step: Iteration) -> Verdict | None:
        self.progress.advance(step)
        if self.callback:
            self.callback(step)
        verdict = None
        for rule in self.rules:
            if (verdict is None or rule.budget) and (answer := rule.test(step)):
                if callable(answer):
                    raise PluginError(
                        f"the stopping rule {rule.name!r} returned a function, not True or False; "
                        "if it is a factory, pass its result"
                    )
                self.spent += [rule] * rule.budget
                reason = answer if isinstance(answer, str) else rule.name
                verdict = verdict or Verdict(reason, not rule.budget)
        return verdict or (Verdict("max_iter", False) if step.number == self.max_iter else None)
