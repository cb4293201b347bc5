"""The laws that plugins must keep, tried on small random data."""

import itertools
from collections.abc import Iterator

import numpy as np

from ..algorithms.control import Control, StopLike
from ..algorithms.history import Iteration
from ..algorithms.kmeans import kmeans
from ..algorithms.problem import Needs, open_problem
from ..algorithms.starts import Initializer, start
from ..aliases import Doubles, Points, Seed, TableLike
from ..centers.catalogue import rule_for, rule_type
from ..centers.clusters import Clusters
from ..centers.pull import Pull
from ..centers.pulling import Pulls, sum_clusters
from ..contract.lookup import MetricLike, as_metric, as_stopping_rules
from ..contract.metric import Metric
from ..data.containers import read_for
from ..data.costs import by_center
from ..data.inputs import FLOAT64
from ..data.learning import fitted_to
from ..data.opening import open_table
from ..data.shapes import for_users
from ..data.space import compiled_for
from ..data.table import LocalTable, Table
from ..data.triangle import counterexample, show
from ..errors import PluginError, PluginWarning, muting

_TOLERANCE = 1e-6


def _open(X: object, metric: Metric) -> Table:
    return open_table(read_for(metric, "X", X), metric, threads=1)


def _all_points(table: Table) -> Points:
    return table.points(np.arange(table.n))


def check_metric(metric: MetricLike, X: TableLike | None = None, *, rng: Seed = 0) -> None:
    """Check a metric's distances, its `triangle`, its centre rule and `learn`.

    Parameters
    ----------
    metric : str, Metric or callable
    X : array-like of shape (n, d), optional
        Typical rows. By default, random rows of several widths and scales that `domain` accepts.
    rng : int or numpy.random.Generator

    Examples
    --------
    >>> import lloydkit as lk
    >>> from lloydkit.testing import check_metric
    >>> check_metric(lk.Metric(term=lambda x, c: (x - c) ** 2, triangle=True), [0, 1, 2])
    ... # doctest: +ELLIPSIS
    Traceback (most recent call last):
    AssertionError: triangle=True is false: the distance from [0.] to [2.] is 4, but by way of ...
    """
    metric, rng = as_metric(metric), np.random.default_rng(rng)
    try:
        for table in _samples(metric, rng) if X is None else [_open(X, metric)]:
            chosen = np.sort(rng.permutation(table.n)[:48])
            _check_distances(table.subset(chosen, None))
            _check_learning(metric, table)
            for size in (2, 3, 5, 12) * 3:
                rows = rng.choice(chosen, size)
                _check_center(table.subset(rows, rng.integers(1, 4, size).astype(float)), rng)
    except PluginError as error:
        raise AssertionError(str(error)) from None


def _samples(metric: Metric, rng: np.random.Generator) -> Iterator[Table]:
    if not metric.learn:
        compiled_for(metric, FLOAT64)
    fixed = [p.shape[-1] for p in metric._values if p is not None and p.ndim]
    for width in [*fixed[:1], 3, 2, 4, 1, *range(5, 65)]:
        shape = (
            (48, metric.shape[0] or width + 3, metric.shape[1] or 2)
            if metric.shape
            else (48, width)
        )
        signed, positive = rng.uniform(-1, 1, shape), rng.uniform(0.01, 1, shape)
        tables = []
        for rows in (signed, 80 * signed, positive, 400 * positive, np.ceil(4 * positive)):
            try:
                table = _open(rows, metric)
                table.space.between(_all_points(table), _all_points(table))
                tables.append(table)
            except ValueError as error:  # outside the domain; signed rows may well be, undeclared
                if (
                    isinstance(error, PluginError)
                    and rows.min() > 0
                    and "columns" not in str(error)
                ):
                    raise
        if tables:
            yield from tables
            return
    raise ValueError(f"no random rows suit metric {metric.name!r}; pass typical rows as X")


def _check_distances(table: LocalTable) -> None:
    metric, rows = table.space.metric, table.source.take(np.arange(table.n)).astype(np.float64)
    costs = by_center(table, _all_points(table)).T.astype(np.float64)
    slack = _TOLERANCE * np.max(costs, where=np.isfinite(costs), initial=0)
    i = int(np.argmax(costs.diagonal()))
    if not costs[i, i] <= slack:
        raise AssertionError(
            f"a row's cost to itself is not 0: for {show(rows[i])} it is {costs[i, i]:g}"
        )
    if metric.triangle and (finding := counterexample(table, np.arange(table.n), 10 * _TOLERANCE)):
        raise AssertionError(finding)


def _check_learning(metric: Metric, table: Table) -> None:
    """A weight must act as that many copies of its row."""
    if not (names := table.space.metric._learned) or metric._learned:
        return
    rows = for_users(table.space.metric, table.source.take(np.arange(min(table.n, 4096))))
    counts = np.arange(len(rows)) % 3
    weighted, repeated = (
        fitted_to(metric, read_for(metric, "X", some).source, weights)
        for some, weights in ((rows, counts.astype(float)), (rows.repeat(counts, axis=0), None))
    )
    for name in names:
        first, second = np.asarray(weighted.params[name]), np.asarray(repeated.params[name])
        if first.shape != second.shape or not np.allclose(first, second, 1e-4, 1e-8):
            raise AssertionError(
                f"learn does not treat a weight as copies of its row: {name!r} is {show(first)} "
                f"with weights, but {show(second)} with the rows repeated"
            )


