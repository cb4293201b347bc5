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
from ..data.deadline import NEVER, Deadline
from ..data.inputs import whole_number
from ..errors import PluginError
from .history import Iteration, Trail
from .progress import progress_bar
from .starts import is_given

_FEW_ROWS = 32_768  # in a trial on no more, counting the active ones would cost more than it gains


class State(Protocol):
    table: Any
    centers: Any

    @property
    def labels(self) -> Any: ...

    @property
    def resume(self) -> Any:
        """Makes a like state from a table, centres and `carried`; None if steps cannot repeat."""

    @property
    def carried(self) -> Any:
        """What the next step needs beside the centres."""

    @property
    def knows_cost(self) -> bool:
        """Whether the cost must be noted at once, as a repeated step would not give it again."""

    @property
    def is_held_back(self) -> bool:
        """Whether a centre stays where it is only because its rule would raise the cost."""

    def step(self) -> tuple[int, float]:
        """One iteration. Returns the rows that moved, and the farthest that a centre did."""

    def settle(self) -> None:
        """Make the labels those of the centres."""

    def cost(self) -> float: ...


class Verdict(NamedTuple):
    reason: str
    converged: bool


HELD_BACK = Verdict("held_back", False)


class Run(NamedTuple):
    state: Any
    history: tuple[Iteration, ...]
    verdict: Verdict


def lloyd(state: State, control: "Control") -> Run:
    """Iterate from the state's centres. Afterwards its labels are those of its centres."""
    trail, history, verdict = Trail(state.table.space, state.table.n, state), [], None
    while verdict is None:
        moved, shift = state.step()
        history.append(trail.record(moved, shift, time.perf_counter() - control.began))
        verdict = control.review(history[-1])
    if verdict.converged and state.is_held_back:
        verdict = HELD_BACK
    trail.state = None
    state.settle()
    return Run(state, tuple(history), verdict)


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
    deadline: Deadline = NEVER

    @classmethod
    def of(
        cls, stop: Any, max_iter: Any, callback: Any, progress: Any, own: Any = None
    ) -> "Control":
        """From a caller's arguments. `own` takes the place of any rule that yields."""
        if callback is not None:
            if not callable(callback):
                raise TypeError(f"callback must be a function of one iteration, not {callback!r}")
            require_arguments("callback", callback, ["iteration"])
        rules = [own if own and rule.yields else rule for rule in as_stopping_rules(stop)]
        control = cls(rules, whole_number("max_iter", max_iter), callback, progress_bar(progress))
        if limits := [rule.seconds for rule in rules if rule.seconds is not None]:
            control.deadline = Deadline(control.began + min(limits))
        return control

    @property
    def out_of_budget(self) -> bool:
        return bool(self.spent) or self.deadline.has_passed()

    def for_trials(self, share: float, max_iter: int) -> "Control":
        """For unseen runs, which end once that share of the rows moves. Only budgets carry over."""

        def is_settled(step: Iteration) -> bool:
            table = step._trail.table()
            if step.moved > share * table.n_weighted:
                return False
            return table.n <= _FEW_ROWS or step.moved <= share * step.n_active

        rules = [
            *(rule for rule in self.rules if rule.budget),
            StoppingRule(is_settled, name="settled"),
        ]
        return Control(
            rules,
            min(max_iter, self.max_iter),
            None,
            self.progress,
            self.began,
            self.spent,
            self.deadline,
        )

    def review(self, step: Iteration) -> Verdict | None:
        self.progress.advance(step)
        if self.callback:
            self.callback(step)
        if self.deadline.has_cut_short:  # so the step proves nothing, however little moved
            return Verdict(
                next(rule.name for rule in self.rules if rule.seconds is not None), False
            )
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
