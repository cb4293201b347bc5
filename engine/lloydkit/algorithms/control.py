"""When runs stop and who watches them, over one whole fit."""

import dataclasses
from collections.abc import Callable, Sequence
from time import perf_counter
from typing import NamedTuple

from ..contract.lookup import as_stopping_rules
from ..contract.signatures import require_arguments
from ..contract.stopping import StoppingRule
from ..data.inputs import whole_number
from ..deadline import NEVER, Deadline
from ..errors import PluginError
from ..thresholds import ACTIVITY_LEAST_ROWS
from .history import Iteration
from .progress import ProgressBar

Callback = Callable[[Iteration], object]
StopLike = str | Callback | Sequence[str | Callback]


class Verdict(NamedTuple):
    reason: str
    converged: bool

    def despite(self, impasse: str | None) -> "Verdict":
        """A run that rests only because a centre was kept from moving has not converged."""
        return Verdict(impasse, False) if impasse and self.converged else self


@dataclasses.dataclass
class Control:
    rules: list[StoppingRule]
    max_iter: int
    callback: Callback | None = None
    progress: ProgressBar = dataclasses.field(default_factory=ProgressBar)
    began: float = dataclasses.field(default_factory=perf_counter)
    spent: list[StoppingRule] = dataclasses.field(default_factory=list)  # budgets that have fired
    deadline: Deadline = NEVER

    @classmethod
    def of(
        cls,
        stop: StopLike,
        max_iter: int,
        callback: Callback | None,
        progress: bool | None,
        own_rule: StoppingRule | None = None,
    ) -> "Control":
        """From a caller's arguments. An algorithm's `own_rule` replaces any that yields."""
        if callback is not None:
            if not callable(callback):
                raise TypeError(f"callback must be a function of one iteration, not {callback!r}")
            require_arguments("callback", callback, ["iteration"])
        rules = [own_rule if own_rule and rule.yields else rule for rule in as_stopping_rules(stop)]
        control = cls(rules, whole_number("max_iter", max_iter), callback, ProgressBar(progress))
        if limits := [rule.seconds for rule in rules if rule.seconds is not None]:
            control.deadline = Deadline(control.began + min(limits))
        return control

    def elapsed(self) -> float:
        return perf_counter() - self.began

    @property
    def out_of_budget(self) -> bool:
        return bool(self.spent) or self.deadline.has_passed()

    def for_trials(self, share: float, max_iter: int) -> "Control":
        """For unseen runs, which end once that share of the rows moves. Only budgets carry over."""

        def is_settled(step: Iteration) -> bool:
            table = step._trail.table()
            if step.moved > share * table.n_weighted:
                return False
            return table.n <= ACTIVITY_LEAST_ROWS or step.moved <= share * step.n_active

        rules = [rule for rule in self.rules if rule.budget]
        rules.append(StoppingRule(is_settled, name="settled"))
        limit = min(max_iter, self.max_iter)
        return Control(rules, limit, None, self.progress, self.began, self.spent, self.deadline)

    def test(self, step: Iteration) -> Verdict | None:
        """Why the run ends with this iteration, if it does."""
        self.progress.advance(step.moved)
        if self.callback:
            self.callback(step)
        if self.deadline.has_cut_short:  # so the iteration proves nothing, however little moved
            return Verdict(
                next(rule.name for rule in self.rules if rule.seconds is not None), False
            )
        verdict = None
        for rule in self.rules:
            # Budgets are asked even after another rule has fired, as they outlast the run.
            if (verdict is None or rule.budget) and (answer := rule.test(step)):
                if callable(answer):
                    raise PluginError(
                        f"the stopping rule {rule.name!r} returned a function, not True or False; "
                        "if it is a factory, pass its result"
                    )
                if rule.budget:
                    self.spent.append(rule)
                if verdict is None:
                    reason = answer if isinstance(answer, str) else rule.name
                    verdict = Verdict(reason, converged=not rule.budget)
        if verdict is None and step.number == self.max_iter:
            return Verdict("max_iter", False)
        return verdict
