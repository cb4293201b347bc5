"""What an initialiser sees of the data. Everything here is in the user's own coordinates."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..kernels.arrays import aligned_copy
from ..kernels.choosing import choose
from ..kernels.drawing import cumulate
from . import sampling, trimming
from .inputs import as_rows, as_weights, numeric_array, whole_number
from .sources import Source
from .space import Space, limits
from .table import Table


def embed_centers(space: Space, name: str, centers: Any) -> NDArray[Any]:
    """Centres from a user or a plugin, checked and copied into the table's space."""
    rows, width = as_rows(name, numeric_array(name, centers)), space.example.shape[1]
    if rows.shape[1] != width or not len(rows):
        raise ValueError(f"{name} must have shape (centres, {width}), not {np.shape(centers)}")
    return aligned_copy(Table(Source(name, [rows]), space).matrix)


def _row_numbers(indices: ArrayLike, n: int) -> NDArray[np.intp]:
    numbers = np.asarray(indices)
    if not numbers.size:
        return numbers.astype(np.intp)
    if numbers.dtype.kind in "iu":
        least, most = numbers.item(numbers.argmin()), numbers.item(numbers.argmax())
        if -n <= least and most < n:
            return numbers.astype(np.intp) % n if least < 0 else numbers.astype(np.intp, copy=False)
    raise IndexError(f"row numbers must be integers below {n}, not {indices!r:.60}")


