"""Limits on the clusters' sizes, against SciPy's linear programming."""

import pickle

import dask.array as da
import numpy as np
import oracle
import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, sparse
from scipy.spatial.distance import cdist
from sklearn.base import clone

import lloydkit as lk

pytestmark = pytest.mark.filterwarnings("ignore::lloydkit.ClusteringWarning")


def uneven(n, d=2, groups=5, seed=0):
    rng = np.random.default_rng(seed)
    means = 6 * np.random.default_rng(0).normal(size=(groups, d))
    shares = np.arange(1, groups + 1) ** 2
    return means[rng.choice(groups, n, p=shares / shares.sum())] + rng.normal(size=(n, d))


def least_cost(costs, least, most, weights=None):
    """Of any assignment within the limits. With weights, rows may be split."""
    n, k = costs.shape
    unit = costs.max() or 1
    totals = sparse.kron(np.ones((1, n)), sparse.eye(k))
    result = optimize.linprog(
        costs.ravel() / unit,
        A_ub=sparse.vstack([totals, -totals]),
        b_ub=np.r_[np.broadcast_to(most, k), -np.broadcast_to(least, k)],
        A_eq=sparse.kron(sparse.eye(n), np.ones((1, k))),
        b_eq=np.ones(n) if weights is None else weights,
    )
    return result.fun * unit


def check(fit, X, least, most):
    assert np.all((least <= fit.sizes) & (fit.sizes <= most))
    costs = fit.transform(X).astype(float) ** fit.metric.power
    costs = costs[~np.isnan(costs[:, 0])]
    tolerance = 1e-5 if fit._space.dtype == np.float32 else 1e-7
    assert_allclose(fit.cost, least_cost(costs, least, most), rtol=tolerance)


@given(
    seed=st.integers(0, 10**6),
    n=st.integers(1, 120),
    k=st.integers(1, 12),
    scale=st.sampled_from([1e-9, 1.0, 1e9]),
    has_ties=st.booleans(),
    max_iter=st.sampled_from([1, 300]),
)
@example(seed=30, n=32, k=11, scale=1.0, has_ties=False, max_iter=300)
@example(seed=10, n=58, k=10, scale=1e-9, has_ties=True, max_iter=1)
def test_the_labels_are_the_cheapest_that_meet_the_limits(seed, n, k, scale, has_ties, max_iter):
    rng, k = np.random.default_rng(seed), min(k, n)
    X = scale * (rng.integers(3, size=(n, 2)) if has_ties else uneven(n, seed=seed))
    sizes = rng.multinomial(n, rng.dirichlet(np.ones(k)))
    least = np.maximum(sizes - rng.choice([0, 2, n], k), 0)
    most = np.maximum(sizes + rng.choice([0, 2, n], k), 1)
    fit = lk.kmeans(X, k, sizes=(least, most), rng=seed, max_iter=max_iter)
    check(fit, X, least, most)
    assert np.all(fit.sizes[fit.prices > 0] == most[fit.prices > 0])
    assert np.all(fit.sizes[fit.prices < 0] == least[fit.prices < 0])
    if not has_ties:  # though a run that is cut short may leave two centres equal
        assert_array_equal(fit.centers[fit.predict(X)], fit.centers[fit.labels])


@given(seed=st.integers(0, 10**6), n=st.integers(2, 150), k=st.integers(2, 9), ties=st.booleans())
@example(seed=1578, n=31, k=8, ties=True)
def test_weights_are_shared_to_within_one_row(seed, n, k, ties):
    rng, k = np.random.default_rng(seed), min(k, n)
    X = rng.integers(3, size=(n, 2)) if ties else uneven(n, seed=seed)
    weights = rng.lognormal(0, rng.choice([0.1, 2]), n) * (rng.random(n) > 0.1)
    weights[0] = 1.5  # weights of only 0 and 1 would count rows
    share, room = weights.sum() / k, rng.choice([0, 0.3])
    limits = share * (1 - room), share * (1 + room)
    fit = lk.kmeans(X, k, weights=weights, sizes=limits if room else "equal", rng=seed)
    totals = fit.cluster_weights
    assert np.all(abs(totals - np.clip(totals, *limits)) <= weights.max())
    paid = cdist(X, fit.centers, "sqeuclidean") + fit.prices
    assert_allclose(paid[np.arange(n), fit.labels], paid.min(axis=1), atol=1e-8)
    assert fit.n_iter < 300


