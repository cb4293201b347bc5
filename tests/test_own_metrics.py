"""What an author may write in a metric, and what happens when it is wrong."""

import math
import os
import types

import numba
import numpy as np
import oracle
import pytest
import scipy.spatial
from numpy.testing import assert_allclose, assert_array_equal

import lloydkit as lk
from lloydkit.compiler import cache

X = np.random.default_rng(0).uniform(0.1, 4, (70, 19))
KNEE = 1.5


def huber(x, c):
    gap = abs(x - c)
    if gap < KNEE:
        return 0.5 * gap**2
    return KNEE * (gap - KNEE / 2)


@numba.njit
def softened(gap, floor=1.0):
    return math.sqrt(gap * gap + floor) - math.sqrt(floor)


def halvings(x, c):
    gap, count = abs(x - c), 0
    while gap > 0.01:
        gap, count = gap / 2, count + 1
    return count


SIMD = [
    huber,
    lambda x, c: abs(x * math.log(c)) if math.sin(x) > c else (math.exp(x) - np.tanh(c)) ** 2,
    lambda x, c: softened(x - c) + min(abs(x - c), 1, x) / max(x, c) + np.maximum(x - c, 0) ** 1.5,
    lambda x, c: (
        abs(round(x) - math.floor(c)) + np.ceil(x) % 3 + (x != c) + (x > 1 and not c > 2) + x // c
    ),
    lambda x, c: (
        (math.log(x) - np.log(c)) ** 2 + math.exp(-x * c) + abs(x - c) ** 2.7 + np.log1p(c) + 2**x
    ),
    lambda x, c: (
        np.where(x > c, 0.9, 0.1) * np.clip(np.abs(x - c), 0, 2) + (1 < x < 2) + float(np.sign(x))
    ),
]
SCALAR = {
    "erf()": lambda x, c: math.erf((x - c) / 2) ** 2,
    "loops": halvings,
}


def distances_of(metric, data=X):
    fit = lk.kmeans(data, 5, metric=metric, init=data[:5], max_iter=1)
    return fit.transform(data), fit.centers


def summed(term, centers):
    return [[sum(map(term, row, center)) for center in centers] for row in X]


@pytest.mark.parametrize("term", SIMD)
def test_these_terms_run_as_simd(term):
    metric = lk.Metric(term=term)
    distances, centers = distances_of(metric)
    assert_allclose(distances, summed(term, centers), rtol=1e-13)
    assert metric.explain().startswith("SIMD")


@pytest.mark.parametrize(("reason", "term"), SCALAR.items())
def test_other_terms_run_compiled_and_say_why(reason, term):
    metric = lk.Metric(term=term)
    distances, centers = distances_of(metric)
    assert_allclose(distances, summed(term, centers), rtol=1e-13)
    assert metric.explain().startswith("Scalar")
    assert reason in metric.explain()


def test_vector_logarithms_and_exponentials_hold_over_the_whole_range():
    values = np.r_[10.0 ** np.linspace(-320, 300, 500), 1 + np.linspace(-1e-6, 1e-6, 51)]
    one = lk.kmeans([1.0], 1, metric=lk.Metric(term=lambda x, c: abs(math.log(x))))
    assert_allclose(one.transform(values).ravel(), abs(np.log(values)), rtol=1e-15)
    values = np.linspace(-760, 709, 2000)
    one = lk.kmeans([1.0], 1, metric=lk.Metric(term=lambda x, c: math.exp(x)))
    assert_allclose(one.transform(values).ravel(), np.exp(values), rtol=1e-15, atol=1e-323)


@pytest.mark.parametrize("p", [0, 0.5, 1, 2.5, 3, 7.5, 8, 2.7, -1, "mixed"])
@pytest.mark.parametrize("width", [3, 70])
def test_a_power_by_a_parameter_is_numpys(p, width):
    rows = np.random.default_rng(0).gamma(2, size=(50, width))
    p = np.resize([3, 2.7, 0.5], width) if p == "mixed" else p
    metric = lk.Metric(term=lambda x, c, p: (x + c) ** p, params={"p": p})
    fit = lk.kmeans(rows, 1, metric=metric)
    expected = ((rows + fit.centers) ** p).sum(axis=1)
    assert_allclose(fit.transform(rows)[:, 0], expected, rtol=1e-13)
    assert_allclose(fit.point_costs, expected, rtol=1e-13)


