"""Estimators for the algorithms that scikit-learn does not have."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ...algorithms.control import StopLike
from ...algorithms.fuzzy import FuzzyModel, as_fuzziness, fuzzy_cmeans
from ...algorithms.kmedoids import MedoidModel, kmedoids
from ...algorithms.model import Model
from ...aliases import Doubles, TableLike
from ...contract.lookup import MetricLike
from ...data.layout import Missing
from ...data.scaling import Scale
from ...public import public
from ...thresholds import FUZZINESS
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
        missing: Missing | None = None,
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
        self.medoid_indices_ = np.array(fit.medoids)
        return self

    def _own_kind_of(self, model: Model) -> Model:
        return model._as(MedoidModel)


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
        missing: Missing | None = None,
        fixed: TableLike | None = None,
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
                fixed=self.fixed,
            )
        )
        self.m_, self.partition_coefficient_ = fit.m, fit.partition_coefficient
        return self

    def _own_kind_of(self, model: Model) -> Model:
        self.m_ = as_fuzziness(self.m) or getattr(model, "m", FUZZINESS[0])
        return model._as(FuzzyModel, m=self.m_)

    def predict_proba(self, X: TableLike) -> Doubles:
        """The memberships, of shape (n_samples, n_clusters)."""
        fit = self._model()
        assert isinstance(fit, FuzzyModel)
        return fit.memberships(self._validated(X, reset=False))
