"""What a summary says, and that a user's names stay text wherever it shows them."""

import html.parser

import numpy as np
import oracle
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal

import lloydkit as lk

X = oracle.blobs(300, 5, 3) * (np.arange(5) + 1)
WEIGHTS = np.arange(300) % 3
ODD = ["<script>alert(1)</script>", r"$\nope{$ & $", "size", "a\nb\x1b[2J"]
FRAME = pd.DataFrame(X[:, :3], columns=ODD[:3]).assign(**{ODD[3]: np.where(X[:, 0] > 0, *ODD[:2])})


@pytest.mark.parametrize("container", oracle.CONTAINERS)
def test_contrasts_are_standardised_differences_of_means(container):
    data = oracle.CONTAINERS[container](X)
    fit = lk.kmeans(data, 3, weights=WEIGHTS, rng=0)
    summary, copies = fit.summary(data), X.repeat(WEIGHTS, axis=0)
    expected = (fit.centers - copies.mean(axis=0)) / copies.std(axis=0)
    assert_allclose(summary.contrasts, expected)
    assert [next(iter(traits)) for traits in summary.set_apart] == list(abs(expected).argmax(1))
    assert_array_equal(summary.sizes, fit.sizes)
    assert_allclose(summary.costs, fit.cluster_costs)
    assert summary.explained == pytest.approx(fit.explained)


def test_centres_are_in_the_users_units_and_gaps_and_outliers_take_no_part():
    frame = pd.DataFrame(oracle.with_gaps(X) + 1.7e9, columns=list("abcde")).assign(f=np.nan, g=7)
    fit = lk.kmeans(frame, 3, scale="standard", trim=0.1, missing="ignore", rng=0)
    summary, kept = fit.summary(frame), frame[fit.labels >= 0]
    means = kept.groupby(fit.labels[fit.labels >= 0]).mean()
    assert_allclose(summary.to_frame()[frame.columns], means)
    expected = ((means - kept.mean()) / kept.std(ddof=0)).fillna(0)
    assert_allclose(summary.contrasts, expected, atol=1e-5)
    assert "30 rows are in none" in repr(summary)
    assert f"{means.a[0]:.2f}" in repr(summary)


def test_a_category_sets_a_cluster_apart_even_if_it_is_not_its_commonest():
    frame = pd.DataFrame(dict(x=[0] * 20 + [9] * 5, kind=["usual"] * 23 + ["rare"] * 2))
    summary = lk.kmeans(frame, 2, metric="prototypes", init=[[0, "usual"], [9, "usual"]]).summary(
        frame
    )
    assert summary.set_apart[1] == {"x": "high (+2.0 sd)", "kind": "is rare (40% against 8%)"}


def test_an_angle_that_only_wraps_sets_nothing_apart():
    rng = np.random.default_rng(0)
    angles = (np.c_[np.repeat([60, 120], 200), np.zeros(400)] + rng.normal(0, 5, (400, 2))) % 360
    fit = lk.kmeans(angles, 2, metric=lk.get_metric("periodic", period=360), rng=0)
    assert fit.reorder("center").summary(angles).set_apart == (
        {0: "low (-1.0 sd)"},
        {0: "high (+1.0 sd)"},
    )


def test_names_stay_text():
    fit = lk.kmeans(FRAME, 3, metric="gower", rng=0)
    summary, tags, texts = fit.summary(FRAME), set(), []
    parser = html.parser.HTMLParser()
    parser.handle_starttag, parser.handle_data = lambda tag, _: tags.add(tag), texts.append
    parser.feed(summary._repr_html_())
    assert tags == {"table", "caption", "thead", "tbody", "tr", "th", "td"}
    assert set(ODD[:3]) <= set(texts)
    assert "\x1b" not in repr(summary)
    for library in "pandas", "polars", "pyarrow":
        frame = summary.to_frame(library)
        assert_array_equal(frame["size_"], fit.sizes)
        assert_array_equal(frame["size"], fit.centers[:, 2])
    figure = Figure()
    left, right = figure.subplots(1, 2)
    lk.plot.profiles(summary, ax=left)
    two = FRAME[ODD[:2]]
    lk.plot.clusters(two, lk.kmeans(two, 2, rng=0), ax=right)
    figure.draw_without_rendering()  # as a formula, the second name would not parse
    assert [label.get_text() for label in left.get_xticklabels()][:3] == ODD[:3]
    assert right.get_ylabel() == ODD[1]


def test_a_large_summary_stays_short():
    data = oracle.blobs(500, 200, 60)
    summary = lk.kmeans(data, 60, rng=0).summary(data)
    lines = repr(summary).splitlines()
    assert len(lines) < 90
    assert max(map(len, lines)) <= 120
    assert summary.to_frame().shape == (60, 205)
    assert lk.plot.profiles(summary, ax=Figure().subplots()).images[0].get_array().shape == (60, 16)


@pytest.mark.parametrize(("scale", "offset"), [(1, 1.7e9), (1e200, 0), (1e-200, 0)])
def test_contrasts_do_not_depend_on_units_or_on_an_empty_cluster(scale, offset):
    x = scale * np.array([0, 1, 4, 5]) + offset
    centers = [-9 * scale, offset + scale / 2, offset + 4.5 * scale]
    summary = lk.from_centers(centers, metric="manhattan").summary(x)
    assert summary.contrasts.ravel() == pytest.approx([0, -2 / 4.25**0.5, 2 / 4.25**0.5])


def test_other_rows_with_the_same_labels_do_not_get_the_fits_weights():
    fit, others = lk.kmeans([0, 1, 10, 11], 2, weights=[1, 9, 1, 9], rng=0), [2, 3, 8, 9]
    assert fit.summary(others).explained == fit.model.summary(others).explained
