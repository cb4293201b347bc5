"""Estimators for the algorithms that scikit-learn does not have."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...algorithms.fuzzy import fuzzy_cmeans
from ...algorithms.kmedoids import kmedoids
from .base import Clusterer


class _Relative(Clusterer):
    def _options(self, X: Any, sample_weight: Any) -> dict[str, Any]:
        own = dict(
            stop=self.stop, max_iter=self.max_iter, n_init=self._restarts(), scale=self.scale
        )
        return self._common_options(X, sample_weight) | own


class KMedoids(_Relative):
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
        metric: Any = "euclidean",
        init: Any = "k-means++",
        n_init: int | str = "auto",
        max_iter: int = 300,
        stop: Any = "labels",
        scale: str | None = None,
        sample_size: int | None = None,
        random_state: Any = None,
        threads: int | None = None,
    ) -> None:
        self._keep_parameters(locals())

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> "KMedoids":
        """Cluster X, of shape (n_samples, n_features)."""
        X = self._validated(X, reset=True)
        fit = self._run(
            kmedoids, X, **self._options(X, sample_weight), sample_size=self.sample_size
        )
        self.medoid_indices_ = fit.medoids.copy()
        return self


class FuzzyCMeans(_Relative):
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
        metric: Any = "euclidean",
        init: Any = "k-means++",
        n_init: int | str = "auto",
        max_iter: int = 300,
        stop: Any = "auto",
        scale: str | None = None,
        random_state: Any = None,
        threads: int | None = None,
    ) -> None:
        self._keep_parameters(locals())

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> "FuzzyCMeans":
        """Cluster X, of shape (n_samples, n_features)."""
        X = self._validated(X, reset=True)
        fit = self._adopt(
            fuzzy_cmeans(X, self.n_clusters, self.m, **self._options(X, sample_weight))
        )
        self.m_, self.partition_coefficient_ = fit.m, fit.partition_coefficient
        return self

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """The memberships, of shape (n_samples, n_clusters)."""
        return self._model().memberships(self._validated(X, reset=False))
