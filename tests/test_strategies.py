"""Each way to assign and each centre rule, chosen by hand and checked against the oracle."""

import functools

import numpy as np
import oracle
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from scipy.special import rel_entr

import lloydkit as lk
from lloydkit.algorithms import assembly
from lloydkit.algorithms.fused import FusedPartition
from lloydkit.assign import tuning
from lloydkit.assign.brute_force import BruteForce
from lloydkit.assign.by_chunk import ByChunk
from lloydkit.assign.elkan import Elkan
from lloydkit.assign.hamerly import Hamerly
from lloydkit.assign.screened import Screened, make_screen
from lloydkit.assign.yinyang import Yinyang
from lloydkit.simd.cpu import LARGEST_BYTE

has_bytes = pytest.mark.skipif(not LARGEST_BYTE, reason="this CPU has no screen")


def _unit_mean(rows, weights):
    total = (rows / np.linalg.norm(rows, axis=1, keepdims=True)).sum(axis=0)
    return total / np.linalg.norm(total)


def _medoid(rows, weights):
    return rows[cdist(rows, rows, "chebyshev").sum(axis=1).argmin()]


# Each metric's costs and centre, as NumPy and SciPy give them.
ORACLES = {
    "euclidean": dict(),
    "manhattan": dict(
        costs=functools.partial(cdist, metric="cityblock"),
        center=lambda rows, weights: np.median(rows, axis=0),
    ),
    "cosine": dict(costs=functools.partial(cdist, metric="cosine"), center=_unit_mean),
    "medoids": dict(costs=functools.partial(cdist, metric="chebyshev"), center=_medoid),
    "kullback_leibler": dict(costs=lambda X, C: rel_entr(X[:, None], C).sum(axis=2)),
}
MEDOIDS = lk.Metric(term=lambda x, c: abs(x - c), fold="max", center="medoid", triangle=True)


def _screened(table, centers, n_groups, **options):
    return Screened(table, centers, n_groups, make_screen(table, centers), **options)


PRUNING = {
    "Hamerly": Hamerly,
    "Hamerly with neighbours": functools.partial(Hamerly, uses_neighbours=True),
    "Elkan": Elkan,
    "Elkan with neighbours": functools.partial(Elkan, uses_neighbours=True),
    "Yinyang": functools.partial(Yinyang, n_groups=3),
    "Yinyang with neighbours": functools.partial(Yinyang, n_groups=3, uses_neighbours=True),
}
SCREENING = {
    "one group": functools.partial(_screened, n_groups=1),
    "groups": functools.partial(_screened, n_groups=3, uses_neighbours=True),
    "no bounds": functools.partial(_screened, n_groups=1, prunes=False),
}


def run_by(monkeypatch, strategy, metric, width):
    """Check a run by this strategy against the oracle, and return the assignment that made it."""
    X = abs(oracle.blobs(2500, width, 12, seed=width, spread=1.5)) + 0.1
    X = X / X.sum(axis=1, keepdims=True) if metric == "kullback_leibler" else X
    made = []

    def pick(table, centers, repeats):
        made.append(strategy(table, centers))
        return made[-1]

    monkeypatch.setattr(assembly, "pick_assignment", pick)
    chosen = MEDOIDS if metric == "medoids" else metric
    fit = lk.kmeans(X, 21, init=X[:21], metric=chosen, max_iter=12, stop="labels")
    centers, labels, n_iter = oracle.lloyd(X, X[:21], 12, **ORACLES[metric])
    assert_array_equal(fit.labels, labels)
    assert_allclose(fit.centers, centers, rtol=1e-10)
    assert fit.n_iter == n_iter
    (assignment,) = made
    assert assignment.n_distances == fit.n_distances > 0
    return assignment, fit


@pytest.mark.parametrize("metric", ORACLES)
def test_brute_force_follows_the_oracle(monkeypatch, metric):
    _, fit = run_by(monkeypatch, BruteForce, metric, 4)
    assert fit.n_distances >= fit.n_iter * 2500 * 21


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine", "medoids"])
@pytest.mark.parametrize("strategy", PRUNING)
def test_a_pruning_strategy_follows_the_oracle_and_skips_distances(monkeypatch, strategy, metric):
    _, fit = run_by(monkeypatch, PRUNING[strategy], metric, 4)
    passes = fit.n_iter + (metric == "medoids") + (not fit.converged)  # a claim is checked once
    assert fit.n_distances < 0.95 * passes * 2500 * 21


@has_bytes
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("strategy", SCREENING)
def test_the_screen_follows_the_oracle(monkeypatch, strategy, metric):
    assignment, _ = run_by(monkeypatch, SCREENING[strategy], metric, 40)
    assert assignment.screen.estimate, "it gave the screen up"


@pytest.mark.parametrize(
    ("shape", "k", "options", "expected", "uses_neighbours"),
    [
        ((300, 4), 5, {}, Hamerly, False),
        ((5000, 4), 20, {}, Hamerly, True),
        ((300, 4), 5, dict(metric=oracle.FORMS["unpruned"]), BruteForce, False),
        ((300, 300), 9, {}, Elkan, False),
        ((2100, 20), 200, {}, Yinyang, False),
        pytest.param((2000, 64), 100, {}, Screened, False, marks=has_bytes),
        ((2000, 64), 200, dict(metric="manhattan"), Yinyang, False),
        ((300, 4), 5, dict(wrap=oracle.CONTAINERS["dask"]), ByChunk, False),
    ],
)
def test_each_strategy_is_picked_for_some_shape(
    monkeypatch, shape, k, options, expected, uses_neighbours
):
    picked = []

    def pick(*arguments, **keywords):
        picked.append(tuning.pick_assignment(*arguments, **keywords))
        return picked[-1]

    monkeypatch.setattr(assembly, "pick_assignment", pick)
    X, options = oracle.blobs(*shape, 5), dict(options)
    lk.kmeans(options.pop("wrap", np.asarray)(X), k, init=X[:k], max_iter=1, **options)
    assert type(picked[0]) is expected
    assert getattr(picked[0], "uses_neighbours", False) == uses_neighbours


@pytest.mark.parametrize(("n", "is_fused"), [(300, True), (30_000, False)])
def test_only_small_data_takes_an_iteration_in_one_call(monkeypatch, n, is_fused):
    calls, assign = [], FusedPartition.assign
    monkeypatch.setattr(FusedPartition, "assign", lambda self: calls.append(assign(self)))
    X = oracle.blobs(n, 4, 5)
    lk.kmeans(X, 5, init=X[:5], max_iter=2)
    assert bool(calls) == is_fused
