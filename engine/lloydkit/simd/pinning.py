"""Builds values of this process, arrays and addresses among them, into compiled code."""

from typing import Any, Protocol

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from .internals import POINTER, Context, Signature, TypingContext, Values, cgutils, process_address
from .spans import INDEX, Span

_kept: list[Any] = []  # compiled code is never unloaded, so nor may what it points at be


class Pinned(Protocol):
    """Pickle must make it anew, as its addresses mean nothing in another process."""

    kind: Any  # its Numba type, of spans, numbers and tuples
    value: Any


def _constant(context: Context, builder: ir.IRBuilder, kind: Any, value: Any) -> Any:
    if isinstance(kind, types.BaseTuple):
        parts = [_constant(context, builder, *part) for part in zip(kind, value, strict=True)]
        return context.make_tuple(builder, kind, parts)
    if not isinstance(kind, Span):
        return context.get_constant(kind, value)
    data = builder.inttoptr(
        builder.ptrtoint(process_address(context, builder, value.ctypes.data), INDEX), POINTER
    )
    sizes = map(INDEX, (*value.shape, 1)[:2])
    return cgutils.make_anonymous_struct(builder, [data, *sizes], context.get_value_type(kind))


def reader_of(pinned: Pinned) -> Any:
    """Make a function of no arguments that gives the value inside compiled code."""

    @intrinsic
    def read(_: TypingContext) -> Any:
        def emit(
            context: Context, builder: ir.IRBuilder, signature: Signature, args: Values
        ) -> ir.Value:
            _kept.append(pinned)
            return _constant(context, builder, pinned.kind, pinned.value)

        return pinned.kind(), emit

    return read