@pytest.mark.parametrize(
    "options",
    [
        dict(metric="manhattan"),
        dict(metric="cosine", n_init=3),
        dict(metric="chebyshev"),
        dict(metric=lk.get_metric("periodic", period=20)),
        dict(metric=oracle.FORMS["distance"]),
        dict(scale="standard", refine="thorough"),
        dict(fixed=[[0, 0], [99, 99]], refine="thorough"),
        dict(init="random", refine=None),
    ],
)
@pytest.mark.parametrize(("sizes", "least", "most"), [("equal", 42, 43), ((30, 50), 30, 50)])
def test_with_other_options(options, sizes, least, most):
    X = uneven(300)
    check(lk.kmeans(X, 7, sizes=sizes, rng=0, **options), X, least, most)


def test_a_divergence_that_may_be_infinite():
    X = np.random.default_rng(0).poisson(0.7, (120, 6)) + np.eye(6)[np.arange(120) % 6]
    fit = lk.kmeans(X, 4, metric="kullback_leibler", sizes="equal", rng=0)
    assert fit.sizes.tolist() == [30] * 4
    assert np.isfinite(fit.cost)


def test_rows_with_nothing_observed_are_not_counted():
    X = uneven(103)
    X[:3], X[10:30, 0] = np.nan, np.nan
    fit = lk.kmeans(X, 4, sizes="equal", missing="ignore", rng=0)
    check(fit, X, 25, 25)
    assert fit.labels[:3].tolist() == [-1] * 3


def test_every_local_container_and_thread_count_gives_the_same(tmp_path):
    X = uneven(40_000, 3, 8).astype(np.float32)
    np.save(tmp_path / "rows.npy", X)
    options = dict(sizes=(3500, 4500), init=X[:10], max_iter=4)
    expected = lk.kmeans(X, 10, threads=1, **options)
    file = np.load(tmp_path / "rows.npy", mmap_mode="r")
    for data in X, file, np.array_split(X, 3), pd.DataFrame(X):
        fit = lk.kmeans(data, 10, **options)
        assert_array_equal(fit.labels, expected.labels)
        assert_array_equal(fit.prices, expected.prices)
    small = uneven(200)
    check(lk.kmeans(sparse.csr_array(small), 5, sizes="equal", rng=0), small, 40, 40)


@pytest.mark.parametrize(("n", "d", "k"), [(30_000, 1, 40), (20_000, 8, 20), (3000, 40, 300)])
def test_the_prices_prove_large_fits_the_cheapest(n, d, k):
    """Sizes within the limits, each row at its least cost plus price, and a price only where a
    limit binds: by duality nothing is cheaper.
    """
    X, least, most = uneven(n, d, 12), n // k * 8 // 10, n // k * 11 // 10
    for init, metric in ("k-means++", "euclidean"), (X[:k], "euclidean"), (X[:k], "manhattan"):
        fit = lk.kmeans(X, k, sizes=(least, most), init=init, metric=metric, rng=0, max_iter=15)
        assert np.all((least <= fit.sizes) & (fit.sizes <= most))
        assert set(fit.sizes[fit.prices > 0]) <= {most}
        assert set(fit.sizes[fit.prices < 0]) <= {least}
        paid = cdist(X, fit.centers, "cityblock" if metric == "manhattan" else "sqeuclidean")
        paid += fit.prices
        assert_allclose(paid[np.arange(n), fit.labels], paid.min(axis=1), atol=1e-9)
        assert metric == "manhattan" or np.array_equal(paid.argmin(axis=1), fit.labels)


