"""Values that carry the names of the rows or columns that they are for, as pandas' do."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import numpy as np

from ..aliases import Columns
from ..errors import PluginError


def is_labelled(X: object) -> bool:
    """Whether it is an xarray array."""
    return hasattr(X, "dims") and hasattr(X, "coords")


def is_shuffled(index: Any, other: Any) -> bool:
    """Whether they are pandas indexes with the same labels, in different orders."""
    if not (hasattr(index, "equals") and hasattr(other, "equals")) or index.equals(other):
        return False
    return len(index) == len(other) and bool(index.isin(other).all())


def _labels(value: object) -> tuple[Hashable, ...] | None:
    """Those of the last axis, unless they only number it."""
    axes = getattr(value, "axes", None)
    if not isinstance(axes, list) or list(axes[-1]) == list(range(len(axes[-1]))):
        return None
    return tuple(axes[-1])


def aligned(parameters: Mapping[str, Any]) -> tuple[dict[str, Any], tuple[Hashable, ...] | None]:
    """The parameters with all that have labels put in one order, and the labels in that order."""
    result, first = dict(parameters), None
    for name, value in parameters.items():
        if (labels := _labels(value)) is None:
            continue
        first = first or labels
        if set(labels) != set(first):
            raise PluginError(f"parameter {name!r} is for the columns {labels}, and not {first}")
        if value.ndim == 2 and set(value.index) == set(first):  # a matrix from columns to columns
            value = value.loc[list(first)]
        result[name] = value[list(first)] if labels != first else value
    return result, first


def as_columns(listed: object) -> Columns:
    """Names or numbers; from a mask too, or from one name alone."""
    items = (
        list(listed) if isinstance(listed, Iterable) and not isinstance(listed, str) else [listed]
    )
    if all(isinstance(item, bool | np.bool_) for item in items):
        return tuple(at for at, is_marked in enumerate(items) if is_marked)
    return tuple(items)
