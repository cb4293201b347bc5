"""Solves many small problems as one ensemble, on a table of all their rows end to end."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, cast

import numpy as np
from numpy.typing import ArrayLike

from .. import thresholds
from ..aliases import Counts, Doubles, Points, TableLike, Values
from ..centers.catalogue import rule_type
from ..centers.mean import Mean
from ..contract.lookup import MetricLike, as_metric
from ..data.containers.dense import table_like
from ..data.given_centers import embed_centers
from ..data.inputs import numeric_array, whole_number
from ..data.opening import reopener
from ..data.table import local
from ..errors import PluginError
from .control import Control, StopLike, Verdict
from .ensemble import Ensemble, Results, can_run_together
from .fit import Fit
from .fit_fields import fit_fields
from .kmeans import kmeans
from .one_column import is_solvable
from .problem import Needs, Problem, open_problem
from .search.refinement import Refine, as_level
from .search.restarts import affordable_runs
from .starts import is_default, is_given


class _Options(NamedTuple):
    """Any other option of `kmeans` learns from each problem apart, or watches each run."""

    metric: MetricLike
    stop: StopLike
    max_iter: int
    n_init: int
    threads: int | None
    refine: Refine | None
    progress: bool | None


_DEFAULTS = {name: inspect.signature(kmeans).parameters[name].default for name in _Options._fields}


class Stacked(NamedTuple):
    centers: Points
    costs: Doubles  # infinite for a problem that must be solved on its own
    fit_of: Callable[[int], Fit]


class _Stack(NamedTuple):
    problem: Problem  # on all the rows
    rows: Values  # a copy, as fits are made from them later
    starts: Counts
    lengths: Counts
    centers: Points | None  # of shape (problems, k, width), if they are given


def solve_stacked(
    tables: Sequence[TableLike],
    k: int,
    init: object,
    weights: Sequence[ArrayLike] | None,
    rng: np.random.Generator,
    given: Mapping[str, object],
) -> Stacked | None:
    """None if the problems must be solved one by one; as when any is at fault, to name it."""
    if not given.keys() <= _DEFAULTS.keys():
        return None
    options = _Options._make((_DEFAULTS | dict(given)).values())
    if not _can_share(options, init):
        return None
    try:
        stack = _open(tables, k, init, weights, rng, options)
    except (ValueError, TypeError, PluginError):
        return None
    if stack is None or not _suits(stack, options):
        return None
    table, count = local(stack.problem.table), len(stack.starts)
    if stack.centers is None:
        results = _from_seeds(stack, options)
    else:
        ensemble = Ensemble(table, stack.starts, stack.lengths, k)
        results = ensemble.solve(stack.centers, stack.problem.control.max_iter)
    # A cost that may have underflowed gets the checks of a lone fit.
    least = np.add.reduceat(table.all_weights, stack.starts) * table.space.floats.least_exact
    shown = table.space.restore(results.centers.reshape(count * k, -1))
    return Stacked(
        shown.reshape(count, k, -1).copy(),
        np.where(results.costs <= least, np.inf, results.costs),
        lambda number: _as_fit(stack, results, number),
    )


def _can_share(options: _Options, init: object) -> bool:
    metric = as_metric(options.metric)
    if metric.learn or metric.shape or metric.categorical or not can_run_together(metric):
        return False
    is_plain = options.stop in ("auto", "labels") and as_level(options.refine) != "thorough"
    return is_plain and (is_default(init) or is_given(init))


def _open(
    tables: Sequence[TableLike],
    k: int,
    init: object,
    weights: Sequence[ArrayLike] | None,
    rng: np.random.Generator,
    options: _Options,
) -> _Stack | None:
    lengths = _lengths(tables)
    if lengths is None or not k <= lengths.min() <= lengths.max() <= thresholds.STACKED_MOST_ROWS:
        return None
    joined = None
    if weights is not None:
        pieces = [numeric_array("weights", piece) for piece in weights]
        if [piece.shape for piece in pieces] != [(n,) for n in lengths]:
            return None
        joined = np.concatenate(pieces)
    rows = np.concatenate(cast(Sequence[Values], tables))
    problem = open_problem(
        Needs("kmeans_many"),
        rows,
        k,
        Control.of("labels", options.max_iter, None, False),
        metric=options.metric,
        weights=joined,
        rng=rng,
        threads=options.threads,
    )
    centers = None
    if is_given(init):
        values = numeric_array("init", init)
        if values.ndim > 3 or values.shape[:2] != (len(lengths), k):
            return None
        centers = embed_centers(problem.table.space, "init", values.reshape(len(lengths) * k, -1))
        centers = centers.reshape(len(lengths), k, -1)
    return _Stack(problem, rows, lengths.cumsum() - lengths, lengths, centers)


def _lengths(tables: Sequence[TableLike]) -> Counts | None:
    """None unless they are all plain arrays of one type."""
    if type(tables) is np.ndarray and tables.ndim in (2, 3):
        return np.full(len(tables), tables.shape[1])
    arrays = [table for table in tables if type(table) is np.ndarray]
    if len(arrays) < len(tables) or len({array.dtype for array in arrays}) > 1:
        return None
    return np.array([len(array) for array in arrays])


def _suits(stack: _Stack, options: _Options) -> bool:
    table = local(stack.problem.table)
    space = table.space
    if table.matrix is None or not np.add.reduceat(table.all_weights, stack.starts).all():
        return False
    if not space.degree and rule_type(space.metric) is Mean and not space.can_prune:
        return False  # under a divergence, seeds may first need bringing within reach
    return not (stack.centers is None and options.refine and is_solvable(stack.problem))


def _from_seeds(stack: _Stack, options: _Options) -> Results:
    problem, starts, lengths = stack.problem, stack.starts, stack.lengths
    table, k, limit = local(problem.table), problem.k, problem.control.max_iter
    typical = int(lengths.mean())
    extra = affordable_runs(table, k, typical, len(starts)) - 1 if options.refine else 0
    sweeps = limit if options.refine and typical <= thresholds.MOVED_MOST_ROWS else 0
    repeats = whole_number("n_init", options.n_init) + max(extra, 0)
    ensemble = Ensemble(table, starts.repeat(repeats), lengths.repeat(repeats), k)
    centers = np.empty((len(starts) * repeats, k, table.space.width), table.space.dtype)
    ensemble.seed(centers, 0, problem.rng)
    results = ensemble.solve(centers, limit, sweeps=sweeps)
    best = repeats * np.arange(len(starts)) + results.costs.reshape(-1, repeats).argmin(axis=1)
    return Results._make(field[best] for field in results)


def _as_fit(stack: _Stack, results: Results, number: int) -> Fit:
    problem, start = stack.problem, stack.starts[number]
    span = slice(start, start + stack.lengths[number])
    rows, weights = stack.rows[span], problem.table.weights
    table = table_like(
        problem.table, rows.reshape(len(rows), -1), None if weights is None else weights[span]
    )
    table.origin = rows
    state = problem.on(table).partition(results.centers[number].copy(), repeats=False)
    state.label()
    has_rested = bool(results.has_rested[number])
    verdict = Verdict("labels" if has_rested else "max_iter", has_rested)
    fields = fit_fields(state.outcome(), (), verdict)
    fields.update(n_iter=int(results.iterations[number]), _reopen=reopener(table))
    return Fit(**fields)
