"""Invariants over shapes, types, offsets, scales, duplicates and weights."""

from typing import NamedTuple

import numpy as np
import oracle
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import lloydkit as lk
from lloydkit.algorithms import assembly
from lloydkit.assign import tuning

pytestmark = pytest.mark.filterwarnings("ignore::lloydkit.ClusteringWarning")


class Problem(NamedTuple):
    X: np.ndarray
    k: int
    weights: object
    start: np.ndarray


# Small and odd shapes, and those that reach each strategy: neighbours, groups, the screen and
# long rows.
SHAPES = st.one_of(
    st.tuples(st.integers(1, 70), st.integers(1, 70), st.integers(1, 70)),
    st.tuples(st.integers(4096, 6000), st.integers(1, 9), st.integers(2, 70)),
    st.tuples(st.integers(2000, 2200), st.integers(9, 31), st.integers(130, 300)),
    st.tuples(st.integers(256, 2200), st.integers(32, 150), st.integers(48, 200)),
    st.tuples(st.integers(256, 400), st.integers(250, 600), st.integers(2, 70)),
)


@st.composite
def problems(draw, shapes=SHAPES):
    (n, d, k), rng = draw(shapes), np.random.default_rng(draw(st.integers(0, 2**32)))
    X = oracle.blobs(n, d, draw(st.integers(1, 40)), rng, draw(st.sampled_from([0.3, 3, 300])))
    texture = draw(st.sampled_from(["smooth", "lattice", "duplicates", "outliers", "uneven"]))
    if texture == "lattice":
        X = np.round(X / 2)
    elif texture == "duplicates":
        X = X[rng.integers(max(n // draw(st.sampled_from([3, 50])), 1), size=n)]
    elif texture == "outliers":
        X[rng.integers(n, size=3)] *= 1e4
    elif texture == "uneven":
        X *= 10 ** rng.uniform(-2, 2, d)
    X = (X + draw(st.sampled_from([0, 0, 1e4]))) * draw(st.sampled_from([1, 1, 1e-6, 1e5]))
    X = X.astype(draw(st.sampled_from([np.float32, np.float64])))
    weights = rng.integers(4, size=n) + (np.arange(n) == 0) if draw(st.booleans()) else None
    return Problem(X, min(k, n), weights, X[rng.permutation(n)[:k]])


def steps(fit):
    return [(step.moved, step.shift, step.centers.tobytes()) for step in fit.history]


def run(problem, **options):
    X, k, weights, start = problem
    return lk.kmeans(X, k, **(dict(weights=weights, init=start, max_iter=8) | options))


@given(
    problems(),
    st.sampled_from(["k-means++", "k-means||", "random", "bounds"]),
    st.sampled_from(["array", "sparse", "list of arrays"]),
)
def test_labels_are_nearest_and_the_cost_is_the_oracles(problem, init, container):
    X = oracle.CONTAINERS[container](problem.X)
    fit = run(problem._replace(X=X), init=init, rng=0)
    costs = np.stack([oracle.squared(problem.X, [center])[:, 0] for center in fit.centers], axis=1)
    own = costs[np.arange(len(costs)), fit.labels]
    assert np.all(own <= costs.min(axis=1) * (1 + 1e-9 + 100 * np.finfo(fit.centers.dtype).eps))
    assert_allclose(fit.point_costs, own, rtol=1e-9)
    weights = np.ones(len(own)) if problem.weights is None else problem.weights
    assert fit.cost == pytest.approx(own @ weights, rel=1e-9)
    assert_array_equal(fit.predict(X), fit.labels)
    distinct = len(np.unique(problem.X[weights > 0], axis=0))
    assert len(np.unique(fit.labels[weights > 0])) == min(problem.k, distinct)


def _plain(metric):
    """The same metric, on a path that knows nothing about it: no bounds and no screen."""
    return lk.Metric(term=metric.term, power=metric.power, center=metric.center, fold=metric.fold)


@given(problems(), st.sampled_from(["euclidean", "manhattan", "chebyshev"]))
def test_pruning_changes_no_label_and_the_cost_never_rises(problem, name):
    pruned, plain = [], []
    run(problem, metric=name, callback=lambda step: pruned.append((step.labels, step.cost)))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tuning, "_wants_screen", lambda *_: False)
        run(
            problem,
            metric=_plain(lk.get_metric(name)),
            callback=lambda step: plain.append(step.labels),
        )
    labels, costs = zip(*pruned, strict=True)
    assert_array_equal(labels, plain)
    assert np.all(np.diff(costs) <= 1e-5 * np.array(costs[:-1]))


@given(problems(), st.sampled_from(["branching term", "distance"]))
def test_pruning_is_exact_for_a_metric_that_the_engine_cannot_analyse(problem, form):
    metric = oracle.FORMS[form]
    unpruned = lk.Metric(term=metric.term, distance=metric.distance, power=2, center="mean")
    assert_array_equal(run(problem, metric=metric).labels, run(problem, metric=unpruned).labels)


def leaves_none_empty(X, centers, metric):
    if len(np.unique(centers, axis=0)) < len(centers):
        return False
    labels = lk.kmeans(centers, len(centers), init=centers, metric=metric).predict(X)
    return len(np.unique(labels)) == len(centers)


@given(problems(), st.sampled_from(["euclidean", "manhattan"]))
def test_integer_weights_equal_repeated_rows(problem, metric):
    X, k, _, _ = problem
    counts = np.random.default_rng(0).integers(1, 4, len(X))
    start = np.unique(X, axis=0)[:: max(len(X) // k, 1)][:k]
    weighted = lk.kmeans(X, len(start), init=start, weights=counts, metric=metric, max_iter=3)
    centers = [start, *(step.centers for step in weighted.history)]
    # A refill takes a weighted row whole, but only one of its copies.
    assume(all(leaves_none_empty(X, some, metric) for some in centers))
    repeated = lk.kmeans(
        X.repeat(counts, axis=0), len(start), init=start, metric=metric, max_iter=3
    )
    assert_array_equal(weighted.labels.repeat(counts), repeated.labels)
    assert_allclose(weighted.centers, repeated.centers, rtol=1e-15, atol=1e-15 * abs(X).max())
    assert weighted.cost == pytest.approx(repeated.cost)


@given(problems(), st.sampled_from(list(oracle.ALGORITHMS.values())))
def test_the_thread_count_changes_no_bit(problem, algorithm):
    options = dict(rng=1, max_iter=3) | (
        {} if algorithm is lk.kmedoids else dict(weights=problem.weights)
    )
    one, many = (algorithm(problem.X, problem.k, threads=t, **options) for t in (1, None))
    assert one.centers.tobytes() == many.centers.tobytes()
    assert one.point_costs.tobytes() == many.point_costs.tobytes()
    assert_array_equal(one.labels, many.labels)


@given(problems(), st.sampled_from([0.0, 0.1]))
def test_refinement_never_raises_the_cost(problem, trim):
    plain, refined = (
        run(problem, init="random", rng=2, max_iter=30, trim=trim, refine=r) for r in (None, "auto")
    )
    assert refined.cost <= plain.cost
    assert_array_equal(refined.predict(problem.X), refined.labels)
    assert_array_equal(refined.predict(problem.X[:1]), refined.labels[:1])


@given(problems(st.tuples(st.integers(1, 1500), st.integers(1, 6), st.integers(1, 12))))
def test_an_iteration_in_one_call_equals_one_in_stages(problem):
    whole = run(problem)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(assembly, "can_fuse", lambda assignment, rule: False)
        staged = run(problem)
    assert steps(whole) == steps(staged)
    assert_array_equal(whole.labels, staged.labels)


def test_sixteen_threads_give_the_bits_of_one_however_few_the_cores(python):
    code = """
    from lloydkit.compiler import contention, kernel, threads
    contention.Throttle.limit = lambda self, now: 16
    sizes = set()
    def launch(fan_out, team, *rest):
        sizes.add(team.size)
        return threads.launch(fan_out, team, *rest)
    kernel.launch = launch

    rng = np.random.default_rng(0)
    cases = [(lk.kmeans, shape) for shape in [(70_000, 3, 60), (20_000, 64, 100), (17_000, 300, 9)]]
    cases += [(f, (20_000, 24, 20)) for f in (lk.kmedoids, lk.fuzzy_cmeans, lk.minibatch_kmeans)]
    for algorithm, (n, d, k) in cases:
        X, weights = rng.normal(size=(n, d)), rng.random(n)
        options = dict(sample_size=600) if algorithm is lk.kmedoids else {}
        one, many = (
            algorithm(X, k, weights=weights, rng=1, max_iter=3, threads=t, **options)
            for t in (1, 16)
        )
        assert one.centers.tobytes() == many.centers.tobytes()
        assert one.point_costs.tobytes() == many.point_costs.tobytes()
        assert 16 in sizes, (algorithm, n, d, k, sizes)
        sizes.clear()
    """
    python(code, NUMBA_NUM_THREADS=16, OMP_NUM_THREADS=16, OMP_WAIT_POLICY="passive")
