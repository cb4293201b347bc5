"""The stand-in for `sklearn.cluster.KMeans`."""

from typing import Any

from ...algorithms.history import Iteration
from ...algorithms.kmeans import kmeans
from ...contract.stopping import StoppingRule
from .base import Clusterer
from .convergence import CenterTolerance, checked_tolerance


class KMeans(Clusterer):
    """scikit-learn's `KMeans`, with its parameters and attributes, on lloydkit's engine.

    Parameters
    ----------
    n_clusters, init, n_init, max_iter, verbose, random_state
        As in scikit-learn. `init` also takes the name of any registered initialiser.
    tol : float
        As in scikit-learn, but relative to a spread that outliers cannot inflate.
    copy_x, algorithm
        Accepted, with no effect: X is never written to, and the engine picks its own strategy.
    stop : str, callable or list, optional
        Takes the place of `tol`.
    metric, refine, trim, scale, threads
        As in `kmeans`. "auto" refines nothing if `init` is an array or a callable.

    Attributes
    ----------
    cluster_centers_, labels_, inertia_, n_iter_, n_features_in_, feature_names_in_
        As in scikit-learn.
    result_ : Fit
        Without its history; for saving, and for `plot.clusters`.

    Examples
    --------
    >>> import lloydkit as lk
    >>> lk.KMeans(2, random_state=0).fit([[0], [1], [10], [11]]).inertia_
    1.0
    """

    _takes_sparse = True

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Any = "k-means++",
        n_init: int | str = "auto",
        max_iter: int = 300,
        tol: float = 1e-4,
        verbose: int = 0,
        random_state: Any = None,
        copy_x: bool = True,
        algorithm: str = "lloyd",
        metric: Any = "euclidean",
        stop: Any = None,
        refine: str | None = "auto",
        trim: float = 0.0,
        scale: str | None = None,
        threads: int | None = None,
    ) -> None:
        self._keep_parameters(locals())

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> "KMeans":
        """Cluster X, of shape (n_samples, n_features)."""
        if self.algorithm not in ("lloyd", "elkan"):
            raise ValueError(f'algorithm must be "lloyd" or "elkan", not {self.algorithm!r}')
        X, tolerance = self._validated(X, reset=True), CenterTolerance(checked_tolerance(self.tol))
        # A search for better minima makes the last few moves of a large run pointless.
        stop = [
            "auto" if self._refine() and self.tol >= 1e-4 else "labels",
            StoppingRule(tolerance),
        ]
        fit = self._run(
            kmeans,
            X,
            **self._common_options(X, sample_weight),
            stop=stop if self.stop is None else self.stop,
            max_iter=self.max_iter,
            n_init=self._restarts(),
            callback=_report if self.verbose else None,
            refine=self._refine(),
            trim=self.trim,
            scale=self.scale,
        )
        if self.verbose and fit.converged:
            reasons = {
                "labels": "strict convergence",
                "tol": f"center shift {tolerance.shift} within tolerance {tolerance.limit}",
            }
            reason = reasons.get(fit.stop_reason, fit.stop_reason)
            print(f"Converged at iteration {fit.n_iter - 1}: {reason}.")
        return self


def _report(step: Iteration) -> None:
    if step.number == 1:
        print("Initialization complete")
    print(f"Iteration {step.number - 1}, inertia {step.cost}.")
