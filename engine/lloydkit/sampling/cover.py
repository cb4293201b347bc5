"""Seeding by cost: a growing set of rows, with every row's cost to the nearest of them."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..aliases import Doubles, Points, RowNumbers, Values
from ..data import strata
from ..data.completion import centers_at, rows_as_centers
from ..data.costs import by_center, own_costs
from ..data.inputs import whole_number
from ..data.table import Scalar, Table, local
from ..kernels import seeding
from ..kernels.arrays import aligned_copy
from ..kernels.choosing import choose
from ..kernels.drawing import cumulate
from ..thresholds import SEEDING_CALL_WORK
from .coresets import Sample
from .setting import Setting


def row_numbers(indices: ArrayLike, n: int) -> RowNumbers:
    """Checked, as kernels trust them."""
    numbers = np.asarray(indices)
    if not numbers.size:
        return numbers.astype(np.intp)
    if numbers.dtype.kind in "iu":
        least, most = numbers.item(numbers.argmin()), numbers.item(numbers.argmax())
        if -n <= least and most < n:
            return numbers.astype(np.intp) % n if least < 0 else numbers.astype(np.intp, copy=False)
    raise IndexError(f"row numbers must be integers below {n}, not {indices!r:.60}")


def read_only_weights(table: Table) -> Doubles:
    return np.broadcast_to(np.asarray(table.all_weights), table.n)


def costs_to_fixed(setting: Setting) -> Doubles | float:
    fixed = setting.with_fixed(setting.table.space.anchor[:0])
    return own_costs(setting.table, fixed, setting.nearest(fixed)) if len(fixed) else np.inf


class Cover:
    """A growing set of rows chosen as centres, with every row's cost to the nearest of them.

    For a Dask array it works on a weighted sample, outside which every weight and cost is 0.

    Attributes
    ----------
    weights : ndarray of shape (n,)
    costs : ndarray of shape (n,)
        Unweighted; infinite while nothing is chosen or fixed. Under `trim`, 0 for an outlier.
    chosen : list of int
        The row numbers, in order. ``len(cover)`` counts them.
    """

    def __init__(
        self,
        setting: Setting,
        costs: Doubles | float = np.inf,
        measure: Callable[[RowNumbers], Points] | None = None,
    ) -> None:
        """`measure` gives the costs from every row to each of some, if they are known already."""
        self._setting, self._table, self._measure = setting, local(setting.table), measure
        table, dtype = self._table, self._table.space.dtype
        self._n = table.n  # the rows that may be chosen
        self.chosen: list[int] = []
        self._costs = np.full(table.n, costs, dtype)
        shares = 1 if table.weights is None else table.weights / table.weights.max()
        self._weights = np.full(table.n, shares, dtype)
        self._cumulative = np.empty(table.n)
        self._ceiling = table.cost_ceiling

    def __len__(self) -> int:
        return len(self.chosen)

    @property
    def costs(self) -> Points:
        return self._inlier_costs().copy()

    @property
    def weights(self) -> Doubles:
        return read_only_weights(self._table)

    def _inlier_costs(self) -> Points:
        cutoff = self._setting.cutoff(self._costs)
        return self._costs if cutoff == np.inf else np.where(self._costs > cutoff, 0, self._costs)

    def centers(self) -> Values:
        """The chosen rows, with any gaps filled."""
        return rows_as_centers(self._table, np.array(self.chosen, np.intp))

    def draw(self, size: int | tuple[int, ...], rng: np.random.Generator) -> RowNumbers:
        """Row numbers, drawn by weight times cost; by weight alone if that is all 0."""
        kernel, costs = self._table.space.kernels[cumulate], self._inlier_costs()
        if kernel(costs, self._ceiling, self._weights, self._cumulative):
            return strata.rows_at(self._cumulative, rng.random(size))
        return strata.draw(self._weights, rng.random(size))

    def farthest(self) -> int:
        """The number of the costliest row that has weight."""
        return int(np.argmax(np.where(self._table.all_weights > 0, self._inlier_costs(), -1)))

    def add(self, candidates: ArrayLike) -> None:
        """Choose rows by number. Each row of a 2-D array gives the one that gains most."""
        numbers = row_numbers(candidates, self._n)
        count, offered = len(numbers) if numbers.ndim else 1, numbers.ravel()
        if not len(offered):
            return
        if self._setting.is_late():  # take the first of each, with no pass over the rows
            firsts = offered[:: len(offered) // count]
            self._set_to_zero(firsts)
            self.chosen += firsts.tolist()
            return
        if self._measure:
            costs = self._measure(offered)
        else:
            costs = by_center(self._table, aligned_copy(self._points(offered)))
        cap, best = min(self._ceiling, self._setting.cutoff(self._costs)), np.empty(count, np.int64)
        self._table.space.kernels[choose](costs, self._weights, cap, self._costs, best)
        self.chosen += offered[best].tolist()

    def extend(self, count: int, trials: int, rng: np.random.Generator) -> None:
        """Choose `count` more rows, each the best of `trials` that are drawn by cost."""
        table = self._table
        shape = whole_number("count", count, 0), whole_number("trials", trials)
        if not self._can_extend_at_once(trials):
            for _ in range(count):
                self.add(self.draw((1, trials), rng))
            return
        ((_, rows),) = table.blocks()
        chosen, steps = np.empty(count, np.int64), seeding.seeding_for(table.space.dtype)
        table.space.run(
            seeding.extend,
            steps,
            table.operands(rows, table.space.anchor),
            rng.random(shape),
            self._weights,
            self._ceiling,
            self._costs,
            chosen,
            np.empty(count),
        )
        self.chosen += chosen.tolist()

    def _can_extend_at_once(self, trials: int) -> bool:
        table = self._table
        return (
            table.matrix is not None
            and table.n == self._n
            and table.work_of(table.n, trials) < SEEDING_CALL_WORK
            and not (self._measure or table.space.has_gaps or self._setting.has_outliers)
        )

    def _points(self, numbers: RowNumbers) -> Points:
        return centers_at(self._table, numbers)

    def _set_to_zero(self, numbers: RowNumbers) -> None:
        self._costs[numbers] = 0


class SampleCover(Cover):
    """Works on a sample, but takes and gives the numbers that rows have in the whole."""

    def __init__(self, setting: Setting, sample: Sample) -> None:
        smaller = setting.on_sample(sample.table)
        super().__init__(smaller, costs_to_fixed(smaller))
        self._whole, self._numbers, self._n = setting.table, sample.rows, setting.table.n

    def _spread(self, values: NDArray[Scalar]) -> NDArray[Scalar]:
        spread = np.zeros(self._n, values.dtype)
        spread[self._numbers] = values
        return spread

    def _places(self, numbers: RowNumbers) -> RowNumbers | None:
        """Where these rows are in the sample, if they all are."""
        places = np.minimum(self._numbers.searchsorted(numbers), len(self._numbers) - 1)
        return places if np.array_equal(self._numbers[places], numbers) else None

    @property
    def costs(self) -> Points:
        return self._spread(super().costs)

    @property
    def weights(self) -> Doubles:
        return self._spread(super().weights)

    def centers(self) -> Values:
        numbers = np.array(self.chosen, np.intp)
        if (places := self._places(numbers)) is None:
            return rows_as_centers(self._whole, numbers)
        return rows_as_centers(self._table, places)

    def draw(self, size: int | tuple[int, ...], rng: np.random.Generator) -> RowNumbers:
        return self._numbers[super().draw(size, rng)]

    def farthest(self) -> int:
        return int(self._numbers[super().farthest()])

    def _points(self, numbers: RowNumbers) -> Points:
        places = self._places(numbers)
        return (
            centers_at(self._whole, numbers) if places is None else centers_at(self._table, places)
        )

    def _set_to_zero(self, numbers: RowNumbers) -> None:
        self._costs[np.isin(self._numbers, numbers)] = 0
