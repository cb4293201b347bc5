"""k-means on rows that arrive over time."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..aliases import Columns, Doubles, Points, Seed, TableLike, Values
from ..centers.catalogue import rule_type
from ..contract.lookup import MetricLike, as_metric
from ..data.capabilities import require_reducible
from ..data.completion import completed
from ..data.containers.dense import table_like
from ..data.features import FeaturesLike
from ..data.gaps import with_empty_rows_idle, with_new_columns
from ..data.inputs import whole_number
from ..data.layout import Layout, Missing
from ..data.opening import open_in, read_in
from ..data.space import Space
from ..data.table import local
from ..public import public
from ..thresholds import STREAM_TRIAL
from .batches import absorbed, absorbed_by_column, with_centers
from .constraints import Constraints, Fixed
from .control import Control, Verdict
from .fit import Fit
from .fit_fields import fit_fields
from .lloyd import iterate, lloyd
from .model import Model
from .partition import Partition
from .problem import Needs, Problem, as_generator, open_problem
from .search.refinement import Refine, as_level
from .search.relocation import relocate
from .starts import InitLike, is_given, start
from .support import within_reach

_NEEDS = Needs("Stream", local=True, reducible=True)


@public
class Stream:
    """k-means on batches that arrive one at a time, in memory that does not grow.

    Parameters
    ----------
    k, metric, init, rng, threads, missing, features, fixed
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
        metric: MetricLike = "euclidean",
        init: InitLike = "k-means++",
        refine: Refine | None = "auto",
        rng: Seed = None,
        threads: int | None = None,
        missing: Missing | None = None,
        features: FeaturesLike | None = None,
        fixed: TableLike | None = None,
    ) -> None:
        self.k, self._metric, self._init = whole_number("k", k), as_metric(metric), init
        require_reducible(_NEEDS.job, self._metric, rule_type(self._metric))
        self._refines = as_level(refine) is not None and not is_given(init) and k > 1
        self._rng, self._threads = as_generator(rng), threads
        Layout.of(self._metric, missing, features)  # a wrong argument is refused at once
        self._missing, self._features, self._fixed = missing, features, fixed
        self.counts = np.zeros(self.k)
        self._seen: Doubles | None = None  # the same for each column, once a batch has had gaps
        self._space: Space | None = None  # it and the columns are those of the first batch
        self._columns: Columns | None = None
        self._points: Points | None = None
        self._waiting: tuple[Values, Doubles] | None = None  # rows and weights, too few to start

    def update(self, batch: TableLike, weights: ArrayLike | None = None) -> Fit | None:
        """Absorb rows of shape (m, d). One row has shape (1, d): shape (d,) is one column.

        Returns the `Fit` of the new centres to this batch, which can `predict` and `save`; None
        while there are too few rows to start, and for a batch with no rows.
        """
        shape = batch.shape if hasattr(batch, "shape") else np.asarray(batch, object).shape
        if shape[:1] == (0,):
            return None
        problem = self._open(batch, weights)
        if self._points is not None:
            rows, centers = problem, self._points
            if self._space and self._space.unobserved is not None:
                centers = completed(problem.table, self._space.blanked(centers, self._space.order))
        elif started := self._start(problem):
            rows, centers = started
        else:
            return None
        state = with_centers(
            local(rows.table), within_reach(rows, centers), self.counts, rows.constraints
        )
        iterate(state)
        if self._refines:
            state = _refined(problem.on(state.table), state)
        self._points = state.centers
        if state.table.space.has_gaps:
            seen = self.counts[:, None] if self._seen is None else self._seen
            centers, self._seen = absorbed_by_column(state, seen)
            self._points = problem.constraints.holding(centers)
        self.counts = absorbed(state)
        labelled = problem.partition(self._points, repeats=False)
        labelled.label()
        outcome = labelled.outcome()._replace(n_occupied=self.k)  # a batch need not fill them all
        fit = Fit(
            **fit_fields(outcome, (), Verdict("batch", False), fixed=problem.constraints.fixed)
        )
        self._space = fit._space
        return fit

    def _open(self, batch: TableLike, weights: ArrayLike | None) -> Problem:
        control = Control([], STREAM_TRIAL.max_iter).for_trials(*STREAM_TRIAL)
        if self._space is None:
            table = open_problem(
                _NEEDS,
                batch,
                1,
                control,
                metric=self._metric,
                weights=weights,
                rng=self._rng,
                threads=self._threads,
                missing=self._missing,
                features=self._features,
            ).table
            self._space, self._columns = table.space, table.source.columns
        else:
            rows = read_in(self._space, "Y", batch, self._columns)
            _NEEDS.check_container(rows.kind)
            space = with_new_columns(self._space, rows.source)
            table = with_empty_rows_idle(open_in(space, rows, self._threads, weights, at_once=True))
        constraints = Constraints(fixed=Fixed.of(table, self._fixed, self.k))
        return Problem(table, self.k, self._rng, control, constraints)

    def _start(self, problem: Problem) -> tuple[Problem, Points] | None:
        """All the rows so far and seeds from them, if they are enough."""
        table = problem.table
        if self._waiting is not None:
            rows = np.concatenate([self._waiting[0], table.source.take(np.arange(table.n))])
            table = table_like(table, rows, np.concatenate([self._waiting[1], table.all_weights]))
        if (table.n_weighted if table.space.has_gaps else table.n) < self.k and not is_given(
            self._init
        ):
            self._waiting = table.source.take(np.arange(table.n)), table.all_weights
            return None
        problem = problem.on(table)
        seeds, self._waiting = start(problem, self._init), None
        return problem, seeds

    def _resume(self, fit: Model, counts: Doubles) -> None:
        """Carry on from a fit whose centres have absorbed these weights, keeping their labels."""
        self._space, self._columns, self._points = fit._space, fit.columns, fit._points
        self.counts, self._refines = counts, False

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | dict(_space=self._space and self._space.description())

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "_first" in state:  # format version 1
            state["_space"], state["_columns"] = state.pop("_first") or (None, None)
        elif state["_space"]:
            state["_space"] = Space.described(state["_space"])
        vars(self).update(
            dict(_missing=None, _features=None, _fixed=None, _seen=None) | state
        )  # since version 3


def _refined(problem: Problem, state: Partition) -> Partition:
    lloyd(state, problem.control)
    if (
        state.cost()
        and (better := relocate(problem, state.outcome(), has_converged=True)) is not None
    ):
        state = problem.solve(better).state
    state.confirm()
    return state
