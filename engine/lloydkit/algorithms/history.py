"""The record of an iteration, which computes its costly fields only when they are read."""

import copy
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..data.activity import count_active

# A run's records hold this many bytes of centres at most, and recompute the rest.
CENTERS_BUDGET = 1 << 24
_RECENT = 3  # iterations beyond that budget whose centres are at hand: the last few that were used


def read_only(array: Any) -> Any:
    if isinstance(array, np.ndarray):
        array.flags.writeable = False
    return array


class Trail:
    """What the iterations of one run share: their centres and costs, and a way to repeat them.

    Iteration 0 is the start.
    """

    def __init__(self, space: Any, n: int, state: Any = None) -> None:
        self.space, self.n = space, n
        self.costs: dict[int, float] = {0: math.inf}
        self.points: dict[int, NDArray[Any]] = {}  # the centres, in the metric's space
        self.state = state  # while the run lasts
        self.number = 0  # the iteration that `state` is in
        self._carried: dict[int, Any] = {}  # what else a state needs to go on from its centres
        self._recent: list[int] = []
        self._table = state and state.table
        self._reopen: Callable[[], Any] | None = None
        self._resume = state and state.resume
        if state:
            self._keep(0, state)

    def record(self, moved: int, shift: float, elapsed: float) -> "Iteration":
        """Note the iteration that the state has just made."""
        self.number += 1
        self._keep(self.number, self.state)
        if self.state.knows_cost:
            self.costs[self.number] = self.state.cost()
        return Iteration(self, self.number, moved, shift, elapsed)

    def _keep(self, number: int, state: Any) -> None:
        is_new = number not in self.points
        self.points[number], self._carried[number] = state.centers, state.carried
        if is_new and self._resume and number * state.centers.nbytes > CENTERS_BUDGET:
            self._recent.append(number)
            if len(self._recent) > _RECENT:
                oldest = self._recent.pop(0)
                del self.points[oldest], self._carried[oldest]

    def let_go(self, space: Any) -> None:
        """From now on hold the user's data only, and no converted copy or row of it."""
        self.space, self._reopen, self._table = space, self._table.parked(), None

    def table(self) -> Any:
        if self._table is None and self._reopen is None:
            raise RuntimeError("this needs the data, which a pickled or loaded fit does not have")
        return self._reopen() if self._reopen else self._table

    def state_in(self, number: int) -> Any:
        """The run's state in that iteration, repeated from the last centres that were kept."""
        if self.state is not None and number == self.number:
            return self.state
        table = self.table()
        if not self._resume:
            state = table.partition(self.points[number], keep_bounds=False)
            state.label()
            return state
        first = max(kept for kept in self.points if kept < number)
        state = self._resume(table, self.points[first], self._carried[first])
        for repeated in range(first + 1, number + 1):
            state.step()
            self._keep(repeated, state)
        return state

    def points_in(self, number: int) -> NDArray[Any]:
        return self.points[number] if number in self.points else self.state_in(number).centers

    def cost_in(self, number: int) -> float:
        if number not in self.costs:
            self.costs[number] = self.state_in(number).cost()
        return self.costs[number]

    def savable_points(self, number: int) -> NDArray[Any] | None:
        points = self.points.get(number)
        return points if points is not None and number * points.nbytes <= CENTERS_BUDGET else None


class Iteration:
    """One assignment and one centre update, as stopping rules, callbacks and `Fit.history` see it.

    `cost` and `labels` need a pass over the data, so they are computed when first read. After the
    run, that needs X as it was: if X has changed since, it is an error.

    Attributes
    ----------
    number : int
        From 1, in each run.
    moved : int
        The rows of positive weight whose label changed; in the first iteration, all of them.
    shift : float
        The farthest that any centre went, in the metric.
    elapsed : float
        Seconds since the fit began.
    """

    __slots__ = ("_trail", "elapsed", "moved", "number", "shift")

    def __init__(self, trail: Trail, number: int, moved: int, shift: float, elapsed: float) -> None:
        self._trail, self.number = trail, number
        self.moved, self.shift, self.elapsed = moved, shift, elapsed

    @property
    def shape(self) -> tuple[int, int]:
        """The rows and columns of the data."""
        return self._trail.n, self._trail.space.example.shape[1]

    @property
    def centers(self) -> NDArray[Any]:
        """The centres after the update, of shape (k, d)."""
        return read_only(self._trail.space.restore(self._trail.points_in(self.number)).view())

    @property
    def labels(self) -> NDArray[np.int32]:
        """The labels from the assignment, of shape (n,)."""
        return read_only(copy.copy(self._trail.state_in(self.number).labels))

    @property
    def cost(self) -> float:
        """The cost of these labels with these centres."""
        return self._trail.cost_in(self.number)

    @property
    def previous_cost(self) -> float:
        """The cost of the iteration before; infinite for the first."""
        return self._trail.cost_in(self.number - 1)

    @property
    def n_active(self) -> int:
        """About how many rows might yet move, from a sample: the number to compare `moved` with.

        It leaves out rows of no weight, rows that sit on their centre, and a mass of equal rows.
        """
        state = self._trail.state_in(self.number)
        return count_active(state.table, state.centers, state.labels)

    def __getstate__(self) -> dict[str, Any]:
        trail, numbers = self._trail, (self.number - 1, self.number)
        return dict(
            {name: getattr(self, name) for name in ("number", "moved", "shift", "elapsed")},
            space=trail.space,
            n=trail.n,
            costs={at: trail.costs[at] for at in numbers if at in trail.costs},
            points={at: trail.points[at] for at in numbers if at in trail.points},
        )

    def __setstate__(self, state: Any) -> None:
        if isinstance(state, tuple):
            state = _from_version_1(state[1])
        self._trail = Trail(state["space"], state["n"])
        self._trail.costs |= state["costs"]
        self._trail.points |= state["points"]
        self.number, self.moved = state["number"], state["moved"]
        self.shift, self.elapsed = state["shift"], state["elapsed"]

    def __repr__(self) -> str:
        return f"<Iteration {self.number}: {self.moved} rows moved, shift {self.shift:.3g}>"


def _from_version_1(old: dict[str, Any]) -> dict[str, Any]:
    """There each iteration held its own centres and cost, and the iteration before."""
    number, before = old["number"], old["_previous"]
    state: dict[str, Any] = old | dict(space=old["_space"], n=old["shape"][0], costs={}, points={})
    for name, own in ("costs", old["_cost"]), ("points", old["_points"]):
        earlier = getattr(before._trail, name).get(number - 1) if before else None
        state[name] = {at: v for at, v in ((number - 1, earlier), (number, own)) if v is not None}
    return state
