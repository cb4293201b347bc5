"""k-means under any metric."""

from typing import Any

from ..data.inputs import whole_number
from ..data.opening import open_table
from .fit import Fit, summarise
from .lloyd import Control, lloyd
from .starts import as_generator, cluster_count, is_given, start


def kmeans(
    X: Any,
    k: int,
    *,
    metric: Any = "euclidean",
    init: Any = "k-means++",
    stop: Any = "auto",
    max_iter: int = 300,
    n_init: int = 1,
    weights: Any = None,
    rng: Any = None,
    threads: int | None = None,
    callback: Any = None,
) -> Fit:
    """Cluster the rows of X around k centres."""
    control = Control.from_arguments(stop, max_iter, callback)
    n_init = whole_number("n_init", n_init)
    table = open_table(X, metric, weights, threads)
    k = cluster_count(k, table.n)
    if is_given(init):
        return summarise(lloyd(table.partition(start(table, k, init, None)), control))
    rng, best = as_generator(rng), None
    for _ in range(n_init):
        run = lloyd(table.partition(start(table, k, init, rng)), control)
        if best is None or run.partition.cost() < best.partition.cost():
            best = run
        if control.out_of_budget:
            break
    return summarise(best)
