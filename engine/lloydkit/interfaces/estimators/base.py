"""What all the estimators share: scikit-learn's input checks, arguments and attributes."""

import copy
import dataclasses
import warnings
from collections.abc import Callable
from typing import Literal, NamedTuple, Self, TypedDict, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    ClusterMixin,
    TransformerMixin,
)
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from ...algorithms.fit import Fit
from ...algorithms.from_centers import from_centers
from ...algorithms.model import Model, are_equal
from ...algorithms.search.refinement import Refine
from ...algorithms.starts import InitLike, is_given
from ...aliases import Columns, HasShape, Labels, Points, Seed, TableLike, Values
from ...contract.lookup import MetricLike, as_metric
from ...data import precomputed
from ...data.containers import frames, is_lazy, read_for
from ...data.containers.cells import as_text
from ...data.inputs import whole_number
from ...data.layout import Layout, Missing
from ...data.opening import read_in
from ...errors import ClusteringWarning, muting

F = TypeVar("F", bound=Fit)

# A callable start is scikit-learn's kind: (X, n_clusters, random_state) -> centres.
Start = str | Callable[..., ArrayLike] | ArrayLike
Restarts = int | Literal["auto"]
RandomState = int | np.random.RandomState | np.random.Generator | None


class Training(NamedTuple):
    """The rows to fit."""

    given: HasShape  # as scikit-learn's checks leave them
    data: HasShape  # as the engine takes them, with the columns' names as a metric may go by those
    columns: Columns | None = None


class CommonOptions(TypedDict):
    metric: MetricLike
    init: InitLike
    rng: Seed
    threads: int | None
    missing: Missing | None


