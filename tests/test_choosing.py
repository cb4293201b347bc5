"""Choosing k by stability and BIC, among medoids, and from distances or sparse rows."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse, stats
from scipy.spatial.distance import cdist
from sklearn.metrics import silhouette_samples

import lloydkit as lk

rng = np.random.default_rng(0)
TRUTH = np.arange(240) % 4
GROUPS = 8 * np.eye(4, 5)[TRUTH] + rng.normal(size=(240, 5))
CLOUDS = {
    "uniform": rng.random((600, 2)),
    "gaussian": rng.normal(size=(600, 20)),
    "elongated": rng.normal(size=(600, 3)) * [10, 1, 0.3],
    "dirichlet": rng.dirichlet([1, 1, 1], 600),
}


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
@pytest.mark.parametrize("name", CLOUDS)
def test_a_single_cloud_has_one_cluster_however_stable_its_slices(name, metric):
    choice = lk.choose_k(CLOUDS[name], range(1, 8), "stability", metric=metric, rng=0)
    assert (choice.k, choice.doubt) == (1, "")


@pytest.mark.parametrize(
    "method", ["silhouette", "calinski_harabasz", "davies_bouldin", "stability"]
)
@pytest.mark.parametrize("name", CLOUDS)
def test_a_choice_among_slices_says_so(name, method):
    with pytest.warns(lk.ClusteringWarning, match="separate"):
        assert lk.choose_k(CLOUDS[name], range(2, 7), method, rng=0).doubt


@pytest.mark.parametrize(
    ("X", "options"),
    [
        (GROUPS, {}),
        (GROUPS, dict(metric="cosine", weights=1 + np.arange(240) % 3, n_init=2)),
        (GROUPS, dict(metric="manhattan", algorithm="kmedoids")),
        (np.where(rng.random((240, 5)) < 0.03, np.nan, GROUPS), dict(missing="ignore")),
        (sparse.csr_array(GROUPS), {}),
        (cdist(GROUPS, GROUPS), dict(metric="precomputed")),
    ],
)
@pytest.mark.parametrize("method", ["stability", "silhouette", "elbow"])
def test_groups_are_found(X, options, method):
    choice = lk.choose_k(X, range(1, 9), method, rng=0, **options)
    assert (choice.k, choice.doubt) == (4, "")
    assert np.all(np.diff(list(choice.costs.values())) <= 0)
    assert_allclose(choice.best.cost, choice.costs[4])
    is_medoids = "algorithm" in options or options.get("metric") == "precomputed"
    assert isinstance(choice.best, lk.MedoidFit) == is_medoids
    if method == "stability":
        assert choice.stability.shape == (4,)
        assert choice.scores[4] == choice.stability.min() > 0.9 > choice.scores[6]


def test_bic_is_that_of_round_gaussians():
    choice = lk.choose_k(GROUPS, range(1, 8), "bic", rng=0)
    fit, (n, d) = choice.best, GROUPS.shape
    spread = (fit.cost / (d * (n - 4))) ** 0.5
    likelihood = stats.norm.logpdf(GROUPS, fit.centers[fit.labels], spread).sum()
    likelihood += np.log(fit.sizes[fit.labels] / n).sum()
    assert choice.k == 4
    assert_allclose(choice.scores[4], likelihood - (3 + 4 * d + 1) / 2 * np.log(n))
    assert lk.choose_k(CLOUDS["gaussian"], range(1, 6), "bic", rng=0).k == 1


def test_the_silhouette_of_distances_and_of_sparse_rows():
    X, labels = GROUPS * (abs(GROUPS) > 1) + np.eye(5)[0], np.arange(240) % 5 - 1
    kept, weights = labels >= 0, 1 + np.arange(240) % 2
    for data, metric, name in [
        (cdist(X, X, "cityblock"), "precomputed", "cityblock"),
        (sparse.csr_array(X), "euclidean", "euclidean"),
        (sparse.csr_array(X), "cosine", "cosine"),
    ]:
        found = lk.silhouette_samples(data, labels, metric)
        assert_allclose(found[kept], silhouette_samples(X[kept], labels[kept], metric=name), 1e-6)
        dense = "manhattan" if metric == "precomputed" else metric
        assert_allclose(
            lk.silhouette(data, labels, metric, weights=weights),
            lk.silhouette(X, labels, dense, weights=weights),
        )


def test_a_sample_of_a_matrix_of_distances():
    choice = lk.choose_k(
        cdist(GROUPS, GROUPS), range(2, 7), metric="precomputed", sample_size=80, rng=0
    )
    assert (choice.k, choice.sample_size) == (4, 80)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (dict(algorithm="fuzzy"), "algorithm must be"),
        (dict(algorithm="kmeans", metric="precomputed"), "needs algorithm"),
        (dict(algorithm="kmedoids", trim=0.1), "cannot trim"),
        (dict(method="bic", metric="manhattan"), "BIC"),
        (dict(method="davies_bouldin", metric="precomputed"), "needs centres"),
    ],
)
def test_what_cannot_work_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        lk.choose_k(cdist(GROUPS, GROUPS), **options)


def test_constant_columns_are_no_dimensions():
    padded = np.c_[GROUPS, np.zeros((240, 3))]
    scores = [lk.choose_k(X, range(1, 7), "bic", rng=0).scores[4] for X in (GROUPS, padded)]
    assert_allclose(*scores)


def test_a_triangle_of_distances_is_refused():
    with pytest.raises(ValueError, match="symmetric"):
        lk.silhouette(np.triu(cdist(GROUPS, GROUPS)), TRUTH, "precomputed")
