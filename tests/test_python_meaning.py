"""A compiled metric gives what its Python gives."""

import dataclasses
import functools
import math
import warnings

import numba
import numpy as np
import oracle
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from numba.extending import overload
from numpy.testing import assert_allclose, assert_array_equal

import lloydkit as lk

X = np.random.default_rng(0).uniform(0.1, 4, (70, 3))


def values_of(term, values, dtype=np.float64):
    """The compiled term at each x, with c = 1. The fit's one row shows the comparison nothing."""
    metric = lk.Metric(term=term)
    return lk.kmeans(np.ones(1, dtype), 1, metric=metric).transform(values).ravel()


def assert_as_python(term, values, path):
    assert_allclose(values_of(term, values), [term(float(x), 1.0) for x in values], rtol=1e-14)
    assert lk.Metric(term=term).explain().startswith(path)


def test_a_rounded_logarithm_or_power_lands_on_the_right_side():
    def term(x, c):
        digits = math.floor(math.log10(x)) + 30 * math.ceil(np.log2(x))
        return digits + 3000 * int(x ** (1 / 3)) + 0.5 * (math.exp(math.log(x)) >= x)

    exact = np.r_[10.0 ** np.arange(16), 2.0 ** np.arange(50), np.arange(1.0, 30) ** 3]
    assert_as_python(term, np.r_[exact, np.nextafter(exact, np.inf)], "SIMD")


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_floor_division_and_remainders_are_pythons(dtype):
    values = np.r_[np.arange(-50, 50) / 10, 1e9, -3e15, 1e22, 1e-30, -1e-30].astype(dtype)
    for term in (
        lambda x, c: abs(x // 0.1) + abs(x // -0.3),
        lambda x, c: x % 0.1 - x % -0.3 + abs(divmod(c, x + 0.05)[1]),
    ):
        expected = [term(x, dtype(1)) for x in values]
        assert_allclose(values_of(term, values, dtype), expected, rtol=4 * np.finfo(dtype).eps)
    assert values_of(lambda x, c: x // 0.1, [1.0]) == 9


def sine_or_zero(x, c):
    try:
        return math.sin(x - c) ** 2
    except Exception:
        return 0.0


def capped_ratio(x, c):
    try:
        return min(abs(c / x), 9.0)
    except ZeroDivisionError:
        return 0.25


def log_or_seven(x, c):
    try:
        return abs(math.log(x)) + math.cos(c)
    except:  # noqa: E722
        return 7.0


def rounded_or_zero(x, c):
    try:
        return abs(round(x, 1))
    except Exception:
        return 0.0


@pytest.mark.parametrize(
    ("term", "path"),
    [
        (sine_or_zero, "SIMD"),
        (capped_ratio, "SIMD"),
        (log_or_seven, "SIMD"),
        (rounded_or_zero, "Scalar"),
        (lambda x, c: abs(x - c) if np.isscalar(x) else 0.0, "Scalar"),
        (lambda x, c: abs(x - c) if isinstance(x, float) else 0.0, "Scalar"),
        (lambda x, c: abs(float(np.float32(x)) - x), "Scalar"),
    ],
)
def test_handlers_and_tests_of_type_take_pythons_branch(term, path):
    assert_as_python(term, [0.0, -1.3, 0.01, 2.74] * 20, path)


@numba.njit("int64(float64)")
def truncated(gap):
    return abs(gap)


@numba.njit(locals={"whole": numba.int64})
def through_a_local(gap):
    whole = abs(gap)
    return whole


@numba.njit("int64(float64[:], float64[:])")
def whole_distance(x, c):
    return abs(x[0] - c[0])


@numba.vectorize(["float64(float64)"])
def cubed(gap):
    return abs(gap) ** 3


def only_compiled(gap):
    raise NotImplementedError


@overload(only_compiled)
def _only_compiled(gap):
    return lambda gap: 2 * abs(gap)


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        (dict(term=lambda x, c: truncated(x - c)), 2),
        (dict(term=lambda x, c: through_a_local(x - c)), 2),
        (dict(distance=whole_distance), 2),
        (dict(term=lambda x, c: cubed(x - c)), 2.5**3),
        (dict(distance=lambda x, c: cubed(x - c).sum()), 2.5**3),
        (dict(term=lambda x, c: only_compiled(x - c)), 5),
    ],
)
def test_helpers_do_what_numba_makes_of_them(fields, expected):
    assert lk.kmeans([1.0], 1, metric=lk.Metric(**fields)).transform([3.5]) == expected


