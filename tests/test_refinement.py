import numpy as np
import oracle
import pytest
from numpy.testing import assert_array_equal

import lloydkit as lk

X, TRUTH = oracle.grid(7, 40)


@pytest.mark.parametrize("refine", ["auto", "thorough"])
@pytest.mark.parametrize(
    "metric", ["euclidean", "manhattan", "chebyshev", oracle.FORMS["distance"]], ids=str
)
def test_it_finds_the_clusters_that_lloyd_alone_misses(metric, refine):
    def hits(refine):
        weights = np.arange(len(X)) % 3
        fits = (
            lk.kmeans(X, 49, metric=metric, init="random", weights=weights, refine=refine, rng=s)
            for s in range(4)
        )
        return sum(oracle.finds(fit, TRUTH, 2) for fit in fits)

    assert (hits(None), hits(refine)) == (0, 4)


@pytest.mark.parametrize("container", oracle.CONTAINERS)
def test_it_works_through_a_sample_of_large_data(container):
    large, truth = oracle.grid(4, 3000)
    assert oracle.finds(
        lk.kmeans(oracle.CONTAINERS[container](large), 16, init="first", rng=0), truth
    )


def test_thorough_gains_where_there_are_no_clusters():
    uniform = np.random.default_rng(0).random((3000, 2))
    auto, thorough = (
        [lk.kmeans(uniform, 60, refine=r, rng=s).cost for s in range(3)]
        for r in ("auto", "thorough")
    )
    assert np.mean(thorough) < 0.997 * np.mean(auto)


def test_a_given_start_is_refined_only_on_request():
    plain, auto, thorough = (
        lk.kmeans(X, 49, init=X[:49], refine=r, rng=0) for r in (None, "auto", "thorough")
    )
    assert_array_equal(auto.centers, plain.centers)
    assert thorough.cost < plain.cost


def test_limits_and_callbacks():
    numbers = []
    fit = lk.kmeans(X, 49, init="random", rng=0, callback=lambda step: numbers.append(step.number))
    assert numbers.count(1) == 2
    assert numbers[-fit.n_iter :] == [step.number for step in fit.history]
    limit = lk.get_stopping_rule("time", seconds=0)
    cut, plain = (
        lk.kmeans(X, 49, init="random", rng=0, refine=r, stop=limit) for r in ("auto", None)
    )
    assert (cut.cost, cut.converged) == (plain.cost, False)
