"""Checks of the arguments that every algorithm takes."""

import operator
from collections.abc import Sequence
from typing import SupportsIndex, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from ..aliases import Doubles, FloatType, Values

FLOAT32: FloatType = np.dtype(np.float32)
FLOAT64: FloatType = np.dtype(np.float64)

Array = TypeVar("Array", bound=Values)


def whole_number(name: str, value: object, least: int = 1) -> int:
    if type(value) is not int:
        is_number = hasattr(value, "__index__") and getattr(value, "shape", ()) == ()
        if isinstance(value, bool) or not is_number:
            raise TypeError(f"{name} must be a whole number, not {value!r:.60}")
        value = operator.index(cast(SupportsIndex, value))
    if value < least:
        raise ValueError(f"{name} must be at least {least}, not {value}")
    return value


def working_type(dtype: np.dtype[np.generic]) -> FloatType:
    return FLOAT32 if dtype.kind == "f" and dtype.itemsize <= 4 else FLOAT64


def numeric_array(name: str, values: object) -> Values:
    """The values as a real array, with no copy if they are one already."""
    if type(values) is not np.ndarray:
        if isinstance(values, list | tuple) and values and isinstance(values[0], np.ma.MaskedArray):
            values = np.ma.array(values)  # `asarray` would drop the rows' masks
        if hasattr(values, "mask") and np.ma.is_masked(values):
            row = np.argwhere(np.atleast_1d(values.mask))[0, 0]
            raise ValueError(
                f"{name} has a masked value at row {row}; drop or fill such rows first"
            )
        try:
            values = np.asarray(values)
        except ValueError as error:
            raise ValueError(f"{name} must have rows of equal length: {error}") from None
    if values.dtype == object:
        return _from_objects(name, values)
    require_real(name, values.dtype)
    return values


def require_real(name: str, dtype: np.dtype[np.generic]) -> None:
    if dtype.kind not in "biuf":
        found = {"c": "complex numbers", "U": "text", "S": "text"}.get(dtype.kind, dtype)
        raise ValueError(f"{name} must hold real numbers, not {found}")


def _from_objects(name: str, values: NDArray[np.object_]) -> Doubles:
    for place, value in np.ndenumerate(values):
        if isinstance(value, str | complex) or not hasattr(value, "__float__"):
            where = f" at {_position(place)}" if place else ""
            raise ValueError(f"{name} must hold real numbers, but has {value!r:.40}{where}")
    return values.astype(np.float64)


def _position(place: Sequence[SupportsIndex], first_row: int = 0) -> str:
    return f"row {first_row + operator.index(place[0])}" + "".join(
        f", column {j}" for j in place[1:]
    )


def as_rows(name: str, array: Array) -> Array:
    if array.ndim not in (1, 2):
        hint = "; three need a metric with a shape" if array.ndim == 3 else ""
        raise ValueError(
            f"{name} must have one or two dimensions, but has shape {array.shape}{hint}"
        )
    return array if array.ndim == 2 else cast(Array, array.reshape(array.shape[0], 1))


def require_finite(name: str, values: Values, first_row: int = 0) -> None:
    finite = np.isfinite(values)
    if not finite.all():
        place = np.unravel_index(finite.argmin(), finite.shape)
        found = "NaN" if np.isnan(values[place]) else "infinity"
        raise ValueError(
            f"{name} has {found} at {_position(place, first_row)}; drop or fill such rows first"
        )


def require_weights(weights: Doubles, first_row: int = 0) -> None:
    require_finite("weights", weights, first_row)
    if weights.min() < 0:
        row = np.argmax(weights < 0)
        raise ValueError(
            f"weights must not be negative, but row {first_row + row} has {weights[row]}"
        )


def as_weights(given: object, n: int) -> Doubles | None:
    if given is None:
        return None
    weights = numeric_array("weights", given).astype(np.float64)
    if weights.shape != (n,):
        raise ValueError(f"weights must have shape ({n},), one for each row, not {weights.shape}")
    require_weights(weights)
    if not weights.any():
        raise ValueError("weights are all zero; at least one must be positive")
    weights.flags.writeable = False
    return weights
