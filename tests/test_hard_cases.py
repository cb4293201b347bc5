"""Small inputs that break k-means libraries, on every algorithm, metric form and container."""

import numpy as np
import oracle
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracle import column, sorted_centers
from scipy import sparse

import lloydkit as lk


def _routes(*algorithms):
    routes = [route for route in oracle.ROUTES if route[0] in algorithms]

    @pytest.fixture(params=routes, ids="-".join)
    def route(request):
        return oracle.runner(*request.param)

    return route


any_fit = _routes(*oracle.ALGORITHMS)
means_fit = _routes("kmeans", "minibatch")
hard_fit = _routes("kmeans", "minibatch", "kmedoids")
lloyd = _routes("kmeans")


def same_split(labels, expected):
    pairs = set(zip(np.asarray(labels).tolist(), expected, strict=True))
    return len(pairs) == len(set(expected)) == len({label for label, _ in pairs})


@pytest.mark.parametrize(
    ("X", "k"),
    [
        (column([50000, 50001, 50004, 50005], np.float32), 2),
        (column([50000, 50001, 50004, 50005, 0, -50000], np.float32), 4),
        (1.7e9 + column([0, 1, 4, 5]), 2),
    ],
)
def test_an_offset_changes_nothing(any_fit, X, k):
    fit = any_fit(X, k)
    assert same_split(fit.labels, [0, 0, 1, 1, 2, 3][: len(X)])
    assert fit.cost == pytest.approx(
        {"kmedoids": 2, "fuzzy": 0.9846}.get(any_fit.algorithm, 1), 1e-3
    )
    assert_array_equal(fit.predict(any_fit.wrap(X)), fit.labels)
    assert_array_equal(fit.predict(X.astype(np.float64)), fit.labels)


@pytest.mark.parametrize(
    "X",
    [
        column([-2e200, -1e200, 1e200, 2e200]),
        1e-25 * column([0, 1, 4, 5], np.float32),
        1e-200 * column([0, 1, 4, 5]),
    ],
)
@pytest.mark.filterwarnings("ignore::lloydkit.ClusteringWarning")
def test_a_magnitude_out_of_range_is_named(any_fit, X):
    with pytest.raises(ValueError, match="magnitude"):
        any_fit(X, 2)


def test_sums_do_not_round():
    assert lk.kmeans(np.ones(20_000_000, np.float32), 1).centers == 1
    assert lk.kmeans(np.full(100, 1000, np.float16), 1).centers == 1000
    assert lk.kmeans(np.full(1001, 0.1), 1).cost == 0


def test_a_huge_row_that_passes_through_a_cluster_leaves_no_trace(lloyd):
    X = column([0.1, 0.2, 0.3, 3.3e100, 3.1e100, 2.9e100, 3.7e100])
    fit = lloyd(X, 2, init=[0, 7e100])
    assert_allclose(fit.centers.ravel(), [0.2, 3.25e100], rtol=1e-15)


def test_integers_do_not_wrap(means_fit):
    assert_array_equal(
        sorted_centers(means_fit(column([0, 1, 254, 255], np.uint8), 2)), [0.5, 254.5]
    )


def test_a_draw_just_below_one_is_a_row_of_positive_weight():
    class Edge:
        def random(self, size):
            return np.full(size, np.nextafter(1, 0))

    def init(data, k, rng):
        centers = lk.get_initializer("k-means++")(data, k, Edge())
        assert centers.max() < 99
        return centers

    assert (
        lk.kmeans([0.1, 0.2, 0.7, 99], 2, weights=[0.1, 0.2, 0.3, 0], init=init).centers.max()
        == 0.7
    )


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_value_that_is_no_number_is_located(any_fit, bad):
    X, spoilt = column([0, 1, 2, 3, 10, 11]), column([0, 1, 2, 3, bad, 11])
    with pytest.raises(ValueError, match=r"X has .* at row 4, column 0"):
        any_fit(spoilt, 2)
    with pytest.raises(ValueError, match=r"weights has .* at row 4"):
        any_fit(X, 2, weights=spoilt.ravel())
    with pytest.raises(ValueError, match=r"init has .* at row 1"):
        any_fit(X, 2, init=[0, bad])
    with pytest.raises(ValueError, match=r"Y has .* at row 4"):
        np.asarray(any_fit(X, 2).predict(any_fit.wrap(spoilt)))


@pytest.mark.parametrize("algorithm", oracle.ALGORITHMS.values())
def test_a_masked_value_is_refused(algorithm):
    with pytest.raises(ValueError, match="masked value at row 2"):
        algorithm(np.ma.masked_equal([0, 1, -999, 10, 11], -999), 2)
    with pytest.raises(ValueError, match="masked value at row 1"):
        algorithm(list(np.ma.masked_equal([[0, 1], [1, -999]], -999)), 2)


