import numpy as np

import lloydkit as lk
from lloydkit.testing import check_initializer, check_metric, check_stopping_rule


def test_it_is_found_by_entry_point():
    ours = {
        plugin.name for plugin in lk.list_plugins() if plugin.origin.startswith("lloydkit-example")
    }
    assert ours == {"quantile", "diagonal", "few_moved"}


def test_it_keeps_the_laws():
    check_metric(lk.get_metric("quantile", q=0.9))
    check_initializer("diagonal")
    check_stopping_rule("few_moved")


def test_centres_are_quantiles():
    X = np.r_[np.arange(5), 100 + np.arange(5)]
    fit = lk.kmeans(
        X, 2, metric=lk.get_metric("quantile", q=0.7), init="diagonal", stop="few_moved"
    )
    assert fit.centers.ravel().tolist() == [3, 103]
