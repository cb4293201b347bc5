"""Threads that last for one launch, for when Numba's own pool is not safe to enter."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from .internals import POINTER, Context, Signature, TypingContext, Values, call_address, cgutils
from .lanes import LANE
from .spans import INDEX

# What each thread is told, and then what `pthread_create` tells of it.
_FUNCTION, _FRAME, _NUMBER, _HANDLE, _HAS_STARTED = range(5)
_FIELDS = 5


def _field(builder: ir.IRBuilder, records: Any, thread: Any, place: int) -> Any:
    at = builder.add(builder.mul(thread, INDEX(_FIELDS)), INDEX(place))
    return builder.gep(records, [at], source_etype=INDEX)


def _define_start(context: Context, module: ir.Module) -> Any:
    """The C function that a new thread runs, given its record."""
    start = ir.Function(module, ir.FunctionType(POINTER, [POINTER]), "start_thread")
    start.linkage = "internal"
    builder = ir.IRBuilder(start.append_basic_block())
    function, frame, number = (
        builder.load(_field(builder, start.args[0], INDEX(0), place), typ=INDEX)
        for place in (_FUNCTION, _FRAME, _NUMBER)
    )
    call_address(context, builder, function, (types.int64,) * 2, [frame, number])
    builder.ret(POINTER(None))
    return start


def _call_libc(builder: ir.IRBuilder, name: str, *args: Any) -> Any:
    kind = ir.FunctionType(LANE, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args)


@intrinsic
def in_new_threads(_: TypingContext, function: Any, frame: Any, count: Any) -> Any:
    """Call `function(frame, thread)`, which must not raise, on so many threads. Wait for all.

    The caller is thread 0, and also stands in for any that the system would not start.
    """

    def emit(
        context: Context, builder: ir.IRBuilder, signature: Signature, args: Values
    ) -> ir.Value:
        start, null = _define_start(context, builder.module), POINTER(None)
        records = builder.alloca(INDEX, builder.mul(args[2], INDEX(_FIELDS)))
        with cgutils.for_range(builder, args[2]) as loop:
            own = [_field(builder, records, loop.index, place) for place in range(_FIELDS)]
            for field, value in zip(own, [*args[:2], loop.index, INDEX(0), INDEX(0)], strict=True):
                builder.store(value, field)
            with builder.if_then(builder.icmp_signed(">", loop.index, INDEX(0))):
                entry = builder.bitcast(start, POINTER)
                error = _call_libc(builder, "pthread_create", own[_HANDLE], null, entry, own[0])
                has_started = builder.icmp_signed("==", error, LANE(0))
                builder.store(builder.zext(has_started, INDEX), own[_HAS_STARTED])
        with cgutils.for_range(builder, args[2]) as loop:
            own = [_field(builder, records, loop.index, place) for place in range(_FIELDS)]
            has_started = builder.trunc(builder.load(own[_HAS_STARTED], typ=INDEX), ir.IntType(1))
            with builder.if_else(has_started) as (started, not_started):
                with started:
                    _call_libc(builder, "pthread_join", builder.load(own[_HANDLE], typ=INDEX), null)
                with not_started:
                    builder.call(start, [own[0]])
        return INDEX(0)

    return types.int64(types.int64, types.int64, types.int64), emit
