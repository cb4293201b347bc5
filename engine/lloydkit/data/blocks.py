"""Checked rows in a metric's space, served to the kernels one block at a time."""

from collections.abc import Iterable, Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ..compiler.threads import Team, Threads
from ..kernels.arrays import NO_WEIGHTS, Operands, Rows
from ..kernels.measure import OutOfRangeError
from . import magnitudes
from .deadline import NEVER
from .memory import require_memory
from .sources import Source
from .space import Space

_ONE_THREAD = Threads(1)
_CONVERT_VALUES = 1 << 16  # small enough for a plugin's temporary arrays to stay in cache


class Blocks:
    """One array, or several, or a file. `weights` is None for all ones.

    `trim` is the share of the weight that partitions leave out as outliers. `is_checked` says that
    the values have passed the checks before, or will be checked as they are used.
    """

    is_local, is_sparse = True, False
    deadline = NEVER
    origin: Any = None  # the user's own X, if this is all of it

    def __init__(
        self,
        source: Source,
        space: Space,
        weights: Any = None,
        threads: Threads = _ONE_THREAD,
        trim: float = 0.0,
        *,
        is_checked: bool = False,
    ) -> None:
        self.source, self.space, self.weights = source, space, weights
        self.threads, self.trim, self.n = threads, trim, source.shape[0]
        self._n_weighted: int | None = None
        self._held = self._hold()
        self.checksum = None if is_checked else self.survey()

    @staticmethod
    def require_supported(metric: Any, scale: Any, trim: float) -> None:
        """Refuse, before any work, the options that this kind of table cannot serve."""

    @staticmethod
    def require_applicable(space: Space) -> None:
        """Refuse a fit that cannot be applied to this kind of table."""

    @staticmethod
    def checks_in_passing(space: Space) -> bool:
        """Whether `nearest` and `distances` notice a bad row, so that they need no survey."""
        return space.degree is not None

    def _hold(self) -> list[tuple[slice, Rows]] | None:
        """Use the arrays in place, or convert one in memory once, or else convert on each pass."""
        source, space, pieces = self.source, self.space, self.source.pieces
        if len(pieces) == 1 and space.takes_as_is(pieces[0]) and not space.metric.domain:
            return [(slice(0, self.n), Rows(pieces[0]))]
        if all(map(space.takes_as_is, pieces)):
            for start, chunk in source.chunks(_CONVERT_VALUES) if space.metric.domain else ():
                space.embed(source.name, chunk, source.first_row + start)
            edges = source.edges
            return [(slice(*edges[i : i + 2]), Rows(p)) for i, p in enumerate(pieces) if len(p)]
        if not source.resident:
            return None
        require_memory(f"{source.name} as {space.dtype}", (self.n, space.width), space.dtype)
        points = np.empty((self.n, space.width), space.dtype)
        for start, chunk in source.chunks(_CONVERT_VALUES):
            points[start : start + len(chunk)] = space.embed(
                source.name, chunk, source.first_row + start
            )
        return [(slice(0, self.n), Rows(points))]

    def survey(self) -> int:
        """Check the values, and give their checksum."""
        checksum = 0
        for _, rows in self.blocks():
            is_safe, checksum = magnitudes.survey(self.space, rows, self.threads, checksum)
            if not is_safe:
                self._diagnose()
        return checksum

    def _diagnose(self) -> None:
        name, space = self.source.name, self.space
        for start, chunk in self.source.chunks():
            start += self.source.first_row
            magnitudes.diagnose(
                space, name, chunk, space.embed(name, chunk, start), start, space.anchor
            )

    def run(self, kernel: Any, *args: Any) -> Any:
        """Run a kernel that checks its rows' range, and say where any that it refuses is."""
        try:
            return self.space.run(kernel, *args)
        except OutOfRangeError:
            self._diagnose()
            raise ValueError(
                f"the magnitude of {self.source.name} overflows {self.space.dtype}"
            ) from None

    def blocks(self) -> Iterable[tuple[slice, Rows]]:
        """The same blocks on every pass, each with the rows that it covers."""
        return self._converted() if self._held is None else self._held

    def blocks_that_differ(self, before: Any, after: Any) -> Iterable[tuple[Any, Rows]]:
        """Blocks that hold at least the rows whose labels differ, to spare converting the rest."""
        if self._held is not None:
            return self._held
        rows, size = np.flatnonzero(before != after), 1 + _CONVERT_VALUES // self.space.width
        if 2 * len(rows) > self.n:
            return self._converted()
        parts = np.split(rows, range(size, len(rows), size))
        return ((part, Rows(self.points(part))) for part in parts if len(part))

    def _converted(self) -> Iterator[tuple[slice, Rows]]:
        for start, chunk in self.source.chunks():
            points = self.space.embed(self.source.name, chunk, start)
            yield slice(start, start + len(chunk)), Rows(points)

    @property
    def n_pieces(self) -> int:
        return len(self._held or self.source.pieces)

    @property
    def matrix(self) -> NDArray[Any] | None:
        """All the points, if they lie in one dense array."""
        if self._held and len(self._held) == 1 and not len(self._held[0][1].starts):
            return self._held[0][1].values
        return None

    def points(self, indices: NDArray[Any]) -> NDArray[Any]:
        if (matrix := self.matrix) is not None:
            return matrix.take(indices, axis=0)
        return self.space.embed(self.source.name, self.source.take(indices))

    def gather(self, indices: NDArray[Any], columns: slice, dtype: Any) -> NDArray[Any]:
        """Some columns of some points, with no other copy of them on the way."""
        matrix, width = self.matrix, columns.stop - columns.start
        if width == self.space.width and dtype == self.space.dtype and matrix is not None:
            return self.points(indices)
        out = np.empty((len(indices), width), dtype)
        size = 1 + _CONVERT_VALUES // (self.space.width if matrix is None else width)
        for at in range(0, len(indices), size):
            some = indices[at : at + size]
            out[at : at + size] = (
                self.points(some)[:, columns] if matrix is None else matrix[some, columns]
            )
        return out

    def reweighted(self, weights: Any) -> Self:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), weights=weights, _n_weighted=None)
        return twin

    def subset(self, indices: NDArray[Any], weights: NDArray[np.float64] | None) -> Any:
        """Some rows, copied into memory and given new weights."""
        part = self.reweighted(weights)
        part._hold_subset(indices)
        part.source, part.n = self.source.subset(indices), len(indices)
        part.origin = part.checksum = None
        return part

    def select(self, indices: NDArray[Any]) -> Any:
        """Some rows, copied into memory with their own weights."""
        return self.subset(indices, None if self.weights is None else self.weights[indices])

    def after(self, points: NDArray[Any], weights: NDArray[np.float64]) -> Self:
        """These weighted points, followed by the table's own. It has no source of its own."""
        joined = self.reweighted(np.concatenate([weights, self.all_weights]))
        joined._hold_after(points)
        joined.n += len(points)
        joined.origin = joined.checksum = None
        return joined

    def _hold_subset(self, indices: NDArray[Any]) -> None:
        self._held = [(slice(0, len(indices)), Rows(self.points(indices)))]

    def _hold_after(self, points: NDArray[Any]) -> None:
        points = np.concatenate([points, *(rows.values for _, rows in self.blocks())])
        self._held = [(slice(0, len(points)), Rows(points))]

    @property
    def all_weights(self) -> NDArray[np.float64]:
        return np.broadcast_to(1.0, self.n) if self.weights is None else self.weights

    @property
    def total_weight(self) -> float:
        return self.n if self.weights is None else float(self.weights.sum())

    @property
    def n_weighted(self) -> int:
        """The rows of positive weight."""
        if self._n_weighted is None:
            self._n_weighted = self.n if self.weights is None else int((self.weights > 0).sum())
        return self._n_weighted

    def weights_of(self, span: Any) -> NDArray[np.float64]:
        return NO_WEIGHTS if self.weights is None else self.weights[span]

    def work_of(self, rows: int, centers: int) -> int:
        """The multiplications in a pass, or their like in other work."""
        return rows * (centers + 8) * (self.space.width + 4)

    def threads_for(self, span: slice, centers: int) -> Team:
        return self.threads.for_work(self.work_of(span.stop - span.start, centers))

    def operands(self, rows: Rows, centers: NDArray[Any]) -> Operands:
        return self.space.operands(rows, centers)