@pytest.mark.parametrize("make", [lambda: np.ones(8)[::2], lambda: np.ones(200_000)])
def test_a_captured_array_is_read_as_it_is_at_the_fit(make):
    def metric(gains):
        return lambda x, c: gains[int(x[0])] * abs(x[0] - c[0])

    gains = make()
    before = lk.kmeans([0.0], 1, metric=metric(gains))
    gains[:] = 3
    after, other = (lk.kmeans([0.0], 1, metric=metric(array)) for array in (gains, make()))
    assert [fit.transform([1]).item() for fit in (before, after, other)] == [1, 3, 1]


def test_a_redefined_cfunc_takes_effect():
    for gain in 2, 3:
        helper = numba.cfunc("float64(float64)")(lambda gap: gain * abs(gap))  # noqa: B023
        metric = lk.Metric(distance=lambda x, c: helper(x[0] - c[0]))  # noqa: B023
        assert lk.kmeans([0.0], 1, metric=metric).transform([1]) == gain


@dataclasses.dataclass
class Scaled:
    gain: float

    def __call__(self, x, c):
        return self.gain * np.abs(x - c).sum()


@dataclasses.dataclass
class Nth:
    number: int

    def __call__(self, step):
        return step.number == self.number


def norm(x, c, root=True, *, p=1):
    total = (np.abs(x - c) ** p).sum()
    return total ** (1 / p) if root else total


def test_objects_and_functions_with_parameters_can_be_registered():
    lk.register(metrics={"scaled": Scaled(2), "norm": norm}, stopping_rules={"nth": Nth(1)})
    metrics = {
        14: "scaled",
        21: Scaled(3).__call__,
        7: "norm",
        5: lk.get_metric("norm", p=2),
        25: functools.partial(norm, p=2, root=False),
    }
    for expected, metric in metrics.items():
        fit = lk.kmeans([[0, 0]], 1, metric=metric, stop="nth")
        assert (fit.transform([[3, 4]]), fit.stop_reason) == (expected, "nth")


def test_a_trace_that_took_the_wrong_branch_is_caught_on_the_data():
    def hidden(x, c, is_number=np.isscalar):  # the tracer does not look into defaults
        return abs(x - c) if is_number(x) else (x - c) ** 2

    assert lk.Metric(term=hidden).explain().startswith("SIMD")
    with warnings.catch_warnings(action="ignore", category=lk.PluginWarning):
        assert lk.kmeans([0, 1, 5], 1, metric=lk.Metric(term=hidden)).cost == 5


def overflowing(x, c):
    return math.hypot(x[0] - c[0], 0) * (int(x[0] + 2) ** 70 > 2**62)


def test_where_numba_differs_python_is_run(tmp_path):
    data = np.r_[0.0, 2, 4, 100, 102, 104]
    with pytest.warns(lk.PluginWarning, match="runs in Python"):
        fit = lk.kmeans(data, 2, metric=overflowing, init=[0, 100])
    assert (fit.centers.ravel().tolist(), fit.cost) == ([2, 102], 8)
    fit.save(tmp_path / "fit.npz")
    assert_array_equal(lk.load(tmp_path / "fit.npz", overflowing).transform([6]), [[4, 96]])
    with pytest.raises(OverflowError, match="math range error"):
        values_of(exp_of_a_ratio, [1e-9])


def exp_of_a_ratio(x, c):
    try:
        return math.exp(c / x)
    except ZeroDivisionError:
        return 0.0


