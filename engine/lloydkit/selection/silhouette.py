"""Silhouettes (Rousseeuw, "Silhouettes: a graphical aid to cluster analysis", 1987)."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..aliases import Doubles, RowNumbers, TableLike
from ..contract.lookup import MetricLike, as_metric
from ..data import precomputed
from ..data.capabilities import require_local, require_symmetric
from ..data.containers import read_for
from ..data.costs import by_center
from ..data.features import FeaturesLike, by_row
from ..data.gaps import filled_where_empty
from ..data.layout import Layout, Missing
from ..data.opening import open_table
from ..data.scaling import Scale
from ..data.source import in_whole
from ..data.table import LocalTable, local
from ..kernels import silhouettes as kernel
from ..kernels.arrays import BATCH, Operands, Rows, tasks_for
from ..kernels.binding import sharing_tile
from ..thresholds import SILHOUETTE_WORK_PER_CALL

JOB = "the silhouette"


def silhouette_samples(
    X: TableLike,
    labels: ArrayLike,
    metric: MetricLike = "euclidean",
    *,
    weights: ArrayLike | None = None,
    scale: Scale | None = None,
    threads: int | None = None,
    missing: Missing | None = None,
    features: FeaturesLike | None = None,
) -> Doubles:
    """How much nearer each row is to its own cluster than to the next, from -1 to 1.

    It is exact, so its time grows with n squared, but its memory grows only with n.

    Parameters
    ----------
    X : array-like of shape (n, d)
        It may be sparse; or, with metric="precomputed", the distances between n rows.
    labels : array-like of shape (n,)
        Of any type. Rows labelled -1, the outliers of a trimmed fit, are left out and get NaN.
    metric, weights, scale, threads, missing, features
        As in `kmeans`. The metric must be symmetric. Rows with gaps are compared in the columns
        that both have, with a sum scaled up to all columns; a pair that shares none is left out.

    Returns
    -------
    ndarray of shape (n,)
        0 for a row that is alone in its cluster.

    Examples
    --------
    >>> import lloydkit as lk
    >>> lk.silhouette_samples([0, 1, 10, 11], [0, 0, 1, 1]).round(2)
    array([0.9 , 0.89, 0.89, 0.9 ])
    """
    table = _open(X, metric, weights, scale, threads, missing, features)
    return table.source.in_place(_scores(table, labels))


def silhouette(
    X: TableLike,
    labels: ArrayLike,
    metric: MetricLike = "euclidean",
    *,
    weights: ArrayLike | None = None,
    scale: Scale | None = None,
    threads: int | None = None,
    missing: Missing | None = None,
    features: FeaturesLike | None = None,
) -> float:
    """The weighted mean of `silhouette_samples`, over all rows but the outliers.

    Examples
    --------
    >>> import lloydkit as lk
    >>> round(lk.silhouette([0, 1, 10, 11], [0, 0, 1, 1]), 2)
    0.9
    """
    table = _open(X, metric, weights, scale, threads, missing, features)
    return mean_score(_scores(table, labels), table.weights)


def mean_score(scores: Doubles, weights: Doubles | None) -> float:
    kept = ~np.isnan(scores)
    return float(np.average(scores[kept], weights=None if weights is None else weights[kept]))


def _open(
    X: TableLike,
    given: MetricLike,
    weights: ArrayLike | None,
    scale: Scale | None,
    threads: int | None,
    missing: Missing | None,
    features: FeaturesLike | None,
) -> LocalTable:
    metric = as_metric(precomputed.or_metric(given, missing))
    layout = Layout.of(metric, missing, features)
    rows = read_for(metric, "X", X, layout)
    require_local(JOB, rows.kind)
    table = local(open_table(rows, metric, weights, threads, scale, layout=layout))
    require_suitable(table)
    return table


def require_suitable(table: LocalTable) -> None:
    if precomputed.is_matrix(table.space.metric):
        precomputed.DistanceMatrix(table).require_symmetric(JOB)
    else:
        require_symmetric(JOB, table)


def _scores(table: LocalTable, given: ArrayLike) -> Doubles:
    labels = np.asarray(by_row("labels", given, table.source.row_axes))
    if labels.shape != (table.n,):
        raise ValueError(f"labels must have shape ({table.n},), not {labels.shape}")
    if labels.dtype.kind == "f" and np.isnan(labels).any():
        raise ValueError(f"labels has NaN at row {np.isnan(labels).argmax()}")
    names = labels.astype(str) if labels.dtype == object else labels  # mixed types have no order
    numbers = np.where(labels == -1, -1, np.unique(names, return_inverse=True)[1])
    numbers = filled_where_empty(table, numbers, -1)
    counted = numbers if table.weights is None else numbers[table.weights > 0]
    if (clusters := len(np.unique(counted[counted >= 0]))) < 2:
        raise ValueError(f"the silhouette needs at least 2 clusters, but labels has {clusters}")
    return without_outliers(table, numbers)


def without_outliers(table: LocalTable, labels: NDArray[np.integer]) -> Doubles:
    kept, scores = np.flatnonzero(labels >= 0), np.full(table.n, np.nan)
    if len(kept) < table.n:
        table = table.take(kept)
    scores[kept] = silhouettes(table, labels[kept, None])[:, 0]
    return scores


def silhouettes(table: LocalTable, labelings: NDArray[np.integer]) -> Doubles:
    """The silhouette of each row in each labeling; both have shape (rows, labelings).

    Labels are from 0. Rows are sorted by them, so that distances are summed in long runs.
    """
    order = np.lexsort(labelings.T[::-1])
    labels, weights = labelings[order], table.all_weights[order]
    edges = np.cumsum([0, *labels.max(axis=0) + 1]).astype(np.int32)
    clusters = np.ascontiguousarray(labels + edges[:-1], np.int32)
    ends_run = np.append((labels[1:] != labels[:-1]).any(axis=1), True).astype(np.int32)
    totals = np.bincount(clusters.ravel(), np.repeat(weights, labels.shape[1]))
    packed = kernel.Labelings(clusters, edges, ends_run, weights, totals)
    is_plain = table.is_dense and not precomputed.is_matrix(table.space.metric)
    return (_by_tiles if is_plain else _by_blocks)(table, order, packed)[np.argsort(order)]


def _by_blocks(table: LocalTable, order: RowNumbers, packed: kernel.Labelings) -> Doubles:
    """For rows that cannot serve as centres as they are, a batch of distances at a time."""
    from scipy.sparse import csr_array

    count, scores = packed.clusters.shape[1], np.empty(packed.clusters.shape)
    cells = packed.clusters.ravel(), order.repeat(count)
    members = csr_array((packed.weights.repeat(count), cells), (len(packed.totals), table.n))
    columns, sums = in_whole(table.source), np.zeros((2, len(packed.totals), BATCH))
    for start in range(0, table.n, BATCH):
        rows = order[start : start + BATCH]
        if table.is_dense:
            block = np.maximum(table.points(rows)[:, columns], 0)
        else:
            block = by_center(table, table.points(rows), as_distances=True)
        block[np.arange(len(rows)), rows] = 0
        sums[0, :, : len(rows)] = members @ block.T
        table.space.kernels[kernel.score_batch](packed, start, len(rows), sums.ravel(), scores)
    return scores


def _by_tiles(table: LocalTable, order: RowNumbers, packed: kernel.Labelings) -> Doubles:
    points, scores = table.points(order), np.empty(packed.clusters.shape)
    scratch = np.empty((table.threads.most, 2 * len(packed.totals) * BATCH))
    space, sharing = table.space, kernel.Sharing()
    if space.has_gaps:
        space, grows = (
            space.with_gaps("both"),
            bool(space.metric.term) and space.metric.fold != "max",
        )
        sharing = kernel.Sharing(sharing_tile(space.dtype), space.width if grows else 0)
    operands = Operands(space.routines, Rows(points), points)
    tasks, team = tasks_for(table.n, BATCH), table.team_for(slice(0, table.n), table.n)
    step = max(8 * team.working, SILHOUETTE_WORK_PER_CALL // table.work_of(BATCH, table.n))
    for first in range(0, tasks, step):
        count = min(step, tasks - first)
        space.run(
            kernel.silhouettes, count, team, first, operands, sharing, packed, scratch, scores
        )
    return scores
