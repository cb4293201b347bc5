"""Arrays, and expressions in them that are worked out an element at a time."""

import dataclasses
import functools
import operator
from typing import Any, NamedTuple

import numpy as np

from ...simd.values import Kind, Number, Static, Storage
from ..symbols import NoVectorFormError
from . import library
from .context import Context

Numbers = tuple[Number, ...]
NONE = Static(None)

_KINDS: dict[str, Kind] = dict(bool="bool", int64="int", float32="float32", float64="float64")


class Array(NamedTuple):
    data: Number
    offset: Number
    shape: Numbers
    strides: Numbers
    storage: Static


class Expression(NamedTuple):
    """A function of each element of arrays that cannot change. It needs no memory."""

    function: Static
    operands: tuple[Any, ...]
    shape: Numbers


class Slice(NamedTuple):
    start: Any
    stop: Any
    step: Any = NONE


def is_array(value: Any) -> bool:
    return isinstance(value, Array | Expression)


def is_writable(value: Any) -> bool:
    return isinstance(value, Array) and value.storage.value.is_writable


def shared(number: Any, role: str) -> Number:
    """A whole number that is the same in all lanes."""
    if not isinstance(number, Number) or number.kind != "int":
        raise NoVectorFormError(f"{role} is not a whole number")
    if number.varies:
        raise NoVectorFormError(f"{role} depends on the rows' values")
    return number


def product(context: Context, extents: Numbers) -> Number:
    return functools.reduce(
        functools.partial(context.call, operator.mul), extents, context.whole(1)
    )


def contiguous(context: Context, data: Number, shape: Numbers, storage: Storage) -> Array:
    strides = tuple(product(context, shape[axis + 1 :]) for axis in range(len(shape)))
    return Array(data, context.whole(0), shape, strides, Static(storage))


def kind_of(dtype: Any) -> Kind:
    if (name := np.dtype(getattr(dtype, "name", dtype)).name) not in _KINDS:
        raise NoVectorFormError(f"it uses an array of {name}")
    return _KINDS[name]


def lift_array(context: Context, values: Any) -> Array:
    kind = "int" if values.dtype.kind in "iu" else kind_of(values.dtype)
    data = context.emitter.embed(values if kind == "float32" else values.astype(np.float64))
    return contiguous(context, data, tuple(map(context.whole, values.shape)), Storage(kind))


def empty(context: Context, shape: Any, dtype: Static = NONE) -> Array:
    extents = tuple(shared(n, "a shape") for n in (shape if isinstance(shape, tuple) else [shape]))
    for extent in extents:
        context.emitter.require(context.call(operator.ge, extent, context.whole(0)))
    data = context.emitter.allocate(product(context, extents))
    return contiguous(context, data, extents, Storage(kind_of(dtype.value), True, True))


def dtype_of(context: Context, value: Any) -> Static:
    while is_array(value):
        value = element(context, value, context.whole(0))
    return Static(np.dtype("int64" if value.kind == "int" else value.kind).type)


def elementwise(context: Context, function: Any, *operands: Any, is_in_place: bool = False) -> Any:
    """Broadcast as NumPy does. If an operand may yet change, the result is worked out at once."""
    shapes = [operand.shape for operand in operands if is_array(operand)]
    shape = []
    for axis in range(-max(map(len, shapes)), 0):
        extents = [other[axis] for other in shapes if len(other) >= -axis]
        shape.append(functools.reduce(functools.partial(_broadcast, context), extents))
    expression = Expression(Static(function), operands, tuple(shape))
    others = operands[1:] if is_in_place else operands  # the first is read just before it is set
    return context.call(library.copy, expression) if any(map(is_writable, others)) else expression


def _broadcast(context: Context, first: Number, second: Number) -> Number:
    is_single = [context.call(operator.eq, extent, context.whole(1)) for extent in (first, second)]
    either = context.call(operator.or_, *is_single)
    context.emitter.require(
        context.call(operator.or_, either, context.call(operator.eq, first, second))
    )
    growth = context.call(operator.mul, is_single[0], context.call(operator.sub, second, first))
    return context.call(operator.add, first, growth)


def element(context: Context, array: Array | Expression, position: Number) -> Any:
    """The part at a position that is known to be in range."""
    return _read(context, _select(context, array, 0, position))


def _read(context: Context, view: Array | Expression) -> Any:
    """A view with no axes left is a number."""
    if view.shape:
        return view
    if isinstance(view, Expression):
        operands = (_read(context, part) if is_array(part) else part for part in view.operands)
        return context.call(view.function.value, *operands)
    number = context.emitter.load(view.data, view.offset, view.storage.value)
    sources = frozenset(context.findings.calls["stored"] if is_writable(view) else ())
    return dataclasses.replace(number, sources=sources)


