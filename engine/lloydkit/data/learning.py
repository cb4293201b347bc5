"""What a metric finds out from the data of a fit: the shape of a row, and its own parameters."""

from collections.abc import Mapping
from typing import cast

import numpy as np
from numpy.typing import ArrayLike

from ..aliases import Doubles, Values
from ..contract.lookup import get_metric
from ..contract.metric import Metric
from ..errors import PluginError
from .columns import column_order
from .features import Features, by_row
from .layout import Categories
from .shapes import for_functions, require_shape
from .source import DenseSource, Source
from .strata import draw, spread_evenly


def fitted_to(
    metric: Metric, source: Source, weights: Doubles | None, categories: Categories | None = None
) -> Metric:
    if metric.shape:
        row_shape = source.row_shape or source.shape[1:]
        require_shape(metric, source.name, row_shape, metric.shape)
        metric = metric._fitted(row_shape, {})
    if not metric.learn or not (unknown := [n for n, p in metric.params.items() if p is None]):
        return metric
    assert isinstance(source, DenseSource)  # others have been refused
    source.bounds(weights)  # refuses what is no number
    rows, weights = source.overview(weights)
    rows, their_weights = rows.view(), np.ones(len(rows)) if weights is None else weights
    if source.has_gaps and not metric.missing:
        rows = _filled_from_own_column(rows, their_weights)
    rows.setflags(write=False)
    places = np.arange(rows.shape[1])
    if (order := column_order(metric, source.columns)) is not None:
        rows, places = rows[:, order], order
    offered = dict(
        columns=source.columns and tuple(source.columns[at] for at in places),
        categorical=np.isin(places, list(categories or ())),
    )
    keywords = {name: offered[name] for name in metric._learn_asks}
    learned = metric.learn(for_functions(metric, rows), their_weights, **keywords)
    for name in unknown:
        value = learned.get(name) if isinstance(learned, Mapping) else None
        if value is None or np.isnan(value).any():
            raise PluginError(
                f"learn of metric {metric.name!r} must give a dict with a finite {name!r}, "
                f"but gave {learned!r:.80}"
            )
        if (size := np.abs(value).max(initial=0)) > np.finfo(source.dtype).max:
            raise ValueError(
                f"metric {metric.name!r} learned {name}={size:.3g}, which overflows "
                f"{source.dtype}; rescale the columns of {source.name} whose magnitude is extreme"
            )
    found = {name: learned[name] for name in unknown}
    return metric._fitted(metric._row_shape, found, source.columns)


def spread_over(metric: Metric, features: Features | None) -> Metric:
    """With column weights that were an xarray array given to each feature by its coordinates."""
    if metric._labelled_w is None:
        return metric
    w = by_row("w", metric._labelled_w, features and features.axes)
    arguments = {**(metric._arguments or {}), "w": np.ravel(cast(ArrayLike, w))}
    return get_metric(metric.name, **arguments)


def _filled_from_own_column(rows: Values, weights: Doubles) -> Values:
    """Gaps get draws from their own column, which leave its mean and spread about as they are."""
    rows = rows.copy()
    for column in rows.T:
        is_gap = np.isnan(column)
        masses, places = np.where(is_gap, 0, weights), spread_evenly(int(is_gap.sum()))
        column[is_gap] = column[draw(masses, places)] if masses.any() else places
    return rows
