"""Pulls, heuristic rules, what a rule may ask for, and parameters that are learned."""

import dataclasses
import pickle

import dask.array as da
import numpy as np
import oracle
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize
from scipy.spatial.distance import cdist

import lloydkit as lk
from lloydkit.testing import check_metric

X, CORNERS = oracle.grid(2, 60)
WEIGHTS = np.arange(len(X)) % 3


def length(x, c):
    return np.linalg.norm(x - c)


def weiszfeld(x, c):
    return x / length(x, c), 1 / length(x, c)


def square(x, c):
    return (x - c) ** 2


ROBUST = lk.Metric(distance=length, pull=weiszfeld, triangle=True)
MEANS = {
    "term": lk.Metric(term=square, power=2, pull=lambda x, c: (x, 1.0)),
    "scalar term": lk.Metric(term=square, power=2, pull=lambda x, c: (x, np.hypot(c - c, 1.0))),
    "rows": lk.Metric(distance=length, power=2, pull=lambda x, c: (2 * x, 2 + 0 * c)),
    "scalar rows": lk.Metric(
        distance=length, power=2, pull=lambda x, c: (x, np.hypot(c[0] * 0, 1))
    ),
}


@pytest.mark.parametrize("container", ["array", "list of arrays", "dask"])
def test_an_iterative_pull_reaches_the_geometric_median(container):
    data = oracle.CONTAINERS[container](X)
    fit = lk.kmeans(data, 4, metric=ROBUST, weights=WEIGHTS, init=X[1::60])
    assert fit.converged
    for label, center in enumerate(fit.centers):
        weights = WEIGHTS * (np.asarray(fit.labels) == label)
        best = minimize(lambda c, w=weights: w @ cdist(X, [c])[:, 0], center + 0.3, tol=1e-12)
        assert_allclose(center, best.x, atol=1e-4)


@pytest.mark.parametrize("form", MEANS)
@pytest.mark.parametrize("algorithm", [lk.kmeans, lk.fuzzy_cmeans])
def test_the_mean_as_a_pull_is_the_mean(form, algorithm):
    fit, expected = (
        algorithm(X, 4, metric=metric, weights=WEIGHTS, init=CORNERS + 3)
        for metric in (MEANS[form], "euclidean")
    )
    assert_allclose(fit.centers, expected.centers, atol=1e-7)
    assert ("pull is scalar" in MEANS[form].explain()) == form.startswith("scalar")


def test_batches_follow_a_pull_whose_cost_has_a_corner_at_the_centre():
    exact = lk.kmeans(X, 4, metric=ROBUST, init=CORNERS)
    stream = lk.Stream(4, metric=ROBUST, init=CORNERS + 2)
    for seed in range(30):
        latest = stream.update(np.random.default_rng(seed).permutation(X)[:100])
    quick = lk.minibatch_kmeans(X, 4, metric=ROBUST, init=CORNERS + 2, rng=0)
    assert_allclose(latest.centers, exact.centers, atol=0.15)
    assert_allclose(quick.centers, exact.centers, atol=0.01)


@pytest.mark.parametrize("max_iter", [1, 300])
@pytest.mark.parametrize(
    "metric",
    [lk.get_metric("minkowski", p=p) for p in (1.3, 9)] + [lk.get_metric("periodic", period=5)],
)
def test_a_run_ends_at_exact_centres_and_its_cost_never_rises(metric, max_iter):
    fit = lk.kmeans(X, 3, metric=metric, init=X[:3], max_iter=max_iter)
    labels, exact = fit.history[-1].labels, dataclasses.replace(metric, pull=None)
    best = [lk.kmeans(X[labels == c], 1, metric=exact).centers[0] for c in range(3)]
    assert_allclose(fit.centers, best, atol=1e-7)
    costs = np.array([step.cost for step in fit.history] + [fit.cost])
    assert np.all(np.diff(costs) <= 1e-7 * costs[:-1])


def test_threads_change_no_bit_of_a_pull():
    data = oracle.blobs(20_000, 9, 5)
    one, two = (lk.kmeans(data, 5, metric=ROBUST, rng=0, threads=t) for t in (1, None))
    assert one.centers.tobytes() == two.centers.tobytes()