def test_a_tie_goes_to_the_lowest_label(lloyd):
    assert_array_equal(lloyd(column([0, 1, 2]), 2, init=[0, 2]).labels, [0, 0, 1])


def test_too_few_distinct_points(hard_fit):
    with pytest.warns(lk.ClusteringWarning, match="only 2 distinct points") as caught:
        fit = hard_fit(column([3, 3, 3, 8, 8]), 4)
    assert (len(caught), fit.cost, fit.converged) == (1, 0, True)
    assert np.isfinite(fit.centers).all()


@pytest.mark.parametrize(
    ("X", "start", "cost"), [([0, 1, 10, 11], [0, 10, 500], 0.5), ([10, 20, 30], [40, 0, 10], 0)]
)
def test_an_empty_cluster_is_refilled(means_fit, X, start, cost):
    fit = means_fit(column(X), 3, init=start)
    assert fit.sizes.min() > 0
    assert fit.cost == pytest.approx(cost)


def test_an_empty_cluster_is_refilled_after_the_last_assignment(lloyd):
    X = column([3, 4, 10, 11])
    fit = lloyd(X, 3, init=[1, 6, 15], max_iter=1)
    assert fit.sizes.min() > 0
    assert_array_equal(fit.predict(X), fit.labels)


def test_refills_agree_at_every_iteration(lloyd):
    seen = []
    lloyd(
        column([0, 1, 3, 7, 15, 31]),
        3,
        init=[0, 100, 200],
        callback=lambda s: seen.append(np.asarray(s.labels).tolist()),
    )
    assert seen == [[0, 0, 0, 0, 2, 1]] * 2


@pytest.mark.parametrize("scale", [1e-9, 1, 1e9])
def test_stopping_has_no_units(lloyd, scale):
    fit = lloyd(scale * column([0, 2, 3, 10]), 2, init=[0, 2 * scale])
    assert_allclose(fit.centers.ravel(), [5 / 3 * scale, 10 * scale])
    assert fit.n_iter == 4


def test_one_iteration_returns_the_labels_of_its_centres(lloyd):
    fit = lloyd(column([0, 2, 3, 10]), 2, init=[0, 2], max_iter=1)
    assert_array_equal(fit.centers.ravel(), [0, 5])
    assert_array_equal(fit.labels, [0, 0, 1, 1])
    assert (fit.cost, fit.converged, fit.stop_reason) == (33, False, "max_iter")


@pytest.mark.parametrize("n", [2000, 40_000])
def test_a_far_point_does_not_end_the_run(n):
    X = oracle.blobs(n, 2, 6, spread=1)
    far, alone = np.vstack([X, [1e9, 1e9]]), lk.kmeans(X, 6, init=X[:6])
    assert lk.kmeans(far, 7, init=far[[*range(6), -1]]).n_iter == alone.n_iter > 5
    assert lk.KMeans(7, init=far[[*range(6), -1]]).fit(far).inertia_ == pytest.approx(
        alone.cost, 0.01
    )


def test_the_smallest_shapes(any_fit):
    assert_array_equal(any_fit(np.array([[4.0, 2.0]]), 1).centers, [[4, 2]])
    assert_allclose(any_fit(column([1, 2, 3]), 1).centers, 2)
    assert_allclose(sorted_centers(any_fit(column([1, 2, 7]), 3)), [1, 2, 7])


@pytest.mark.parametrize("algorithm", oracle.ALGORITHMS.values())
@pytest.mark.parametrize(
    ("change", "message"),
    [
        (dict(k=0), "k must be at least 1"),
        (dict(k=4), "k is 4, but X has only 3 rows"),
        (dict(k=2.5), "k must be a whole number"),
        (dict(X=np.empty((0, 2))), "X has no rows"),
        (dict(X=np.empty((3, 0))), "X has no columns"),
        (dict(X=["a", "b", "c"]), "X .*text"),
        (dict(X=[1j, 2, 3]), "X must hold real numbers, not complex"),
        (dict(X=[1, None, 3]), "X must hold real numbers, but has None at row 1"),
        (dict(X=[[1], [2, 3]]), "X must have rows of equal length"),
        (dict(X=np.ones((3, 2, 2))), "X must have one or two dimensions"),
        (dict(init=[[0, 1], [2, 3]]), "init must have shape"),
        (dict(init=[0, 1, 2]), "init must have shape"),
        (dict(weights=[1, -1, 1]), "weights must not be negative, but row 1"),
        (dict(weights=[0, 0, 0]), "weights are all zero"),
        (dict(weights=[1, 1]), "weights must have shape"),
        (dict(max_iter=0), "max_iter"),
        (dict(n_init=0), "n_init"),
        (dict(threads=0), "threads"),
        (dict(rng="x"), "rng"),
        (dict(stop=3), "stop"),
        (dict(metric=3), "metric"),
        (dict(scale="unit"), "scale"),
    ],
)
def test_a_bad_argument_is_named(algorithm, change, message):
    with pytest.raises((TypeError, ValueError), match=message):
        algorithm(**(dict(X=[0, 1, 2], k=2) | change))


