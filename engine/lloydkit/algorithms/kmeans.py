"""k-means under any metric."""

import numpy as np
from numpy.typing import ArrayLike

from ..aliases import Points, Seed, TableLike
from ..assign.sizes import SizesLike
from ..contract.lookup import MetricLike
from ..data.features import FeaturesLike
from ..data.layout import Missing
from ..data.scaling import Scale
from .control import Callback, Control, StopLike
from .fit import Fit
from .fit_fields import fit_fields
from .lloyd import Run, best_of
from .one_column import find_optimum, is_solvable
from .partition import Partition
from .problem import Needs, Problem, open_problem
from .search.refinement import Refine, as_level, refined
from .sized_starts import suited_to_sizes
from .starts import DEFAULT_INIT, InitLike, is_default, is_given, start, start_count

_NEEDS = Needs("kmeans")
_UNUSED = np.random.default_rng(0)  # a new one would take a tenth of a small fit's time


def kmeans(
    X: TableLike,
    k: int,
    *,
    metric: MetricLike = "euclidean",
    init: InitLike = DEFAULT_INIT,
    stop: StopLike = "auto",
    max_iter: int = 300,
    n_init: int = 1,
    weights: ArrayLike | None = None,
    rng: Seed = None,
    threads: int | None = None,
    callback: Callback | None = None,
    progress: bool | None = None,
    refine: Refine | None = "auto",
    scale: Scale | None = None,
    trim: float = 0.0,
    missing: Missing | None = None,
    features: FeaturesLike | None = None,
    sizes: SizesLike | None = None,
    fixed: TableLike | None = None,
) -> Fit:
    """Cluster the rows of X around k centres.

    Parameters
    ----------
    X : array-like of shape (n, d) or (n,)
        Or a data frame, a SciPy sparse matrix, a memory map, a list of 2-D arrays or a Dask array.
        Under a metric with a `shape`, such as "rmsd", it has three dimensions.
        float32 and float16 are clustered in float32, and all else in float64.
    k : int
    metric : str, Metric or callable ``(x, c) -> distance``
    init : str, callable ``(data, k, rng) -> centres`` or array-like of shape (k, d)
        With an array, label j is the cluster grown from its row j, and "auto" refines nothing.
    stop : str, callable ``(iteration) -> bool`` or a list of them
        The first to fire ends a run. "auto" stops when no label changes or, above 10,000 rows,
        when hardly any does.
    max_iter : int
        The most iterations in each run.
    n_init : int
        The number of starts. The cheapest result is then refined.
    weights : array-like of shape (n,), optional
        A weight acts as that many copies of its row.
    rng : int or numpy.random.Generator, optional
        A seed gives the same bits at any number of threads.
    threads : int, optional
        An upper limit. By default, as many as the host program allows and the machine has free.
    callback : callable ``(iteration)``, optional
        Sees each `Iteration` of each run on the full data. Its result is ignored.
    progress : bool, optional
        By default, a bar appears after a second on a terminal or in a notebook.
    refine : "auto", "thorough" or None
        How hard to search beyond the first local minimum. It never raises the cost. With the
        default `init`, one column gets the proven optimum under the squared or absolute difference.
    scale : "standard", "minmax" or "robust", optional
        Rescale the columns first. Centres stay in the units of X; costs are in the scaled units.
    trim : float
        At most this share of the weight, the costliest rows, is left out and labelled -1.
    missing : "error" or "ignore", optional
        With "ignore", NaN, nulls and masked cells take no part in costs or centres, and a row with
        nothing else is labelled -1. The default is "error", except under a metric for mixed
        columns, such as "gower".
    features : int, str or tuple of them, optional
        The axes, or xarray dimensions, that make up a row. Labels then have the shape of the other
        axes, as `weights` may, and each centre has the shape of these.
    sizes : "equal" or (least, most), optional
        Limits on each cluster's rows, or with `weights` on its weight. Each is None, a number, or
        one for each cluster. They hold exactly; with weights, to within the heaviest row's.
    fixed : array-like of shape (m, d), optional
        The first m of the k centres, which stay where they are. An `init` array may leave them out.

    Returns
    -------
    Fit

    Examples
    --------
    >>> import lloydkit as lk
    >>> fit = lk.kmeans([[1, 1], [2, 1], [4, 3], [5, 4]], 2, init=[[2, 1], [1, 1]])
    >>> fit.centers
    array([[4.5, 3.5],
           [1.5, 1. ]])
    >>> fit.labels, fit.cost
    (array([1, 1, 0, 0], dtype=int32), 1.5)
    """
    control, level = Control.of(stop, max_iter, callback, progress), as_level(refine)
    if is_given(init) and level != "thorough":
        level, rng = None, _UNUSED
    problem = open_problem(
        _NEEDS,
        X,
        k,
        control,
        metric=metric,
        weights=weights,
        rng=rng,
        threads=threads,
        scale=scale,
        trim=trim,
        missing=missing,
        features=features,
        sizes=sizes,
        fixed=fixed,
    )
    with control.progress:
        run = best_run(problem, init, start_count(n_init, init), level)
    return Fit(
        **fit_fields(run.state.outcome(), run.history, run.verdict, fixed=problem.constraints.fixed)
    )


def best_run(
    problem: Problem, init: InitLike, count: int, level: Refine | None, first: Points | None = None
) -> Run[Partition]:
    """The cheapest of so many starts, refined. The `first` centres may be given."""
    starts = [] if first is None else [first]

    def attempt() -> "Run[Partition]":
        if starts or is_given(init):
            return problem.solve(starts.pop() if starts else start(problem, init))
        priced, seeds = suited_to_sizes(problem, start(problem, init))
        return priced.solve(seeds)

    is_exact = level and is_default(init) and is_solvable(problem)
    optimum = find_optimum(problem) if is_exact else None
    if optimum and optimum.is_proven:
        run = problem.solve(optimum.centers)
    else:
        if optimum:
            starts.append(optimum.centers)
            count += 1
        run = refined(problem, best_of(attempt, count, problem.control, Partition.cost), level)
        if optimum:
            run = problem.solve(np.sort(run.state.centers, axis=0))
    run.state.confirm()
    return run