def _check_center(table: LocalTable, rng: np.random.Generator) -> None:
    """No other centre may be cheaper; or none close by, if it is reached step by step."""
    space, others = table.space, _all_points(table)
    rule, labels = rule_type(space.metric)(space), np.zeros(table.n, np.int32)
    metric = space.metric
    is_local = "current" in metric._asked["center"] if callable(metric.center) else metric.pull
    if is_local:
        rule = rule_for(space)
    with muting(PluginWarning):
        center = rule.exact(Clusters(table, 1, rule.keeps_sums).impose(labels, others[:1]))
    if space.metric.heuristic:
        return
    if space.metric.pull and callable(space.metric.center):
        _check_pull_rests(table, center)
    if not rule.gives_rows:
        mixtures = rng.dirichlet(np.ones(table.n), 16) @ others
        nearby = [center + step * (mixtures - center) for step in (1, 0.1, 0.01)]
        others = np.concatenate([others, *map(space.project, nearby)])
        if is_local:
            others = space.project(center + 1e-4 * (mixtures - center))
    candidates = np.concatenate([center, others[np.isfinite(others).all(axis=1)]])
    costs = by_center(table, candidates) @ table.all_weights
    best, (own, other) = np.argmin(costs), space.restore(candidates[[0, int(np.argmin(costs))]])
    rows = table.source.take(np.arange(table.n))
    tolerance = max(_TOLERANCE, 1000 * float(np.finfo(space.dtype).eps))
    if rule.impasse:
        raise AssertionError(
            f"the centre rule raises the cost: for the rows {show(rows)} with weights "
            f"{show(table.all_weights)} it does so from {show(own)}"
        )
    if not costs[0] <= costs[best] * (1 + tolerance) + 1e-12:
        raise AssertionError(
            f"the centre rule raises the cost: for the rows {show(rows)} "
            f"with weights {show(table.all_weights)} it gives {show(own)} at cost {costs[0]:g}, "
            f"but {show(other)} costs {costs[best]:g}"
        )


def _check_pull_rests(table: LocalTable, center: Points) -> None:
    """Where only the pull can be used, it must lead to a centre as good as the function's."""
    space, labels = table.space, np.zeros(table.n, np.int32)
    sums = sum_clusters(table, center, labels, np.ones(1, np.int64))
    pulled = Pull(space).target(center, Pulls.of(sums, space.width))
    before, after = by_center(table, np.concatenate([center, pulled])) @ table.all_weights
    if not abs(after - before) <= 1e-3 * before + 1e-12:
        raise AssertionError(
            f"pull and center disagree: center gives {show(space.restore(center)[0])} at cost "
            f"{before:g}, which the pull moves to {show(space.restore(pulled)[0])} at {after:g}"
        )


def _seeds(X: Doubles, weights: Doubles, k: int, init: str | Initializer, seed: int) -> Points:
    needs, control = Needs("check_initializer"), Control([], 1)
    problem = open_problem(
        needs, X, k, control, metric="euclidean", weights=weights, rng=seed, threads=1
    )
    return start(problem, init)


def _blobs(n: int, seed: int) -> Doubles:
    rng = np.random.default_rng(seed)
    return rng.normal(size=(n, 3)) + 3 * rng.integers(4, size=(n, 1))


def check_initializer(init: str | Initializer) -> None:
    """Check that an initialiser gives k centres, repeats from its seed, and ignores zero weights.

    Examples
    --------
    >>> from lloydkit.testing import check_initializer
    >>> check_initializer("k-means++")
    """
    for (n, k), seed in itertools.product([(8, 1), (12, 4), (300, 7), (20_000, 5)], range(4)):
        X, weights = _blobs(n, seed), np.tile([0.0, 1.0, 0.0, 2.0], n // 4)
        moved = np.where(weights[:, None] > 0, X, 1000 - 50 * X)
        case = f"with seed {seed} and k={k}, on {n} rows of which every other has weight 0,"
        try:
            first, again, other = (_seeds(rows, weights, k, init, seed) for rows in (X, X, moved))
        except PluginError as error:
            raise AssertionError(f"{case} {error}") from None
        if not np.array_equal(first, again):
            raise AssertionError(
                f"it is not repeatable: {case} it gave {show(first)} and then {show(again)}; "
                "take all randomness from rng"
            )
        if not np.allclose(first, other, 1e-9, 1e-9):
            raise AssertionError(
                f"rows of zero weight influence it: {case} it gave {show(first)}, but "
                f"{show(other)} once those rows were moved"
            )


def check_stopping_rule(stop: StopLike) -> None:
    """Check that a rule answers plainly and, unless it is a budget, ends runs and forgets them.

    Examples
    --------
    >>> from lloydkit.testing import check_stopping_rule
    >>> check_stopping_rule(lambda step: step.moved < 10)
    """
    (rule,) = as_stopping_rules(stop)

    def checked(step: Iteration) -> object:
        answer = rule(step)
        if not isinstance(answer, bool | np.bool_ | str):
            raise AssertionError(
                f"it returned {answer!r} for {step!r}, not True, False or a reason"
            )
        return answer

    for X, k in (_blobs(200, 0), 6), (np.array([0.0, 0, 5, 5]), 2):
        first, again = (kmeans(X, k, stop=checked, rng=0, refine=None) for _ in range(2))
        if rule.budget:
            continue
        if first.stop_reason == "max_iter":
            raise AssertionError(f"it never fired, though nothing moves by {first.history[-1]!r}")
        if first.n_iter != again.n_iter:
            raise AssertionError(
                f"it remembers earlier runs: the same fit took {first.n_iter} iterations and then "
                f"{again.n_iter}; reset its state when number is 1"
            )