@pytest.mark.parametrize("init", ["k-means++", "k-means||", "random", "farthest", [0.0, 5000.0]])
def test_a_row_of_zero_weight_has_no_say(any_fit, init):
    fit = any_fit(column([0, 1, 10, 11, 1000]), 2, weights=[1, 1, 1, 1, 0], init=init)
    slack = {"kmedoids": 0.5, "fuzzy": 0.01}.get(any_fit.algorithm, 0)
    assert_allclose(sorted_centers(fit), [0.5, 10.5], atol=slack)


def test_a_weight_is_that_many_copies(means_fit):
    X, weights = column([0, 4]), np.array([3.0, 1.0])
    fit = means_fit(X, 1, weights=weights)
    assert (fit.centers, fit.cost) == (1, 12)
    assert (X.ravel().tolist(), weights.tolist(), weights.flags.writeable) == ([0, 4], [3, 1], True)


def _read_only(X):
    X = X.astype(float)
    X.flags.writeable = False
    return X


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
@pytest.mark.parametrize("algorithm", oracle.ALGORITHMS.values())
@pytest.mark.parametrize(
    "disguise",
    [
        _read_only,
        lambda X: np.asfortranarray(X, float),
        lambda X: X.astype(float).repeat(2, axis=1)[:, ::2],
        lambda X: X.astype(">f8"),
        lambda X: X.astype(np.int8),
        lambda X: X.astype(object),
        lambda X: np.frombuffer(b"\0" + X.astype(float).tobytes(), offset=1).reshape(X.shape),
        lambda X: np.ma.masked_array(X),
        np.asmatrix,
        list,
        np.ndarray.tolist,
        lambda X: X,
    ],
)
def test_the_layout_of_an_array_changes_nothing(algorithm, disguise):
    X = np.random.default_rng(0).random((50, 9)) < 0.5
    options = dict(m=1.2) if algorithm is lk.fuzzy_cmeans else {}
    fit, plain = (algorithm(data, 3, rng=0, **options) for data in (disguise(X), X.astype(float)))
    assert_array_equal(fit.centers, plain.centers)
    assert_array_equal(fit.predict(disguise(X)), plain.labels)


def test_many_centres_overflow_nothing():
    fit = lk.kmeans(np.arange(70_000), 35_000, init=np.arange(0, 70_000, 2), max_iter=1)
    assert fit.cost == 17_500


def test_a_result_too_large_for_memory_is_refused_with_its_size():
    fit = lk.kmeans(np.arange(40_000.0), 40_000, init="first", max_iter=1, refine=None)
    with pytest.raises(MemoryError, match=r"would need 3200\.0 GB"):
        fit.transform(np.zeros(10_000_000))
    with pytest.raises(MemoryError, match=r"X as float64.* 8000\.0 GB"):
        lk.kmeans(np.broadcast_to(np.int8(1), (10**9, 1000)), 2)
    with pytest.raises(MemoryError, match=r"the centres.* 3200\.0 GB"):
        lk.kmeans(sparse.eye_array(100_000, 1_000_000), 100_000)


@pytest.mark.parametrize("bad", [np.nan, -np.nan, np.inf, 1e30])
@pytest.mark.parametrize(("d", "k"), [(2, 3), (9, 70), (40, 70)])
def test_a_bad_new_row_is_located_by_every_strategy(bad, d, k):
    X = oracle.blobs(2000, d, 5).astype(np.float32)
    fit = lk.kmeans(X, k, rng=0, max_iter=2)
    X[1999, d - 1] = bad
    for method in fit.predict, fit.transform:
        with pytest.raises(ValueError, match="row 1999"):
            method(X)


TINY = np.float32([[0, 0], [1, 0], [4, 0], [5, 0]]) * np.float32(1e-25)


@pytest.mark.parametrize(
    "call",
    [
        lambda: lk.from_centers(TINY),
        lambda: lk.kmeans(TINY, 2, metric=lambda x, c: np.sqrt(((x - c) ** 2).sum())),
        lambda: lk.kmeans(TINY, 2, metric="prototypes"),
        lambda: lk.kmeans(TINY * np.float32(1e-15), 2, metric="gower"),
    ],
)
def test_tiny_rows_are_never_taken_for_equal(call):
    with pytest.raises(ValueError, match="magnitude"):
        call()


@pytest.mark.parametrize("weight", [1, 1e160, 1e-200])
@pytest.mark.parametrize("copies", [1, 10])
def test_stability_finds_two_repeated_values(copies, weight):
    x = [2, 2, 2, 7, 7] * copies
    assert lk.choose_k(x, range(1, 5), "stability", weights=[weight] * len(x), rng=0).k == 2
