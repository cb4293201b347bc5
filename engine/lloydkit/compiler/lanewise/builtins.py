"""What Python's and NumPy's own functions do to values in lanes."""

import dataclasses
import functools
import numbers
import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ...simd.values import Number, Static
from ..symbols import NoVectorFormError
from . import arrays, library
from .arithmetic import calculate, lift_number
from .arrays import NONE, Slice, is_array, shared
from .context import Context
from .statements import build_tuple


class Range(NamedTuple):
    start: Number
    step: Number
    length: Number


class Zipped(NamedTuple):
    sequences: tuple[Any, ...]
    length: Number


class Iterator(NamedTuple):
    sequence: Any
    position: Number


class Upcoming(NamedTuple):
    """A loop's next element, which is fetched only once the loop is known to go on."""

    sequence: Any
    position: Number


class Method(NamedTuple):
    function: Static
    owner: Any


def lift(context: Context, value: Any) -> Any:
    """A constant, a global or a captured value."""
    if isinstance(value, numbers.Real | np.bool_) or getattr(value, "shape", None) == ():
        return lift_number(context, value)
    if isinstance(value, np.ndarray):
        return arrays.lift_array(context, value)
    if type(value) is tuple:
        return tuple(lift(context, part) for part in value)
    return Static(value)


def _length(context: Context, sequence: Any) -> Number:
    if isinstance(sequence, Range | Zipped):
        return sequence.length
    return sequence.shape[0] if is_array(sequence) else context.whole(len(_as_tuple(sequence)))


def _as_tuple(value: Any) -> tuple[Any, ...]:
    if type(value) is not tuple:
        raise NoVectorFormError("it takes apart something that is no tuple and no array")
    return value


def element(context: Context, sequence: Any, position: Number) -> Any:
    if isinstance(sequence, Range):
        steps = context.call(operator.mul, position, sequence.step)
        return context.call(operator.add, sequence.start, steps)
    if isinstance(sequence, Zipped):
        return tuple(element(context, part, position) for part in sequence.sequences)
    if is_array(sequence):
        return arrays.element(context, sequence, position)
    raise NoVectorFormError("it loops over something that is no range and no array")


def _range(context: Context, *ends: Number) -> Range:
    given = [shared(end, "the range of a loop") for end in ends]
    start, stop = (context.whole(0), given[0]) if len(given) == 1 else given[:2]
    step = given[2] if len(given) == 3 else context.whole(1)
    return Range(start, step, arrays.count_steps(context, start, stop, step))


def _zip(context: Context, *sequences: Any, strict: Any = None) -> Zipped:
    lengths = [_length(context, sequence) for sequence in sequences]
    return Zipped(sequences, context.call(min, lengths[0], *lengths))


def _enumerate(context: Context, sequence: Any, start: Number | None = None) -> Zipped:
    length = _length(context, sequence)
    return Zipped((Range(start or context.whole(0), context.whole(1), length), sequence), length)


def _iterate(context: Context, sequence: Any) -> Iterator:
    return Iterator(sequence, dataclasses.replace(context.whole(0), constant=None))


def _next(context: Context, iterator: Iterator) -> tuple[Upcoming, Number]:
    goes_on = context.call(operator.lt, iterator.position, _length(context, iterator.sequence))
    return Upcoming(*iterator), goes_on


def advanced(context: Context, iterator: Iterator) -> Iterator:
    position = context.call(operator.add, iterator.position, context.whole(1))
    return Iterator(iterator.sequence, position)


def _get_item(context: Context, value: Any, index: Any) -> Any:
    if is_array(value):
        return arrays.get_item(context, value, index)
    keys = index if isinstance(index, Slice) else (index,)
    if not all(key == NONE or key.constant is not None for key in keys):
        raise NoVectorFormError("it picks from a tuple by something other than a constant")
    known: list[Any] = [None if key == NONE else key.constant for key in keys]
    return _as_tuple(value)[slice(*known) if isinstance(index, Slice) else known[0]]


def _fill(context: Context, array: Any, value: Number) -> Static:
    return arrays.set_item(context, array, Slice(NONE, NONE), value)


def _as_type(context: Context, array: Any, dtype: Static) -> Any:
    return context.call(library.full, array.shape, array, dtype)


def _attribute(context: Context, value: Any, name: Static) -> Any:
    if isinstance(value, Static):
        return lift(context, getattr(value.value, name.value))
    if name.value in _PROPERTIES:
        return _PROPERTIES[name.value](context, value)
    if name.value in _METHODS and is_array(value):
        return Method(Static(_METHODS[name.value]), value)
    raise NoVectorFormError(f"it uses .{name.value}, which has no vector form")


