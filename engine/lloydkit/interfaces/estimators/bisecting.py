"""The stand-in for `sklearn.cluster.BisectingKMeans`."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ...algorithms.bisecting import bisecting_kmeans
from ...aliases import TableLike
from ...contract.lookup import MetricLike
from ...data.layout import Missing
from ...data.scaling import Scale
from ...public import public
from .base import Clusterer, RandomState


@public
class BisectingKMeans(Clusterer):
    """`bisecting_kmeans` as an estimator. It has the attributes of `KMeans`, and `linkage_`.

    Unlike scikit-learn's, it labels a row by its nearest centre, and not by going down the tree.

    Examples
    --------
    >>> import lloydkit as lk
    >>> lk.BisectingKMeans(2, random_state=0).fit([[0], [1], [10], [11]]).inertia_
    1.0
    """

    _takes_sparse = True

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        n_init: int = 1,
        random_state: RandomState = None,
        metric: MetricLike = "euclidean",
        scale: Scale | None = None,
        threads: int | None = None,
        missing: Missing | None = None,
    ) -> None:
        self._keep_parameters(locals())

    def fit(self, X: TableLike, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Cluster X, of shape (n_samples, n_features)."""
        rows = self._training(X)
        rng = self._checked_seed(rows)
        fit = self._run(
            lambda: bisecting_kmeans(
                rows.data,
                self.n_clusters,
                metric=self.metric,
                n_init=self.n_init,
                weights=self._weights(rows.data.shape[0], sample_weight),
                rng=rng,
                threads=self.threads,
                scale=self.scale,
                missing=self.missing,
            )
        )
        self.linkage_ = np.array(fit.linkage)
        return self
