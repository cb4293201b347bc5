"""A span is a C-contiguous array as kernels see it: a pointer, a length and a row width.

Numba's own arrays cost a wraparound test for each signed index, a reference count for each view
and much compilation time. A span has none of these, and it never owns its memory.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import (
    NativeValue,
    intrinsic,
    lower_builtin,
    make_attribute_wrapper,
    models,
    overload_attribute,
    register_model,
    type_callable,
    unbox,
)

from .cpu import CHECKED, VECTOR_BYTES
from .internals import (
    POINTER,
    Context,
    Signature,
    TypingContext,
    Values,
    array_value,
    cgutils,
    populate_array,
    raise_error,
    store_unordered,
)

INDEX = ir.IntType(64)


class Span(types.Type):
    def __init__(self, dtype: Any, ndim: int = 1) -> None:
        self.dtype, self.ndim = dtype, ndim
        super().__init__(f"Span({dtype}, {ndim})")


class _Pointer(types.Type):
    """Numba's own pointers say what they point at, which LLVM's no longer do."""


@register_model(_Pointer)
class _PointerModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Pointer) -> None:
        super().__init__(manager, kind, POINTER)


@register_model(Span)
class _SpanModel(models.StructModel):
    def __init__(self, manager: Any, kind: Span) -> None:
        fields = [("data", _Pointer("pointer")), ("length", types.int64), ("width", types.int64)]
        super().__init__(manager, kind, fields)


make_attribute_wrapper(Span, "width", "width")


@overload_attribute(Span, "itemsize", inline="always")
def _itemsize(span: Span) -> Any:
    size = span.dtype.bitwidth // 8

    def constant(span: Span) -> Any:
        return size

    return constant


def _pack(
    context: Context, builder: ir.IRBuilder, kind: Span, data: Any, length: Any, width: Any
) -> Any:
    return cgutils.make_anonymous_struct(
        builder, [data, length, width], context.get_value_type(kind)
    )


def _unpack(builder: ir.IRBuilder, span: Any) -> Any:
    return cgutils.unpack_tuple(builder, span, 3)


def address(
    context: Context, builder: ir.IRBuilder, span: Any, element: Any, offset: Any, count: Any
) -> Any:
    """Point at `count` elements from a flat offset. Every access to a span passes through here."""
    data, length, width = _unpack(builder, span)
    if CHECKED:
        beyond = builder.icmp_signed(">", builder.add(offset, count), builder.mul(length, width))
        outside = builder.or_(beyond, builder.icmp_signed("<", offset, INDEX(0)))
        with builder.if_then(builder.and_(outside, builder.icmp_signed(">", count, INDEX(0)))):
            raise_error(context, builder, IndexError, "access outside a span")
    return builder.gep(data, [offset], source_etype=element)


def read_one(context: Context, builder: ir.IRBuilder, span: Any, element: Any, offset: Any) -> Any:
    pointer = address(context, builder, span, element, offset, INDEX(1))
    return builder.load(pointer, align=1, typ=element)


@unbox(Span)
def _unbox(kind: Span, obj: Any, c: Any) -> Any:
    array_kind = types.Array(kind.dtype, kind.ndim, "C")
    native = c.unbox(array_kind, obj)
    array = c.context.make_array(array_kind)(c.context, c.builder, native.value)
    length, width = [*cgutils.unpack_tuple(c.builder, array.shape), INDEX(1)][:2]
    span = _pack(c.context, c.builder, kind, array.data, length, width)
    return NativeValue(span, is_error=native.is_error)


@type_callable(len)
def _type_len(context: Context) -> Any:
    return lambda span: types.int64 if isinstance(span, Span) else None


@lower_builtin(len, Span)
def _len(context: Context, builder: ir.IRBuilder, signature: Signature, args: Any) -> Any:
    return _unpack(builder, args[0])[1]


@type_callable(operator.getitem)
def _type_getitem(context: Context) -> Any:
    def typer(span: Any, index: Any) -> Any:
        if not isinstance(span, Span):
            return None
        if isinstance(index, types.SliceType):
            return span
        return span.dtype if span.ndim == 1 else Span(span.dtype)

    return typer


@lower_builtin(operator.getitem, Span, types.Integer)
def _getitem(context: Context, builder: ir.IRBuilder, signature: Signature, args: Any) -> Any:
    index = context.cast(builder, args[1], signature.args[1], types.int64)
    element = context.get_value_type(signature.args[0].dtype)
    if signature.args[0].ndim == 1:
        return read_one(context, builder, args[0], element, index)
    width = _unpack(builder, args[0])[2]
    row = address(context, builder, args[0], element, builder.mul(index, width), width)
    return _pack(context, builder, signature.return_type, row, width, INDEX(1))


@lower_builtin(operator.getitem, Span, types.SliceType)
def _slice(context: Context, builder: ir.IRBuilder, signature: Signature, args: Any) -> Any:
    """As in Python, the stop is clipped to the length. Neither end may be negative."""
    _, length, width = _unpack(builder, args[0])
    ends = context.make_helper(builder, signature.args[1], args[1])
    stop = builder.select(builder.icmp_signed("<", ends.stop, length), ends.stop, length)
    count = builder.sub(stop, ends.start)
    offset, size = builder.mul(ends.start, width), builder.mul(count, width)
    element = context.get_value_type(signature.args[0].dtype)
    first = address(context, builder, args[0], element, offset, size)
    return _pack(context, builder, signature.return_type, first, count, width)


@type_callable(operator.setitem)
def _type_setitem(context: Context) -> Any:
    return lambda span, index, value: types.none if isinstance(span, Span) else None


@lower_builtin(operator.setitem, Span, types.Integer, types.Any)
def _setitem(context: Context, builder: ir.IRBuilder, signature: Signature, args: Any) -> Any:
    kind, index_kind, value_kind = signature.args
    index = context.cast(builder, args[1], index_kind, types.int64)
    value = context.cast(builder, args[2], value_kind, kind.dtype)
    # An unordered store is a plain one that LLVM will not vectorise. Left alone it turns short
    # scalar loops into gathers and scatters, which are slower to compile and to run.
    pointer = address(context, builder, args[0], value.type, index, INDEX(1))
    store_unordered(builder, value, pointer, kind.dtype.bitwidth // 8)
    return context.get_dummy_value()


@intrinsic(prefer_literal=True)
def stack(_: TypingContext, dtype: Any, length: Any) -> Any:
    """Uninitialised scratch of a constant length, valid until the function returns."""
    kind = Span(dtype.instance_type)

    def emit(
        context: Context, builder: ir.IRBuilder, signature: Signature, args: Values
    ) -> ir.Value:
        element = context.get_value_type(kind.dtype)
        data = cgutils.alloca_once(builder, element, size=length.literal_value)
        data.align = VECTOR_BYTES
        return _pack(context, builder, kind, data, INDEX(length.literal_value), INDEX(1))

    return kind(dtype, length), emit


@intrinsic
def reinterpret(_: TypingContext, span: Any, dtype: Any) -> Any:
    """The same bytes as a span of another type."""
    kind = Span(dtype.instance_type, span.ndim)

    def emit(
        context: Context, builder: ir.IRBuilder, signature: Signature, args: Values
    ) -> ir.Value:
        data, *shape = _unpack(builder, args[0])
        bits = builder.mul(shape[span.ndim - 1], INDEX(span.dtype.bitwidth))
        shape[span.ndim - 1] = builder.sdiv(bits, INDEX(kind.dtype.bitwidth))
        return _pack(context, builder, kind, data, *shape)

    return kind(span, dtype), emit


@intrinsic
def as_array(_: TypingContext, span: Any, shape: Any) -> Any:
    """A read-only NumPy array over the span's memory, to hand to a plugin's function."""
    kind = types.Array(span.dtype, len(shape), "C", readonly=True, aligned=False)

    def emit(
        context: Context, builder: ir.IRBuilder, signature: Signature, args: Values
    ) -> ir.Value:
        array = context.make_array(kind)(context, builder)
        extents, item = cgutils.unpack_tuple(builder, args[1]), INDEX(span.dtype.bitwidth // 8)
        strides = [item]
        for extent in extents[:0:-1]:
            strides.insert(0, builder.mul(strides[0], extent))
        populate_array(array, _unpack(builder, args[0])[0], extents, strides, item, meminfo=None)
        return array_value(array)

    return kind(span, shape), emit


@intrinsic
def as_matrix(_: TypingContext, span: Any, width: Any) -> Any:
    """A one-dimensional span as rows of the given width."""
    kind = Span(span.dtype, 2)

    def emit(
        context: Context, builder: ir.IRBuilder, signature: Signature, args: Values
    ) -> ir.Value:
        data, length, _ = _unpack(builder, args[0])
        return _pack(context, builder, kind, data, builder.sdiv(length, args[1]), args[1])

    return kind(span, types.int64), emit


@intrinsic
def as_flat(_: TypingContext, matrix: Any) -> Any:
    """A matrix's rows end to end."""
    kind = Span(matrix.dtype)

    def emit(
        context: Context, builder: ir.IRBuilder, signature: Signature, args: Values
    ) -> ir.Value:
        data, length, width = _unpack(builder, args[0])
        return _pack(context, builder, kind, data, builder.mul(length, width), INDEX(1))

    return kind(matrix), emit
