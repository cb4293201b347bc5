"""What all the estimators share: scikit-learn's input checks, arguments and attributes."""

import copy
import dataclasses
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    ClusterMixin,
    TransformerMixin,
)
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from ...algorithms.starts import is_given
from ...data.inputs import numeric_array, whole_number
from ...data.opening import is_lazy, recognise
from ...data.sources import Source, categorical_columns, column_names, with_columns
from ...data.view import embed_centers
from ...errors import ClusteringWarning, muting


class Clusterer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator):
    _takes_sparse, _random_restarts = False, 10

    def _keep_parameters(self, parameters: dict[str, Any]) -> None:
        for name in parameters.keys() - {"self"}:
            setattr(self, name, parameters[name])

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__({"threads": None} | state)  # format version 1 had no threads

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = self._takes_sparse
        tags.input_tags.pairwise = isinstance(self.metric, str) and self.metric == "precomputed"
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _validated(self, X: Any, *, reset: bool) -> Any:
        """The engine checks values itself, so plain arrays skip checks that outlast a small fit."""
        is_plain = type(X) is np.ndarray and X.dtype.kind == "f" and X.ndim == 2 and X.size > 0
        if is_plain and not hasattr(self, "feature_names_in_"):
            if reset:
                self.n_features_in_ = X.shape[1]
            if X.shape[1] == self.n_features_in_:
                return X
        if isinstance(X, np.ma.MaskedArray):
            X = numeric_array("X", X)
        options = dict(accept_sparse=self._takes_sparse and "csr", ensure_all_finite=False)
        names = column_names(X)
        rows = validate_data(self, X, reset=reset, skip_check_array=is_lazy(X), **options)
        if is_lazy(X):
            return recognise("X", X, None)[0]
        if not reset or names is None:
            return rows
        # The engine gets the names too, as a metric may go by them.
        source = Source("X", [rows], names if hasattr(self, "feature_names_in_") else None)
        source.categorical = categorical_columns(X)
        return source

    def _common_options(self, X: Any, sample_weight: Any) -> dict[str, Any]:
        if X.shape[0] < whole_number("n_clusters", self.n_clusters):
            raise ValueError(f"n_samples={X.shape[0]} should be >= n_clusters={self.n_clusters}.")
        rng = self.random_state
        if rng is None or isinstance(rng, np.random.RandomState):
            rng = check_random_state(rng).randint(2**31 - 1)
        weights, init = self._weights(X, sample_weight), self._start(X, rng)
        return dict(metric=self.metric, init=init, weights=weights, rng=rng, threads=self.threads)

    @staticmethod
    def _weights(X: Any, sample_weight: Any) -> Any:
        return np.full(X.shape[0], sample_weight) if np.isscalar(sample_weight) else sample_weight

    def _start(self, X: Any, rng: Any) -> Any:
        if isinstance(self.init, str) or self.__sklearn_tags__().input_tags.pairwise:
            return self.init
        if not callable(self.init):
            return self._checked_centers(X, self.init)
        state = np.random.RandomState(rng.bit_generator if hasattr(rng, "bit_generator") else rng)
        rows = X.given if isinstance(X, Source) else X
        return lambda data, k, _: self._checked_centers(X, self.init(rows, k, random_state=state))

    def _checked_centers(self, X: Any, centers: Any) -> NDArray[Any]:
        if getattr(X, "columns", None) and {*X.columns} == {*(column_names(centers) or ())}:
            centers = with_columns("init", centers, X.columns)
        centers = numeric_array(
            "init", centers.toarray() if hasattr(centers, "toarray") else centers
        )
        problem = f"The shape of the initial centers {centers.shape} does not match the number of"
        if centers.shape[:1] != (self.n_clusters,):
            raise ValueError(f"{problem} clusters {self.n_clusters}.")
        if centers.shape[1:] != X.shape[1:]:
            raise ValueError(f"{problem} features of the data {X.shape[1]}.")
        return centers

    def _restarts(self) -> int:
        if isinstance(self.n_init, str) and self.n_init == "auto":
            is_random = callable(self.init) or (
                isinstance(self.init, str) and self.init == "random"
            )
            return self._random_restarts if is_random else 1
        if is_given(self.init) and self.n_init != 1:
            message = "Explicit initial center position passed: performing only one init"
            warnings.warn(
                f"{message} instead of n_init={self.n_init}.", RuntimeWarning, stacklevel=3
            )
        return self.n_init

    def _refine(self) -> Any:
        return None if self.refine == "auto" and not isinstance(self.init, str) else self.refine

    def _run(self, function: Callable[..., Any], X: Any, **options: Any) -> Any:
        """Fit, and warn of missing clusters in scikit-learn's own way."""
        with muting(ClusteringWarning):
            fit = function(X, self.n_clusters, **options)
        if (found := np.count_nonzero(fit.sizes)) < self.n_clusters:
            message = (
                f"Number of distinct clusters ({found}) found smaller than n_clusters "
                f"({self.n_clusters}). Possibly due to duplicate points in X."
            )
            warnings.warn(message, ConvergenceWarning, stacklevel=3)
        return self._adopt(fit)

    def _adopt(self, fit: Any) -> Any:
        names = tuple(self.feature_names_in_) if hasattr(self, "feature_names_in_") else None
        self.result_ = dataclasses.replace(fit, history=(), columns=names)  # a history holds X
        self.cluster_centers_, self.labels_ = fit.centers.copy(), copy.copy(fit.labels)
        self.inertia_, self.n_iter_, self._n_features_out = fit.cost, fit.n_iter, len(fit.centers)
        return fit

    def _model(self) -> Any:
        """The fit, following any change that the user has made to `cluster_centers_`."""
        if not hasattr(self, "result_"):
            check_is_fitted(self, "result_")
        fit = self.result_
        if fit._threads != self.threads:
            fit = self.result_ = dataclasses.replace(fit, _threads=self.threads)
        if np.array_equal(self.cluster_centers_, fit.centers):
            return fit
        points = embed_centers(fit._space, "cluster_centers_", self.cluster_centers_)
        return dataclasses.replace(
            fit, centers=np.array(self.cluster_centers_), _points=points, _own_centers=None
        )

    def predict(self, X: Any) -> NDArray[np.int32]:
        """The nearest centre to each row, of shape (n_samples,)."""
        return self._model().predict(self._validated(X, reset=False))

    def transform(self, X: Any) -> NDArray[Any]:
        """The distance to every centre, of shape (n_samples, n_clusters)."""
        return self._model().transform(self._validated(X, reset=False))

    def fit_predict(self, X: Any, y: Any = None, sample_weight: Any = None) -> NDArray[np.int32]:
        """Fit, and return the labels."""
        return copy.copy(self.fit(X, sample_weight=sample_weight).result_.labels)

    def fit_transform(self, X: Any, y: Any = None, sample_weight: Any = None) -> NDArray[Any]:
        """Fit, and return the distances to the centres."""
        return self.fit(X, sample_weight=sample_weight).transform(X)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """The negated cost of these rows under the fitted centres."""
        fit, X = self._model(), self._validated(X, reset=False)
        table = fit._open(X, weights=self._weights(X, sample_weight))
        return -table.total(fit._costs_of(table))