def test_a_mass_of_identical_rows_is_parted():
    X = np.r_[np.zeros(49_990), np.arange(10.0)]
    fit = lk.kmeans(X, 5, sizes="equal", rng=0)
    assert fit.sizes.tolist() == fit.summary(X).sizes.tolist() == [10_000] * 5


def test_a_vast_outlier_leaves_the_others_their_digits():
    X = np.r_[uneven(299), [[1e9, 1e9]]]
    fit = lk.kmeans(X, 5, sizes=(None, 80), rng=0)
    assert fit.sizes[fit.labels[-1]] == 1
    others = np.delete(fit.transform(X[:-1]), fit.labels[-1], axis=1)
    assert_allclose(fit.cost, least_cost(others**2, 0, 80))


def test_the_cost_never_rises_and_the_history_repeats():
    X, seen = uneven(2000), []
    watch = lambda step: seen.append((step.cost, step.labels))  # noqa: E731
    lk.kmeans(X, 9, sizes="equal", init=X[:9], callback=watch)
    assert np.all(np.diff([cost for cost, _ in seen]) <= 1e-9)
    history = lk.kmeans(X, 9, sizes="equal", init=X[:9]).history
    assert_array_equal(history[3].labels, seen[3][1])


def test_the_largest_limit_goes_to_the_largest_group():
    X = np.r_[np.zeros(10), np.full(30, 50), np.full(20, 99)] + np.arange(60) / 600
    wanted = [20, 10, 30]
    for seed in range(5):
        fit = lk.kmeans(X, 3, sizes=(wanted, wanted), rng=seed)
        assert fit.centers.ravel().round().tolist() == [99, 0, 50]


def test_new_rows_fall_into_about_the_same_shares(tmp_path):
    fit, new = lk.kmeans(uneven(20_000), 8, sizes="equal", rng=0), uneven(20_000, seed=1)
    labels = fit.predict(new)
    assert_allclose(np.bincount(labels), 2500, rtol=0.1)
    assert_allclose(fit.cost_of(new), ((new - fit.centers[labels]) ** 2).sum())
    fit.model.save(tmp_path / "model.npz")
    for model in lk.load(tmp_path / "model.npz"), pickle.loads(pickle.dumps(fit)):
        assert_array_equal(model.predict(new), labels)
    assert_array_equal(fit.predict(da.from_array(new, (5000, 2))), labels)
    turned = fit.reorder(np.arange(8)[::-1])
    assert_array_equal(turned.predict(new), 7 - labels)
    assert list(map(turned.compiled(), new[:300])) == (7 - labels[:300]).tolist()


def test_the_estimator():
    X = uneven(200)
    model = clone(lk.KMeans(4, sizes="equal", random_state=0)).fit(X)
    assert np.bincount(model.labels_).tolist() == [50] * 4
    assert_array_equal(model.predict(X), model.labels_)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (dict(sizes=(30, None)), "at least 4 x 30 = 120 in all, but X has 100 rows"),
        (dict(sizes=(None, [10, 20, 30, 39])), "at most 99 in all, but X has 100 rows"),
        (dict(sizes=(None, 40), weights=[2] * 100), "4 x 40 = 160 .* total weight of 200"),
        (dict(sizes=([0, 9, 0, 0], [99, 8, 99, None])), "cluster 1: at least 9 and at most 8"),
        (dict(sizes=[25, 25, 25, 25]), "a pair"),
        (dict(sizes=(0.1, 0.4)), "counts rows, not shares"),
        (dict(sizes="even"), "a pair"),
        (dict(sizes=(-1, None)), "not negative"),
        (dict(sizes=([1, 2], None)), "one for each of the 4"),
        (dict(sizes=("few", None)), "the least of sizes"),
        (dict(sizes="equal", trim=0.1), "cannot be combined with trim"),
    ],
)
def test_limits_that_cannot_be_met_are_refused_with_the_arithmetic(options, message):
    with pytest.raises(ValueError, match=message):
        lk.kmeans(uneven(100), 4, **options)


def test_dask_is_refused():
    with pytest.raises(ValueError, match="sizes"):
        lk.kmeans(da.from_array(uneven(100)), 4, sizes="equal")
