"""Mini-batch k-means."""

from numpy.typing import ArrayLike

from .. import thresholds
from ..aliases import Points, Seed, TableLike
from ..contract.lookup import MetricLike
from ..contract.stopping import StoppingRule
from ..data.features import FeaturesLike
from ..data.inputs import whole_number
from ..data.layout import Missing
from ..data.scaling import Scale
from ..public import formerly_here
from ..sampling.coresets import guided_sample
from .batches import MiniBatches
from .control import Callback, Control, StopLike
from .fit import Fit
from .fit_fields import fit_fields
from .lloyd import Run, best_of, lloyd
from .outcome import Outcome
from .partition import Partition
from .problem import Needs, Problem, open_problem
from .starts import InitLike, start, start_count
from .support import within_reach

_NEEDS = Needs("minibatch_kmeans", local=True, reducible=True)

__getattr__ = formerly_here("Stream")


def minibatch_kmeans(
    X: TableLike,
    k: int,
    *,
    batch_size: int | None = None,
    polish: bool = True,
    metric: MetricLike = "euclidean",
    init: InitLike = "k-means++",
    stop: StopLike = "auto",
    max_iter: int = 300,
    n_init: int = 1,
    weights: ArrayLike | None = None,
    rng: Seed = None,
    threads: int | None = None,
    callback: Callback | None = None,
    progress: bool | None = None,
    scale: Scale | None = None,
    missing: Missing | None = None,
    features: FeaturesLike | None = None,
    fixed: TableLike | None = None,
) -> Fit:
    """k-means from random batches, in a time that hardly grows with n.

    An iteration is one batch, and its `cost` is an estimate from that batch. The result's labels
    and cost are exact for all rows. Arguments that are not described here are as in `kmeans`.

    Parameters
    ----------
    batch_size : int, optional
        By default 1024 rows, or 4 k if that is more.
    polish : bool
        After the batches, run Lloyd's iteration on a sample of 512 rows a centre until under 0.3%
        of them move. Callbacks and `history` do not see this.
    metric : str or Metric
        Its centre must be the mean, or have a pull.
    stop : str, callable or list
        "auto" stops after 16 rows a centre or, without `polish`, 1024.

    Examples
    --------
    >>> import lloydkit as lk
    >>> lk.minibatch_kmeans([0, 1, 10, 11], 2, rng=0).cost
    1.0
    """
    k = whole_number("k", k)
    size = max(thresholds.BATCH_ROWS, thresholds.BATCH_ROWS_PER_CENTER * k)
    if batch_size is not None:
        size = whole_number("batch_size", batch_size)
    rows = k * (thresholds.SEEN_PER_CENTER if polish else thresholds.SEEN_PER_CENTER_UNPOLISHED)
    own_rule = StoppingRule(lambda step: step.number * size >= rows, name="batches")
    control = Control.of(stop, max_iter, callback, progress, own_rule)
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
        missing=missing,
        features=features,
        fixed=fixed,
    )

    def attempt() -> Run[Outcome]:
        first = MiniBatches.begin(problem, start(problem, init), size)
        batches, history, verdict = lloyd(first, control)
        centers, distances, state = batches.centers, batches.n_distances, None
        if polish and not control.out_of_budget:
            state = _polished(problem, centers)
            centers, distances = state.centers, distances + state.assignment.n_distances
            verdict = verdict.despite(state.impasse)
        if state is None or state.table is not problem.table:
            state = problem.partition(within_reach(problem, centers), repeats=False)
            state.finish()
            distances += state.assignment.n_distances
        return Run(state.outcome()._replace(n_distances=distances), history, verdict)

    with control.progress:
        best = best_of(attempt, start_count(n_init, init), control, lambda outcome: outcome.cost)
    return Fit(**fit_fields(*best, fixed=problem.constraints.fixed))


def _polished(problem: Problem, centers: Points) -> Partition:
    size = max(thresholds.POLISH_ROWS, thresholds.POLISH_ROWS_PER_CENTER * len(centers))
    if problem.table.n > thresholds.SAMPLE_MOST_SHARE * size:
        problem = problem.on_sample(guided_sample(problem, size, problem.rng, centers).table)
    state = problem.solve(centers, problem.control.for_trials(*thresholds.POLISH_TRIAL)).state
    state.confirm()
    return state
