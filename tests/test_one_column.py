"""One column has a proven optimum."""

import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import lloydkit as lk


def least_cost(values, weights, k, is_squared):
    """The textbook's table of every run's cost, each found directly."""
    order = np.argsort(values)
    values, weights, n = values[order], weights[order], len(values)
    costs = np.full((n + 1, n + 1), np.inf)
    for i in range(n):
        for j in range(i + 1, n + 1):
            x, w = values[i:j] - values[i], weights[i:j]
            if is_squared:
                costs[i, j] = w @ (x - w @ x / w.sum()) ** 2
            else:
                costs[i, j] = w @ abs(x - x[np.searchsorted(w.cumsum(), w.sum() / 2)])
    best = costs[0]
    for _ in range(k - 1):
        best = (best[:, None] + costs).min(axis=0)
    return best[n]


SHAPES = {
    "smooth": lambda rng, n: rng.lognormal(size=n),
    "ties": lambda rng, n: rng.integers(12, size=n) * 1.0,
    "even": lambda rng, n: np.arange(n) * 1.0,
    "offset": lambda rng, n: 1.7e9 + rng.integers(400, size=n) / 4,
    "far": lambda rng, n: rng.normal(size=n) + rng.choice([0, 0, 1e5, 1e11], n),
    "scales": lambda rng, n: 10 ** rng.uniform(-8, 8, n),
}


@settings(max_examples=3 * settings().max_examples)
@given(
    seed=st.integers(0, 10**6),
    n=st.integers(1, 50),
    k=st.integers(1, 20),
    shape=st.sampled_from(list(SHAPES)),
    has_weights=st.booleans(),
    metric=st.sampled_from(["euclidean", "manhattan"]),
)
def test_the_default_is_the_optimum(seed, n, k, shape, has_weights, metric):
    rng = np.random.default_rng(seed)
    values, weights = SHAPES[shape](rng, n), rng.lognormal(0, 2 * has_weights, n)
    k = min(k, len(set(values)))
    fit = lk.kmeans(values, k, metric=metric, weights=weights if has_weights else None, rng=seed)
    expected = least_cost(values, weights, k, metric == "euclidean")
    assert_allclose(fit.cost, expected, rtol=1e-7, atol=1e-7 * (shape in ("far", "offset")))
    assert np.all(np.diff(fit.centers[:, 0]) > 0)


@pytest.mark.parametrize("shape", ["smooth", "even", "far"])
@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
def test_the_coarse_passes_change_nothing(shape, metric, monkeypatch):
    values = SHAPES[shape](np.random.default_rng(0), 30_000)
    costs = [lk.kmeans(values, k, metric=metric).cost for k in (3, 7, 100)]
    monkeypatch.setattr("lloydkit.thresholds.CUTS_PER_CLUSTER", 10**9)
    assert_allclose(costs, [lk.kmeans(values, k, metric=metric).cost for k in (3, 7, 100)], 1e-9)


@pytest.mark.parametrize(
    ("metric", "cost"),
    [
        ("euclidean", 40),
        (lk.Metric(term=lambda x, c: 2 * (c - x) ** 2, center="mean", power=2), 80),
        (lk.Metric(term=lambda x, c: abs(x - c), center="median"), 12),
    ],
)
def test_a_users_term_gets_it_too(metric, cost):
    assert {lk.kmeans([2, 10, 18, 22], 2, metric=metric, rng=s).cost for s in range(9)} == {cost}


def test_breaks_are_the_least_value_and_each_class_s_largest():
    values = [30, 1, np.nan, 2, 11, 12, 13, 32, 999]
    fit = lk.kmeans(values, 3, missing="ignore", weights=[1] * 8 + [0], scale="standard")
    for same in fit, fit.reorder([2, 0, 1]), pickle.loads(pickle.dumps(fit)):
        assert_array_equal(same.breaks, [1, 2, 13, 32])
    with pytest.raises(ValueError, match="for one column"):
        _ = lk.kmeans([[1, 2]], 1).breaks


def test_weights_too_uneven_for_running_sums():
    values = np.array([-999982, -999983, 27, 7, 15, 19, 29, 5.0])
    weights = np.array([1e2, 1e10, 1e10, 1e-8, 1e3, 1e4, 1e-10, 1e-11])
    fit = lk.kmeans(values, 5, weights=weights, rng=0)
    assert_allclose(fit.cost, least_cost(values, weights, 5, True), rtol=1e-6)
    assert np.all(np.diff(fit.centers[:, 0]) > 0)


def test_a_median_does_not_depend_on_the_unit_of_the_weights():
    fit = lk.kmeans(np.arange(60.0), 1, metric="manhattan", init=[0], weights=np.full(60, 0.1))
    assert fit.centers == 29.5
