"""Every combination works and agrees with its own `predict`, or is refused with a reason."""

import inspect
import itertools

import numpy as np
import oracle
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import lloydkit as lk
from lloydkit.errors import UnsupportedError

X = oracle.grid(2, 30)[0] + [5, 20]
METRICS = {
    **{
        name: name
        for name in (
            "euclidean",
            "manhattan",
            "chebyshev",
            "cosine",
            "kullback_leibler",
            "haversine",
        )
    },
    "periodic": lk.get_metric("periodic", period=[360, None]),
    "distance": oracle.FORMS["distance"],
}
NO_SUMS = ("manhattan", "chebyshev")
ESTIMATORS = dict(
    kmeans=lk.KMeans, kmedoids=lk.KMedoids, fuzzy=lk.FuzzyCMeans, minibatch=lk.MiniBatchKMeans
)


def is_refused(algorithm, metric, container, scale, trim):
    return (
        oracle.is_refused(algorithm, container)
        or (metric in NO_SUMS and algorithm in ("fuzzy", "minibatch"))
        or (metric == "chebyshev" and container == "dask")
        or (container == "sparse" and (scale or metric not in ("euclidean", "cosine")))
        or (scale and metric in ("cosine", "kullback_leibler", "haversine", "periodic"))
    )


@pytest.mark.parametrize("container", oracle.CONTAINERS)
@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("algorithm", oracle.ALGORITHMS)
def test_a_combination(algorithm, metric, container):
    function, data = oracle.ALGORITHMS[algorithm], oracle.CONTAINERS[container](X)
    trims = [0, 0.05] if "trim" in inspect.signature(function).parameters else [0]
    for weights, scale, trim in itertools.product(
        [None, np.arange(120) % 3], [None, "standard"], trims
    ):
        options = dict(metric=METRICS[metric], scale=scale) | (dict(trim=trim) if trim else {})
        if is_refused(algorithm, metric, container, scale, trim):
            with pytest.raises(UnsupportedError, match=r"^.+ cannot take .+: .+; .+$"):
                function(data, 3, weights=weights, **options)
            continue
        fit = function(data, 3, weights=weights, rng=0, **options)
        assert_array_equal(fit.predict(data), fit.labels)
        kept = np.asarray(fit.labels) >= 0
        assert_array_equal(
            np.asarray(fit.transform(data)).argmin(axis=1)[kept], np.asarray(fit.labels)[kept]
        )
        assert_allclose(
            fit.cost,
            (np.asarray(fit.point_costs) * kept * (1 if weights is None else weights)).sum(),
        )
        if container != "list of arrays":
            model = ESTIMATORS[algorithm](3, random_state=0, **options).fit(
                data, sample_weight=weights
            )
            assert_array_equal(model.predict(data), model.labels_)
            assert model.score(data, sample_weight=weights) == pytest.approx(-model.inertia_)
