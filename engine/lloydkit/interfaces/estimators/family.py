"""Estimators for the algorithms that scikit-learn does not have."""

from typing import Self

from numpy.typing import ArrayLike

from ...algorithms.control import StopLike
from ...algorithms.fuzzy import FuzzyFit, fuzzy_cmeans
from ...algorithms.kmedoids import kmedoids
from ...aliases import Doubles, TableLike
from ...contract.lookup import MetricLike
from ...data.scaling import Scale
from ...public import public
from .base import Clusterer, RandomState, Restarts, Start


@public
class KMedoids(Clusterer):
    """`kmedoids` as an estimator. It has the attributes of `KMeans`, and `medoid_indices_`.

    Examples
    --------
    >>> import lloydkit as lk
    >>> lk.KMedoids(1).fit([[0], [1], [2], [3], [20]]).medoid_indices_
    array([2])
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        metric: MetricLike = "euclidean",
        init: Start = "k-means++",
        n_init: Restarts = "auto",
        max_iter: int = 300,
        stop: StopLike = "labels",
        scale: Scale | None = None,
        sample_size: int | None = None,
        random_state: RandomState = None,
        threads: int | None = None,
    ) -> None:
        self._keep_parameters(locals())

    def fit(self, X: TableLike, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Cluster X, of shape (n_samples, n_features)."""
        rows = self._training(X)
        options, n_init = self._common_options(rows), self._restarts()
        fit = self._run(
            lambda: kmedoids(
                rows.data,
                self.n_clusters,
                **options,
                weights=self._weights(rows.data.shape[0], sample_weight),
                stop=self.stop,
                max_iter=self.max_iter,
                n_init=n_init,
                scale=self.scale,
                sample_size=self.sample_size,
            )
        )
        self.medoid_indices_ = fit.medoids.copy()
        return self


@public
class FuzzyCMeans(Clusterer):
    """`fuzzy_cmeans` as an estimator.

    It has the attributes of `KMeans`, `partition_coefficient_`, and `m_`: the fuzziness used.

    Examples
    --------
    >>> import lloydkit as lk
    >>> model = lk.FuzzyCMeans(2, random_state=0).fit([[0], [1], [10], [11]])
    >>> model.predict_proba([[5.5]]).round(2)
    array([[0.5, 0.5]])
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        m: float | None = None,
        metric: MetricLike = "euclidean",
        init: Start = "k-means++",
        n_init: Restarts = "auto",
        max_iter: int = 300,
        stop: StopLike = "auto",
        scale: Scale | None = None,
        random_state: RandomState = None,
        threads: int | None = None,
    ) -> None:
        self._keep_parameters(locals())

    def fit(self, X: TableLike, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Cluster X, of shape (n_samples, n_features)."""
        rows = self._training(X)
        options, n_init = self._common_options(rows), self._restarts()
        fit = self._adopt(
            fuzzy_cmeans(
                rows.data,
                self.n_clusters,
                self.m,
                **options,
                weights=self._weights(rows.data.shape[0], sample_weight),
                stop=self.stop,
                max_iter=self.max_iter,
                n_init=n_init,
                scale=self.scale,
            )
        )
        self.m_, self.partition_coefficient_ = fit.m, fit.partition_coefficient
        return self

    def predict_proba(self, X: TableLike) -> Doubles:
        """The memberships, of shape (n_samples, n_clusters)."""
        fit = self._model()
        assert isinstance(fit, FuzzyFit)
        return fit.memberships(self._validated(X, reset=False))
