"""Silhouettes (Rousseeuw, "Silhouettes: a graphical aid to cluster analysis", 1987)."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..data.neighbourhoods import is_symmetric, silhouettes
from ..data.opening import open_table


def silhouette_samples(
    X: Any,
    labels: Any,
    metric: Any = "euclidean",
    *,
    weights: Any = None,
    scale: str | None = None,
    threads: int | None = None,
) -> NDArray[np.float64]:
    """How much nearer each row is to its own cluster than to the next, from -1 to 1.

    It is exact, so its time grows with n squared, but its memory grows only with n.

    Parameters
    ----------
    X : array-like of shape (n, d)
    labels : array-like of shape (n,)
        Of any type. Rows labelled -1, the outliers of a trimmed fit, are left out and get NaN.
    metric, weights, scale, threads
        As in `kmeans`. The metric must be symmetric.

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
    return _scores(X, labels, metric, weights, scale, threads)[0]


def silhouette(
    X: Any,
    labels: Any,
    metric: Any = "euclidean",
    *,
    weights: Any = None,
    scale: str | None = None,
    threads: int | None = None,
) -> float:
    """The weighted mean of `silhouette_samples`, over all rows but the outliers.

    Examples
    --------
    >>> import lloydkit as lk
    >>> round(lk.silhouette([0, 1, 10, 11], [0, 0, 1, 1]), 2)
    0.9
    """
    return mean_score(*_scores(X, labels, metric, weights, scale, threads))


def mean_score(scores: NDArray[np.float64], weights: Any) -> float:
    kept = ~np.isnan(scores)
    return float(np.average(scores[kept], weights=None if weights is None else weights[kept]))


def _scores(X: Any, labels: Any, metric: Any, weights: Any, scale: Any, threads: Any) -> Any:
    table = open_table(X, metric, weights, threads, scale, dense_for="the silhouette")
    require_symmetric(table, "the silhouette")
    labels = np.asarray(labels)
    if labels.shape != (table.n,):
        raise ValueError(f"labels must have shape ({table.n},), not {labels.shape}")
    if labels.dtype.kind == "f" and np.isnan(labels).any():
        raise ValueError(f"labels has NaN at row {np.isnan(labels).argmax()}")
    names = labels.astype(str) if labels.dtype == object else labels  # mixed types have no order
    numbers = np.where(labels == -1, -1, np.unique(names, return_inverse=True)[1])
    counted = numbers if table.weights is None else numbers[table.weights > 0]
    if (clusters := len(np.unique(counted[counted >= 0]))) < 2:
        raise ValueError(f"the silhouette needs at least 2 clusters, but labels has {clusters}")
    return without_outliers(table, numbers), table.weights


def without_outliers(table: Any, labels: NDArray[Any]) -> NDArray[np.float64]:
    kept, scores = np.flatnonzero(labels >= 0), np.full(table.n, np.nan)
    if len(kept) < table.n:
        table = table.select(kept)
    scores[kept] = silhouettes(table, labels[kept, None])[:, 0]
    return scores


def require_symmetric(table: Any, purpose: str) -> None:
    if not is_symmetric(table):
        raise ValueError(
            f"{purpose} needs a symmetric distance, and metric {table.space.metric.name!r} is not"
        )
