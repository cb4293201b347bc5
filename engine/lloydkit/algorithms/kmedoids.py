"""k-medoids: centres that are rows, chosen to minimise the sum of distances."""

import dataclasses
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from .. import thresholds
from ..aliases import Doubles, Labels, Points, RowNumbers, Seed, TableLike
from ..assign.tuning import nearest
from ..centers.clusters import Members
from ..centers.medoid import medoid
from ..contract.lookup import MetricLike
from ..data import precomputed
from ..data.completion import centers_at
from ..data.costs import LIKE_COSTS, LIKE_LABELS, by_center, own_costs, total
from ..data.features import FeaturesLike
from ..data.inputs import whole_number
from ..data.layout import Missing
from ..data.scaling import Scale
from ..data.space import Space
from ..data.table import LocalTable, Table, local
from ..deadline import NEVER, Deadline
from ..public import public
from ..sampling.coresets import guided_sample
from ..sampling.cover import Cover
from ..sampling.draws import weigh_clusters
from .control import Callback, Control, StopLike
from .fit import Fit
from .fit_fields import fit_fields
from .lloyd import Run, best_of, lloyd
from .model import Model
from .outcome import Outcome, require_in_range
from .problem import Needs, Problem, open_problem
from .starts import DEFAULT_INIT, InitLike, is_default, is_given, start, start_count
from .swapping import Measured, Swapping

NEEDS = Needs("kmedoids", dense=True, uses_rule=False)


@public
@dataclasses.dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class MedoidModel(Model):
    """The model of a `MedoidFit`: a row's cost is its distance."""

    _kind: ClassVar[str] = "kmedoids"

    def _costs_of(self, table: Table) -> Doubles:
        return self._space.as_distances(np.asarray(super()._costs_of(table)))

    def _hard_costs(self, table: Table, centers: Points, labels: Labels) -> Doubles:
        return self._space.as_distances(own_costs(table, centers, labels))

    def _one_center(self, table: Table, labels: Labels) -> Points:
        rows = local(table)
        members = np.flatnonzero(rows.all_weights).astype(np.int32)
        if precomputed.is_matrix(table.space.metric):
            assert rows.matrix is not None
            best = np.einsum("i,ij", rows.all_weights, rows.matrix).argmin()
            return (np.arange(table.space.width) == best)[None].astype(table.space.dtype)
        return centers_at(rows, np.array([medoid(rows, members, NEVER, as_distances=True)]))


@public
@dataclasses.dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class MedoidFit(Fit, MedoidModel):
    """The result of `kmedoids`: a `Fit` whose `point_costs` are distances.

    Attributes
    ----------
    sample_size : int or None
        The rows that the swaps, and so `history`, worked on; None if they worked on all.
    """

    sample_size: int | None

    _model_type: ClassVar[type[Model]] = MedoidModel


def kmedoids(
    X: TableLike,
    k: int,
    *,
    metric: MetricLike = "euclidean",
    init: InitLike = DEFAULT_INIT,
    stop: StopLike = "labels",
    max_iter: int = 300,
    n_init: int = 1,
    weights: ArrayLike | None = None,
    rng: Seed = None,
    threads: int | None = None,
    callback: Callback | None = None,
    progress: bool | None = None,
    scale: Scale | None = None,
    sample_size: int | None = None,
    missing: Missing | None = None,
    features: FeaturesLike | None = None,
) -> MedoidFit:
    """Choose k rows so that the weighted sum of distances to the nearest of them is least.

    An iteration offers every row in exchange for every medoid, and takes each swap that helps. No
    n-by-n matrix is made. Arguments that are not described here are as in `kmeans`.

    Parameters
    ----------
    metric : str, Metric or callable
        With "precomputed", ``X[i, j]`` is the distance from row i to row j, and `predict` takes
        distances to the rows of X.
    init : str, callable or array-like
        Centres start at their nearest rows. With "precomputed": "k-means++", or k row numbers.
    sample_size : int, optional
        With more rows than this, the swaps work on a weighted sample, and each medoid is then
        chosen again from its whole cluster. By default 16,384, or fewer where distances are dear:
        on many columns, or under a metric such as "jensenshannon".

    Examples
    --------
    >>> import lloydkit as lk
    >>> fit = lk.kmedoids([0, 1, 2, 3, 20], 1)
    >>> fit.medoids, fit.cost
    (array([2]), 22.0)
    """
    control = Control.of(stop, max_iter, callback, progress)
    problem = open_problem(
        NEEDS,
        X,
        k,
        control,
        metric=precomputed.or_metric(metric, missing),
        weights=weights,
        rng=rng,
        threads=threads,
        scale=scale,
        missing=missing,
        features=features,
    )
    with control.progress:
        return medoid_fit(best_medoids(problem, init, start_count(n_init, init), sample_size))