_LEAVES = st.sampled_from(["x", "c", "x", "c", "0.1", "2", "3", "-1.5", "10"])
_FORMS = [
    *(f"({{}} {sign} {{}})" for sign in ("+", "-", "*", "/", "//", "%", "<", "<=", "==", "!=")),
    *(f"{name}({{}}, {{}})" for name in ("min", "max", "math.copysign", "np.maximum")),
    *(f"float({name}({{}}))" for name in ("round", "int", "math.floor", "math.ceil", "np.sign")),
    *(f"math.{name}(abs({{}}))" for name in ("sqrt", "log", "log2", "log10", "log1p")),
    *("math.exp({})", "(-{})", "({} ** 2)", "({} ** 3)", "(abs({}) ** {})"),
    *("({} if {} > {} else {})", "({} and {})", "({} or {})", "(not {})"),
]
EXPRESSIONS = st.recursive(
    _LEAVES,
    lambda inner: st.builds(
        lambda form, parts: "(1.0 * " + form.format(*parts) + ")",
        st.sampled_from(_FORMS),
        st.lists(inner, min_size=4, max_size=4),
    ),
    max_leaves=24,
)


@settings(max_examples=settings().max_examples // 2)
@given(st.lists(EXPRESSIONS, min_size=4, max_size=4))
@example(["x // c", "x % c", "math.floor(math.log10(abs(x)))", "abs(x) ** c"])
def test_generated_terms(expressions):
    """Four at a time, to spare compiling. The traced program is run, with no second opinion."""
    from lloydkit.compiler.kernel import Variant
    from lloydkit.compiler.symbols import NoVectorFormError
    from lloydkit.compiler.tracing import trace
    from lloydkit.kernels.powers import _raise_to
    from lloydkit.simd.programs import accumulator

    values = np.r_[np.arange(-10, 14) / 10, 3, 8, 10, 1000, -7.25, 1e-3, 27, 2]
    for expression in expressions:
        term = eval(f"lambda x, c: {expression}")
        try:
            program = trace(term, 0)
        except NoVectorFormError:
            continue
        variant = Variant(np.float64, None, add_power=accumulator(program, "sum"))
        run = variant.build(_raise_to.function, variant.signature(_raise_to.function)).entry
        for c in 0.1, -3.0, 2.0:
            run(found := values.copy(), c)
            for x, value in zip(values.tolist(), found, strict=True):
                try:
                    expected = float(term(x, c))
                except (ArithmeticError, ValueError, RuntimeWarning):
                    continue
                assert value == pytest.approx(expected, 1e-9, 1e-9), (expression, x, c)


def squared_distance(x, c):
    return ((x - c) ** 2).sum()


@pytest.mark.parametrize("algorithm", oracle.ALGORITHMS.values())
def test_a_false_triangle_is_an_error(algorithm):
    metric = lk.Metric(distance=squared_distance, center="mean", triangle=True)
    with pytest.raises(lk.PluginError, match=r"triangle=True is false.*by way of"):
        algorithm(X, 4, metric=metric)


def with_a_shortcut(x, c):
    return 0.0 if 0.5 < x[0] < 0.51 and 2.42 < c[0] < 2.6 else abs(x[0] - c[0])


def test_a_false_triangle_that_few_rows_show_is_found_in_the_result():
    metric = lk.Metric(distance=with_a_shortcut, center="median", triangle=True)
    with pytest.raises(lk.PluginError, match="triangle=True is false: it ruled out a centre"):
        lk.kmeans(np.linspace(0, 3, 3000), 3, metric=metric, init=[0.4, 1.3, 2.1])


def test_rounding_under_a_true_triangle_changes_no_label():
    angles = np.random.default_rng(0).uniform(0, 1e6, (20_000, 1)).astype(np.float32)
    for seed in range(3):
        fit = lk.kmeans(angles, 12, metric=lk.get_metric("periodic", period=24), rng=seed)
        assert_array_equal(fit.predict(angles), fit.labels)
