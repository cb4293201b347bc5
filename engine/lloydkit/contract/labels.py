"""Parameters that carry the names of the columns that they are for, as a pandas Series does."""

from collections.abc import Hashable, Mapping
from typing import Any

from ..errors import PluginError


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
