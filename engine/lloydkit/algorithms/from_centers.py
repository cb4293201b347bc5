"""A model of centres that were found elsewhere."""

import math

import numpy as np

from ..aliases import Points, TableLike
from ..contract.lookup import MetricLike, as_metric
from ..contract.metric import Metric
from ..data.containers import read_for
from ..data.containers.dense import read_array
from ..data.features import Features, FeaturesLike
from ..data.layout import Layout, Missing
from ..data.opening import open_table
from ..data.table import Input, LocalTable, local
from .model import Model
from .outcome import require_no_underflow


def from_centers(
    centers: TableLike,
    *,
    metric: MetricLike = "euclidean",
    missing: Missing | None = None,
    features: FeaturesLike | None = None,
    threads: int | None = None,
) -> Model:
    """Make a model that labels rows by these centres.

    Parameters
    ----------
    centers : array-like of shape (k, d) or (k,)
        Or a data frame, whose columns then say which ones `predict` takes.
    metric : str, Metric or callable
        One that learns from data, such as "gower", must be that of a fit: ``fit.metric``.
    missing, features, threads
        As in `kmeans`. With "ignore", the centres may have NaN in a column, if they all do.
        `features` describes the rows to come; the centres have shape ``(k, *features)``.

    Examples
    --------
    >>> import lloydkit as lk
    >>> lk.from_centers([[1, 0], [0, 1]], metric="cosine").predict([[5, 1], [1, 9]])
    array([0, 1], dtype=int32)
    """
    chosen = as_metric(metric)
    if unknown := [name for name, value in chosen.params.items() if value is None]:
        raise ValueError(
            f"metric {chosen.name!r} learns {unknown[0]!r} from data, and centres are too few; "
            "pass the metric of a fit, fit.metric, or use fit.model"
        )
    layout = Layout.of(chosen, missing, features)
    rows = _read_centers(chosen, centers, layout)
    if not all(rows.shape):
        raise ValueError(f"centers must have a row and a column, but has shape {rows.shape}")
    numbers = rows.source.take(np.arange(rows.shape[0])).astype(rows.source.dtype)
    if not rows.kind.is_dense or not rows.kind.is_local:
        rows = read_array("centers", numbers)
    table = open_table(rows, chosen, threads=threads, layout=layout, are_centers=True)
    points = table.space.with_placeholders(table.points(np.arange(table.n)))
    if np.isnan(points).any():
        row = np.isnan(points).any(axis=1).argmax()
        raise ValueError(f"centers has NaN in row {row}, in a column where other centres have none")
    _require_told_apart(local(table), points)
    space = table.space.around(points[:1])
    return Model(
        centers=space.shown(numbers),
        cutoff=math.inf,
        columns=rows.source.columns,
        _space=space,
        _points=points,
        _threads=threads,
    )


def _require_told_apart(table: LocalTable, points: Points) -> None:
    """Refuse centres so small that each costs next to nothing at its nearest neighbour."""
    space, least = table.space, table.space.floats.least_exact
    # The first centre alone nearly always shows otherwise, which spares measuring all pairs.
    if len(points) < 2 or space.between(points[:1], points[1:]).min() > least:
        return
    others = space.neighbours(points, table.threads)
    if space.paired(points, points[others]).max() <= least:
        require_no_underflow(table, points, others)


def _read_centers(metric: Metric, centers: TableLike, layout: Layout) -> Input:
    """Axes given by number are those of the rows to come; the centres have theirs last."""
    given = layout.features
    if not given or not all(isinstance(axis, int | np.integer) for axis in given.which):
        return read_for(metric, "centers", centers, layout)
    last = Features(tuple(range(-len(given.which), 0)))
    rows = read_for(metric, "centers", centers, layout._replace(features=last))
    rows.source.features = rows.source.features and rows.source.features._replace(which=given.which)
    return rows
