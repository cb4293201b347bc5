"""Checks of the arguments that every algorithm takes."""

import operator
from collections.abc import Sequence
from typing import SupportsIndex, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from ..aliases import Doubles, FloatType, Values

FLOAT32: FloatType = np.dtype(np.float32)
FLOAT64: FloatType = np.dtype(np.float64)

Array = TypeVar("Array", bound=NDArray[np.generic])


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


def numeric_array(name: str, values: object, *, takes_gaps: bool = False) -> Values:
    """The values as a real array, with no copy if they are one already.

    If it `takes_gaps`, None and masked values become NaN.
    """
    if type(values) is not np.ndarray:
        if isinstance(values, list | tuple) and values and isinstance(values[0], np.ma.MaskedArray):
            values = np.ma.array(values)  # `asarray` would drop the rows' masks
        if isinstance(values, np.ma.MaskedArray) and np.ma.is_masked(values):
            if not takes_gaps:
                row = np.argwhere(np.atleast_1d(values.mask))[0, 0]
                raise ValueError(f"{name} has a masked value at row {row}; {_advice_on_gaps(name)}")
            require_real(name, values.dtype)
            values = np.where(
                values.mask,
                working_type(values.dtype).type(np.nan),
                values.data.astype(working_type(values.dtype), copy=False),
            )
        try:
            values = np.asarray(values)
        except ValueError as error:
            raise ValueError(f"{name} must have rows of equal length: {error}") from None
    if values.dtype == object:
        return _from_objects(name, values, takes_gaps)
    require_real(name, values.dtype)
    return values


def is_gap(value: object) -> bool:
    """pandas' own two are known by name, as pandas is not imported."""
    is_nan = isinstance(value, float | np.floating) and value != value
    return bool(is_nan) or value is None or type(value).__name__ in ("NAType", "NaTType")


def _advice_on_gaps(name: str) -> str:
    option = {"X": ', or pass missing="ignore"', "Y": ', or make the model with missing="ignore"'}
    return "drop or fill such rows first" + option.get(name.partition("[")[0], "")


def require_real(name: str, dtype: np.dtype[np.generic]) -> None:
    if dtype.kind not in "biuf":
        found = {"c": "complex numbers", "U": "text", "S": "text"}.get(dtype.kind, dtype)
        raise ValueError(f"{name} must hold real numbers, not {found}")


def _from_objects(name: str, values: NDArray[np.object_], takes_gaps: bool) -> Doubles:
    numbers = np.full(values.shape, np.nan)
    for place, value in np.ndenumerate(values):
        if not isinstance(value, str | complex) and hasattr(value, "__float__"):
            numbers[place] = value
        elif not (takes_gaps and is_gap(value)):
            where = f" at {_position(place)}" if place else ""
            advice = f"; {_advice_on_gaps(name)}" if is_gap(value) else ""
            raise ValueError(f"{name} must hold real numbers, but has {value!r:.40}{where}{advice}")
    return numbers


def _position(place: Sequence[SupportsIndex], first_row: int = 0) -> str:
    return f"row {first_row + operator.index(place[0])}" + "".join(
        f", column {j}" for j in place[1:]
    )


def as_rows(name: str, array: Array) -> Array:
    if array.ndim not in (1, 2):
        hint = (
            "; say which make up a row, as in features=-1"
            if array.ndim > 2 and name in ("X", "centers")
            else ""
        )
        raise ValueError(
            f"{name} must have one or two dimensions, but has shape {array.shape}{hint}"
        )
    return array if array.ndim == 2 else cast(Array, array.reshape(array.shape[0], 1))


def require_finite(
    name: str, values: Values, first_row: int = 0, *, has_gaps: bool = False
) -> None:
    is_valid = ~np.isinf(values) if has_gaps else np.isfinite(values)
    if not is_valid.all():
        place = np.unravel_index(is_valid.argmin(), is_valid.shape)
        where = _position(place, first_row)
        if np.isnan(values[place]):
            raise ValueError(f"{name} has NaN at {where}; {_advice_on_gaps(name)}")
        raise ValueError(f"{name} has infinity at {where}; drop or fill such rows first")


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
