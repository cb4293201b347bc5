"""Many problems in one call, and the further starts that use the same machinery."""

import itertools
import pickle

import numpy as np
import oracle
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist

import lloydkit as lk

rng = np.random.default_rng(0)
PROBLEMS = [abs(rng.normal(size=(n, 3))) + 0.1 for n in (5, 33, 64, 200, 1500)]
WEIGHTS = [1 + rng.integers(3, size=len(X)) for X in PROBLEMS]
STARTS = np.array([X[:4] for X in PROBLEMS])


@pytest.mark.parametrize("weights", [None, WEIGHTS])
@pytest.mark.parametrize(
    "options",
    [
        {},
        dict(max_iter=2),
        *(dict(metric=name) for name in ("manhattan", "cosine", "chebyshev", "mahalanobis")),
        dict(metric="manhattan", max_iter=2),
        dict(metric=oracle.FORMS["distance"]),
        dict(scale="standard", trim=0.1),
        dict(stop=lambda step: step.number == 3),
    ],
)
def test_from_the_same_start_each_result_is_that_of_kmeans(options, weights):
    fits = lk.kmeans_many(PROBLEMS, 4, init=STARTS, weights=weights, **options)
    for at, (X, fit) in enumerate(zip(PROBLEMS, fits, strict=True)):
        alone = lk.kmeans(X, 4, init=STARTS[at], weights=weights and weights[at], **options)
        assert_allclose([fits.centers[at], fit.centers], [alone.centers] * 2, rtol=1e-12)
        assert_allclose([fits.costs[at], fit.cost], alone.cost, rtol=1e-12, atol=1e-15)
        assert_array_equal(fit.labels, alone.labels)
        assert fit.n_iter == alone.n_iter
        assert_allclose(fit.explained, alone.explained)


def test_an_empty_cluster_is_refilled_as_in_kmeans():
    X, start = np.array([[0.0, 0], [1, 0], [10, 0], [11, 0]]), [[0, 0], [10, 0], [500, 0]]
    for metric in "euclidean", "manhattan":
        fits = lk.kmeans_many(np.array([X, X + 1]), 3, init=start, metric=metric)
        assert_array_equal(fits.centers[0], lk.kmeans(X, 3, init=start, metric=metric).centers)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine", "kullback_leibler"])
def test_seeded_results_are_consistent_at_any_thread_count(metric):
    cube = abs(oracle.blobs(40 * 100, 4, 6)).reshape(40, 100, 4).astype(np.float32) + 0.1
    fits, again = (lk.kmeans_many(cube, 6, metric=metric, rng=0, threads=t) for t in (None, 1))
    assert_array_equal(fits.centers, again.centers)
    assert fits.centers.shape == (40, 6, 4)
    assert_allclose([fit.cost for fit in fits], fits.costs, rtol=1e-5)
    single = [lk.kmeans(X, 6, metric=metric, rng=0, refine=None).cost for X in cube]
    assert fits.costs.sum() < 1.05 * sum(single)
    assert_array_equal(pickle.loads(pickle.dumps(fits))[-1].labels, fits[39:][0].labels)


def test_each_row_of_a_matrix_gets_its_optimal_codebook():
    matrix = rng.normal(size=(6, 80))
    assert_allclose(lk.kmeans_many(matrix, 4).costs, [lk.kmeans(row, 4).cost for row in matrix])


def test_frames_and_plugins():
    frames = [pd.DataFrame(X, columns=list("abc")) for X in PROBLEMS]
    fits = lk.kmeans_many(frames, 4, init="first", refine=None)
    assert fits[0].columns == ("a", "b", "c")
    assert_allclose(fits.costs, lk.kmeans_many(PROBLEMS, 4, init=STARTS).costs)


