"""What users saved or pickled with each release opens, and gives what it gave then."""

import pickle
import runpy
from pathlib import Path

import joblib
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import lloydkit as lk

FIXTURES = Path(__file__).parent / "fixtures"
X = np.load(FIXTURES / "version1" / "expected.npz")["X"]
FOLDERS = sorted(FIXTURES.glob("version*"))
WRITER = runpy.run_path(FIXTURES / "write.py")
cases, numbers = WRITER["cases"], WRITER["numbers"]
DATA = {name: data for name, data, *_ in cases(X, len(FOLDERS))}
each_case = pytest.mark.parametrize(
    ("folder", "name"),
    [(folder, case[0]) for number, folder in enumerate(FOLDERS, 1) for case in cases(X, number)],
    ids=lambda value: getattr(value, "name", value),
)


@pytest.fixture
def expected(folder):
    with np.load(folder / "expected.npz") as arrays:
        return dict(arrays)


def assert_repeats(model, data, expected, prefix):
    assert_array_equal(model.predict(data), expected[f"{prefix}.labels"])
    assert_allclose(model.transform(data), expected[f"{prefix}.distances"], 1e-6, 1e-12)


@each_case
def test_saved_and_pickled_fits(folder, expected, name, tmp_path):
    pickled = pickle.loads((folder / "fits.pickle").read_bytes())[name]
    loaded = lk.load(folder / f"{name}.npz")
    loaded.save(tmp_path / "again.npz")
    again = lk.load(tmp_path / "again.npz"), pickle.loads(pickle.dumps(pickled))
    for fit in loaded, pickled, *again:
        assert_repeats(fit, DATA[name], expected, f"{name}.fit")
        assert_array_equal(fit.labels, expected[f"{name}.fit.labels"])
        assert fit.cost == expected[f"{name}.fit.cost"]
        assert_allclose(
            numbers([step.centers for step in fit.history]), expected[f"{name}.history"]
        )
        assert fit.history[0].cost == expected[f"{name}.first_cost"]
        assert [step.number for step in fit.history] == list(range(1, fit.n_iter + 1))
        if name == "fuzzy":
            assert_allclose(fit.memberships(DATA[name]), expected["fuzzy.memberships"])


@each_case
def test_pickled_estimators(folder, expected, name):
    model, data = joblib.load(folder / "estimators.joblib")[name], DATA[name]
    assert_repeats(model, data, expected, f"{name}.estimator")
    assert model.score(data) == pytest.approx(expected[f"{name}.score"])
    assert model.inertia_ == expected[f"{name}.estimator.cost"]
    assert type(model).__name__ in repr(model)
    assert_array_equal(model.fit(data).predict(data), model.labels_)


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda path: path.name)
def test_pickled_streams_carry_on_and_a_choice_opens(folder, expected):
    others = joblib.load(folder / "others.joblib")
    assert_allclose(
        others["partial_fit"].partial_fit(X[30:]).cluster_centers_, expected["partial_fit"]
    )
    for name in "stream", "waiting_stream":
        assert_allclose(others[name].update(X[30:]).centers, expected[name])
    assert isinstance(others["choice"], lk.Choice)
    assert_array_equal(others["choice"].best.predict(X), expected["choice"])


@pytest.mark.parametrize("folder", FOLDERS[2:], ids=lambda path: path.name)
@pytest.mark.parametrize("name", ["cube", "model"])
def test_a_renumbered_cube_and_its_model(folder, expected, name):
    for model in lk.load(folder / f"{name}.npz"), joblib.load(folder / "others.joblib")[name]:
        assert_array_equal(model.predict(X.reshape(6, 10, 2)), expected["cube"])
        assert list(model.centers.band) == ["u", "v"]


def test_a_tree_of_one_column():
    folder = FIXTURES / "version3"
    with np.load(folder / "expected.npz") as expected:
        for fit in lk.load(folder / "tree.npz"), joblib.load(folder / "others.joblib")["tree"]:
            assert_array_equal(fit.linkage, expected["linkage"])
            assert_array_equal(fit.breaks, expected["breaks"])


def test_an_old_fit_gives_what_follows_from_its_labels():
    fit = lk.load(FIXTURES / "version1" / "manhattan.npz").reorder("size")
    assert_array_equal(fit.cluster_weights, fit.sizes)
    assert_array_equal(fit.exemplars, fit.transform(X).argmin(axis=0))
    assert_array_equal(fit.model.predict(X), fit.labels)