def best_medoids(
    problem: Problem,
    init: InitLike,
    count: int,
    sample_size: int | None = None,
    fewer: "Medoids | None" = None,
) -> "Run[Medoids]":
    """The cheapest of so many starts. The first may add to the medoids of a smaller k."""
    table, control, earlier = local(problem.table), problem.control, [fewer] if fewer else []
    if table.n_weighted < problem.k:
        raise ValueError(f"k is {problem.k}, but only {table.n_weighted} rows have weight")
    size = _affordable_rows(table.space, problem.k) if sample_size is None else sample_size
    size = max(whole_number("sample_size", size), 4 * problem.k)

    def attempt() -> Run[Medoids]:
        grown = _grown(problem, earlier.pop()) if earlier else None
        if precomputed.is_matrix(table.space.metric):
            state, rows = _start_in_matrix(problem, init if grown is None else grown), None
        else:
            centers = start(problem, init) if grown is None else centers_at(table, grown)
            state, rows = _start_near(problem, centers, size)
        if not is_given(init):
            state.try_all()
        _, history, verdict = lloyd(state, control)
        return Run(Medoids(table, state, rows, control.deadline), history, verdict)

    return best_of(attempt, count, control, Medoids.cost)


def medoid_fit(run: "Run[Medoids]") -> MedoidFit:
    best, history, verdict = run
    outcome = best.outcome()
    table = outcome.table
    # Rows are ranked by their costs, which can underflow where their distances do not.
    typical = (outcome.cost / table.total_weight) ** table.space.metric.power
    require_in_range(outcome._replace(cost=typical * table.total_weight))
    return MedoidFit(
        **fit_fields(outcome, history, verdict, best.rows), sample_size=best.sample_size
    )


def _affordable_rows(space: Space, k: int) -> int:
    """A pass of swaps measures every pair of rows, so its time grows with their number squared."""
    rows = int((thresholds.SWAP_PASS_WORK / (space.width * space.compiled.steps)) ** 0.5)
    least = max(thresholds.SWAP_LEAST_ROWS, thresholds.SWAP_LEAST_ROWS_PER_MEDOID * k)
    return min(max(rows, least), thresholds.SWAP_MOST_ROWS)


