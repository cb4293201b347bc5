"""The record of an iteration, which computes its costly fields only when they are read."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

# A run's records hold this many bytes of centres at most, and recompute the rest.
CENTERS_BUDGET = 1 << 24


def read_only(array: Any) -> Any:
    if isinstance(array, np.ndarray):
        array.flags.writeable = False
    return array


def require_unchanged(table: Any) -> Any:
    if table is None:
        raise RuntimeError("this needs the data, which a pickled or loaded fit does not have")
    if not table.is_unchanged():
        raise RuntimeError("X has changed since the fit, so this can no longer be computed")
    return table


class Iteration:
    """One assignment and one centre update, as stopping rules, callbacks and `Fit.history` see it.

    `cost` and `labels` need a pass over the data, so they are computed when first read. After the
    run, that needs X as it was: if X has changed since, it is an error.

    Attributes
    ----------
    number : int
        From 1, in each run.
    moved : int
        The rows whose label changed; in the first iteration, all of them.
    shift : float
        The farthest that any centre went, in the metric.
    elapsed : float
        Seconds since the fit began.
    shape : (int, int)
        The rows and columns of the data.
    """

    __slots__ = (
        *("_cost", "_live", "_points", "_previous", "_respawn", "_space", "_table"),
        *("elapsed", "moved", "number", "shape", "shift"),
    )

    def __init__(
        self, partition: Any, previous: "Iteration | None", moved: int, shift: float, elapsed: float
    ) -> None:
        self.number: int = previous.number + 1 if previous else 0
        self.moved, self.shift, self.elapsed = moved, shift, elapsed
        self._table, self._space = partition.table, partition.table.space
        self.shape: tuple[int, int] = partition.table.n, self._space.example.shape[1]
        self._live, self._previous, self._points = partition, previous, partition.centers
        # A state that cannot repeat its steps knows its cost anyway.
        self._respawn, self._cost = partition.respawn, None if previous else math.inf
        if previous and not self._respawn:
            self._cost = partition.cost()

    @property
    def centers(self) -> NDArray[Any]:
        """The centres after the update, of shape (k, d)."""
        return read_only(self._space.restore(self._centers()).view())

    @property
    def labels(self) -> NDArray[np.int32]:
        """The labels from the assignment, of shape (n,)."""
        return read_only(self._partition().labels.copy())

    @property
    def cost(self) -> float:
        """The cost of these labels with these centres."""
        if self._cost is None:
            self._cost = self._partition().cost()
        return self._cost

    @property
    def previous_cost(self) -> float:
        """The cost of the iteration before; infinite for the first."""
        return self._previous.cost if self._previous else math.inf

    def _retire(self) -> None:
        """Let go of the run's state, which is about to change."""
        self._live = None
        if self._respawn and self.number * self._points.nbytes > CENTERS_BUDGET:
            self._points = None

    def _centers(self) -> NDArray[Any]:
        if self._points is None:
            self._partition()
        return self._points

    def _partition(self) -> Any:
        """The run's state in this iteration, repeated from the last centres that were kept."""
        if self._live is not None:
            return self._live
        table = require_unchanged(self._table)
        if not self._respawn:
            partition = table.partition(self._points, keep_bounds=False)
            partition.label()
            return partition
        steps: list[Any] = [self]
        while steps[-1]._previous._points is None:
            steps.append(steps[-1]._previous)
        partition = self._respawn(steps[-1]._previous._points)
        for step in reversed(steps):
            partition.step()
            step._points = partition.centers if step._points is None else step._points
        return partition

    def _summary(self) -> tuple[float, ...]:
        """What a saved fit holds. The cost is NaN unless it has been computed."""
        return self.moved, self.shift, self.elapsed, math.nan if self._cost is None else self._cost

    @classmethod
    def _restored(cls, summaries: Any, points: Any, space: Any, n: int) -> tuple["Iteration", ...]:
        """Records from their summaries, and the centres of as many of the first as were kept."""
        steps: list[Iteration] = []
        for at, (moved, shift, elapsed, cost) in enumerate(summaries.tolist()):
            step = object.__new__(cls)
            step.number, step.moved, step.shift, step.elapsed = at + 1, int(moved), shift, elapsed
            step.shape = (n, space.example.shape[1])
            step._space = space
            step._cost = None if math.isnan(cost) else cost
            step._points = points[at] if at < len(points) else None
            step._previous = steps[-1] if at else None
            step._live = step._respawn = step._table = None
            steps.append(step)
        return tuple(steps)

    def __getstate__(self) -> Any:
        state = {name: getattr(self, name) for name in self.__slots__}
        return None, state | dict(_live=None, _respawn=None, _table=None)

    def __repr__(self) -> str:
        return f"<Iteration {self.number}: {self.moved} rows moved, shift {self.shift:.3g}>"
