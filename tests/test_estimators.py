import importlib.util
import pickle
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import oracle
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import cluster
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import lloydkit as lk

X = oracle.blobs(600, 4, 5, spread=1.5)
ESTIMATORS = [lk.KMeans, lk.MiniBatchKMeans, lk.BisectingKMeans, lk.KMedoids, lk.FuzzyCMeans]
EXCUSED = {
    f"check_sample_weight_equivalence_on_{kind}_data": "as for scikit-learn's KMeans"
    for kind in ("dense", "sparse")
}
# scikit-learn's own tests that read its private attributes, or want warnings about its internals.
NOT_PUBLIC = [
    "init_auto_with_initial_centroids",
    "init_size",
    "elkan_1_cluster",
    "test_n_init_auto",
    "tol_scaled_by_mean_feature_variance",
    "blas_limited",
    "test_sample_weight_init",
    "test_sample_weight_zero",
]


@pytest.mark.filterwarnings("ignore")
@parametrize_with_checks([kind() for kind in ESTIMATORS], expected_failed_checks=lambda _: EXCUSED)
def test_scikit_learns_estimator_checks(estimator, check):
    check(estimator)


def test_scikit_learns_own_tests_of_kmeans(tmp_path):
    source = Path(importlib.util.find_spec("sklearn.cluster.tests.test_k_means").origin).read_text()
    swap = "\nfrom lloydkit import KMeans, MiniBatchKMeans\n"
    (tmp_path / "test_theirs.py").write_text(
        re.sub(r"(?m)^(from sklearn\.cluster import .*)$", rf"\1{swap}", source)
    )
    (tmp_path / "conftest.py").write_text(
        "from sklearn.conftest import global_dtype, pytest_generate_tests"
    )
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "-k",
        " and ".join(f"not {name}" for name in NOT_PUBLIC),
    ]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert swap in (tmp_path / "test_theirs.py").read_text()
    assert done.returncode == 0, done.stdout[-3000:]


@pytest.mark.parametrize("name", ["KMeans", "MiniBatchKMeans"])
def test_every_parameter_of_scikit_learn_is_there_with_its_default(name):
    assert getattr(cluster, name)().get_params().items() <= getattr(lk, name)().get_params().items()


@pytest.mark.parametrize("tol", [0, 1e-4, 1e-2])
def test_tol_means_what_it_does_in_scikit_learn(tol):
    ours, theirs = (kind(9, init=X[:9], tol=tol).fit(X) for kind in (lk.KMeans, cluster.KMeans))
    assert ours.n_iter_ == theirs.n_iter_
    assert_allclose(ours.cluster_centers_, theirs.cluster_centers_)


def test_centres_that_the_user_reorders_are_followed():
    model = lk.KMeans(5, random_state=0).fit(X)
    model.cluster_centers_ = model.cluster_centers_[::-1]
    assert_array_equal(model.predict(X), 4 - model.labels_)


@pytest.mark.parametrize("kind", ESTIMATORS)
def test_pipelines_searches_and_pickles(kind):
    pipeline = make_pipeline(StandardScaler(), kind(random_state=0))
    search = GridSearchCV(
        pipeline, {f"{kind.__name__.lower()}__n_clusters": [2, 4]}, n_jobs=2, cv=2
    ).fit(X)
    assert list(search.best_params_.values()) == [4]
    assert_array_equal(pickle.loads(pickle.dumps(search)).predict(X), search.predict(X))


def test_a_pickled_model_carries_on_with_partial_fit():
    model = lk.MiniBatchKMeans(5, random_state=0).partial_fit(X[:300])
    copy = pickle.loads(pickle.dumps(model))
    assert_array_equal(
        copy.partial_fit(X[300:]).cluster_centers_, model.partial_fit(X[300:]).cluster_centers_
    )
    assert np.sum(copy._counts) == 600


def test_scikit_learn_is_imported_only_for_the_estimators(python):
    assert python("import sys; lk.kmeans([0, 1], 1); print('sklearn' in sys.modules)") == "False"
