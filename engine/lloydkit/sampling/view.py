"""What an initialiser sees of the data. Everything here is in the user's own coordinates."""

import functools

import numpy as np
from numpy.typing import ArrayLike

from ..aliases import Doubles, Labels, Points, RowNumbers
from ..data.completion import completed, rows_as_centers
from ..data.costs import distances, own_costs
from ..data.given_centers import embed_centers
from ..data.inputs import as_weights, whole_number
from ..data.table import LocalTable
from ..thresholds import DASK_SEEDING_ROWS, DIVIDED_ROWS_PER_CENTER
from .coresets import guided_sample
from .cover import Cover, SampleCover, costs_to_fixed, read_only_weights, row_numbers
from .draws import draw_rows
from .setting import Setting


class Data:
    """The data, as given to an initialiser ``(data, k, rng) -> centres``.

    Its operations run on the engine's kernels, in the fit's metric, whatever holds the rows. If
    the fit has `fixed` centres, k counts only the others; `cover`, `draw`, `sample` and `improve`
    take the fixed ones into account.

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

    def __init__(self, setting: Setting) -> None:
        self._setting, self._table = setting, setting.table
        self.shape = setting.table.source.shape

    def _embed(self, centers: ArrayLike, name: str = "centers") -> Points:
        return embed_centers(
            self._table.space, name, centers, None, functools.partial(completed, self._table)
        )

    @property
    def weights(self) -> Doubles:
        return read_only_weights(self._table)

    def rows(self, indices: ArrayLike) -> Points:
        """Copies of the rows with these numbers, in the working type.

        Any gap is filled from the nearest rows, and a category is a number that stands for it.
        """
        numbers = row_numbers(indices, self.shape[0])
        rows = rows_as_centers(self._table, numbers.ravel()).astype(
            self._table.space.dtype, copy=False
        )
        return rows.reshape(*numbers.shape, self.shape[1])

    def bounds(self) -> tuple[Doubles, Doubles]:
        """The lowest and highest value in each column, over the rows of positive weight."""
        return self._table.source.bounds(self._table.weights)

    def nearest(self, centers: ArrayLike) -> tuple[Labels, Doubles]:
        """Each row's nearest of these centres, and its unweighted cost there."""
        points = self._embed(centers)
        labels = self._setting.nearest(points)
        return np.asarray(labels), np.asarray(own_costs(self._table, points, labels))

    def distances(self, centers: ArrayLike) -> Points:
        """The distance from each row to each of a few centres, of shape (n, len(centers))."""
        return np.asarray(distances(self._table, self._embed(centers)))

    def cluster_weights(self, centers: ArrayLike) -> Doubles:
        """The total weight of the rows nearest to each of these centres."""
        points = self._embed(centers)
        parts = self._table.each(_cluster_weights, self._setting.nearest(points), len(points))
        return np.sum(parts, axis=0)

    def draw(
        self, size: int, rng: np.random.Generator, centers: ArrayLike | None = None
    ) -> RowNumbers:
        """Row numbers, drawn by weight or, given centres, by weight times cost to the nearest."""
        points = None if centers is None else self._setting.with_fixed(self._embed(centers))
        return draw_rows(self._setting, whole_number("size", size), rng, points)

    def improve(self, centers: ArrayLike, iterations: int) -> Points:
        """The centres after Lloyd's iteration on these rows, for that long or until none moves."""
        return self._table.space.restore(self._setting.improve(self._embed(centers), iterations))

    def divide(self, centers: ArrayLike, k: int, rng: np.random.Generator) -> Points:
        """k centres, from k-means inside the cluster of each of these fewer centres.

        Each cluster gets as many as it gains by. For a Dask array it works on a sample.
        """
        coarse, setting = self._embed(centers), self._setting
        if whole_number("k", k) < len(coarse):
            raise ValueError(f"k is {k}, which is fewer than the {len(coarse)} centres to divide")
        if not self._table.is_local:
            size = max(DASK_SEEDING_ROWS, DIVIDED_ROWS_PER_CENTER * k)
            setting = setting.on_sample(guided_sample(setting, size, rng, coarse).table)
        return self._table.space.restore(setting.divide(coarse, k, rng))

    def subset(self, indices: ArrayLike, weights: ArrayLike) -> "Data":
        """These rows, in memory, with new weights."""
        numbers = row_numbers(indices, self.shape[0]).ravel()
        return Data(
            self._setting.on(self._table.subset(numbers, as_weights(weights, len(numbers))))
        )

    def sample(self, size: int, rng: np.random.Generator, guide: ArrayLike | None = None) -> "Data":
        """About `size` rows, in memory, with weights that let them stand for all the rows.

        With rough centres as a `guide`, one pass over the data makes sure that small or far
        groups of rows are kept.
        """
        points = None if guide is None else self._setting.with_fixed(self._embed(guide, "guide"))
        sample = guided_sample(self._setting, whole_number("size", size), rng, points)
        return Data(self._setting.on_sample(sample.table))

    def cover(self) -> Cover:
        """Start choosing rows as centres, one after another."""
        if self._table.is_local:
            return Cover(self._setting, costs_to_fixed(self._setting))
        rng, guide = np.random.default_rng(0), self._table.space.anchor
        return SampleCover(
            self._setting, guided_sample(self._setting, DASK_SEEDING_ROWS, rng, guide)
        )


def _cluster_weights(table: LocalTable, labels: Labels, k: int) -> Doubles:
    return np.bincount(labels, table.all_weights, k).astype(np.float64, copy=False)
