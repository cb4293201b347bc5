"""Scratch from the C library, for a size that is not known while compiling."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from .internals import POINTER, Context, Signature, TypingContext, Values, cgutils, raise_error
from .spans import INDEX, Span

_LINE = 64


def _call_c(builder: ir.IRBuilder, name: str, result: Any, argument: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), [argument])


def allocate_block(builder: ir.IRBuilder, size: Any) -> tuple[Any, Any]:
    """A block, which may be null, and its data: on a cache line, with room for notes before it."""
    block = _call_c(builder, "malloc", POINTER, builder.add(size, INDEX(2 * _LINE)))
    skip = builder.and_(builder.neg(builder.ptrtoint(block, INDEX)), INDEX(_LINE - 1))
    return block, builder.gep(block, [builder.add(skip, INDEX(_LINE))], source_etype=ir.IntType(8))


def free_block(builder: ir.IRBuilder, block: Any) -> None:
    _call_c(builder, "free", ir.VoidType(), block)


@intrinsic
def heap(_: TypingContext, dtype: Any, length: Any) -> Any:
    """An uninitialised span, which the caller must `release`."""
    kind = Span(dtype.instance_type)

    def emit(
        context: Context, builder: ir.IRBuilder, signature: Signature, args: Values
    ) -> ir.Value:
        block, data = allocate_block(builder, builder.mul(args[1], INDEX(kind.dtype.bitwidth // 8)))
        with builder.if_then(builder.icmp_unsigned("==", block, POINTER(None)), likely=False):
            raise_error(context, builder, MemoryError, "no memory for a kernel's scratch")
        builder.store(block, builder.gep(data, [INDEX(-1)], source_etype=POINTER))
        return cgutils.make_anonymous_struct(builder, [data, args[1], INDEX(1)])

    return kind(dtype, types.int64), emit


@intrinsic
def release(_: TypingContext, span: Any) -> Any:
    def emit(
        context: Context, builder: ir.IRBuilder, signature: Signature, args: Values
    ) -> ir.Value:
        note = builder.gep(builder.extract_value(args[0], 0), [INDEX(-1)], source_etype=POINTER)
        free_block(builder, builder.load(note, typ=POINTER))
        return context.get_dummy_value()

    return types.void(span), emit
