"""Choosing the number of clusters."""

import dataclasses
from collections.abc import Iterable
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from .. import thresholds
from ..algorithms import kmedoids
from ..algorithms.control import Control, StopLike
from ..algorithms.fit import Fit
from ..algorithms.problem import Needs, Problem, cluster_count, open_problem
from ..algorithms.progress import ProgressBar
from ..algorithms.search.refinement import Refine, as_level
from ..algorithms.starts import Initializer, is_given
from ..aliases import Doubles, Seed, TableLike
from ..assign.tuning import nearest
from ..contract.lookup import MetricLike
from ..data import precomputed
from ..data.features import FeaturesLike
from ..data.inputs import whole_number
from ..data.layout import Missing
from ..data.scaling import Scale
from ..errors import ClusteringWarning, warn
from ..public import public
from . import criteria
from .separation import Dips, dips_in, halves, resampling_problem
from .stability import Stability
from .sweep import Algorithm, Sweep

Method = Literal[
    "silhouette", "elbow", "calinski_harabasz", "davies_bouldin", "gap", "bic", "stability"
]
CRITERIA: dict[str, type[criteria.Criterion]] = {
    "elbow": criteria.Elbow,
    "silhouette": criteria.Silhouette,
    "calinski_harabasz": criteria.CalinskiHarabasz,
    "davies_bouldin": criteria.DaviesBouldin,
    "gap": criteria.Gap,
    "bic": criteria.Bic,
    "stability": Stability,
}
_NEEDS = {"kmeans": Needs("choose_k", local=True), "kmedoids": kmedoids.NEEDS}
_MOST_K = 20  # by default


@public
@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Choice:
    """The result of `choose_k`.

    Attributes
    ----------
    k : int
    best : Fit
        The fit with that k.
    scores : dict from k to float
        NaN where the method is undefined, as the silhouette is for k=1. Higher is better, except
        for "davies_bouldin".
    costs : dict from k to float
        They never rise with k.
    method : str
    at_edge : bool
        Whether k is the first or last one tried, and not 1, so a wider range might choose another.
    sample_size : int or None
        The rows in the method's sample, or in the gap's reference sets; None if all n.
    doubt : str
        Empty, or why k is no real answer, as when its clusters are only slices of one cloud.
    stability : ndarray of shape (k,), or None
        Under that method, how well each cluster of `best` came back: its mean Jaccard index.
    """

    k: int
    best: Fit
    scores: dict[int, float]
    costs: dict[int, float]
    method: str
    at_edge: bool
    sample_size: int | None
    doubt: str = ""
    stability: Doubles | None = None

    def __repr__(self) -> str:
        notes = [f"k={self.k} by {self.method}, of {min(self.scores)} to {max(self.scores)}"]
        if self.sample_size:
            notes.append(f"on a sample of {self.sample_size} rows")
        if self.doubt or self.at_edge:
            notes.append(self.doubt or "at the edge of the range")
        return f"<Choice: {', '.join(notes)}>"


