"""The one driver: Lloyd's iteration (Lloyd, "Least squares quantization in PCM", 1982)."""

import dataclasses
import time
from collections.abc import Callable
from typing import Any, NamedTuple

from ..contract.lookup import as_stopping_rules
from ..contract.stopping import StoppingRule
from ..data.inputs import whole_number
from .history import Iteration


@dataclasses.dataclass
class Control:
    """When runs stop and who watches them, over one whole fit."""

    rules: list[StoppingRule]
    max_iter: int
    callback: Callable[[Iteration], Any] | None = None
    began: float = dataclasses.field(default_factory=time.perf_counter)
    out_of_budget: bool = False

    @classmethod
    def from_arguments(cls, stop: Any, max_iter: Any, callback: Any) -> "Control":
        if callback is not None and not callable(callback):
            raise TypeError(f"callback must be a function of one iteration, not {callback!r}")
        return cls(as_stopping_rules(stop), whole_number("max_iter", max_iter), callback)

    def review(self, step: Iteration) -> "Verdict | None":
        if self.callback:
            self.callback(step)
        for rule in self.rules:
            if answer := rule.test(step):
                self.out_of_budget |= rule.budget
                return Verdict(answer if isinstance(answer, str) else rule.name, not rule.budget)
        return Verdict("max_iter", False) if step.number == self.max_iter else None


class Verdict(NamedTuple):
    reason: str
    converged: bool


class Run(NamedTuple):
    partition: Any
    history: tuple[Iteration, ...]
    verdict: Verdict


def lloyd(partition: Any, control: Control) -> Run:
    """Iterate from the partition's centres. Afterwards its labels are those of its centres."""
    history, verdict = [Iteration(partition, None, 0, 0.0, 0.0)], None
    while verdict is None:
        history[-1].retire()
        moved = partition.assign()
        shift = partition.update()
        elapsed = time.perf_counter() - control.began
        history.append(Iteration(partition, history[-1], moved, shift, elapsed))
        verdict = control.review(history[-1])
    history[-1].retire()
    partition.settle()
    return Run(partition, tuple(history[1:]), verdict)
