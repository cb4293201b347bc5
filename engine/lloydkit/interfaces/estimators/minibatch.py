"""The stand-in for `sklearn.cluster.MiniBatchKMeans`."""

from typing import Any

import numpy as np

from ...algorithms.history import Iteration
from ...algorithms.minibatch import Stream, minibatch_kmeans
from ...algorithms.refinement import as_level
from ...data.inputs import as_weights, whole_number
from .base import Clusterer
from .convergence import CenterTolerance, NoImprovement, checked_tolerance

_REASONS = {"tol": "small centers change", "no_improvement": "lack of improvement in inertia"}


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
    metric, scale, threads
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
        init: Any = "k-means++",
        max_iter: int = 100,
        batch_size: int = 1024,
        verbose: int = 0,
        compute_labels: bool = True,
        random_state: Any = None,
        tol: float = 0.0,
        max_no_improvement: int | None = 10,
        init_size: int | None = None,
        n_init: int | str = "auto",
        reassignment_ratio: float = 0.01,
        metric: Any = "euclidean",
        stop: Any = None,
        refine: str | None = "auto",
        scale: str | None = None,
        threads: int | None = None,
    ) -> None:
        self._keep_parameters(locals())

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> "MiniBatchKMeans":
        """Cluster X, of shape (n_samples, n_features)."""
        X = self._validated(X, reset=True)
        options, n = self._common_options(X, sample_weight), X.shape[0]
        size = min(whole_number("batch_size", self.batch_size), n)
        stop: list[Any] = [CenterTolerance(self.tol)] if checked_tolerance(self.tol) else []
        if self.max_no_improvement is not None:
            stop.append(
                NoImprovement(
                    whole_number("max_no_improvement", self.max_no_improvement, 0), size / (n + 1)
                )
            )
        fit = self._run(
            minibatch_kmeans,
            X,
            **options,
            batch_size=size,
            polish=as_level(self._refine()) is not None,
            stop=stop if self.stop is None else self.stop,
            max_iter=whole_number("max_iter", self.max_iter) * n // size,
            n_init=self._restarts(),
            callback=_report if self.verbose else None,
            scale=self.scale,
        )
        if self.verbose and fit.converged:
            print(
                f"Converged ({_REASONS.get(fit.stop_reason, fit.stop_reason)}) at step {fit.n_iter}"
            )
        self.n_steps_, self.n_iter_ = fit.n_iter, -(-fit.n_iter * size // n)
        self._counts = np.bincount(
            fit.labels, as_weights(options["weights"], n), self.n_clusters
        ).astype(float)
        self._stream: Stream | None = None
        return self._finished()

    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> "MiniBatchKMeans":
        """Absorb one batch, of shape (n_samples, n_features)."""
        if self.scale is not None:
            raise ValueError("partial_fit cannot scale, as it never sees all the data; scale first")
        is_first = not hasattr(self, "result_")
        X = self._validated(X, reset=is_first)
        if is_first:
            options = self._common_options(X, None)
            del options["weights"]
            stream, steps = Stream(self.n_clusters, **options, refine=self._refine()), 0
        elif self._stream is None or self._model() is not self.result_:
            stream, steps = Stream(self.n_clusters, metric=self.metric), self.n_steps_
            stream._resume(self._model(), self._counts)
        else:
            stream, steps = self._stream, self.n_steps_
        stream._threads = self.threads
        self._adopt(stream.update(X, self._weights(X, sample_weight)))
        self._stream, self._counts, self.n_steps_ = stream, stream.counts, steps + 1
        del self.n_iter_
        return self._finished()

    def _finished(self) -> "MiniBatchKMeans":
        if not self.compute_labels:
            del self.labels_
        return self


def _report(step: Iteration) -> None:
    print(f"Minibatch step {step.number}: mean batch inertia: {step.cost / step.shape[0]}")
