"""Mini-batch k-means: on all the data at once, or on a stream."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..contract.lookup import as_metric
from ..contract.stopping import StoppingRule
from ..data.centers import require_mean
from ..data.inputs import whole_number
from ..data.opening import open_like, open_table
from ..data.running import MiniBatches, absorb, absorbed
from ..data.support import within_reach
from .fit import Fit, summarise
from .lloyd import HELD_BACK, Control, Run, Verdict, best_of, lloyd
from .refinement import as_level, relocate
from .starts import as_generator, cluster_count, is_given, start

_SEEN_PER_CENTER = 16
_POLISH_ROWS_PER_CENTER = 512
_STREAM_STEPS = 10


def minibatch_kmeans(
    X: Any,
    k: int,
    *,
    batch_size: int | None = None,
    polish: bool = True,
    metric: Any = "euclidean",
    init: Any = "k-means++",
    stop: Any = "auto",
    max_iter: int = 300,
    n_init: int = 1,
    weights: Any = None,
    rng: Any = None,
    threads: int | None = None,
    callback: Any = None,
    progress: bool | None = None,
    scale: str | None = None,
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
        Its centre must be the mean.
    stop : str, callable or list
        "auto" stops after 16 rows a centre or, without `polish`, 1024.

    Examples
    --------
    >>> import lloydkit as lk
    >>> lk.minibatch_kmeans([0, 1, 10, 11], 2, rng=0).cost
    1.0
    """
    k = whole_number("k", k)
    size = max(1024, 4 * k) if batch_size is None else whole_number("batch_size", batch_size)
    enough = k * _SEEN_PER_CENTER * (1 if polish else 64) / size
    auto = StoppingRule(lambda step: step.number >= enough, name="batches")
    control, rng = Control.of(stop, max_iter, callback, progress, auto), as_generator(rng)
    table = open_table(
        X,
        _with_mean(metric),
        weights,
        threads,
        scale,
        deadline=control.deadline,
        local_for="minibatch_kmeans",
    )
    cluster_count(k, table.n)

    def attempt() -> Run:
        run = lloyd(MiniBatches.begin(table, start(table, k, init, rng), size, rng), control)
        state, verdict = run.state, run.verdict
        distances = state.n_distances
        if polish and not control.out_of_budget:
            state = _polished(table, state.centers, control, rng)
            state.confirm()
            distances += state.n_distances
            verdict = HELD_BACK if verdict.converged and state.is_held_back else verdict
        if state is run.state or state.table is not table:
            centers = within_reach(table, state.centers, sparingly=True)
            state = table.partition(centers, keep_bounds=False)
            state.settle()
            distances += state.n_distances
        state.assigner.n_distances = distances
        return Run(state, run.history, verdict)

    with control.progress:
        return summarise(best_of(attempt, n_init, init, control))


def _polished(table: Any, centers: NDArray[Any], control: Control, rng: Any) -> Any:
    size = max(16_384, _POLISH_ROWS_PER_CENTER * len(centers))
    sample = table.sample(size, rng, centers) if table.n > 6 * size else table
    return lloyd(sample.partition(centers), control.for_trials(0.003, 100)).state


def _with_mean(metric: Any) -> Any:
    require_mean(metric := as_metric(metric), "mini-batch k-means keeps running means")
    return metric


class Stream:
    """k-means on batches that arrive one at a time, in memory that does not grow.

    Parameters
    ----------
    k, metric, init, rng, threads
        As in `minibatch_kmeans`. Batches are held back until there are k rows to start from.
    refine : "auto" or None
        With "auto", close centres merge when that frees one for a group that a later batch
        brings, so the order of the batches matters less. An `init` array turns it off, so
        that label j stays the cluster grown from its row j.

    Attributes
    ----------
    counts : ndarray of shape (k,)
        The weight that each centre has absorbed.

    Examples
    --------
    >>> import lloydkit as lk
    >>> stream = lk.Stream(2, rng=0)
    >>> for batch in [0, 1], [10, 11]:
    ...     fit = stream.update(batch)
    >>> sorted(fit.centers.ravel().tolist())
    [0.5, 10.5]
    """

    def __init__(
        self,
        k: int,
        *,
        metric: Any = "euclidean",
        init: Any = "k-means++",
        refine: str | None = "auto",
        rng: Any = None,
        threads: int | None = None,
    ) -> None:
        self.k, self._metric, self._init = whole_number("k", k), _with_mean(metric), init
        self._refines = as_level(refine) is not None and not is_given(init) and k > 1
        self._rng, self._threads, self.counts = as_generator(rng), threads, np.zeros(self.k)
        self._first: Any = None  # the space and the column names of the first batch
        self._points: Any = None
        self._waiting: Any = None

    def update(self, batch: Any, weights: Any = None) -> Fit | None:
        """Absorb rows of shape (m, d). One row has shape (1, d): shape (d,) is one column.

        Returns the `Fit` of the new centres to this batch, which can `predict` and `save`; None
        while there are too few rows to start, and for a batch with no rows.
        """
        if np.shape(batch)[:1] == (0,):
            return None
        if self._first is None:
            table = open_table(batch, self._metric, weights, self._threads, local_for="Stream")
            self._first = table.space, table.source.columns
        else:
            space, columns = self._first
            table = open_like(batch, space, columns, self._threads, weights, local_for="Stream")
        rows = table if self._points is not None else self._start(table)
        if rows is None:
            return None
        state = absorb(rows, within_reach(rows, self._points, sparingly=True), self.counts)[0]
        if self._refines:
            control = Control([], _STREAM_STEPS).for_trials(0.01, _STREAM_STEPS)
            state = lloyd(state, control).state
            better = relocate(state, control, self._rng, has_settled=True) if state.cost() else None
            state = state if better is None else lloyd(state.table.partition(better), control).state
            state.confirm()
        centers = self._points = state.centers
        self.counts = absorbed(state)
        view = table.partition(centers, keep_bounds=False)
        view.label()
        fit = summarise(Run(view, (), Verdict("batch", False)), expect_all=False)
        self._first = fit._space, fit.columns
        return fit

    def _resume(self, fit: Fit, counts: NDArray[np.float64]) -> None:
        """Carry on from a fit whose centres have absorbed these weights, keeping their labels."""
        self._first, self._points = (fit._space, fit.columns), fit._points
        self.counts, self._refines = counts, False

    def _start(self, table: Any) -> Any:
        """Seed on all the rows so far and return them, if they are enough."""
        if self._waiting is not None:
            rows = np.concatenate([self._waiting[0], table.source.take(np.arange(table.n))])
            table = table.like(rows).reweighted(
                np.concatenate([self._waiting[1], table.all_weights])
            )
        if table.n < self.k and not is_given(self._init):
            self._waiting = table.source.take(np.arange(table.n)), table.all_weights
            return None
        self._points, self._waiting = start(table, self.k, self._init, self._rng), None
        return table
