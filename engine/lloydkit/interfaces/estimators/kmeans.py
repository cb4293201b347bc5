"""The stand-in for `sklearn.cluster.KMeans`."""

from typing import Literal, Self

from numpy.typing import ArrayLike

from ...algorithms.control import StopLike
from ...algorithms.history import Iteration
from ...algorithms.kmeans import kmeans
from ...algorithms.search.refinement import Refine
from ...aliases import TableLike
from ...assign.sizes import SizesLike
from ...contract.lookup import MetricLike
from ...contract.stopping import StoppingRule
from ...data.layout import Missing
from ...data.scaling import Scale
from ...public import public
from .base import Clusterer, RandomState, Restarts, Start
from .convergence import CenterTolerance, checked_tolerance


@public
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
    metric, refine, trim, scale, threads, missing, sizes, fixed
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
        init: Start = "k-means++",
        n_init: Restarts = "auto",
        max_iter: int = 300,
        tol: float = 1e-4,
        verbose: int = 0,
        random_state: RandomState = None,
        copy_x: bool = True,
        algorithm: Literal["lloyd", "elkan"] = "lloyd",
        metric: MetricLike = "euclidean",
        stop: StopLike | None = None,
        refine: Refine | None = "auto",
        trim: float = 0.0,
        scale: Scale | None = None,
        threads: int | None = None,
        missing: Missing | None = None,
        sizes: SizesLike | None = None,
        fixed: TableLike | None = None,
    ) -> None:
        self._keep_parameters(locals())

    def fit(self, X: TableLike, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Cluster X, of shape (n_samples, n_features)."""
        if self.algorithm not in ("lloyd", "elkan"):
            raise ValueError(f'algorithm must be "lloyd" or "elkan", not {self.algorithm!r}')
        rows, tolerance = self._training(X), CenterTolerance(checked_tolerance(self.tol))
        # A search for better minima makes the last few moves of a large run pointless.
        settled = "auto" if self._refine() and self.tol >= 1e-4 else "labels"
        options, n_init = self._common_options(rows), self._restarts()
        fit = self._run(
            lambda: kmeans(
                rows.data,
                self.n_clusters,
                **options,
                weights=self._weights(rows.data.shape[0], sample_weight),
                stop=[settled, StoppingRule(tolerance)] if self.stop is None else self.stop,
                max_iter=self.max_iter,
                n_init=n_init,
                callback=_report if self.verbose else None,
                refine=self._refine(),
                trim=self.trim,
                scale=self.scale,
                sizes=self.sizes,
                fixed=self.fixed,
            )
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
