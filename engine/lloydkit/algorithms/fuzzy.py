"""Fuzzy c-means (Bezdek, Ehrlich and Full, "FCM: the fuzzy c-means clustering algorithm", 1984)."""

import dataclasses
import numbers
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from ..aliases import Doubles, Points, Seed, TableLike
from ..contract.lookup import MetricLike
from ..contract.stopping import StoppingRule
from ..data.capabilities import require_dense
from ..data.costs import own_costs
from ..data.features import FeaturesLike
from ..data.gaps import filled_where_empty
from ..data.inputs import FLOAT64
from ..data.layout import Missing
from ..data.memory import require_memory
from ..data.opening import open_in, read_in
from ..data.scaling import Scale
from ..data.table import Table
from ..errors import ClusteringWarning, warn
from ..public import public
from ..sampling.draws import weigh_clusters
from ..thresholds import FUZZINESS, FUZZY_TOLERANCE, MERGED_COST
from .control import Callback, Control, StopLike
from .fit import Fit
from .fit_fields import fit_fields
from .history import Iteration
from .lloyd import Run, best_of, lloyd
from .model import Model
from .problem import Needs, open_problem
from .soft_partition import SoftPartition
from .starts import InitLike, start, start_count

_NEEDS = Needs("fuzzy_cmeans", dense=True, reducible=True)


@public
@dataclasses.dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class FuzzyModel(Model):
    """The model of a `FuzzyFit`.

    A row's cost sums, over the centres, its membership to the power m times its cost there.

    Attributes
    ----------
    m : float
        The fuzziness.
    """

    m: float

    _kind: ClassVar[str] = "fuzzy"

    def memberships(self, Y: TableLike | None = None) -> Doubles:
        """How much each row of Y, or of a fit's own data, belongs to each cluster.

        The shape is (rows, k), and each row sums to 1; it is NaN for a row with nothing observed.
        """
        if Y is None:
            table = self._own_table()
        else:
            rows = read_in(self._space, "Y", Y, self.columns)
            require_dense("memberships", rows.kind)
            table = open_in(self._space, rows, self._threads, at_once=True)
        require_memory("the memberships", (table.n, len(self._points)), FLOAT64)
        out = np.empty((table.n, len(self._points)))
        SoftPartition(table, self._points, self.m, memberships=out)
        return table.source.in_place(filled_where_empty(table, out, np.nan))

    def _costs_of(self, table: Table) -> Doubles:
        require_dense("the fuzzy cost", type(table))
        table.check_values()
        return filled_where_empty(table, SoftPartition(table, self._points, self.m).point_costs, 0)


@public
@dataclasses.dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class FuzzyFit(Fit, FuzzyModel):
    """The result of `fuzzy_cmeans`: a `Fit` and a `FuzzyModel`. Labels are the highest memberships.

    Attributes
    ----------
    partition_coefficient : float
        The weighted mean of the rows' summed squared memberships: from 1 / k to 1, for crisp.
    """

    partition_coefficient: float

    _model_type: ClassVar[type[Model]] = FuzzyModel

    def __repr__(self) -> str:
        return f"{super().__repr__()}\n  m      {self.m:g}"


def fuzzy_cmeans(
    X: TableLike,
    k: int,
    m: float | None = None,
    *,
    metric: MetricLike = "euclidean",
    init: InitLike = "k-means++",
    stop: StopLike = "auto",
    max_iter: int = 300,
    n_init: int = 1,
    weights: ArrayLike | None = None,
    rng: Seed = None,
    threads: int | None = None,
    callback: Callback | None = None,
    progress: bool | None = None,
    scale: Scale | None = None,
    missing: Missing | None = None,
    features: FeaturesLike | None = None,
    fixed: TableLike | None = None,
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
        Its centre must be the mean, or have a pull.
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
    m = as_fuzziness(m)
    own_rule = StoppingRule(_cost_rests, name="cost")
    control = Control.of(stop, max_iter, callback, progress, own_rule)
    problem = open_problem(
        _NEEDS,
        X,
        k,
        control,
        metric=metric,
        weights=weights,
        rng=rng,
        threads=threads,
        scale=scale,
        missing=missing,
        features=features,
        fixed=fixed,
    )
    choices = list(FUZZINESS) if m is None else [m]

    def run_from(centers: Points) -> Run[SoftPartition]:
        state = SoftPartition(problem.table, centers, choices[0], problem.constraints)
        return lloyd(state, control)

    def attempt() -> Run[SoftPartition]:
        centers = start(problem, init)
        run = run_from(centers)
        while len(choices) > 1 and _merged(run.state) and not control.out_of_budget:
            if len(np.unique(centers, axis=0)) < problem.k:
                break  # no m can part centres that begin as one, as on too few distinct rows
            del choices[0]
            run = run_from(centers)
        del choices[1:]  # costs under different m cannot be compared, so further starts keep it
        return run

    with control.progress:
        state, history, verdict = best_of(
            attempt, start_count(n_init, init), control, SoftPartition.cost
        )
    if pairs := _merged(state):
        warn(
            f"{len(pairs)} of {problem.k} centres have merged with another, such as {pairs[0][0]} "
            f"with {pairs[0][1]}; bring m nearer to 1, or lower k",
            ClusteringWarning,
        )
    coefficient = state.squared_memberships / problem.table.total_weight
    outcome = state.outcome()._replace(
        own_costs=own_costs(problem.table, state.centers, state.labels)
    )
    fields = fit_fields(outcome, history, verdict, fixed=problem.constraints.fixed)
    return FuzzyFit(**fields, m=state.m, partition_coefficient=coefficient)


def as_fuzziness(m: float | None) -> float | None:
    if m is not None and (not isinstance(m, numbers.Real) or not 1 < m < np.inf):
        raise ValueError(f"m must be a number above 1, not {m!r}")
    return None if m is None else float(m)


def _cost_rests(step: Iteration) -> bool:
    """Under a heuristic rule it may rise, too."""
    return abs(step.previous_cost - step.cost) <= FUZZY_TOLERANCE * step.cost or (
        step.cost > step.previous_cost and not step._trail.space.metric.heuristic
    )


def _merged(state: SoftPartition) -> list[tuple[int, int]]:
    """Each centre that has merged with another, and that other."""
    table, centers = state.table, state.centers
    if len(centers) < 2:
        return []
    costs = own_costs(table, centers, state.labels)
    sizes, errors = weigh_clusters(table, state.labels, costs, len(centers))
    nearest = table.space.neighbours(centers, table.threads)
    spread = (errors + errors[nearest]) / np.maximum(sizes + sizes[nearest], 1e-300)
    merged = np.flatnonzero(table.space.paired(centers, centers[nearest]) <= MERGED_COST * spread)
    pairs = [(center, int(nearest[center])) for center in merged.tolist()]
    return [pair for pair in pairs if max(pair) >= state.constraints.n_fixed]