@pytest.mark.parametrize(
    ("pull", "message"),
    [
        (lambda x, c: (np.sqrt(x - 99), 1.0), "the pull of metric 'length' returned NaN"),
        (lambda x, c: x[0], "the pull of metric 'length' must return a vector of shape .2,. and"),
        (lambda x, c: (1.0, x), "must return a vector of shape .2,. and then its weight"),
        (lambda x, c: (np.ones(5), 1.0), "the pull of metric 'length' must return a vector"),
    ],
)
def test_a_bad_pull_is_named(pull, message):
    with pytest.raises(lk.PluginError, match=message):
        lk.kmeans(X, 2, metric=lk.Metric(distance=length, pull=pull), rng=0)


def test_a_pull_that_raises_the_cost_is_held_back_and_fails_its_check():
    wrong = lk.Metric(distance=length, pull=lambda x, c: (2 * c - x, 1.0))
    with pytest.warns(lk.PluginWarning, match="raised the cost"):
        assert lk.kmeans(X, 4, metric=wrong, init=CORNERS + 1).stop_reason == "held_back"
    with pytest.raises(AssertionError, match=r"^the centre rule raises the cost"):
        check_metric(wrong)
    check_metric(ROBUST)
    both = dataclasses.replace(ROBUST, power=2, center=lambda X, w: np.average(X, 0, w))
    with pytest.raises(AssertionError, match=r"^pull and center disagree"):
        check_metric(both)


def test_a_heuristic_mean_is_applied_as_it_stands():
    data = np.random.default_rng(0).lognormal(size=(300, 3))
    metric = lk.Metric(term=lambda x, c: abs(x - c), center="mean", heuristic=True)
    fit = lk.kmeans(data, 4, metric=metric, init=data[:4])
    centers, labels, _ = oracle.lloyd(data, data[:4], costs=lambda X, C: cdist(X, C, "cityblock"))
    assert_allclose(fit.centers, centers)
    assert_array_equal(fit.labels, labels)
    assert lk.fuzzy_cmeans(X, 4, 2, metric=metric, init=CORNERS).converged


def test_a_heuristic_run_cannot_loop():
    def swapping(points, weights, *, current):
        return 10 - current

    metric = lk.Metric(term=square, center=swapping, heuristic=True)
    fit = lk.kmeans([0, 1, 9, 10], 2, metric=metric, init=[0, 10])
    assert (fit.stop_reason, fit.converged, fit.n_iter) == ("cycle", False, 3)


def test_rules_and_coordinates_get_the_parameters_that_they_ask_for():
    seen = []

    def center(points, weights, *, current, gain, other=5):
        seen.append((current.tolist(), gain, other))
        return points.mean(axis=0)

    metric = lk.Metric(
        term=lambda x, c, gain: gain * (x - c) ** 2,
        center=center,
        params={"offset": [100], "gain": 3},
        prepare=lambda rows, offset: rows + offset,
        restore=lambda rows, *, offset: rows - offset,
    )
    fit = lk.kmeans([0, 4], 1, metric=metric, init=[1])
    assert (seen, fit.centers.item(), fit.cost) == ([([101], 3, 5), ([102], 3, 5)], 2, 24)


@pytest.mark.parametrize("wrap", [np.asarray, da.from_array], ids=["array", "dask"])
def test_mahalanobis_learns_its_covariance_and_keeps_it(wrap, tmp_path):
    data = X @ [[1, 5], [0, 30]] + 1e6
    fit = lk.kmeans(wrap(data), 4, metric="mahalanobis", weights=WEIGHTS, rng=0)
    VI = np.linalg.inv(np.cov(data.T, fweights=WEIGHTS))
    expected = cdist(data[:9], fit.centers, "mahalanobis", VI=VI)
    fit.save(tmp_path / "fit.npz")
    for copy in fit, lk.load(tmp_path / "fit.npz"), pickle.loads(pickle.dumps(fit)):
        assert_allclose(copy.transform(data[:9]), expected, rtol=1e-6)
    again = lk.kmeans(data[:9], 1, metric=pickle.loads(pickle.dumps(fit.metric)))
    assert_array_equal(again.metric.params["root"], fit.metric.params["root"])


