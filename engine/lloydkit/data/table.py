"""What the layers above may ask of any data, and what more of data that is in this process."""

import zlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from typing import ClassVar, Concatenate, NamedTuple, ParamSpec, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from ..aliases import Doubles, Labels, Points, RowNumbers
from ..compiler.kernel import Kernel
from ..compiler.threads import Team, Threads
from ..kernels.arrays import NO_WEIGHTS, Operands, Rows, block_for, tasks_for
from ..kernels.measure import OutOfRangeError
from ..thresholds import DISTANCE_OVERHEAD, ROW_OVERHEAD
from . import magnitudes
from .source import Arrays, Source, Subset
from .space import Space

P = ParamSpec("P")
T = TypeVar("T")
Scalar = TypeVar("Scalar", bound=np.generic)

Block = tuple[slice, Rows]  # the rows that it covers, and their points
ONE_THREAD = Threads(1)


class Donors(NamedTuple):
    """Rows that fill the gaps of others."""

    points: Points
    filled: Points  # with a typical value in each of their own gaps


class Table(ABC):
    """Checked rows in a metric's space. `weights` is None for all ones.

    What has one value for each row, such as weights, labels or costs, is an array of the table's
    own kind: for Dask a Dask array, which only `each`, `by_row` and `reduce` should look into.
    """

    noun: ClassVar[str]  # what refusals call this container
    is_local: ClassVar[bool]  # whether this process can reach any row at once
    is_dense: ClassVar[bool]

    def __init__(
        self,
        source: Source,
        space: Space,
        weights: Doubles | None = None,
        threads: Threads = ONE_THREAD,
        *,
        defer_checks: bool = False,
    ) -> None:
        """With `defer_checks`, the values have been checked before, or are as they are used."""
        self.source, self.space, self.weights, self.threads = source, space, weights, threads
        self.n = source.shape[0]
        self.origin: object = None  # the user's own X, if this is all of it
        self._n_weighted = self.n if weights is None else None
        self.whole: Table | None = None  # the one that this is a part or a copy of, if it has gaps
        self.donors: Donors | None = None  # once any is needed
        self._open()
        self.checksum = None if defer_checks else self.check_values()

    @abstractmethod
    def _open(self) -> None:
        """Get ready to serve the rows."""

    @abstractmethod
    def check_values(self) -> int:
        """Refuse any value that is no number or too large, and give a checksum of them all."""

    @classmethod
    def checks_in_passing(cls, space: Space) -> bool:
        """Whether labelling or measuring the rows notices a bad one, with no pass of its own."""
        return False

    @abstractmethod
    def points(self, indices: RowNumbers) -> Points:
        """Dense copies of these rows, in the metric's space."""

    @abstractmethod
    def subset(self, indices: RowNumbers, weights: Doubles | None) -> "LocalTable":
        """Some rows, copied into memory and given new weights."""

    @abstractmethod
    def each(
        self, function: Callable[Concatenate["LocalTable", P], T], *args: P.args, **kwargs: P.kwargs
    ) -> list[T]:
        """The function's result for each part of the table that is held in one place."""

    @abstractmethod
    def by_row(
        self,
        like: NDArray[Scalar],
        function: Callable[Concatenate["LocalTable", P], NDArray[Scalar]],
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> NDArray[Scalar]:
        """Its results for all rows, end to end. `like` is such a result for no rows."""

    def reduce(
        self,
        combine: Callable[[list[T]], T],
        function: Callable[Concatenate["LocalTable", P], T],
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> list[T]:
        """As `each`, but neighbouring results may be combined on the way, until few are left."""
        return self.each(function, *args, **kwargs)

    def hold(
        self, function: Callable[Concatenate["LocalTable", P], T], *args: P.args, **kwargs: P.kwargs
    ) -> object:
        """As `each`, but the results stay with their parts. As an argument, each gets its own."""
        return self.each(function, *args, **kwargs)[0]

    def keep(self, values: NDArray[Scalar]) -> NDArray[Scalar]:
        """A result of `by_row` that will be read more than once."""
        return values

    def reweighted(self, weights: Doubles | None) -> Self:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), weights=weights, origin=None, _n_weighted=None)
        if self.space.has_gaps:
            twin.whole = self.whole or self
        return twin

    @property
    def all_weights(self) -> Doubles:
        return np.broadcast_to(1.0, self.n) if self.weights is None else self.weights

    @property
    def total_weight(self) -> float:
        return self.n if self.weights is None else sum(self.each(_total_weight))

    @property
    def cost_ceiling(self) -> float:
        """Costs that are held below this have a finite sum."""
        return self.space.floats.largest / (4 * self.n)

    @property
    def n_weighted(self) -> int:
        """The rows of positive weight."""
        if self._n_weighted is None:
            self._n_weighted = sum(self.each(_count_weighted))
        return self._n_weighted