def _is(context: Context, first: Any, second: Any, *, holds: bool = True) -> Number:
    if NONE not in (first, second):
        raise NoVectorFormError("it tests the identity of a value")
    return context.emitter.constant((first == second) == holds, "bool")


_PROPERTIES: dict[str, Callable[..., Any]] = {
    "shape": lambda context, value: value.shape if is_array(value) else (),
    "ndim": lambda context, value: context.whole(len(value.shape) if is_array(value) else 0),
    "size": lambda context, array: arrays.product(context, array.shape),
    "dtype": arrays.dtype_of,
    "T": arrays.transposed,
}
_METHODS: dict[str, Any] = {
    **{name: getattr(np, name) for name in ("sum", "mean", "var", "std", "max", "min", "any")},
    **{name: getattr(np, name) for name in ("all", "dot", "copy", "reshape", "ravel")},
    "fill": np.ndarray.fill,
    "astype": np.ndarray.astype,
}
# These get the context, and then the call's own arguments.
DIRECT: dict[Any, Callable[..., Any]] = {
    len: _length,
    range: _range,
    zip: _zip,
    enumerate: _enumerate,
    iter: _iterate,
    next: _next,
    slice: lambda context, *ends: Slice(*ends) if len(ends) > 1 else Slice(NONE, *ends),
    getattr: _attribute,
    tuple: lambda context, parts: _as_tuple(parts),
    build_tuple: lambda context, *parts: parts,
    operator.getitem: _get_item,
    operator.setitem: arrays.set_item,
    operator.is_: _is,
    operator.is_not: functools.partial(_is, holds=False),
    np.empty: arrays.empty,
    np.reshape: arrays.reshape,
    np.ravel: lambda context, array: arrays.reshape(context, array, context.whole(-1)),
    np.ndim: _PROPERTIES["ndim"],
    np.result_type: arrays.dtype_of,
    np.may_share_memory: arrays.may_share_memory,
    library.is_same_view: arrays.is_same_view,
    np.ndarray.fill: _fill,
    np.ndarray.astype: _as_type,
}
# These are compiled in the others' place.
WRITTEN_OUT: dict[Any, Callable[..., Any]] = {
    **{getattr(np, f.__name__): f for f in (library.full, library.zeros, library.ones)},
    **{getattr(np, f.__name__): f for f in (library.empty_like, library.zeros_like)},
    **{getattr(np, f.__name__): f for f in (library.copy, library.mean, library.dot)},
    **dict.fromkeys((np.sum, sum), library.total),
    **dict.fromkeys((np.max, np.amax), library.largest),
    **dict.fromkeys((np.min, np.amin), library.smallest),
    **dict.fromkeys((np.matmul, operator.matmul), library.dot),
    np.roll: library.roll,
    np.concatenate: library.concatenate,
    np.var: library.variance,
    np.std: library.deviation,
    np.any: library.has_any,
    np.all: library.has_all,
    np.linalg.norm: library.norm,
}
_ON_ARRAYS = (abs, np.where, np.clip, np.round, np.around)  # beside ufuncs and operators
_IN_PLACE = {
    getattr(operator, f"i{name.rstrip('_')}"): getattr(operator, name)
    for name in ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "and_", "or_")
}


def apply(context: Context, function: Any, *operands: Any) -> Any:
    """An operator, or a function of numbers, on numbers or on each element of arrays."""
    plain = _IN_PLACE.get(function, function)
    if plain is operator.add and type(operands[0]) is tuple:
        return operands[0] + _as_tuple(operands[1])
    if function in (min, max) and len(operands) == 1:
        return context.call(np.min if function is min else np.max, *operands)
    if not operands or not all(isinstance(value, Number) or is_array(value) for value in operands):
        raise NoVectorFormError(f"it calls {function.__name__}() in a way that has no vector form")
    if not any(map(is_array, operands)):
        return calculate(context, plain, *operands)
    if (
        not isinstance(plain, np.ufunc)
        and plain not in _ON_ARRAYS
        and plain.__module__ != "_operator"
    ):
        raise NoVectorFormError(f"it calls {function.__name__}(), which has no vector form")
    if function not in _IN_PLACE or not isinstance(operands[0], arrays.Array):
        return arrays.elementwise(context, plain, *operands)
    if not arrays.is_writable(operands[0]):
        raise NoVectorFormError("it changes a row or a parameter")
    _fill(context, operands[0], arrays.elementwise(context, plain, *operands, is_in_place=True))
    return operands[0]
