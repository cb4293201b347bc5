"""NumPy's functions of whole arrays, as loops. These are never called: they are compiled to lanes.

A test of `ndim` is decided while compiling, so they may call themselves on an array's parts.
"""

from typing import Any

import numpy as np


def count_steps(start: int, stop: int, step: int) -> int:
    return max((stop - start + step - (1 if step > 0 else -1)) // step, 0)


def clip_end(end: int, extent: int, step: int) -> int:
    """Where an end of a slice falls."""
    least = 0 if step > 0 else -1
    return min(max(end + extent if end < 0 else end, least), extent + least)


def write(target: Any, source: Any) -> None:
    """`target[...] = source`, for two that share no memory."""
    for i in range(len(target)):
        if np.ndim(source) < target.ndim:
            target[i] = source
        else:
            target[i] = source[0 if len(source) == 1 else i]


def is_same_view(first: Any, second: Any) -> bool:
    return first.__array_interface__ == second.__array_interface__


def write_safely(target: Any, source: Any) -> None:
    if not np.may_share_memory(target, source):
        write(target, source)
    elif not is_same_view(target, source):  # as it is after `a[i] += b`
        write(target, copy(source))


def copy(array: Any) -> Any:
    result = np.empty(array.shape, array.dtype)
    write(result, array)
    return result


def full(shape: Any, fill_value: Any, dtype: Any = None) -> Any:
    result = np.empty(shape, np.result_type(fill_value) if dtype is None else dtype)
    write(result, fill_value)
    return result


def zeros(shape: Any, dtype: Any = float) -> Any:
    return full(shape, 0, dtype)


def ones(shape: Any, dtype: Any = float) -> Any:
    return full(shape, 1, dtype)


def empty_like(array: Any, dtype: Any = None) -> Any:
    return np.empty(array.shape, array.dtype if dtype is None else dtype)


def zeros_like(array: Any, dtype: Any = None) -> Any:
    return full(array.shape, 0, array.dtype if dtype is None else dtype)


def total(array: Any, axis: Any = None) -> Any:
    if axis is None or array.ndim == 1:
        result = 0.0
        for part in array:
            result += part if array.ndim == 1 else total(part)
        return result
    lines = array.T if axis == 0 or axis == -2 else array
    totals = np.empty(len(lines))
    for i in range(len(lines)):
        totals[i] = total(lines[i])
    return totals


def mean(array: Any, axis: Any = None) -> Any:
    return total(array, axis) / (array.size if axis is None else array.shape[axis])


def variance(array: Any) -> Any:
    return mean((array - mean(array)) ** 2)


def deviation(array: Any) -> Any:
    return np.sqrt(variance(array))


def largest(array: Any) -> Any:
    result = -np.inf
    for part in array:
        result = np.maximum(result, part if array.ndim == 1 else largest(part))
    return result


def smallest(array: Any) -> Any:
    return -largest(-array)


def has_any(array: Any) -> Any:
    return total(array != 0) > 0


def has_all(array: Any) -> Any:
    return total(array == 0) == 0


def norm(array: Any) -> Any:
    return np.sqrt(total(array * array))


def dot(left: Any, right: Any) -> Any:
    if left.ndim == 1 and right.ndim == 1:
        result = 0.0
        for i in range(max(len(left), len(right))):  # so that unequal lengths are an error
            result += left[i] * right[i]
        return result
    if left.ndim == 1:
        return dot(right.T, left)
    products = np.empty((len(left),) + right.shape[1:])  # noqa: RUF005
    for i in range(len(left)):
        products[i] = dot(left[i], right)
    return products


def roll(array: Any, shift: int) -> Any:
    result = np.empty((array.size,), array.dtype)
    values = array.ravel()
    for i in range(len(values)):
        result[(i + shift) % len(values)] = values[i]
    return result.reshape(array.shape)


def concatenate(parts: Any) -> Any:
    if len(parts) == 1:
        return parts[0]
    first, rest = parts[0], concatenate(parts[1:])
    dtype = np.result_type(first[:1] + rest[:1])
    result = np.empty((len(first) + len(rest),) + first.shape[1:], dtype)  # noqa: RUF005
    result[: len(first)], result[len(first) :] = first, rest
    return result
