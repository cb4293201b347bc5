"""Choosing the number of clusters."""

import dataclasses
from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from ..algorithms.control import Control, StopLike
from ..algorithms.fit import Fit, fit_fields
from ..algorithms.problem import Needs, Problem, cluster_count, open_problem
from ..algorithms.progress import ProgressBar
from ..algorithms.search.refinement import Refine, as_level
from ..algorithms.starts import Initializer, is_given
from ..aliases import Doubles, Seed, TableLike
from ..contract.lookup import MetricLike
from ..data.features import FeaturesLike
from ..data.inputs import whole_number
from ..data.layout import Missing
from ..data.scaling import Scale
from ..errors import ClusteringWarning, warn
from ..public import public
from .criteria import CRITERIA, Method
from .sweep import sweep

_NEEDS = Needs("choose_k", local=True)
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
        The rows in the silhouette's sample or in the gap's reference sets; None if all n.
    doubt : str
        Empty, or why k is no real answer, as when the elbow finds no bend in the range.
    """

    k: int
    best: Fit
    scores: dict[int, float]
    costs: dict[int, float]
    method: str
    at_edge: bool
    sample_size: int | None
    doubt: str = ""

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
) -> Choice:
    """Fit each k, each from the fit before it, and pick the best.

    Parameters
    ----------
    X : array-like of shape (n, d)
    ks : iterable of int, optional
        By default up to 20, from the least that the method can score.
    method : "silhouette", "elbow", "calinski_harabasz", "davies_bouldin" or "gap"
        Only "gap" can answer 1.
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
    control, level = Control.of(stop, max_iter, None, False), as_level(refine)
    problem = open_problem(
        _NEEDS,
        X,
        1,
        control,
        metric=metric,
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

    def costs_of(other: Problem) -> Doubles:
        return np.array([run.state.cost() for run in sweep(other, counts, init, level)])

    criterion, ends, costs = CRITERIA[name](problem, size, costs_of), [], []
    with ProgressBar(progress, "choose_k", len(counts)) as bar:
        for run in sweep(problem, counts, init, level):
            criterion.see(run.state)
            ends.append((run.state.centers, run.history, run.verdict))  # the state is large
            costs.append(run.state.cost())
            bar.advance()
        scores = criterion.scores(np.array(counts), np.array(costs))
    if np.isnan(scores).all():
        raise ValueError(
            f"{name} is undefined for every k in {counts}: X has too few distinct rows"
        )
    at = criterion.pick(scores)
    k, (centers, history, verdict) = counts[at], ends[at]
    best = problem.partition(centers)
    best.finish()
    at_edge = k > 1 and at in (0, len(counts) - 1)
    if criterion.doubt:
        advice = "there may be more clusters than that, or none"
        warn(f"{criterion.doubt}: {advice}", ClusteringWarning)
    elif at_edge and len(counts) > 1 and (at > 0 or k > criterion.least_k) and costs[at] > 0:
        warn(f"the best k, {k}, is at the edge of the range; try a wider one", ClusteringWarning)
    fit = Fit(**fit_fields(best.outcome(), history, verdict))
    by_k = [dict(zip(counts, values, strict=True)) for values in (scores.tolist(), costs)]
    return Choice(k, fit, by_k[0], by_k[1], name, at_edge, criterion.sample_size, criterion.doubt)


def _counts(ks: Iterable[int], n: int) -> list[int]:
    if not isinstance(ks, Iterable):
        raise TypeError(f"ks must list the values of k to try, as range(2, 21) does, not {ks!r}")
    if not (counts := sorted({cluster_count(k, n) for k in ks})):
        raise ValueError("ks is empty")
    return counts
