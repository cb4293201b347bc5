"""The stand-in for `sklearn.cluster.MiniBatchKMeans`."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ...algorithms.control import Callback, StopLike
from ...algorithms.history import Iteration
from ...algorithms.minibatch import minibatch_kmeans
from ...algorithms.model import Model
from ...algorithms.search.refinement import Refine, as_level
from ...algorithms.stream import Stream
from ...aliases import TableLike
from ...contract.lookup import MetricLike
from ...data.inputs import whole_number
from ...data.layout import Missing
from ...data.scaling import Scale
from ...public import public
from ...thresholds import SEED_WEIGHT
from .base import Clusterer, RandomState, Restarts, Start
from .convergence import CenterTolerance, NoImprovement, checked_tolerance

_REASONS = {"tol": "small centers change", "no_improvement": "lack of improvement in inertia"}


@public
class MiniBatchKMeans(Clusterer):
    """scikit-learn's `MiniBatchKMeans`, with its parameters and attributes, on lloydkit's engine.

    Parameters
    ----------
    n_clusters, init, max_iter, batch_size, verbose, compute_labels, random_state, n_init
        As in scikit-learn: `max_iter` counts passes over the data, and `n_steps_` counts batches.
    tol, max_no_improvement
        As in scikit-learn, but `tol` is relative to a spread that outliers cannot inflate.
    init_size, reassignment_ratio
        Accepted, with no effect: seeding picks its own sample, and empty clusters are refilled.
    stop : str, callable or list, optional
        Takes the place of `tol` and `max_no_improvement`.
    refine : "auto" or None
        `polish` in `minibatch_kmeans`, and `refine` in `Stream`. It is off if `init` is an array
        or a callable.
    metric, scale, threads, missing, fixed
        As in `minibatch_kmeans`. `partial_fit` cannot scale, as it never sees all the data.

    Examples
    --------
    >>> import lloydkit as lk
    >>> model = lk.MiniBatchKMeans(2, random_state=0).partial_fit([[0], [1], [10], [11]])
    >>> model.inertia_
    1.0
    """

    _takes_sparse, _random_restarts = True, 3

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Start = "k-means++",
        max_iter: int = 100,
        batch_size: int = 1024,
        verbose: int = 0,
        compute_labels: bool = True,
        random_state: RandomState = None,
        tol: float = 0.0,
        max_no_improvement: int | None = 10,
        init_size: int | None = None,
        n_init: Restarts = "auto",
        reassignment_ratio: float = 0.01,
        metric: MetricLike = "euclidean",
        stop: StopLike | None = None,
        refine: Refine | None = "auto",
        scale: Scale | None = None,
        threads: int | None = None,
        missing: Missing | None = None,
        fixed: TableLike | None = None,
    ) -> None:
        self._keep_parameters(locals())

    def fit(self, X: TableLike, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Cluster X, of shape (n_samples, n_features)."""
        rows = self._training(X)
        options, n_init, n = self._common_options(rows), self._restarts(), rows.data.shape[0]
        size = min(whole_number("batch_size", self.batch_size), n)
        weights = self._weights(n, sample_weight)
        stop: list[Callback] = [CenterTolerance(self.tol)] if checked_tolerance(self.tol) else []
        if self.max_no_improvement is not None:
            patience = whole_number("max_no_improvement", self.max_no_improvement, 0)
            stop.append(NoImprovement(patience, size / (n + 1)))
        fit = self._run(
            lambda: minibatch_kmeans(
                rows.data,
                self.n_clusters,
                **options,
                weights=weights,
                batch_size=size,
                polish=as_level(self._refine()) is not None,
                stop=stop if self.stop is None else self.stop,
                max_iter=whole_number("max_iter", self.max_iter) * n // size,
                n_init=n_init,
                callback=_report if self.verbose else None,
                scale=self.scale,
                fixed=self.fixed,
            )
        )
        if self.verbose and fit.converged:
            print(
                f"Converged ({_REASONS.get(fit.stop_reason, fit.stop_reason)}) at step {fit.n_iter}"
            )
        self.n_steps_, self.n_iter_ = fit.n_iter, -(-fit.n_iter * size // n)
        self._counts = fit.cluster_weights
        self._stream: Stream | None = None
        return self._finished()

    def partial_fit(
        self, X: TableLike, y: object = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Absorb one batch, of shape (n_samples, n_features)."""
        if self.scale is not None:
            raise ValueError("partial_fit cannot scale, as it never sees all the data; scale first")
        if not hasattr(self, "result_"):
            rows = self._training(X)
            stream = Stream(
                self.n_clusters,
                **self._common_options(rows),
                refine=self._refine(),
                fixed=self.fixed,
            )
            batch, steps = rows.data, 0
        else:
            batch, steps = self._validated(X, reset=False), self.n_steps_
            if self._stream is not None and self._model() is self.result_:
                stream = self._stream
            else:
                stream = Stream(self.n_clusters, metric=self.metric, fixed=self.fixed)
                stream._resume(self._model(), self._counts)
        stream._threads = self.threads
        fit = stream.update(batch, self._weights(np.shape(batch)[0], sample_weight))
        if fit is None:
            raise ValueError(
                "the first batch has fewer than n_clusters rows with an observed value"
            )
        self._adopt(fit)
        self._stream, self._counts, self.n_steps_ = stream, stream.counts, steps + 1
        del self.n_iter_
        return self._finished()

    def _own_kind_of(self, model: Model) -> Model:
        self._stream, self._counts, self.n_steps_ = None, np.full(self.n_clusters, SEED_WEIGHT), 0
        return super()._own_kind_of(model)

    def _finished(self) -> Self:
        if not self.compute_labels:
            del self.labels_
        return self


def _report(step: Iteration) -> None:
    print(f"Minibatch step {step.number}: mean batch inertia: {step.cost / step.shape[0]}")
