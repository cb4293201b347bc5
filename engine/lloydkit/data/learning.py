"""What a metric finds out from the data of a fit: the shape of a row, and its own parameters."""

from collections.abc import Mapping

import numpy as np

from ..aliases import Doubles
from ..contract.metric import Metric
from ..errors import PluginError
from .columns import column_order
from .shapes import for_functions, require_shape
from .source import DenseSource, Source


def fitted_to(metric: Metric, source: Source, weights: Doubles | None) -> Metric:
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
    rows.setflags(write=False)
    if (order := column_order(metric, source.columns)) is not None:
        rows = rows[:, order]
    learned = metric.learn(for_functions(metric, rows), their_weights)
    for name in unknown:
        value = learned.get(name) if isinstance(learned, Mapping) else None
        if value is None or not np.isfinite(value).all():
            raise PluginError(
                f"learn of metric {metric.name!r} must give a dict with a finite {name!r}, "
                f"but gave {learned!r:.80}"
            )
    return metric._fitted(metric._row_shape, {name: learned[name] for name in unknown})