def _total_weight(table: Table) -> float:
    return float(table.all_weights.sum())


def _count_weighted(table: Table) -> int:
    return int(np.count_nonzero(table.all_weights))


class LocalTable(Table):
    """One that serves its rows to the kernels, a block at a time."""

    is_local = True
    matrix: Points | None = None  # all the points, if they lie in one dense array
    n_pieces = 1  # the arrays that they lie in

    @abstractmethod
    def blocks(self) -> Iterable[Block]:
        """The same blocks on every pass."""

    @abstractmethod
    def _hold_subset(self, indices: RowNumbers) -> None:
        """Make this copy of a table serve only those rows."""

    @abstractmethod
    def _hold_after(self, points: Points) -> None:
        """Make this copy of a table serve those points, and then its own."""

    @abstractmethod
    def _locate_bad_value(self) -> None:
        """Raise for the first, if there is one."""

    def blocks_that_differ(
        self, before: Labels, after: Labels
    ) -> Iterable[tuple[slice | RowNumbers, Rows]]:
        """Blocks that hold at least the rows whose labels differ."""
        return self.blocks()

    def operands(self, rows: Rows, centers: Points) -> Operands:
        return Operands(self.space.routines, rows, centers)

    def weights_of(self, rows: slice | RowNumbers) -> Doubles:
        """As kernels take them: none for all ones."""
        return NO_WEIGHTS if self.weights is None else self.weights[rows]

    def work_of(self, rows: int, centers: int) -> int:
        """The multiplications in a pass, or their like in other work."""
        return rows * (centers + ROW_OVERHEAD) * (self.space.width + DISTANCE_OVERHEAD)

    def tasks_for(self, span: slice) -> int:
        return tasks_for(span.stop - span.start, block_for(self.space.width))

    def team_for(self, span: slice, centers: int) -> Team:
        return self.threads.for_work(self.work_of(span.stop - span.start, centers))

    def run(self, kernel: Kernel, *args: object) -> int:
        """Run a kernel that checks its rows' range, and say where any that it refuses is."""
        try:
            return self.space.run(kernel, *args)
        except OutOfRangeError:
            self._locate_bad_value()
            message = f"the magnitude of {self.source.name} overflows {self.space.dtype}"
            raise ValueError(message) from None

    def check_values(self) -> int:
        checksum = 0
        for _, rows in self.blocks():
            is_safe, summary = magnitudes.scan_values(self.space, rows.values, self.threads)
            if not is_safe:
                self._locate_bad_value()
            for part in (summary, rows.columns, rows.starts) if len(rows.starts) else (summary,):
                checksum = zlib.crc32(part.data, checksum)
        return checksum

    def each(
        self, function: Callable[Concatenate["LocalTable", P], T], *args: P.args, **kwargs: P.kwargs
    ) -> list[T]:
        return [function(self, *args, **kwargs)]

    def by_row(
        self,
        like: NDArray[Scalar],
        function: Callable[Concatenate["LocalTable", P], NDArray[Scalar]],
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> NDArray[Scalar]:
        return function(self, *args, **kwargs)

    def subset(self, indices: RowNumbers, weights: Doubles | None) -> Self:
        part = self.reweighted(weights)
        part._hold_subset(indices)
        part.source, part.n = Subset(self.source, indices), len(indices)
        return part

    def take(self, indices: RowNumbers) -> Self:
        """A subset in which the rows keep their weights."""
        return self.subset(indices, None if self.weights is None else self.weights[indices])

    def after(self, points: Points, weights: Doubles) -> Self:
        """These weighted points, followed by the table's own. It has no source of its own."""
        joined = self.reweighted(np.concatenate([weights, self.all_weights]))
        joined._hold_after(points)
        joined.n += len(points)
        return joined

    def detached(self) -> Self:
        """A subset that no longer keeps the rest of its source alive."""
        twin, source = self.reweighted(self.weights), self.source
        twin.source = Arrays(source.name, [np.empty((0, source.shape[1]))], source.columns)
        twin.whole, twin.donors = None, (self.whole or self).donors
        return twin


def local(table: Table) -> LocalTable:
    """For code that runs only on a sample, or after `require_local`."""
    assert isinstance(table, LocalTable)
    return table


class Input(NamedTuple):
    """A container that has been recognised: its rows, and the kind of table that serves them."""

    source: Source
    kind: type[Table]

    @property
    def shape(self) -> tuple[int, int]:
        return self.source.shape
