"""The declaration of a stopping rule."""

import dataclasses
from collections.abc import Callable

from ..public import public


@public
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
    seconds : float, optional
        The time since the fit began at which this budget fires. Seeding and long iterations then
        cut themselves short, and do not wait for `test` to be called.
    yields : bool
        Whether an algorithm that is not Lloyd's may put a test of its own in this rule's place, as
        fuzzy c-means and mini-batches do for "auto".

    Examples
    --------
    >>> import lloydkit as lk
    >>> hasty = lk.StoppingRule(lambda step: step.number == 1, budget=True, name="hasty")
    >>> fit = lk.kmeans([0, 2, 3, 10], 2, init=[0, 2], stop=hasty)
    >>> fit.stop_reason, fit.converged
    ('hasty', False)
    """

    test: Callable[..., object]
    budget: bool = False
    name: str = ""
    seconds: float | None = None
    yields: bool = False

    def __post_init__(self) -> None:
        vars(self)["name"] = self.name or getattr(self.test, "__name__", "custom")
        vars(self)["budget"] = self.budget or self.seconds is not None

    def __call__(self, iteration: object) -> object:
        return self.test(iteration)
