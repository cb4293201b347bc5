"""Functions of two rows in SIMD lanes, against their own Python."""

import math

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist, sqeuclidean

import lloydkit as lk

PAIRS, GAINS = np.array([[0, 3], [5, 1], [2, 2]]), np.linspace(1, 2, 6)


def rows(n=70, dtype=float):
    return np.random.default_rng(0).uniform(-2, 4, (n, 6)).round(1).astype(dtype)


def branches(x, c):
    total, count = 0, 0
    for a, b in zip(x, c):  # noqa: B905 (Numba's zip has no strict)
        if a > b and not b < 0:
            total += a - b if a < 3 else 1
        elif a == b:
            continue
        elif a < -1.5:
            break
        else:
            for j in range(2):
                total += abs(x[j] - b)
        count += 1
    return total / (1 + count) + count % 2


def loops_on_values(x, c):
    steps = 0
    for j, value in enumerate(x):
        gap = abs(value - c[j])
        while gap > 0.3:
            gap, steps = gap / 2, steps + 1
            if steps > 12:
                return 99.0 + j
    return steps


def _clipped(value, most=2.0):
    if value > most:
        return most, True
    return value, False


def helpers(x, c):
    total = 0.0
    for j in range(len(x) - 1, -1, -2):
        value, is_clipped = _clipped(abs(x[j] - c[j]))
        total += value + is_clipped + _clipped(abs(x[-1] - c[j]), most=1.0)[0]
    return total


def scratch(x, c):
    table, last = np.zeros((2, len(x))), np.full(len(x), 1.0)
    table[0], table[1, 1:] = x, c[:-1]
    table[0, 1:] = table[0, :-1]
    for j in range(len(x)):
        if x[j] > c[j]:
            last[j] = -1.0
            table[:, j] *= 2
    table[1] += last
    return np.abs(table[0] - table[1, ::-1]).sum() + table.T[2].max() ** 2


def captured(x, c):
    total = 0.0
    for at in range(len(PAIRS)):
        total += GAINS[at] * abs(x[PAIRS[at, 0]] - c[PAIRS[at, 1]])
    return total


def matrices(x, c):
    a, b = x.reshape(-1, 2), c.reshape((3, 2))
    product = (a - a.sum(axis=0) / 3).T @ b
    return np.linalg.norm(product) + abs(a * b[:, :1]).sum(axis=1).min()