def _select(context: Context, array: Any, axis: int, position: Number, run: Any = None) -> Any:
    """One position along an axis, which drops it; or a `run` of (count, step) from there."""

    def replaced(parts: Numbers, *new: Number) -> Numbers:
        return (*parts[:axis], *(new if run else ()), *parts[axis + 1 :])

    shape = replaced(array.shape, *run[:1] if run else ())
    if isinstance(array, Array):
        stride = array.strides[axis]
        offset = context.call(
            operator.add, array.offset, context.call(operator.mul, position, stride)
        )
        strides = replaced(
            array.strides, context.call(operator.mul, stride, run[1]) if run else stride
        )
        return array._replace(offset=offset, shape=shape, strides=strides)
    operands = []
    for operand in array.operands:
        own_axis = axis - len(array.shape) + (len(operand.shape) if is_array(operand) else 0)
        if is_array(operand) and own_axis >= 0:
            moves = context.call(operator.ne, operand.shape[own_axis], context.whole(1))
            own_run = run and (run[0], context.call(operator.mul, run[1], moves))
            own_position = context.call(operator.mul, position, moves)
            operand = _select(context, operand, own_axis, own_position, own_run)
        operands.append(operand)
    return Expression(array.function, tuple(operands), shape)


def _view(context: Context, array: Any, index: Any) -> Any:
    axis = 0
    for key in index if type(index) is tuple else (index,):
        if key == NONE:
            array, axis = _with_new_axis(context, array, axis), axis + 1
        elif isinstance(key, Slice):
            array, axis = _sliced(context, array, axis, key), axis + 1
        else:
            position = context.emitter.position(shared(key, "an index"), array.shape[axis])
            array = _select(context, array, axis, position)
    return array


def count_steps(context: Context, start: Number, stop: Number, step: Number) -> Number:
    if step.constant == 1:
        return context.call(max, context.call(operator.sub, stop, start), context.whole(0))
    return context.call(library.count_steps, start, stop, step)


def _sliced(context: Context, array: Any, axis: int, key: Slice) -> Any:
    step = context.whole(1) if key.step == NONE else shared(key.step, "a slice")
    if not step.constant:
        raise NoVectorFormError("the step of a slice is not a constant")
    extent, last = (
        array.shape[axis],
        context.call(operator.sub, array.shape[axis], context.whole(1)),
    )
    defaults = (context.whole(0), extent) if step.constant > 0 else (last, context.whole(-1))
    start, stop = (
        default
        if end == NONE
        else context.call(library.clip_end, shared(end, "a slice"), extent, step)
        for end, default in zip(key[:2], defaults, strict=True)
    )
    count = count_steps(context, start, stop, step)
    return _select(context, array, axis, start, (count, step))


def in_memory(context: Context, array: Any) -> Array:
    return array if isinstance(array, Array) else context.call(library.copy, array)


def _with_new_axis(context: Context, array: Any, axis: int) -> Array:
    array = in_memory(context, array)
    shape = (*array.shape[:axis], context.whole(1), *array.shape[axis:])
    strides = (*array.strides[:axis], context.whole(0), *array.strides[axis:])
    return array._replace(shape=shape, strides=strides)


def transposed(context: Context, array: Any) -> Array:
    array = in_memory(context, array)
    return array._replace(shape=array.shape[::-1], strides=array.strides[::-1])


def reshape(context: Context, array: Any, *shape: Any) -> Array:
    """Of a contiguous array, as Numba too requires."""
    array, given = in_memory(context, array), shape[0] if type(shape[0]) is tuple else shape
    size = product(context, array.shape)
    known = tuple(shared(extent, "a shape") for extent in given if extent.constant != -1)
    rest = context.call(operator.floordiv, size, product(context, known))
    extents = tuple(rest if extent.constant == -1 else extent for extent in given)
    result = contiguous(context, array.data, extents, array.storage.value)
    dense = contiguous(context, array.data, array.shape, array.storage.value)
    pairs = [(size, product(context, extents)), *zip(array.strides, dense.strides, strict=True)]
    for pair in pairs:
        context.emitter.require(context.call(operator.eq, *pair))
    for extent in extents:
        context.emitter.require(context.call(operator.ge, extent, context.whole(0)))
    return result._replace(offset=array.offset)


def get_item(context: Context, array: Any, index: Any) -> Any:
    return _read(context, _view(context, array, index))


def set_item(context: Context, array: Any, index: Any, value: Any) -> Static:
    if not is_writable(array):
        raise NoVectorFormError(
            "it writes to an array that np.empty, np.zeros or copy() did not make"
        )
    view = _view(context, array, index)
    storage = view.storage.value
    if view.shape:
        if is_array(value):
            last = len(view.shape) - len(value.shape)
            for own, given in zip(view.shape[last:], value.shape, strict=True):
                context.emitter.require(
                    context.call(operator.eq, own, _broadcast(context, own, given))
                )
        context.call(library.write_safely if is_writable(value) else library.write, view, value)
        return NONE
    if storage.kind in ("int", "bool"):
        value = context.call(int if storage.kind == "int" else bool, value)
    context.findings.extend(context.findings.calls["stored"], value.sources)
    context.emitter.store(view.data, view.offset, storage, value, context.mask)
    return NONE


def may_share_memory(context: Context, first: Array, second: Array) -> Number:
    return context.emitter.is_same(first.data, second.data)


def is_same_view(context: Context, first: Array, second: Array) -> Number:
    if len(first.shape) != len(second.shape):
        return context.emitter.constant(False, "bool")
    test = may_share_memory(context, first, second)
    layouts = ((view.offset, *view.shape, *view.strides) for view in (first, second))
    for pair in zip(*layouts, strict=True):
        test = context.call(operator.and_, test, context.call(operator.eq, *pair))
    return test
