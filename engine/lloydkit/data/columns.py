"""What the names of a frame's columns mean for a metric."""

import json
from collections.abc import Hashable, Sequence

import numpy as np

from ..aliases import RowNumbers
from ..contract.metric import Metric
from ..errors import PluginError


def to_json(value: object) -> object:
    """What a saved fit holds for a value that JSON has no type for."""
    return np.asarray(value).tolist() if hasattr(value, "__array__") else str(value)


def find_columns(
    name: str, present: Sequence[Hashable], wanted: Sequence[Hashable]
) -> list[Hashable]:
    """The wanted columns, by their present names. A saved fit knows a date only by its text."""
    found = {column: column for column in present}
    if not found.keys() >= set(wanted):
        by_text = {json.dumps(column, default=to_json): column for column in present}
        for column in wanted:
            if (text := json.dumps(column, default=to_json)) in by_text:
                found.setdefault(column, by_text[text])
    if missing := [column for column in wanted if column not in found]:
        raise ValueError(f"{name} lacks the columns {missing}, which the fit used")
    return [found[column] for column in wanted]


def column_order(metric: Metric, names: Sequence[Hashable] | None) -> RowNumbers | None:
    """The place in the data of each column that the metric wants; None if they are in order."""
    if metric.columns is None or names is None or list(names) == list(range(len(names))):
        return None
    wanted = list(metric.columns(tuple(names)) if callable(metric.columns) else metric.columns)
    if wanted == list(names):
        return None
    if len(wanted) != len(names) or set(wanted) != set(names):
        if metric.distance and not set(wanted) & set(names):
            return None  # a distance's parameters need not be about columns at all
        raise PluginError(
            f"metric {metric.name!r} is for the columns {wanted}, but X has {list(names)}; "
            "to match a parameter by position, pass it as an array"
        )
    return np.array([names.index(name) for name in wanted])