@pytest.mark.parametrize(
    ("problems", "options", "message"),
    [
        ([PROBLEMS[1], PROBLEMS[0][:2]], {}, "in problem 1: k is 3, but X has only 2 rows"),
        ([PROBLEMS[1], PROBLEMS[0] * np.nan], {}, "in problem 1: X has NaN at row 0"),
        ([PROBLEMS[0]] * 2, dict(weights=[[1] * 5, [0] * 5]), "in problem 1: weights"),
        ([PROBLEMS[0]] * 2, dict(weights=[[1] * 4, [1] * 6]), "in problem 0: weights"),
        ([PROBLEMS[0], PROBLEMS[0][:, :2]], {}, "problem 1 has other columns"),
        (PROBLEMS, dict(init=STARTS[:2]), "init has 2 starts, but there are 5"),
        ([], {}, "problems must be"),
    ],
)
def test_an_error_names_its_problem(problems, options, message):
    with pytest.raises(ValueError, match=message):
        lk.kmeans_many(problems, 3, **options)


def least_cost_by_brute_force(X, k):
    labelings = np.array(list(itertools.product(range(k), repeat=len(X) - 1)))
    members = np.pad(labelings, [(0, 0), (1, 0)])[:, None] == np.arange(k)[:, None]
    sums = members @ X
    return (X**2).sum() - ((sums**2).sum(axis=2) / members.sum(axis=2).clip(1)).sum(axis=1).max()


def test_up_to_ten_rows_nearly_always_get_the_optimum():
    rng, misses = np.random.default_rng(0), 0
    for seed in range(300):
        n, k = rng.integers(4, 11), rng.integers(2, 5)
        X = rng.normal(size=(min(n, 9 if k == 4 else 10), rng.integers(2, 6)))
        misses += lk.kmeans(X, k, rng=seed).cost > least_cost_by_brute_force(X, k) + 1e-9
    assert misses <= 3
    square = [[0, 0], [0, 1], [1, 0], [1, 1]]
    assert {lk.kmeans(square, 2, rng=seed).cost for seed in range(100)} == {1}


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("k", [3, 20])
def test_no_single_row_gains_by_a_move(container, k):
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(90, 300)) * (rng.random((90, 300)) < 0.2), rng.uniform(1, 3, 90)
    fit = lk.kmeans(container(X), k, weights=weights, rng=0)
    costs, totals, rows = cdist(X, fit.centers, "sqeuclidean"), fit.cluster_weights, np.arange(90)
    own = totals[fit.labels]
    saved = costs[rows, fit.labels] * own / np.maximum(own - weights, 1e-9)
    added = costs * totals / (totals + weights[:, None])
    added[rows, fit.labels] = np.inf
    assert np.all(added.min(axis=1) > saved * (1 - 1e-5))
    assert fit.cost < lk.kmeans(container(X), k, weights=weights, rng=0, refine=None).cost


LINE = np.array([[0.0, 0], [1, 0], [4, 0], [5, 0]])


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
@pytest.mark.parametrize("max_iter", [1, 2, 3])
@pytest.mark.parametrize(("x", "init"), [([3, 4, 10, 11], [1, 6, 15]), ([0, 1, 10, 11], [0, 10])])
def test_a_run_that_meets_its_limit_ends_as_a_lone_one_does(x, init, max_iter, metric):
    options = dict(k=len(init), init=np.c_[init], max_iter=max_iter, metric=metric)
    found, alone = lk.kmeans_many(np.array([x], float), **options)[0], lk.kmeans(x, **options)
    assert np.array_equal(found.centers, alone.centers)
    assert (found.cost, found.stop_reason) == (alone.cost, alone.stop_reason)


def test_the_problems_may_be_overwritten_afterwards():
    problems = LINE[None].copy()
    fits = lk.kmeans_many(problems, 2, rng=0)
    problems *= 100
    assert fits[0].cost == 1


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (dict(init=[[0, 0, 5, 0]]), "init"),
        (dict(weights=np.ma.masked_equal([[1, 1, 1, 999]], 999)), "masked value"),
        (dict(weights=1.0), "an array for each problem"),
    ],
)
def test_arguments_get_the_checks_of_a_lone_fit(options, words):
    with pytest.raises((TypeError, ValueError), match=words):
        lk.kmeans_many(LINE[None], 2, **options)