SIMD = [
    *(branches, loops_on_values, helpers, scratch, captured, matrices),
    lambda x, c: ((x - c) ** 2).sum() + abs(x @ c) + np.mean(x != c) + np.max(np.abs(x - c)),
    lambda x, c: np.where(x > c, x - c, 2 * (c - x)).sum() + (x - c).std() + np.any(x > 3.8),
    lambda x, c: abs(np.roll(x, -8) - np.concatenate((c[:2], -x[:1], c[3:]))).sum(),
    lambda x, c: np.sum(1 - np.cos(x - c)) + np.tanh(np.minimum(x, c) ** 2)[1:4].mean(),
    lambda x, c: math.floor(math.log10(1000 + abs(x[0]) // 4)) + abs(int(x[1]) - round(c[1])),
]


@pytest.mark.filterwarnings("ignore::lloydkit.ClusteringWarning")  # not all are true distances
@pytest.mark.parametrize("distance", SIMD)
def test_these_distances_run_as_simd_and_mean_their_python(distance):
    X, metric = rows(), lk.Metric(distance=distance)
    assert metric.explain().startswith("SIMD")
    fit = lk.kmeans(X, 2, metric=metric, init=X[:2], max_iter=1)
    assert fit._space.compiled.tier == "simd"
    expected = cdist(X, fit.centers, distance)
    assert_allclose(fit.transform(X), expected, rtol=1e-13)
    assert_allclose(fit.point_costs, expected[np.arange(len(X)), fit.labels], rtol=1e-13)


@pytest.mark.parametrize("n", [1, 15, 33])
def test_float32_and_short_batches(n):
    X = rows(n, np.float32)
    fit = lk.kmeans(X, 1, metric=lk.Metric(distance=helpers, power=3))
    assert_allclose(fit.point_costs, cdist(X, fit.centers, helpers)[:, 0] ** 3, rtol=1e-5)


def picks(x, c):
    best = 0
    for j in range(len(x)):
        if x[j] > x[best]:
            best = j
    return abs(x[best] - c[best])


def test_an_index_that_depends_on_the_values_is_compiled_and_its_line_is_named():
    X, metric = rows(), lk.Metric(distance=picks)
    line = picks.__code__.co_firstlineno + 3
    assert f"test_lanes.py, line {line}: an index depends on the rows' values" in metric.explain()
    fit = lk.kmeans(X, 3, metric=metric, rng=0)
    assert_allclose(fit.transform(X), cdist(X, fit.centers, picks))


def test_scratch_too_large_for_a_batch_is_run_a_pair_at_a_time():
    def roomy(x, c):
        table = np.empty(len(x) * 100_000)
        table[7] = abs(x[0] - c[0])
        return table[7]

    fit = lk.kmeans(rows(), 2, metric=roomy, rng=0)
    assert fit._space.compiled.tier == "scalar"
    assert_allclose(fit.transform(rows()), abs(rows()[:, :1] - fit.centers[:, 0]))


def test_scipy_runs_as_python_when_asked_and_the_error_says_how():
    X = rows(30)
    with pytest.raises(lk.PluginError, match="compile=False"):
        lk.kmeans(X, 2, metric=lambda x, c: sqeuclidean(x, c))
    slow = lk.Metric(distance=sqeuclidean, pull=lambda x, c: (x, 1), compile=False)
    fit, expected = (lk.kmeans(X, 3, init=X[:3], metric=metric) for metric in (slow, "euclidean"))
    assert_array_equal(fit.labels, expected.labels)
    assert_allclose(fit.centers, expected.centers)
    assert slow.explain().startswith("Python")


VALUES = st.sampled_from(["x[j]", "c[j]", "a", "b", "1.5", "j"])
TESTS = st.builds("{} {} {}".format, VALUES, st.sampled_from(["<", ">="]), VALUES)
SIMPLE = st.builds(
    "{} = {} - 0.5 * {}".format, st.sampled_from(["a", "b", "kept[j]"]), VALUES, VALUES
) | st.sampled_from(["break", "continue", "return abs(a) + 7.0", "a += kept[0]"])


def _nested(inner):
    def indented(head, body):
        return head + "".join(f"\n    {line}" for part in body for line in part.splitlines())

    bodies = st.lists(inner, min_size=1, max_size=3)
    one_sided = st.builds(indented, TESTS.map("if {}:".format), bodies)
    return (
        one_sided
        | st.builds("{}\n{}".format, one_sided, st.builds(indented, st.just("else:"), bodies))
        | st.builds(indented, st.just("for _ in range(2):"), bodies)
        | st.builds(indented, st.just("while b < 2:\n    b = 3 * abs(b) + 1"), bodies.map(_no_b))
    )


def _no_b(body):
    return [part.replace("b =", "a =") for part in body]


@settings(max_examples=10, phases=[Phase.generate])  # each compiles, so shrinking takes minutes
@given(st.lists(st.recursive(SIMPLE, _nested, max_leaves=8), min_size=3, max_size=6))
def test_generated_control_flow(parts):
    body = "".join(f"\n        {line}" for part in parts for line in part.splitlines())
    head = "def distance(x, c):\n    a, b, kept = 0.0, 1.0, np.zeros(6)\n    for j in range(6):"
    scope = dict(np=np)
    exec(f"{head}{body}\n    return abs(a) + abs(b) + np.abs(kept).sum()", scope)
    X = rows(40)
    fit = lk.kmeans(X[:1], 1, metric=scope["distance"])
    assert (
        fit._space.compiled.tier == fit.metric.explain().split(":")[0].lower()
    )  # none was dropped
    assert_allclose(fit.transform(X), cdist(X, X[:1], scope["distance"]), rtol=1e-12)


ANGLES = np.r_[
    np.linspace(-7, 7, 301), np.pi / 2 * np.arange(1, 99), 10.0 ** np.arange(-300, 150, 3)
]
SHARES = np.r_[
    np.linspace(-1, 1, 401), 1 - 10.0 ** np.arange(-16, 0), 10.0 ** np.arange(-300, 0, 7)
]


@pytest.mark.parametrize(
    ("function", "values"),
    [
        *((function, ANGLES) for function in (np.sin, np.cos, np.tan, np.arctan, np.tanh)),
        *((function, SHARES) for function in (np.arcsin, np.arccos)),
        (lambda x: np.arctan2(x, x * x - 2) + np.arctan2(0 * x, x), ANGLES),
    ],
)
def test_angles_are_right_to_a_few_units_in_the_last_place(function, values):
    signed = lk.Metric(term=lambda x, c, sign: max(sign * function(x), 0), params={"sign": 1})
    assert signed.explain().startswith("SIMD")
    values = np.r_[values, -values]
    for sign in 1, -1:
        fit = lk.kmeans([0.5], 1, metric=lk.Metric(term=signed.term, params={"sign": sign}))
        assert fit._space.compiled.tier == "simd"
        expected = np.maximum(sign * function(values), 0)
        assert_allclose(fit.transform(values).ravel(), expected, rtol=1e-15)