def with_parameters(x, c, scale, gains, matrix):
    gap = (x - c) * gains
    return scale * np.sqrt((matrix * np.outer(gap, gap)).sum())


@pytest.mark.parametrize(
    ("kind", "function"),
    [
        ("distance", with_parameters),
        ("term", lambda x, c, scale, gain, column: scale * gain * column.sum() * abs(x - c)),
    ],
)
def test_parameters_reach_the_function_and_new_values_compile_nothing(kind, function):
    for seed in range(2):
        rng, loaded = np.random.default_rng(seed), len(cache._loaded)
        params = dict(
            scale=[2, 0.5][seed], gains=rng.random(19), matrix=np.diag(rng.random(19)) + 0.1
        )
        distances, centers = distances_of(lk.Metric(**{kind: function}, params=params))
        scale, gains, matrix = params.values()
        if kind == "term":
            expected = abs(X[:, None] - centers) @ (scale * gains * matrix.sum(axis=0))
        else:
            expected = [[function(x, c, scale, gains, matrix) for c in centers] for x in X]
        assert_allclose(distances, expected)
    assert len(cache._loaded) == loaded


def test_a_parameter_of_the_wrong_length_is_refused():
    with pytest.raises(ValueError, match=r"'w' .* is for 2 columns, but the data has 19"):
        lk.kmeans(X, 2, metric=lk.get_metric("weighted_euclidean", w=[1, 2]))


def test_functions_with_no_source_and_njit_functions_work():
    scope = {}
    exec("def gap(x, c):\n    return abs(x[0] - c[0])", scope)
    for function in scope["gap"], numba.njit(scope["gap"]):
        assert lk.kmeans([0, 1, 2, 20], 1, metric=function).cost == 21


@pytest.mark.parametrize("kind", ["term", "distance"])
def test_captured_values_tell_metrics_apart(kind):
    def factory(gain):
        functions = dict(
            term=lambda x, c: gain[0] * abs(x - c), distance=lambda x, c: gain[0] * abs(x[0] - c[0])
        )
        return lk.Metric(**{kind: functions[kind]})

    shared = np.array([2.0])
    costs = [
        lk.kmeans([0, 1], 1, metric=factory(gain)).cost
        for gain in (shared, np.array([3.0]), shared)
    ]
    before = lk.kmeans([0, 1], 1, metric=(metric := factory(shared)))
    shared[0] = 3
    assert [*costs, lk.kmeans([0, 1], 1, metric=metric).cost] == [2, 3, 2, 3]
    assert before.transform(before.centers + 1) == 2


def calls_scipy(x, c):
    return scipy.spatial.distance.canberra(x, c)


def through_a_helper(x, c):
    return 2 * calls_scipy(x, c)


@pytest.mark.parametrize("function", [calls_scipy, through_a_helper])
def test_a_compile_error_is_short_and_names_the_line(function):
    with pytest.raises(lk.PluginError, match=function.__name__) as caught:
        lk.kmeans(X, 2, metric=function)
    assert f"test_own_metrics.py, line {calls_scipy.__code__.co_firstlineno + 1}" in str(
        caught.value
    )
    assert len(str(caught.value)) < 450


@pytest.mark.parametrize(
    "algorithm",
    [lk.kmeans, lk.kmedoids, lambda X, k, metric: lk.silhouette(X, np.arange(len(X)) % k, metric)],
)
@pytest.mark.parametrize(
    ("fields", "message"),
    [
        (dict(term=lambda x, c: x - c), "returned a negative value"),
        (dict(term=lambda x, c: math.sqrt(x - c), fold="max"), "returned NaN"),
        (dict(distance=lambda x, c: x[0] - c[0], power=2), "returned a negative value"),
        (dict(distance=lambda x, c: np.nan), "returned NaN"),
        (dict(distance=lambda x, c: abs(x[50] - c[50])), "does not fit these rows of 19 columns"),
        (dict(distance=lambda x, c: x - c), "cannot compile"),
        (dict(distance=lambda x, c: x[int(x[0] ** 20)]), "out of bounds"),
    ],
)
def test_a_wrong_distance_names_the_metric_and_the_cause(algorithm, fields, message):
    with pytest.raises(lk.PluginError, match=message) as caught:
        algorithm(X, 3, metric=lk.Metric(**fields, name="mine"))
    assert "'mine'" in str(caught.value)