def choose_k(
    X: TableLike,
    ks: Iterable[int] | None = None,
    method: Method = "silhouette",
    *,
    metric: MetricLike = "euclidean",
    init: str | Initializer = "k-means++",
    stop: StopLike = "auto",
    max_iter: int = 300,
    weights: ArrayLike | None = None,
    rng: Seed = None,
    threads: int | None = None,
    progress: bool | None = None,
    refine: Refine | None = "auto",
    scale: Scale | None = None,
    trim: float = 0.0,
    sample_size: int | None = 20_000,
    missing: Missing | None = None,
    features: FeaturesLike | None = None,
    algorithm: Algorithm | None = None,
    n_init: int = 1,
) -> Choice:
    """Fit each k, each from the fit before it, and pick the best.

    Parameters
    ----------
    X : array-like of shape (n, d)
    ks : iterable of int, optional
        By default up to 20, from the least that the method can score.
    method : str
        "silhouette", "elbow", "calinski_harabasz", "davies_bouldin", "gap", "bic" or "stability".
        Only the last three can answer 1.
    algorithm : "kmeans" or "kmedoids", optional
        By default "kmeans"; or "kmedoids" under metric="precomputed", which only that takes.
    n_init : int
        The starts for each k, with the one that grows from the k before.
    init : str or callable
        As in `kmeans`, like the arguments that are not described here; but it cannot be an array.
    sample_size : int or None
        The most rows that the silhouette uses; None for all.

    Examples
    --------
    >>> import lloydkit as lk
    >>> lk.choose_k([0, 1, 10, 11, 20, 21], range(2, 6), rng=0)
    <Choice: k=3 by silhouette, of 2 to 5>
    """
    name = str(method).lower().replace("-", "_")
    if name not in CRITERIA:
        raise ValueError(f"method must be one of {tuple(CRITERIA)}, not {method!r}")
    if is_given(init):
        raise ValueError("init cannot be an array in choose_k, as k varies")
    algorithm = _algorithm(algorithm, metric, trim)
    control, level = Control.of(stop, max_iter, None, False), as_level(refine)
    problem = open_problem(
        _NEEDS[algorithm],
        X,
        1,
        control,
        metric=precomputed.or_metric(metric, missing),
        weights=weights,
        rng=rng,
        threads=threads,
        scale=scale,
        trim=trim,
        missing=missing,
        features=features,
    )
    if ks is None:
        ks = range(CRITERIA[name].least_k, min(_MOST_K, problem.table.n) + 1)
    counts = _counts(ks, problem.table.n)
    size = None if sample_size is None else whole_number("sample_size", sample_size, 2)

    sweep = Sweep(algorithm, counts, init, whole_number("n_init", n_init), level)
    criterion, fits, costs = CRITERIA[name](problem, size, sweep), [], []
    with ProgressBar(progress, "choose_k", len(counts)) as bar:
        for outcome, fit in sweep.steps(problem):
            criterion.see(outcome)
            fits.append(fit)
            costs.append(outcome.cost)
            bar.advance()
        scores = criterion.scores(np.array(counts), np.array(costs))
    if np.isnan(scores).all():
        raise ValueError(
            f"{name} is undefined for every k in {counts}: X has too few distinct rows"
        )
    at = criterion.pick(scores)
    k, doubt = counts[at], criterion.doubt
    at_edge = k > 1 and at in (0, len(counts) - 1)
    if not doubt and criterion.by_cluster is None and _are_slices(problem, sweep._replace(ks=[k])):
        doubt = f"the {k} clusters are not separate, as rows lie as densely between them as in them"
    if doubt:
        warn(f"{doubt}: there may be more clusters than that, or none", ClusteringWarning)
    elif at_edge and len(counts) > 1 and (at > 0 or k > criterion.least_k) and costs[at] > 0:
        warn(f"the best k, {k}, is at the edge of the range; try a wider one", ClusteringWarning)
    by_k = [dict(zip(counts, values, strict=True)) for values in (scores.tolist(), costs)]
    remarks = at_edge, criterion.sample_size, doubt, criterion.by_cluster
    return Choice(k, fits[at](), by_k[0], by_k[1], name, *remarks)


def _algorithm(given: Algorithm | None, metric: MetricLike, trim: float) -> Algorithm:
    algorithm = given or ("kmedoids" if precomputed.is_matrix(metric) else "kmeans")
    if algorithm not in _NEEDS:
        raise ValueError(f"algorithm must be one of {tuple(_NEEDS)}, not {given!r}")
    if algorithm == "kmeans" and precomputed.is_matrix(metric):
        raise ValueError('metric="precomputed" needs algorithm="kmedoids", as a mean needs rows')
    if algorithm == "kmedoids" and trim:
        raise ValueError('algorithm="kmedoids" cannot trim')
    return algorithm


def _are_slices(problem: Problem, sweep: Sweep) -> bool:
    """Every method has a best score, even on a single cloud."""
    if not 1 < sweep.ks[0] <= problem.table.n_weighted // thresholds.LEAST_ROWS_BETWEEN:
        return False
    sample, dips = resampling_problem(problem, sweep.ks[0]), Dips(np.empty(0), np.empty(0))
    for half, is_held_out in halves(sample):
        ((outcome, _),) = sweep.steps(half)
        labels = nearest(sample.table, outcome.centers, outcome.cutoff)
        dips = dips.joined(dips_in(sample.table, outcome.centers, labels, is_held_out))
    return dips.are_absent


def _counts(ks: Iterable[int], n: int) -> list[int]:
    if not isinstance(ks, Iterable):
        raise TypeError(f"ks must list the values of k to try, as range(2, 21) does, not {ks!r}")
    if not (counts := sorted({cluster_count(k, n) for k in ks})):
        raise ValueError("ks is empty")
    return counts
