"""Solves many small problems as one ensemble, on a table of all their rows end to end."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .. import thresholds
from ..aliases import Counts, Doubles, Points, TableLike, Values
from ..centers.catalogue import rule_type
from ..centers.mean import Mean
from ..contract.lookup import as_metric
from ..data.containers.dense import table_like
from ..data.given_centers import embed_centers
from ..data.inputs import whole_number
from ..data.opening import reopener
from ..data.table import LocalTable, local
from ..errors import PluginError
from .control import Control, Verdict
from .ensemble import Ensemble, Results, can_run_together
from .fit import Fit, fit_fields
from .problem import Needs, Problem, open_problem
from .search.refinement import as_level
from .search.restarts import affordable_runs
from .starts import is_default

# Any other option learns from each problem apart, or watches each run.
_SHARED_OPTIONS = {"metric", "stop", "max_iter", "n_init", "threads", "refine", "progress"}


class Stacked(NamedTuple):
    centers: Points
    costs: Doubles  # infinite for a problem that must be solved on its own
    fit_of: Callable[[int], Fit]


def solve_stacked(
    tables: Sequence[TableLike],
    k: int,
    init: object,
    weights: Sequence[ArrayLike] | None,
    rng: np.random.Generator,
    options: Mapping[str, Any],
) -> Stacked | None:
    """None if the problems must be solved one by one; as when any is at fault, to name it."""
    metric, level = (
        as_metric(options.get("metric", "euclidean")),
        as_level(options.get("refine", "auto")),
    )
    is_seeded = is_default(init)
    if options.keys() - _SHARED_OPTIONS or options.get("stop", "auto") not in ("auto", "labels"):
        return None
    if metric.learn or metric.shape or metric.categorical or not can_run_together(metric):
        return None
    if level == "thorough" or (not is_seeded and (isinstance(init, str) or callable(init))):
        return None
    control = Control.of("labels", options.get("max_iter", 300), None, False)
    try:
        rows, lengths = _end_to_end(tables)
        if not k <= lengths.min() <= lengths.max() <= thresholds.STACKED_MOST_ROWS:
            return None
        if weights is not None and not np.array_equal(
            [np.shape(w) for w in weights], lengths[:, None]
        ):
            return None
        joined = None if weights is None else np.concatenate(weights)
        problem = open_problem(
            Needs("kmeans_many"),
            rows,
            k,
            control,
            metric=metric,
            weights=joined,
            rng=rng,
            threads=options.get("threads"),
        )
        table, starts = local(problem.table), lengths.cumsum() - lengths
        if table.matrix is None or not np.add.reduceat(table.all_weights, starts).all():
            return None
        if not table.space.degree and rule_type(metric) is Mean and not table.space.can_prune:
            return None  # under a divergence, seeds may first need bringing within reach
        if is_seeded and level and table.space.width == 1:
            return None  # each has a proven optimum
        if is_seeded:
            n_init = whole_number("n_init", options.get("n_init", 1))
            results = _from_seeds(problem, starts, lengths, n_init, refines=level is not None)
        else:
            given = np.asarray(init).reshape(len(starts) * k, -1)
            centers = embed_centers(table.space, "init", given).reshape(len(starts), k, -1)
            results = Ensemble(table, starts, lengths, k).solve(centers, control.max_iter)
    except (ValueError, TypeError, PluginError):
        return None
    limits = table.space.limits  # a cost that may have underflowed gets the checks of a lone fit
    is_tiny = (
        results.costs <= np.add.reduceat(table.all_weights, starts) * limits.tiny / limits.epsilon
    )
    shown = table.space.restore(results.centers.reshape(len(starts) * k, -1))

    def fit_of(number: int) -> Fit:
        span = slice(starts[number], starts[number] + lengths[number])
        return _as_fit(
            problem, rows[span], span, results.centers[number], int(results.iterations[number])
        )

    return Stacked(
        shown.reshape(len(starts), k, -1).copy(), np.where(is_tiny, np.inf, results.costs), fit_of
    )


def _end_to_end(tables: Sequence[TableLike]) -> tuple[Values, Counts]:
    if type(tables) is np.ndarray and tables.ndim in (2, 3):
        m, n = tables.shape[:2]
        return tables.reshape(m * n, -1), np.full(m, n)
    arrays = [table for table in tables if type(table) is np.ndarray]
    if len(arrays) < len(tables) or len({array.dtype for array in arrays}) > 1:
        raise TypeError("they are not all plain arrays of one type")
    return np.concatenate(arrays), np.array([len(array) for array in arrays])


def _from_seeds(
    problem: Problem, starts: Counts, lengths: Counts, n_init: int, *, refines: bool
) -> Results:
    table, k, limit = local(problem.table), problem.k, problem.control.max_iter
    typical = int(lengths.mean())
    extra = affordable_runs(table, k, typical, len(starts)) - 1 if refines else 0
    sweeps = limit if refines and typical <= thresholds.MOVED_MOST_ROWS else 0
    repeats = n_init + max(extra, 0)
    ensemble = Ensemble(table, starts.repeat(repeats), lengths.repeat(repeats), k)
    centers = np.empty((len(starts) * repeats, k, table.space.width), table.space.dtype)
    ensemble.seed(centers, 0, problem.rng)
    centers, costs, iterations = ensemble.solve(centers, limit, sweeps=sweeps)
    best = repeats * np.arange(len(starts)) + costs.reshape(-1, repeats).argmin(axis=1)
    return Results(centers[best], costs[best], iterations[best])


def _as_fit(problem: Problem, rows: Values, span: slice, centers: Points, n_iter: int) -> Fit:
    weights = problem.table.weights
    table: LocalTable = table_like(
        problem.table, rows.reshape(len(rows), -1), None if weights is None else weights[span]
    )
    table.origin = rows
    state = problem.on(table).partition(centers.copy(), repeats=False)
    state.label()
    has_rested = n_iter < problem.control.max_iter
    verdict = Verdict("labels" if has_rested else "max_iter", has_rested)
    fields = fit_fields(state.outcome(), (), verdict)
    fields.update(n_iter=n_iter, _reopen=reopener(table))
    return Fit(**fields)