def _start_near(problem: Problem, centers: Points, size: int) -> tuple[Swapping, RowNumbers | None]:
    """Medoids at the rows nearest these centres; and the rows to work on, if they are a sample."""
    table, rows = local(problem.table), None
    if table.n > size:
        sample = guided_sample(problem, size, problem.rng, centers)
        if sample.table.n >= len(centers):
            table, rows = sample
    medoids, is_free = np.empty(len(centers), np.intp), table.all_weights > 0
    step = max(thresholds.TABLE_VALUES // table.n, 4)
    for first in range(0, len(centers), step):
        for j, costs in enumerate(by_center(table, centers[first : first + step]), first):
            finite = np.minimum(costs, table.space.floats.largest)
            medoids[j] = np.argmin(np.where(is_free, finite, np.inf))
            is_free[medoids[j]] = False  # a medoid never repeats
    return Swapping(Measured(table), medoids, problem.control.deadline), rows


def _grown(problem: Problem, fewer: "Medoids | None") -> RowNumbers:
    """k different rows: these medoids, and others that are drawn by their cost."""
    table, measure = local(problem.table), None
    if precomputed.is_matrix(table.space.metric):
        measure = precomputed.DistanceMatrix(table).from_rows
    kept = fewer.rows.tolist() if fewer else []
    cover = Cover(problem, fewer.costs() if fewer else np.inf, measure)
    cover.extend(problem.k - len(kept), 1, problem.rng)
    spare = np.flatnonzero(table.all_weights)[: problem.k].tolist()  # for too few distinct rows
    return np.array(list(dict.fromkeys(kept + cover.chosen + spare))[: problem.k])


def _start_in_matrix(problem: Problem, init: InitLike) -> Swapping:
    """Initialisers give coordinates, which these rows lack: take row numbers, or draw them."""
    matrix, k = precomputed.DistanceMatrix(local(problem.table)), problem.k
    if is_default(init):
        rows = _grown(problem, None)
    else:
        rows = np.asarray(init)
        is_valid = rows.dtype.kind in "iu" and rows.shape == (k,)
        if not is_valid or len({*rows.tolist()} & {*range(matrix.table.n)}) < k:
            raise ValueError(f'for metric="precomputed", init must be {k} different row numbers')
    return Swapping(matrix, rows.astype(np.intp), problem.control.deadline)


class Medoids:
    """A run's medoids, applied to all the rows."""

    def __init__(
        self, table: LocalTable, state: Swapping, sample: RowNumbers | None, deadline: Deadline
    ) -> None:
        self._table, self._n_distances = table, state.n_distances
        self.sample_size = None if sample is None else len(sample)
        self._apply(state.medoids if sample is None else sample[state.medoids], state.centers)
        if sample is not None:
            self._choose_again(deadline)

    def _apply(self, rows: RowNumbers, centers: Points) -> None:
        self.rows, self._centers = rows, centers
        self._labels = nearest(self._table, centers)
        self._distances = self._distances_to(centers)

    def _distances_to(self, centers: Points) -> Doubles:
        return self._table.space.as_distances(own_costs(self._table, centers, self._labels))

    def _choose_again(self, deadline: Deadline) -> None:
        """Each medoid from its whole cluster, where that gives a better one."""
        table, labels, k = self._table, self._labels, len(self.rows)
        sizes = np.bincount(labels[table.all_weights > 0], minlength=k)
        members = Members.of(table, labels, sizes)
        rows, proposals = self.rows.copy(), self.rows.copy()
        for cluster in np.flatnonzero(sizes).tolist():
            if deadline.has_passed():
                break
            proposals[cluster] = medoid(
                table, members.rows_of(cluster), deadline, as_distances=True
            )
        before, after = (
            weigh_clusters(table, labels, distances, k)[1]
            for distances in (self._distances, self._distances_to(centers_at(table, proposals)))
        )
        for cluster in np.flatnonzero(after < before).tolist():
            if proposals[cluster] not in rows:
                rows[cluster] = proposals[cluster]
        self._apply(rows, centers_at(table, rows))

    def costs(self) -> Doubles:
        return own_costs(self._table, self._centers, self.outcome().labels)

    def cost(self) -> float:
        return total(self._table, self._distances)

    def forget(self) -> None:
        """Free what it holds for each row, until `outcome` needs that again."""
        self._labels, self._distances = LIKE_LABELS, LIKE_COSTS

    def outcome(self) -> Outcome:
        if not len(self._labels):
            self._apply(self.rows, self._centers)
        table, labels = self._table, self._labels
        occupied = int(np.count_nonzero(np.bincount(labels, table.weights)))
        return Outcome(
            table, self._centers, labels, self._distances, self.cost(), occupied, self._n_distances
        )
