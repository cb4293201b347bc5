"""The declaration of a stopping rule."""

import dataclasses
from collections.abc import Callable
from typing import Any


@dataclasses.dataclass(frozen=True)
class StoppingRule:
    """A test of each iteration. A plain function will do, unless it needs `budget`.

    Parameters
    ----------
    test : callable ``(iteration) -> bool``
        True ends the run. A non-empty string ends it too, and becomes `stop_reason`.
    budget : bool
        Whether the rule limits effort, as a time limit does. If such a rule fires, the fit is not
        reported as converged, and no restart or refinement follows.
    name : str
        The `stop_reason`. A registered rule gets the name that it is registered under.

    Examples
    --------
    >>> import lloydkit as lk
    >>> hasty = lk.StoppingRule(lambda step: step.number == 1, budget=True, name="hasty")
    >>> fit = lk.kmeans([0, 2, 3, 10], 2, init=[0, 2], stop=hasty)
    >>> fit.stop_reason, fit.converged
    ('hasty', False)
    """

    test: Callable[[Any], Any]
    budget: bool = False
    name: str = ""

    def __post_init__(self) -> None:
        vars(self)["name"] = self.name or getattr(self.test, "__name__", "custom")

    def __call__(self, iteration: Any) -> Any:
        return self.test(iteration)
