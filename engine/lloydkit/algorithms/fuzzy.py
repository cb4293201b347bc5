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
from .history import Trail
from .lloyd import Control, Run, best_of, lloyd
from .starts import as_generator, cluster_count, start

_MERGED = 1e-3  # of the mean cost of the two centres' own rows
_FUZZINESS = [1 + 0.5**halvings for halvings in range(8)]


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class FuzzyFit(Fit):
    """The result of `fuzzy_cmeans`: a `Fit` whose labels are the highest memberships.

    A row's cost sums, over the centres, its membership to the power m times its cost there.

    Attributes
    ----------
    m : float
        The fuzziness that was used.
    partition_coefficient : float
        The weighted mean of the rows' summed squared memberships: from 1 / k to 1, for crisp.
    """

    m: float
    partition_coefficient: float

    def __repr__(self) -> str:
        return f"{super().__repr__()}\n  m      {self.m:g}"

    def memberships(self, Y: Any = None) -> NDArray[np.float64]:
        """How much each row of Y, or of the training data, belongs to each cluster.

        The shape is (rows, k), and each row sums to 1.
        """
        if Y is None:
            table = (self.history[-1]._trail if self.history else Trail(self._space, 0)).table()
        else:
            table = self._open(Y, dense_for="memberships")
        require_memory("the memberships", (table.n, len(self.centers)), np.dtype(float))
        out = np.empty((table.n, len(self.centers)))
        SoftPartition(table, self._points, self.m, out)
        return out

    def _costs_of(self, table: Any) -> NDArray[np.float64]:
        if not table.is_local or table.is_sparse:
            kind = "sparse rows" if table.is_sparse else "a Dask array"
            raise TypeError(f"the fuzzy cost needs dense rows in memory or a file, not {kind}")
        return SoftPartition(table, self._points, self.m).point_costs()


def fuzzy_cmeans(
    X: Any,
    k: int,
    m: float | None = None,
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
    m : float, optional
        The fuzziness, above 1. Near 1 the result is that of k-means. If it is too high for the
        data, as 2 often is in many dimensions, centres merge. By default it is 2, or else the first
        of 1.5, 1.25, 1.125, ... at which none do; `FuzzyFit.m` says which.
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
    if m is not None and (not isinstance(m, numbers.Real) or not 1 < m < np.inf):
        raise ValueError(f"m must be a number above 1, not {m!r}")
    auto = get_stopping_rule("cost", tol=1e-12)  # centres go on moving long after labels stop
    control, rng = Control.of(stop, max_iter, callback, progress, auto), as_generator(rng)
    table = open_table(
        X, metric, weights, threads, scale, deadline=control.deadline, dense_for="fuzzy_cmeans"
    )
    require_mean(table.space.metric, "fuzzy_cmeans averages all rows into every centre")
    k = cluster_count(k, table.n)
    choices = list(_FUZZINESS) if m is None else [float(m)]

    def attempt() -> Run:
        centers = start(table, k, init, rng)
        run = lloyd(SoftPartition(table, centers, choices[0]), control)
        # No m can part centres that begin as one, as they must on too few distinct rows.
        while len(choices) > 1 and _merged(run.state) and len(np.unique(centers, axis=0)) == k:
            if control.out_of_budget:
                break
            del choices[0]
            run = lloyd(SoftPartition(table, centers, choices[0]), control)
        del choices[1:]  # costs under different m cannot be compared, so further starts keep it
        return run

    with control.progress:
        run = best_of(attempt, n_init, init, control)
    if pairs := _merged(run.state):
        warn(
            f"{len(pairs)} of {k} centres have merged with another, such as {pairs[0][0]} with "
            f"{pairs[0][1]}; bring m nearer to 1, or lower k",
            ClusteringWarning,
        )
    coefficient = run.state.squared_memberships / table.total_weight
    return summarise(run, FuzzyFit, m=run.state.m, partition_coefficient=coefficient)


def _merged(state: SoftPartition) -> list[tuple[int, int]]:
    """Each centre that has merged with another, and that other."""
    table, centers = state.table, state.centers
    if len(centers) < 2:
        return []
    if state.merged is None:
        own = table.own_costs(centers, state.labels)
        members, errors = weigh_clusters(
            state.labels, own, LARGEST_COST, table.weights, len(centers)
        )
        nearest = table.space.neighbours(centers)
        spread = (errors + errors[nearest]) / np.maximum(members + members[nearest], 1e-300)
        merged = np.flatnonzero(table.space.paired(centers, centers[nearest]) <= _MERGED * spread)
        state.merged = [(center, int(nearest[center])) for center in merged.tolist()]
    return state.merged