class Data:
    """The data, as given to an initialiser ``(data, k, rng) -> centres``.

    Its operations run on the engine's kernels, in the fit's metric, whatever holds the rows.

    Attributes
    ----------
    shape : (int, int)
    weights : ndarray of shape (n,)
        Read-only. A row of zero weight must have no influence.

    Examples
    --------
    >>> import lloydkit as lk
    >>> def heaviest(data, k, rng):
    ...     return data.rows(data.weights.argsort()[-k:])
    >>> lk.kmeans([0, 1, 10, 11], 2, init=heaviest, weights=[1, 3, 3, 1]).centers.ravel().round(2)
    array([ 0.75, 10.25])
    """

    def __init__(self, table: Any) -> None:
        self._table = table
        self.shape: tuple[int, int] = table.source.shape

    @property
    def weights(self) -> NDArray[np.float64]:
        return np.broadcast_to(np.asarray(self._table.all_weights), self.shape[:1])

    def rows(self, indices: ArrayLike) -> NDArray[Any]:
        """Copies of the rows with these numbers, in the working type."""
        numbers = _row_numbers(indices, self.shape[0])
        rows = self._table.source.take(numbers.ravel()).astype(self._table.space.dtype, copy=False)
        return rows.reshape(*numbers.shape, self.shape[1])

    def bounds(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The lowest and highest value in each column, over the rows of positive weight."""
        return self._table.source.bounds(self._table.weights)

    def nearest(self, centers: ArrayLike) -> tuple[NDArray[np.int32], NDArray[np.float64]]:
        """Each row's nearest of these centres, and its unweighted cost there."""
        points = embed_centers(self._table.space, "centers", centers)
        labels = self._table.nearest(points)
        return np.asarray(labels), np.asarray(self._table.own_costs(points, labels))

    def distances(self, centers: ArrayLike) -> NDArray[Any]:
        """The distance from each row to each of a few centres, of shape (n, len(centers))."""
        return np.asarray(
            self._table.distances(embed_centers(self._table.space, "centers", centers))
        )

    def cluster_weights(self, centers: ArrayLike) -> NDArray[np.float64]:
        """The total weight of the rows nearest to each of these centres."""
        return self._table.cluster_weights(embed_centers(self._table.space, "centers", centers))

    def draw(self, size: int, rng: np.random.Generator, centers: Any = None) -> NDArray[np.intp]:
        """Row numbers, drawn by weight or, given centres, by weight times cost to the nearest."""
        points = None if centers is None else embed_centers(self._table.space, "centers", centers)
        return self._table.draw(whole_number("size", size), rng, points)

    def improve(self, centers: ArrayLike, iterations: int) -> NDArray[Any]:
        """The centres after Lloyd's iteration on these rows, for that long or until none moves."""
        state = self._table.partition(embed_centers(self._table.space, "centers", centers))
        for _ in range(iterations):
            if self._table.deadline.has_passed() or state.step()[0] == 0:
                break
        return self._table.space.restore(state.centers)

    def subset(self, indices: ArrayLike, weights: ArrayLike) -> "Data":
        """These rows, in memory, with new weights."""
        numbers = _row_numbers(indices, self.shape[0]).ravel()
        return Data(self._table.subset(numbers, as_weights(weights, len(numbers))))

    def sample(self, size: int, rng: np.random.Generator, guide: ArrayLike | None = None) -> "Data":
        """About `size` rows, in memory, with weights that let them stand for all the rows.

        With rough centres as a `guide`, one pass over the data makes sure that small or far
        groups of rows are kept.
        """
        points = None if guide is None else embed_centers(self._table.space, "guide", guide)
        return Data(self._table.sample(whole_number("size", size), rng, points))

    def cover(self) -> "Cover":
        """Start choosing rows as centres, one after another."""
        sample = self._table.for_seeding()
        return Cover(sample) if sample is self._table else _SampleCover(self._table, sample)


class Cover:
    """A growing set of rows chosen as centres, with every row's cost to the nearest of them.

    For a Dask array it works on a weighted sample, outside which every weight and cost is 0.

    Attributes
    ----------
    weights : ndarray of shape (n,)
    costs : ndarray of shape (n,)
        Unweighted; infinite while nothing is chosen. Under `trim`, 0 for an outlier.
    chosen : list of int
        The row numbers, in order. ``len(cover)`` counts them.
    """

    def __init__(self, table: Table, costs: Any = None) -> None:
        self._table, dtype = table, table.space.dtype
        self.chosen: list[int] = []
        self._costs = np.full(table.n, np.inf if costs is None else costs, dtype)
        shares = 1 if table.weights is None else table.weights / table.weights.max()
        self._weights = np.full(table.n, shares, dtype)
        self._cumulative = np.empty(table.n)
        self._ceiling = limits(dtype)[2] / (4 * table.n)  # keeps sums of costs finite

    def __len__(self) -> int:
        return len(self.chosen)

    @property
    def costs(self) -> NDArray[Any]:
        return np.array(trimming.inlier_costs(self._costs, self._table.weights, self._table.trim))

    @property
    def weights(self) -> NDArray[np.float64]:
        return Data(self._table).weights

    def centers(self) -> NDArray[Any]:
        """The chosen rows."""
        return self._table.source.take(np.array(self.chosen, np.intp))

    def draw(self, size: int | tuple[int, ...], rng: np.random.Generator) -> NDArray[np.intp]:
        """Row numbers, drawn by weight times cost; by weight alone if that is all 0."""
        table = self._table
        costs = trimming.inlier_costs(self._costs, table.weights, table.trim)
        if table.space.kernels[cumulate](costs, self._ceiling, self._weights, self._cumulative):
            return sampling.rows_at(self._cumulative, rng.random(size))
        return sampling.draw(self._weights, rng.random(size))

    def farthest(self) -> int:
        """The number of the costliest row that has weight."""
        costs = trimming.inlier_costs(self._costs, self._table.weights, self._table.trim)
        return int(np.argmax(np.where(self._table.all_weights > 0, costs, -1)))

    def add(self, candidates: ArrayLike) -> None:
        """Choose rows by number. Each row of a 2-D array gives the one that gains most."""
        self._add(self._table, candidates)

    def _add(self, whole: Table, candidates: ArrayLike) -> None:
        table, numbers = self._table, _row_numbers(candidates, whole.n)
        chosen, flat = np.empty(len(numbers) if numbers.ndim else 1, np.int64), numbers.ravel()
        if not len(flat):
            return
        if table.deadline.has_passed():  # take the first of each, with no pass over the rows
            chosen = flat[:: len(flat) // len(chosen)]
            self._forget(chosen)
            self.chosen += chosen.tolist()
            return
        costs = table.by_center(aligned_copy(self._points(flat)))
        cap = min(self._ceiling, trimming.cutoff(self._costs, table.weights, table.trim))
        table.space.kernels[choose](costs, self._weights, cap, self._costs, chosen)
        self.chosen += flat[chosen].tolist()

    def _points(self, numbers: NDArray[np.intp]) -> NDArray[Any]:
        return self._table.points(numbers)

    def _forget(self, numbers: NDArray[np.intp]) -> None:
        self._costs[numbers] = 0


class _SampleCover(Cover):
    """Works on a sample, but takes and gives the numbers that rows have in the whole."""

    def __init__(self, whole: Table, sample: Table) -> None:
        super().__init__(sample)
        self._whole, self._numbers = whole, sample.source.indices  # in rising order

    def _spread(self, values: NDArray[Any]) -> NDArray[Any]:
        spread = np.zeros(self._whole.n, values.dtype)
        spread[self._numbers] = values
        return spread

    def _places(self, numbers: NDArray[np.intp]) -> NDArray[np.intp] | None:
        """Where these rows are in the sample, if they all are."""
        places = np.minimum(self._numbers.searchsorted(numbers), len(self._numbers) - 1)
        return places if np.array_equal(self._numbers[places], numbers) else None

    @property
    def costs(self) -> NDArray[Any]:
        return self._spread(super().costs)

    @property
    def weights(self) -> NDArray[np.float64]:
        return self._spread(super().weights)

    def centers(self) -> NDArray[Any]:
        numbers = np.array(self.chosen, np.intp)
        if (places := self._places(numbers)) is None:
            return self._whole.source.take(numbers)
        return self._table.source.take(places)

    def draw(self, size: int | tuple[int, ...], rng: np.random.Generator) -> NDArray[np.intp]:
        return self._numbers[super().draw(size, rng)]

    def farthest(self) -> int:
        return int(self._numbers[super().farthest()])

    def add(self, candidates: ArrayLike) -> None:
        self._add(self._whole, candidates)

    def _points(self, numbers: NDArray[np.intp]) -> NDArray[Any]:
        places = self._places(numbers)
        return self._whole.points(numbers) if places is None else self._table.points(places)

    def _forget(self, numbers: NDArray[np.intp]) -> None:
        self._costs[np.isin(self._numbers, numbers)] = 0
