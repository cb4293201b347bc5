"""Fuzzy c-means (Bezdek, Ehrlich and Full, "FCM: the fuzzy c-means clustering algorithm", 1984)."""

import dataclasses
import numbers
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..contract.lookup import get_stopping_rule
from ..data.centers import require_mean
from ..data.memory import require_memory
from ..data.opening import open_table
from ..data.sampling import LARGEST_COST, weigh_clusters
from ..data.soft import SoftPartition
from ..errors import ClusteringWarning, warn
from .fit import Fit, summarise
from .history import require_unchanged
from .lloyd import Control, best_of, lloyd
from .starts import as_generator, cluster_count, start

_MERGED = 1e-3  # of the mean cost of the two centres' own rows


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class FuzzyFit(Fit):
    """The result of `fuzzy_cmeans`: a `Fit` whose labels are the highest memberships.

    A row's cost sums, over the centres, its membership to the power m times its cost there.

    Attributes
    ----------
    m : float
    partition_coefficient : float
        The weighted mean of the rows' summed squared memberships: from 1 / k to 1, for crisp.
    """

    m: float
    partition_coefficient: float

    def memberships(self, Y: Any = None) -> NDArray[np.float64]:
        """How much each row of Y, or of the training data, belongs to each cluster.

        The shape is (rows, k), and each row sums to 1.
        """
        if Y is None:
            table = require_unchanged(self.history[-1]._table if self.history else None)
        else:
            table = self._open(Y, dense_for="memberships")
        require_memory("the memberships", (table.n, len(self.centers)), np.dtype(float))
        out = np.empty((table.n, len(self.centers)))
        SoftPartition(table, self._points, self.m, out)
        return out

    def _costs_of(self, table: Any) -> NDArray[np.float64]:
        return SoftPartition(table, self._points, self.m).point_costs()


def fuzzy_cmeans(
    X: Any,
    k: int,
    m: float = 2.0,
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
    progress: bool | None = None,
    scale: str | None = None,
) -> FuzzyFit:
    """Cluster so that each row belongs in part to every centre.

    Arguments that are not described here are as in `kmeans`.

    Parameters
    ----------
    m : float
        The fuzziness, above 1. Near 1 the result is that of k-means. If it is too high for the
        data, as 2 often is in many dimensions, centres merge and a warning says so.
    metric : str or Metric
        Its centre must be the mean.
    stop : str, callable or list
        "auto" stops when the cost falls by less than 1e-12 of itself.

    Examples
    --------
    >>> import lloydkit as lk
    >>> fit = lk.fuzzy_cmeans([0, 1, 10, 11], 2, init=[0, 10])
    >>> fit.memberships([0.5, 5.5]).round(2)
    array([[1. , 0. ],
           [0.5, 0.5]])
    """
    if not isinstance(m, numbers.Real) or not 1 < m < np.inf:
        raise ValueError(f"m must be a number above 1, not {m!r}")
    auto = get_stopping_rule("cost", tol=1e-12)  # centres go on moving long after labels stop
    control, rng = Control.of(stop, max_iter, callback, progress, auto), as_generator(rng)
    table = open_table(X, metric, weights, threads, scale, dense_for="fuzzy_cmeans")
    require_mean(table.space.metric, "fuzzy_cmeans averages all rows into every centre")
    k, m = cluster_count(k, table.n), float(m)

    def attempt() -> Any:
        return lloyd(SoftPartition(table, start(table, k, init, rng), m), control)

    with control.progress:
        run = best_of(attempt, n_init, init, control)
    _report_mergers(run.state)
    coefficient = run.state.squared_memberships / table.total_weight
    return summarise(run, FuzzyFit, m=m, partition_coefficient=coefficient)


def _report_mergers(state: SoftPartition) -> None:
    table, centers = state.table, state.centers
    if len(centers) < 2:
        return
    own = table.own_costs(centers, state.labels)
    members, errors = weigh_clusters(state.labels, own, LARGEST_COST, table.weights, len(centers))
    neighbours = table.space.neighbours(centers)
    spread = (errors + errors[neighbours]) / np.maximum(members + members[neighbours], 1e-300)
    merged = np.flatnonzero(table.space.paired(centers, centers[neighbours]) <= _MERGED * spread)
    if len(merged):
        warn(
            f"{len(merged)} of {len(centers)} centres have merged with another, such as "
            f"{merged[0]} with {neighbours[merged[0]]}; bring m nearer to 1, or lower k",
            ClusteringWarning,
        )
