"""Calls between separately compiled functions, by address.

Numba links a callee into its caller and optimises both again. A call by address does not, so the
kernels compile once for all metrics, and a new metric compiles only its own few loops.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from .lanes import pick
from .spans import INDEX


def _call(context: Any, builder: Any, target: Any, kinds: Any, args: Any) -> Any:
    function = context.call_conv.get_function_type(types.int64, kinds)
    callee = builder.inttoptr(target, function.as_pointer())
    return context.call_conv.call_function(builder, callee, types.int64, kinds, args)


def _call_or_raise(context: Any, builder: Any, target: Any, kinds: Any, args: Any) -> Any:
    status, result = _call(context, builder, target, kinds, args)
    with builder.if_then(status.is_error, likely=False):
        context.call_conv.return_status_propagate(builder, status)
    return result


@intrinsic
def call(_: Any, target: Any, arguments: Any) -> Any:
    """Call the compiled function at an address. The types must be exactly those it declares."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        values = cgutils.unpack_tuple(builder, args[1])
        return _call_or_raise(context, builder, args[0], tuple(arguments), values)

    return types.int64(types.int64, arguments), emit


# The threads of one launch share a frame: the arguments of `fan_out` from `threads` on, a cursor
# for each thread's share of the tasks, and then these.
_TOTAL, _FAILED, _EXCEPTION = range(5, 8)
_LINE = 16  # cursors lie this many integers apart, so that no two share a cache line
_SHARES = 4  # the most shares of the tasks that one thread looks at


def _define_thread(context: Any, module: Any, frame_type: Any, job: Any) -> Any:
    """Define what one thread does: its own share of the tasks, and then what others have left.

    A thread so meets the same rows in each launch, and finds them in its own cache.
    """
    convention, pair = context.call_conv, (types.int64, types.int64)
    kind = convention.get_function_type(types.int64, pair)
    function = ir.Function(module, kind, module.get_unique_name("take_tasks"))
    function.linkage = "internal"
    builder = ir.IRBuilder(function.append_basic_block("entry"))
    frame, thread = convention.get_arguments(function)
    frame = builder.inttoptr(frame, frame_type.as_pointer())
    field = [cgutils.gep_inbounds(builder, frame, 0, at) for at in range(len(frame_type))]
    threads, worker, tasks, arguments, cursors = map(builder.load, field[:_TOTAL])
    total = cgutils.alloca_once_value(builder, INDEX(0))
    with cgutils.for_range(builder, pick(builder, "<", threads, INDEX(_SHARES))) as turn:
        share = builder.urem(builder.add(thread, turn.index), threads)
        first, stop = (
            builder.udiv(builder.mul(tasks, builder.add(share, INDEX(end))), threads)
            for end in (0, 1)
        )
        cursor = builder.gep(cursors, [builder.mul(share, INDEX(_LINE))])
        take, work, done = (function.append_basic_block() for _ in range(3))
        builder.branch(take)

        builder.position_at_end(take)
        task = builder.add(first, builder.atomic_rmw("add", cursor, INDEX(1), "monotonic"))
        builder.cbranch(builder.icmp_signed("<", task, stop), work, done)

        builder.position_at_end(work)
        values = [task, thread, *cgutils.unpack_tuple(builder, arguments)]
        status, result = _call(context, builder, worker, (*pair, *job), values)
        with builder.if_then(status.is_error, likely=False):
            builder.store(status.code, field[_FAILED])
            builder.store(status.excinfoptr, field[_EXCEPTION])
            convention.return_value(builder, INDEX(0))
        builder.store(builder.add(builder.load(total), result), total)
        builder.branch(take)

        builder.position_at_end(done)
    builder.atomic_rmw("add", field[_TOTAL], builder.load(total), "monotonic")
    convention.return_value(builder, INDEX(0))
    return function


@intrinsic
def fan_out(_: Any, launcher: Any, threads: Any, worker: Any, tasks: Any, job: Any) -> Any:
    """Run `worker(task, thread, *job)` for every task, and sum the integers that it returns.

    With several threads, `launcher(function, frame, threads)` must call `function(frame, thread)`
    once on each. An exception in a task is raised here, after all threads have finished.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        convention = context.call_conv
        exception = convention.get_function_type(types.int64, ()).args[1].pointee
        cursors = builder.alloca(INDEX, builder.mul(args[1], INDEX(_LINE)))
        cgutils.memset(builder, cursors, builder.mul(args[1], INDEX(8 * _LINE)), 0)
        start = [*args[1:], cursors, INDEX(0), ir.IntType(32)(0), exception(None)]
        contents = cgutils.make_anonymous_struct(builder, start)
        frame = cgutils.alloca_once_value(builder, contents)
        function = _define_thread(context, builder.module, contents.type, job)
        code, shared = builder.ptrtoint(function, INDEX), builder.ptrtoint(frame, INDEX)
        with builder.if_else(builder.icmp_signed(">", args[1], INDEX(1))) as (several, one):
            with several:
                _call_or_raise(
                    context, builder, args[0], (types.int64,) * 3, [code, shared, args[1]]
                )
            with one:
                _call_or_raise(context, builder, code, (types.int64,) * 2, [shared, INDEX(0)])
        outcome = cgutils.unpack_tuple(builder, builder.load(frame), len(start))
        status = convention._get_return_status(builder, outcome[_FAILED], outcome[_EXCEPTION])
        with builder.if_then(status.is_error, likely=False):
            convention.return_status_propagate(builder, status)
        return outcome[_TOTAL]

    return types.int64(types.int64, types.int64, types.int64, types.int64, job), emit
