"""The record of an iteration, which computes its costly fields only when they are read."""

import copy
import math
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from .. import thresholds
from ..aliases import Labels, Points, RowNumbers
from ..assign.tuning import nearest
from ..data.gaps import filled_where_empty
from ..data.opening import reopener
from ..data.space import Space
from ..data.table import Table
from ..public import public
from .activity import count_active
from .numbering import relabelled
from .state import Resume, State

T = TypeVar("T")

_RECENT = 3  # iterations beyond the budget whose centres are at hand: the last few that were used


def read_only(array: T) -> T:
    if isinstance(array, np.ndarray):
        array.setflags(write=False)
    return array


def no_table() -> Table:
    raise RuntimeError(
        "this needs the data, which a fit does not have if it was pickled or loaded, or is that of "
        "an estimator or a stream"
    )


class Trail:
    """What the iterations of one run share: their centres and costs, and a way to repeat them.

    Iteration 0 is the start.
    """

    _state: State | None = None  # while the run lasts
    _number = 0  # the iteration that it is in
    _table: Table | None = None
    _resume: Resume | None = None
    order: RowNumbers | slice = slice(None)  # of the clusters, as those who read it number them
    _iterate: Callable[[State], float]

    def __init__(self, space: Space, n: int) -> None:
        self.space, self.n = space, n
        self.costs: dict[int, float] = {0: math.inf}
        self.points: dict[int, Points] = {}  # the centres, in the metric's space
        self._carried: dict[int, object] = {}  # what else a state needs to go on from them
        self._assigned_to: dict[int, Points] = {}  # where those were not the centres before
        self._recent: list[int] = []
        self._reopen = no_table

    @classmethod
    def of_run(cls, state: State, iterate: Callable[[State], float]) -> "Trail":
        trail = cls(state.table.space, state.table.n)
        trail._state, trail._table = state, state.table
        trail._resume, trail._iterate = state.resume, iterate
        trail._keep(0, state)
        return trail

    def record(self, state: State, shift: float, elapsed: float) -> "Iteration":
        """Note the iteration that the state has just made."""
        self._number += 1
        self._keep(self._number, state)
        if state.assigned_to is not None:
            self._assigned_to[self._number] = state.assigned_to
        if state.knows_cost:
            self.costs[self._number] = state.cost()
        return Iteration(self, self._number, state.moved, shift, elapsed)

    def _keep(self, number: int, state: State) -> None:
        is_beyond = number * state.centers.nbytes > thresholds.HISTORY_BYTES
        if is_beyond and self._resume and number not in self.points:
            self._recent.append(number)
            if len(self._recent) > _RECENT:
                oldest = self._recent.pop(0)
                del self.points[oldest], self._carried[oldest]
        self.points[number], self._carried[number] = state.centers, state.carried

    def end_run(self) -> None:
        self._state = None

    def let_go(self, space: Space, table: Table) -> Callable[[], Table]:
        """From now on hold the user's data only, and no converted copy or row of it.

        Give a way to get the fit's table again, which is the run's own unless that was a sample.
        """
        own, self.space, self._table = self.table(), space, None
        self._reopen = reopener(own)
        return self._reopen if own is table else reopener(table)

    def table(self) -> Table:
        return self._table or self._reopen()

    def _state_in(self, number: int) -> State:
        """The run's state in that iteration, repeated from the last centres that were kept."""
        if self._state is not None and number == self._number:
            return self._state
        table, first = self.table(), max((at for at in self.points if at < number), default=0)
        assert self._resume  # a state that cannot be resumed has had its centres and costs noted
        start = self._assigned_to.get(first + 1, self.points[first])
        state = self._resume(table, start, self._carried[first])
        for repeated in range(first + 1, number + 1):
            self._iterate(state)
            if repeated in self.points:
                state.return_to(self.points[repeated])
            self._keep(repeated, state)
        return state

    def points_in(self, number: int) -> Points:
        return self.points[number] if number in self.points else self._state_in(number).centers

    def labels_in(self, number: int) -> Labels:
        if self._resume or (self._state is not None and number == self._number):
            return self._state_in(number).current_labels()
        return nearest(self.table(), self.points[number])

    def cost_in(self, number: int) -> float:
        if number not in self.costs:
            self.costs[number] = self._state_in(number).cost()
        return self.costs[number]

    def points_within_budget(self, number: int) -> Points | None:
        points = self.points.get(number)
        is_kept = points is not None and number * points.nbytes <= thresholds.HISTORY_BYTES
        return points[self.order] if points is not None and is_kept else None


def renumbered(history: "tuple[Iteration, ...]", order: RowNumbers) -> "tuple[Iteration, ...]":
    if not history:
        return ()
    trail = copy.copy(history[0]._trail)  # the two share what either works out later
    trail.order = np.arange(len(order))[trail.order][order]
    return tuple(Iteration(trail, s.number, s.moved, s.shift, s.elapsed) for s in history)


@public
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
        return self._trail.n, self._trail.space.n_columns

    @property
    def centers(self) -> Points:
        """The centres after the update, of shape (k, d)."""
        trail = self._trail
        return read_only(trail.space.as_centers(trail.points_in(self.number)[trail.order]))

    @property
    def labels(self) -> Labels:
        """The labels from the assignment, of shape (n,)."""
        trail = self._trail
        labels = copy.copy(trail.labels_in(self.number))
        if trail.space.has_gaps:
            labels = filled_where_empty(trail.table(), labels, -1)
        if not isinstance(trail.order, slice):
            labels = relabelled(labels, np.argsort(trail.order).astype(np.int32))
        return read_only(labels)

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
        trail = self._trail
        return count_active(
            trail.table(), trail.points_in(self.number), trail.labels_in(self.number)
        )

    def __getstate__(self) -> dict[str, object]:
        trail, numbers = self._trail, (self.number - 1, self.number)
        return dict(
            {name: getattr(self, name) for name in ("number", "moved", "shift", "elapsed")},
            space=trail.space.description(),
            n=trail.n,
            costs={at: trail.costs[at] for at in numbers if at in trail.costs},
            points={at: trail.points[at][trail.order] for at in numbers if at in trail.points},
        )

    def __setstate__(self, state: Any) -> None:
        if isinstance(state, tuple):
            state = state[1]
            self._trail = _trail_of_version_1(state)
        else:
            self._trail = Trail(Space.described(state["space"]), state["n"])
            self._trail.costs |= state["costs"]
            self._trail.points |= state["points"]
        self.number, self.moved = state["number"], state["moved"]
        self.shift, self.elapsed = state["shift"], state["elapsed"]

    def __repr__(self) -> str:
        return f"<Iteration {self.number}: {self.moved} rows moved, shift {self.shift:.3g}>"


def _trail_of_version_1(old: dict[str, Any]) -> Trail:
    """There each iteration held its own centres and cost, and the iteration before."""
    before = old["_previous"]
    trail = before._trail if before else Trail(old["_space"], old["shape"][0])
    if old["_cost"] is not None:
        trail.costs[old["number"]] = old["_cost"]
    if old["_points"] is not None:
        trail.points[old["number"]] = old["_points"]
    return trail