def test_learning_names_what_goes_wrong():
    with pytest.raises(ValueError, match="cannot invert the covariance of X: a column is constant"):
        lk.kmeans(np.c_[X, X.sum(axis=1)], 2, metric="mahalanobis")
    with pytest.raises(ValueError, match="X has NaN at row 1"):
        lk.kmeans([[0, 1], [np.nan, 2], [4, 4]], 2, metric="mahalanobis")
    sized = lk.Metric(
        term=lambda x, c, s: abs(x - c) / s, params={"s": None}, learn=lambda X, w: {}
    )
    with pytest.raises(lk.PluginError, match="must give a dict with a finite 's'"):
        lk.kmeans(X, 2, metric=sized)
    with pytest.raises(AssertionError, match=r"^learn does not treat a weight as copies"):
        check_metric(dataclasses.replace(sized, learn=lambda X, w: {"s": X.std(axis=0)}))
    check_metric("mahalanobis")


def test_a_users_name_wins_over_a_later_built_in(python):
    code = """
    lk.register(metrics={"canberra": lk.Metric(term=lambda x, c: 5 * abs(x - c))})
    print(lk.kmeans([1, 2], 1, metric="canberra").cost)
    """
    assert python(code) == "5.0"


def test_a_function_that_starts_from_the_present_centre_is_repeated_until_it_rests():
    def step(points, weights, current):
        shares = weights / np.maximum(np.linalg.norm(points - current, axis=1), 1e-9)
        return shares @ points / shares.sum()

    metric = lk.Metric(distance=length, center=step)
    fit, expected = (lk.kmeans(X, 4, metric=m, init=CORNERS + 1) for m in (metric, ROBUST))
    assert_allclose(fit.centers, expected.centers, atol=1e-5)


def test_a_rule_that_aligns_rows_need_only_find_a_local_minimum():
    def aligned_mean(points, weights, *, current):
        return np.average(points * np.where(points @ current < 0, -1, 1)[:, None], 0, weights)

    def either_way(x, c):
        return min(((x - c) ** 2).sum(), ((x + c) ** 2).sum())

    check_metric(lk.Metric(distance=either_way, center=aligned_mean))


def test_the_history_of_a_pull_is_what_a_callback_saw():
    def seen(step):
        return step.cost, step.labels.tolist(), step.centers.tolist()

    live, data = [], oracle.blobs(600, 2, 1)
    lk.kmeans(data, 9, metric=ROBUST, init=data[:9], callback=lambda step: live.append(seen(step)))
    fit = lk.kmeans(data, 9, metric=ROBUST, init=data[:9])
    assert [seen(step) for step in fit.history] == live
    assert fit.history[-1].cost == fit.cost


def test_a_named_centre_takes_the_place_of_a_pull_but_the_default_does_not():
    cubic = lk.get_metric("minkowski", p=3)
    medoid = lk.kmeans([0, 1, 5], 1, metric=dataclasses.replace(cubic, center="medoid"))
    pulled = dataclasses.replace(lk.Metric(term=square), pull=lambda x, c: (x, 1.0))
    assert (medoid.centers.item(), lk.kmeans([0, 1, 5], 1, metric=pulled).centers.item()) == (1, 2)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("container", ["array", "list of arrays"])
@pytest.mark.parametrize(("metric", "rule"), [("manhattan", "median"), ("hamming", "mode")])
def test_medians_and_modes_equal_the_oracles(metric, rule, container, dtype):
    rng = np.random.default_rng(0)
    for _ in range(60):
        n, d, values = rng.integers(2, 200), rng.integers(1, 11), rng.choice([2, 5, 40, 10_000])
        X = np.sort(rng.integers(values, size=(n, d)), axis=rng.integers(2)).astype(dtype) / 4
        weights = rng.integers(4, size=n) + (np.arange(n) == 0) if rng.random() < 0.5 else None
        fit = lk.kmeans(oracle.CONTAINERS[container](X), 1, metric=metric, weights=weights)
        expected = getattr(oracle, rule)(X, np.ones(n) if weights is None else weights)
        assert fit.centers[0].tolist() == expected.tolist()