class Clusterer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator):
    _takes_sparse, _random_restarts = False, 10

    result_: Model  # a `Fit`, unless the estimator was made by `from_centers`

    def _keep_parameters(self, parameters: dict[str, object]) -> None:
        for name in parameters.keys() - {"self"}:
            setattr(self, name, parameters[name])

    def __setstate__(self, state: dict[str, object]) -> None:
        """Every parameter that is new since format version 1 is None by default."""
        super().__setstate__(dict.fromkeys(self._get_param_names()) | state)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = self._takes_sparse
        tags.input_tags.allow_nan = isinstance(self.missing, str) and self.missing == "ignore"
        tags.input_tags.pairwise = isinstance(self.metric, str) and self.metric == "precomputed"
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _validated(self, X: TableLike, *, reset: bool) -> HasShape:
        """The engine checks values itself, so plain arrays skip checks that outlast a small fit."""
        is_array = type(X) is np.ndarray and not hasattr(self, "feature_names_in_")
        if (
            is_array
            and isinstance(X, np.ndarray)
            and X.dtype.kind == "f"
            and X.ndim == 2
            and X.size
        ):
            if reset:
                self.n_features_in_ = X.shape[1]
            if X.shape[1] == self.n_features_in_:
                return X
        if self._goes_as_it_is(X):
            return validate_data(self, X, reset=reset, skip_check_array=True)
        options: dict[str, object] = dict(
            accept_sparse=self._takes_sparse and "csr", ensure_all_finite=False
        )
        if len(getattr(X, "shape", ())) == 3:
            options["allow_nd"] = self.metric != "precomputed" and bool(
                as_metric(self.metric).shape
            )
        return validate_data(self, X, reset=reset, **options)

    def _goes_as_it_is(self, X: TableLike) -> bool:
        """Whether scikit-learn's checks would refuse or spoil what the engine can read."""
        if is_lazy(X) or isinstance(X, np.ma.MaskedArray):
            return True
        if frames.column_names(X) is not None:
            kinds = X.dtypes if hasattr(X, "dtypes") else X.schema.types  # type: ignore[union-attr]
            return not all(frames.is_plain_number(kind) for kind in set(kinds))
        if self.metric == "precomputed":
            return False
        metric = as_metric(self.metric)
        return metric._takes_text and as_text(X) is not None

    def _training(self, X: TableLike) -> Training:
        given, columns = self._validated(X, reset=True), frames.column_names(X)
        is_plain = type(given) is np.ndarray and given.dtype.kind in "biuf"
        if (columns is None and is_plain) or hasattr(given, "tocsr"):
            return Training(given, given)
        metric = precomputed.METRIC if self.metric == "precomputed" else as_metric(self.metric)
        data = read_for(
            metric, "X", given if columns is None else X, Layout.of(metric, self.missing, None)
        )
        if not hasattr(self, "feature_names_in_") and not is_lazy(X):
            data.source.columns = None
        return Training(given, data, columns)

    def _checked_seed(self, rows: Training) -> int | np.random.Generator:
        """The rows are checked first, so that a fit that is refused draws nothing."""
        if (n := rows.data.shape[0]) < whole_number("n_clusters", self.n_clusters):
            raise ValueError(f"n_samples={n} should be >= n_clusters={self.n_clusters}.")
        rng = self.random_state
        if rng is None or isinstance(rng, np.random.RandomState):
            rng = check_random_state(rng).randint(2**31 - 1)
        return rng

    def _common_options(self, rows: Training) -> CommonOptions:
        rng = self._checked_seed(rows)
        init = self._start(rows, rng)
        return {
            "metric": self.metric,
            "init": init,
            "rng": rng,
            "threads": self.threads,
            "missing": self.missing,
        }

    @staticmethod
    def _weights(n: int, sample_weight: ArrayLike | None) -> ArrayLike | None:
        return np.full(n, sample_weight) if np.isscalar(sample_weight) else sample_weight

    def _start(self, rows: Training, rng: int | np.random.Generator) -> InitLike:
        if isinstance(self.init, str) or self.__sklearn_tags__().input_tags.pairwise:
            return self.init
        if not callable(self.init):
            return self._checked_centers(rows, self.init)
        state = np.random.RandomState(rng.bit_generator if hasattr(rng, "bit_generator") else rng)
        return lambda data, k, _: self._checked_centers(
            rows, self.init(rows.given, k, random_state=state)
        )

    def _checked_centers(self, rows: Training, given: object) -> Values:
        if rows.columns and set(rows.columns) == set(frames.column_names(given) or ()):
            given = frames.with_columns("init", given, rows.columns)
        given = given.toarray() if hasattr(given, "toarray") else given
        centers = np.asarray(given) if hasattr(given, "shape") else np.asarray(given, object)
        problem = f"The shape of the initial centers {centers.shape} does not match the number of"
        if centers.shape[:1] not in ((self.n_clusters,), (self.n_clusters - self._n_fixed,)):
            raise ValueError(f"{problem} clusters {self.n_clusters}.")
        if centers.shape[1:] != rows.data.shape[1:]:
            raise ValueError(f"{problem} features of the data {rows.data.shape[1]}.")
        return centers

    @property
    def _n_fixed(self) -> int:
        return 0 if (fixed := getattr(self, "fixed", None)) is None else len(fixed)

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

    def _refine(self) -> Refine | None:
        return None if self.refine == "auto" and not isinstance(self.init, str) else self.refine

    def _run(self, make_fit: Callable[[], F]) -> F:
        """Fit, and warn of missing clusters in scikit-learn's own way."""
        with muting(ClusteringWarning):
            fit = make_fit()
        found = self._n_fixed + np.count_nonzero(fit.sizes[self._n_fixed :])
        if found < self.n_clusters:
            message = (
                f"Number of distinct clusters ({found}) found smaller than n_clusters "
                f"({self.n_clusters}). Possibly due to duplicate points in X."
            )
            warnings.warn(message, ConvergenceWarning, stacklevel=3)
        return self._adopt(fit)

    def _adopt(self, fit: F) -> F:
        # A history holds X, and so does the way to get the rows again.
        self._adopt_model(dataclasses.replace(fit, history=(), _reopen=None))
        self.labels_, self.inertia_, self.n_iter_ = copy.copy(fit.labels), fit.cost, fit.n_iter
        return fit

    def _adopt_model(self, model: Model) -> None:
        names = model.columns if hasattr(self, "feature_names_in_") else None
        self.result_ = (
            model if names is model.columns else dataclasses.replace(model, columns=names)
        )
        self.cluster_centers_, self._n_features_out = np.array(model.centers), len(model._points)

    @classmethod
    def from_centers(cls, centers: Model | TableLike, **parameters: object) -> Self:
        """An estimator that is ready to predict, from stored centres or a `Model`.

        `parameters` are those of the class. With a model, the metric is its own, and so are any
        scales and cutoff; a later `fit` starts afresh, from the parameters alone.

        Examples
        --------
        >>> import lloydkit as lk
        >>> lk.KMeans.from_centers([[0], [10]]).predict([[9]])
        array([1], dtype=int32)
        """
        self = cls(**parameters)
        if isinstance(centers, Model):
            if centers._space.layout.features:
                raise ValueError("an estimator takes no cubes; use the model's own predict")
            model, ignores = centers, centers._space.layout.ignores_missing
            self.set_params(metric=model.metric, missing="ignore" if ignores else "error")
        else:
            model = from_centers(centers, metric=self.metric, missing=self.missing)
        self.n_clusters, self.n_features_in_ = len(model._points), model._space.n_columns
        if model._space.metric.shape:
            self.n_features_in_ = model.centers.shape[1]
        if model.columns and all(isinstance(name, str) for name in model.columns):
            self.feature_names_in_ = np.array(model.columns, object)
        self._adopt_model(self._own_kind_of(model))
        return self

    def _own_kind_of(self, model: Model) -> Model:
        """The same centres, with this estimator's kind of cost."""
        return model._as(Model)

    def _model(self) -> Model:
        """The fit, following any change that the user has made to `cluster_centers_`."""
        if not hasattr(self, "result_"):
            check_is_fitted(self, "result_")
        model = self.result_
        if model._threads != self.threads:
            model = self.result_ = dataclasses.replace(model, _threads=self.threads)
        if are_equal(self.cluster_centers_, model.centers):
            return model
        return model._with_centers("cluster_centers_", self.cluster_centers_)

    def predict(self, X: TableLike) -> Labels:
        """The nearest centre to each row, of shape (n_samples,)."""
        return self._model().predict(self._validated(X, reset=False))

    def transform(self, X: TableLike) -> Points:
        """The distance to every centre, of shape (n_samples, n_clusters)."""
        return self._model().transform(self._validated(X, reset=False))

    def fit_predict(
        self, X: TableLike, y: object = None, sample_weight: ArrayLike | None = None
    ) -> Labels:
        """Fit, and return the labels."""
        return copy.copy(self.fit(X, sample_weight=sample_weight).result_.labels)

    def fit_transform(
        self, X: TableLike, y: object = None, sample_weight: ArrayLike | None = None
    ) -> Points:
        """Fit, and return the distances to the centres."""
        return self.fit(X, sample_weight=sample_weight).transform(X)

    def score(
        self, X: TableLike, y: object = None, sample_weight: ArrayLike | None = None
    ) -> float:
        """The negated cost of these rows under the fitted centres."""
        model = self._model()
        rows = read_in(model._space, "Y", self._validated(X, reset=False), model.columns)
        return -model.cost_of(rows, self._weights(rows.shape[0], sample_weight))
