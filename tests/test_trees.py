"""Bisecting, and the tree of fits that starts many centres."""

import pickle

import dask.array as da
import numpy as np
import oracle
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.cluster import hierarchy
from scipy.spatial.distance import cdist
from sklearn.cluster import BisectingKMeans

import lloydkit as lk

X = abs(oracle.blobs(900, 4, 9)) + 0.1
GAPS = np.where(np.random.default_rng(0).random(X.shape) < 0.1, np.nan, X)
CASES = [
    (X, {}),
    (X.astype(np.float32), dict(weights=np.arange(900) % 3, scale="standard")),
    *((X, dict(metric=name)) for name in ("manhattan", "cosine", "chebyshev", "kullback_leibler")),
    (X, dict(metric=lk.Metric(distance=lambda x, c: abs(x - c).sum()))),
    (GAPS, dict(missing="ignore")),
    (pd.DataFrame(X).assign(c=np.where(X[:, 0] > 3, "a", "b")), dict(metric="gower")),
    (sparse.csr_array(X), {}),
    (np.array_split(X, 3), {}),
    (da.from_array(X, (300, 4)), {}),
]


@pytest.mark.parametrize(("data", "options"), CASES)
def test_bisecting_gives_a_tree_that_scipy_takes_and_that_can_be_cut(data, options):
    fit = lk.bisecting_kmeans(data, 9, rng=0, **options)
    assert hierarchy.is_valid_linkage(fit.linkage)
    assert hierarchy.is_monotonic(fit.linkage)
    assert sorted(hierarchy.dendrogram(fit.linkage, no_plot=True)["leaves"]) == list(range(9))
    cuts = [fit.cut(k) for k in (1, 2, 5, 9)]
    assert np.all(np.diff([cut.cost for cut in cuts]) < 0)
    for cut in cuts:
        assert cut.sizes.all()
        assert_array_equal(cut.predict(data), cut.labels)
    assert hierarchy.is_valid_linkage(cuts[2].linkage)


def test_the_costliest_cluster_is_cut_first():
    values = np.array([0, 1, 10, 12, 1000, 1003, 1100, 1104.0])
    fit = lk.bisecting_kmeans(values, 8, rng=0)
    wholes = [values, values[4:], values[:4], values[6:], values[4:6], values[2:4], values[:2]]
    assert_allclose(fit.linkage[::-1, 2], [len(part) * part.var() for part in wholes])
    assert_allclose(np.sort(fit.cut(3).centers.ravel()), [5.75, 1001.5, 1102])
    turned = fit.reorder("center")
    assert_allclose(np.sort(turned.cut(5).cut(3).centers.ravel()), [5.75, 1001.5, 1102])
    groups = hierarchy.fcluster(turned.linkage, 2, "maxclust")[turned.labels]
    assert len(set(groups[:4])) == len(set(groups[4:])) == 1


def test_identical_rows_are_not_split_while_others_can_be():
    values = np.r_[np.zeros(1000), 50, 50.001, 50.003]
    assert sorted(lk.bisecting_kmeans(values, 4, rng=0).sizes) == [1, 1, 1, 1000]
    with pytest.warns(lk.ClusteringWarning, match="only 4 distinct"):
        assert hierarchy.is_valid_linkage(lk.bisecting_kmeans(values, 6, rng=0).linkage)


def test_it_costs_no_more_than_scikit_learns():
    rows = oracle.blobs(40_000, 5, 30)
    theirs = np.mean([BisectingKMeans(24, random_state=s).fit(rows).inertia_ for s in range(3)])
    for n_init in 1, 3:
        fits = [lk.bisecting_kmeans(rows, 24, n_init=n_init, rng=seed) for seed in range(3)]
        assert np.mean([fit.cost for fit in fits]) <= theirs
    assert_array_equal(cdist(rows, fits[0].centers).argmin(axis=1), fits[0].labels)
    assert_array_equal(
        lk.bisecting_kmeans(rows, 24, n_init=3, rng=0, threads=1).labels, fits[0].labels
    )


def test_a_tree_is_saved(tmp_path):
    fit = lk.bisecting_kmeans(X, 5, rng=0)
    fit.save(tmp_path / "tree.npz")
    for same in lk.load(tmp_path / "tree.npz"), pickle.loads(pickle.dumps(fit)):
        assert_array_equal(same.linkage, fit.linkage)
        with pytest.raises(RuntimeError, match="needs the data"):
            same.cut(2)
    assert_array_equal(lk.BisectingKMeans(5, random_state=0).fit(X).linkage_, fit.linkage)


@pytest.mark.parametrize(
    ("data", "options"), [*CASES, (X, dict(trim=0.05)), (X, dict(fixed=X[:3]))]
)
def test_the_tree_start_is_about_as_good_as_the_flat_one(data, options):
    tree = lk.get_initializer("tree", leaves=8)
    fit, flat = (
        lk.kmeans(data, 40, init=i, rng=0, refine=None, **options) for i in (tree, "k-means++")
    )
    assert fit.sizes.all()
    assert fit.cost < 1.1 * flat.cost


def test_many_separate_groups_each_get_a_centre():
    rng = np.random.default_rng(0)
    towns = 40 * np.indices((30, 40)).reshape(2, -1).T + rng.uniform(-9, 9, (1200, 2))
    homes = towns.repeat(rng.integers(5, 40, 1200), axis=0)
    homes += rng.normal(size=homes.shape)
    assert lk.kmeans(homes, 1200, rng=0).cost < 1.001 * lk.kmeans(homes, 1200, init=towns).cost


@pytest.mark.parametrize("distinct", [1100, 20])
def test_as_many_centres_as_rows(distinct, recwarn):
    rows = np.resize(np.random.default_rng(0).normal(size=(distinct, 2)), (1100, 2))
    assert lk.kmeans(rows, 1100, rng=0).cost == 0
    assert len(recwarn) == (distinct < 1100)