def test_an_exception_in_a_distance_crosses_the_threads():
    def strict(x, c):
        if x[0] > 5000:
            raise OverflowError("too far")
        return abs(x[0] - c[0])

    with pytest.raises(OverflowError, match="too far"):
        lk.kmeans(np.arange(200_000.0), 2, metric=strict, init=[0, 1])


@pytest.mark.parametrize(
    "result", [None, "text", np.zeros(3), np.full(19, np.nan), np.zeros((2, 19))]
)
def test_what_a_plugin_returns_is_checked(result):
    with pytest.raises(lk.PluginError, match="centre rule"):
        lk.kmeans(X, 3, metric=lk.Metric(term=huber, center=lambda points, weights: result))
    with pytest.raises(lk.PluginError, match="initializer"):
        lk.kmeans(X, 3, init=lambda data, k, rng: result)
    with pytest.raises(ValueError, match=r"prepare|convert"):
        lk.kmeans(X, 3, metric=lk.Metric(term=huber, prepare=lambda rows: result))


def test_row_numbers_from_an_initializer_are_checked():
    with pytest.raises(IndexError, match="row numbers"):
        lk.kmeans(X, 3, init=lambda data, k, rng: data.cover().add([70]))


def test_a_centre_rule_in_numpy_gets_the_weights():
    data, weights = oracle.blobs(300, 3, 4), np.arange(300) % 4
    metric = lk.Metric(
        term=lambda x, c: (x - c) ** 2,
        power=2,
        center=lambda p, w: np.average(p, axis=0, weights=w),
    )
    own, built_in = (
        lk.kmeans(data, 4, init=data[:4], weights=weights, metric=m) for m in (metric, "euclidean")
    )
    assert_array_equal(own.labels, built_in.labels)


@pytest.mark.parametrize("center", ["mean", lambda points, weights: points.max(axis=0)])
def test_a_rule_that_raises_the_cost_is_reported_once_and_cannot_loop(center):
    metric = lk.Metric(term=lambda x, c: abs(x - c), center=center)
    with pytest.warns(lk.PluginWarning, match="raised the cost") as caught:
        fit = lk.kmeans([0, 1, 2, 20, 100, 101, 102, 130], 2, init=[1, 101], metric=metric)
    assert (len(caught), fit.converged, fit.stop_reason, fit.cost) == (1, False, "held_back", 52)


def test_parameters_go_by_name_where_the_names_are_the_functions_own():
    metric = lk.Metric(
        term=lambda x, c, a, b: a * abs(x - c) + b * (x - c) ** 2, params=dict(b=0, a=1)
    )
    assert lk.kmeans([0.0], 1, metric=metric).transform([3]) == 3


SETTINGS = types.ModuleType("trace")  # an author's module may share a name with one of Python's


def gain_of(settings):
    return settings.GAIN


@pytest.mark.parametrize(
    "term",
    [
        lambda x, c: SETTINGS.GAIN * abs(x - c),
        lambda x, c: getattr(SETTINGS, "GAIN", 1) * abs(x - c),
        lambda x, c: gain_of(SETTINGS) * abs(x - c),
        lambda x, c: float(os.environ["GAIN"]) * abs(x - c),
    ],
)
def test_a_term_follows_whatever_it_reads(term, monkeypatch):
    for gain in 2, 3:
        SETTINGS.GAIN = gain
        monkeypatch.setenv("GAIN", str(gain))
        assert lk.kmeans([0, 1], 1, metric=lk.Metric(term=term)).cost == gain
