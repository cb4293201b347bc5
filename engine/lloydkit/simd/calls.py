"""Calls between separately compiled functions, by address.

Numba links a callee into its caller and optimises both again. A call by address does not, so the
kernels compile once for all metrics, and a new metric compiles only its own few loops.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from .internals import (
    POINTER,
    Callee,
    Context,
    Signature,
    TypingContext,
    Values,
    call_address,
    cgutils,
    define_function,
    raise_if_failed,
    return_value,
    status_of,
)
from .lanes import LANE, call_llvm, pick
from .spans import INDEX


def _call_or_raise(
    context: Context, builder: ir.IRBuilder, target: Any, kinds: Any, args: Any
) -> Any:
    status, result = call_address(context, builder, target, kinds, args)
    raise_if_failed(context, builder, status)
    return result


@intrinsic
def call(_: TypingContext, target: Any, arguments: Any) -> Any:
    """Call the compiled function at an address. The types must be exactly those it declares."""

    def emit(
        context: Context, builder: ir.IRBuilder, signature: Signature, args: Values
    ) -> ir.Value:
        values = cgutils.unpack_tuple(builder, args[1])
        return _call_or_raise(context, builder, args[0], tuple(arguments), values)

    return types.int64(types.int64, arguments), emit


# The threads of one launch share a frame: the arguments of `fan_out` from `threads` on, a cursor
# for each thread's share of the tasks, and then these.
_TOTAL, _BUSY, _FAILED, _EXCEPTION = range(5, 9)
_LINE = 16  # cursors lie this many integers apart, so that no two share a cache line
_SHARES = 4  # the most shares of the tasks that one thread looks at


def _ticks(builder: ir.IRBuilder) -> Any:
    """The CPU's own clock. Its rate is unknown, so only ratios of its intervals are used."""
    return call_llvm(builder, "readcyclecounter", INDEX, [])


def _define_thread(context: Context, module: ir.Module, frame_type: Any, job: Any) -> Any:
    """Define what one thread does: its own share of the tasks, and then what others have left.

    A thread so meets the same rows in each launch, and finds them in its own cache.
    """
    pair = types.int64, types.int64
    function, (frame, thread) = define_function(context, module, "take_tasks", pair)
    builder = ir.IRBuilder(function.append_basic_block("entry"))
    began, frame = _ticks(builder), builder.inttoptr(frame, POINTER)
    field = [
        builder.gep(frame, [LANE(0), LANE(at)], source_etype=frame_type)
        for at in range(len(frame_type))
    ]
    threads, worker, tasks, arguments, cursors = (
        builder.load(field[at], typ=frame_type.elements[at]) for at in range(_TOTAL)
    )
    total = cgutils.alloca_once_value(builder, INDEX(0))
    with cgutils.for_range(builder, pick(builder, "<", threads, INDEX(_SHARES))) as turn:
        share = builder.urem(builder.add(thread, turn.index), threads)
        first, stop = (
            builder.udiv(builder.mul(tasks, builder.add(share, INDEX(end))), threads)
            for end in (0, 1)
        )
        cursor = builder.gep(cursors, [builder.mul(share, INDEX(_LINE))], source_etype=INDEX)
        take, work, done = (function.append_basic_block() for _ in range(3))
        builder.branch(take)

        builder.position_at_end(take)
        task = builder.add(first, builder.atomic_rmw("add", cursor, INDEX(1), "monotonic"))
        builder.cbranch(builder.icmp_signed("<", task, stop), work, done)

        builder.position_at_end(work)
        values = [task, thread, *cgutils.unpack_tuple(builder, arguments)]
        status, result = call_address(context, builder, worker, (*pair, *job), values)
        with builder.if_then(status.is_error, likely=False):
            builder.store(status.code, field[_FAILED])
            builder.store(status.excinfoptr, field[_EXCEPTION])
            return_value(context, builder, INDEX(0))
        builder.store(builder.add(builder.load(total), result), total)
        builder.branch(take)

        builder.position_at_end(done)
    builder.atomic_rmw("add", field[_TOTAL], builder.load(total), "monotonic")
    builder.atomic_rmw("add", field[_BUSY], builder.sub(_ticks(builder), began), "monotonic")
    return_value(context, builder, INDEX(0))
    return function


@intrinsic
def fan_out(
    _: TypingContext, launcher: Any, timing: Any, threads: Any, worker: Any, tasks: Any, job: Any
) -> Any:
    """Run `worker(task, thread, *job)` for every task, and sum the integers that it returns.

    With several threads, `launcher(function, frame, threads)` must call `function(frame, thread)`
    once on each. The two integers at the address `timing` then get the ticks that all threads spent
    on tasks, and those that the launch took. An exception in a task is raised here, after all
    threads have finished.
    """

    def emit(
        context: Context, builder: ir.IRBuilder, signature: Signature, args: Values
    ) -> ir.Value:
        launch, report, count = args[:3]
        cursors = builder.alloca(INDEX, builder.mul(count, INDEX(_LINE)))
        cgutils.memset(builder, cursors, builder.mul(count, INDEX(8 * _LINE)), 0)
        start = [*args[2:], cursors, INDEX(0), INDEX(0), LANE(0), POINTER(None)]
        contents = cgutils.make_anonymous_struct(builder, start)
        frame = cgutils.alloca_once_value(builder, contents)
        function = _define_thread(context, builder.module, contents.type, job)
        code, shared = builder.ptrtoint(function, INDEX), builder.ptrtoint(frame, INDEX)
        with builder.if_else(builder.icmp_signed(">", count, INDEX(1))) as (several, one):
            with several:
                began = _ticks(builder)
                _call_or_raise(context, builder, launch, (types.int64,) * 3, [code, shared, count])
                busy = builder.extract_value(builder.load(frame), _BUSY)
                both = cgutils.pack_array(builder, [busy, builder.sub(_ticks(builder), began)])
                builder.store(both, builder.inttoptr(report, POINTER))
            with one:
                _call_or_raise(context, builder, code, (types.int64,) * 2, [shared, INDEX(0)])
        outcome = cgutils.unpack_tuple(builder, builder.load(frame), len(start))
        status = status_of(context, builder, outcome[_FAILED], outcome[_EXCEPTION])
        raise_if_failed(context, builder, status)
        return outcome[_TOTAL]

    return types.int64(*[types.int64] * 5, job), emit


@intrinsic
def call_back(_: TypingContext, target: Any, first: Any, second: Any) -> Any:
    """Call a C function that takes the data of two spans, and returns a double."""

    def emit(
        context: Context, builder: ir.IRBuilder, signature: Signature, args: Values
    ) -> ir.Value:
        kind = ir.FunctionType(ir.DoubleType(), [POINTER, POINTER])
        data = [builder.extract_value(span, 0) for span in args[1:]]
        return builder.call(Callee(builder.inttoptr(args[0], POINTER), kind), data)

    return types.float64(types.int64, first, second), emit
