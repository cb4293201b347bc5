"""Moving lanes to and from spans. Offsets are flat, and no access leaves the elements it names."""

from functools import partial
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from .cpu import VECTOR_BYTES
from .internals import Context, Signature, TypingContext, Values, cgutils
from .lanes import LANE, Lanes, broadcast, call_llvm, pick, shuffle, suffix, width_of
from .spans import INDEX, address, read_one


def _pointer(
    context: Context, builder: ir.IRBuilder, span: Any, offset: Any, count: Any, vector: Any
) -> Any:
    count = pick(builder, "<", count, INDEX(vector.count))
    return address(context, builder, span, vector.element, offset, count)


def _first_lanes(builder: ir.IRBuilder, count: Any, width: int) -> Any:
    count = builder.trunc(pick(builder, "<", count, INDEX(width)), LANE)
    lanes = ir.VectorType(LANE, width)(list(range(width)))
    return builder.icmp_signed("<", lanes, broadcast(builder, count, width))


def read(
    context: Context, builder: ir.IRBuilder, span: Any, offset: Any, vector: Any, count: Any = None
) -> Any:
    """Load a vector; with a count, only that many lanes, and zeros after them."""
    if count is None:
        whole = INDEX(vector.count)
        pointer = _pointer(context, builder, span, offset, whole, vector)
        return builder.load(pointer, align=1, typ=vector)
    pointer = _pointer(context, builder, span, offset, count, vector)
    args = pointer, LANE(1), _first_lanes(builder, count, vector.count), vector(None)
    return call_llvm(builder, f"masked.load.{suffix(vector)}.p0", vector, args)


def write(
    context: Context, builder: ir.IRBuilder, span: Any, offset: Any, value: Any, count: Any = None
) -> Any:
    """Store a vector; with a count, only that many lanes."""
    vector = value.type
    if count is None:
        whole = INDEX(vector.count)
        builder.store(value, _pointer(context, builder, span, offset, whole, vector), align=1)
    else:
        pointer = _pointer(context, builder, span, offset, count, vector)
        args = value, pointer, LANE(1), _first_lanes(builder, count, vector.count)
        call_llvm(builder, f"masked.store.{suffix(vector)}.p0", ir.VoidType(), args)
    return context.get_dummy_value()


def _whole_or_masked(
    builder: ir.IRBuilder, count: Any, width: int, access: Any, rest: Any = None
) -> Any:
    """Masked accesses are slow on many CPUs, so use them only where `count` is short of `width`."""
    results = []
    with builder.if_else(builder.icmp_signed(">=", count, INDEX(width)), likely=True) as branches:
        for branch, limit in zip(branches, (None, rest or count), strict=True):
            with branch:
                results.append((access(limit), builder.block))
    merged = builder.phi(results[0][0].type)
    for value, block in results:
        merged.add_incoming(value, block)
    return merged


def _rest(builder: ir.IRBuilder, span: Any, offset: Any) -> Any:
    return builder.sub(builder.extract_value(span, 1), offset)


@intrinsic(prefer_literal=True)
def load(_: TypingContext, span: Any, offset: Any, width: Any) -> Any:
    lanes = Lanes(span.dtype, width_of(width))

    def emit(
        context: Context, builder: ir.IRBuilder, signature: Signature, args: Values
    ) -> ir.Value:
        return read(context, builder, args[0], args[1], context.get_value_type(lanes))

    return lanes(span, types.int64, width), emit


@intrinsic(prefer_literal=True)
def load_clipped(_: TypingContext, span: Any, offset: Any, width: Any) -> Any:
    """Like `load`, with zeros in the lanes past the end of a one-dimensional span."""
    lanes = Lanes(span.dtype, width_of(width))

    def emit(
        context: Context, builder: ir.IRBuilder, signature: Signature, args: Values
    ) -> ir.Value:
        vector = context.get_value_type(lanes)
        access = partial(read, context, builder, args[0], args[1], vector)
        return _whole_or_masked(builder, _rest(builder, *args[:2]), lanes.width, access)

    return lanes(span, types.int64, width), emit


@intrinsic
def store(_: TypingContext, span: Any, offset: Any, value: Any) -> Any:
    def emit(
        context: Context, builder: ir.IRBuilder, signature: Signature, args: Values
    ) -> ir.Value:
        return write(context, builder, *args)

    return types.void(span, types.int64, Lanes(span.dtype, value.width)), emit


@intrinsic
def store_clipped(_: TypingContext, span: Any, offset: Any, value: Any) -> Any:
    """Like `store`, dropping the lanes past the end of a one-dimensional span."""

    def emit(
        context: Context, builder: ir.IRBuilder, signature: Signature, args: Values
    ) -> ir.Value:
        access = partial(write, context, builder, *args)
        return _whole_or_masked(builder, _rest(builder, *args[:2]), value.width, access)

    return types.void(span, types.int64, Lanes(span.dtype, value.width)), emit


@intrinsic
def gather(_: TypingContext, span: Any, indices: Any) -> Any:
    lanes = Lanes(span.dtype, indices.width)

    def emit(
        context: Context, builder: ir.IRBuilder, signature: Signature, args: Values
    ) -> ir.Value:
        result = context.get_value_type(lanes)(None)
        for lane in map(LANE, range(lanes.width)):
            index = builder.zext(builder.extract_element(args[1], lane), INDEX)
            value = read_one(context, builder, args[0], result.type.element, index)
            result = builder.insert_element(result, value, lane)
        return result

    return lanes(span, indices), emit


def _transposed(builder: ir.IRBuilder, vectors: list[Any]) -> list[Any]:
    """Transpose each square that the vectors hold side by side, by swapping ever smaller blocks."""
    block, width = len(vectors), vectors[0].type.count
    while (block := block // 2) > 0:
        low = [width + i - block if i & block else i for i in range(width)]
        high = [width + i if i & block else i + block for i in range(width)]
        vectors = [
            shuffle(builder, vectors[i & ~block], vectors[i | block], high if i & block else low)
            for i in range(len(vectors))
        ]
    return vectors


def _joined(builder: ir.IRBuilder, vectors: list[Any]) -> Any:
    if (half := len(vectors) // 2) == 0:
        return vectors[0]
    low, high = _joined(builder, vectors[:half]), _joined(builder, vectors[half:])
    return shuffle(builder, low, high, list(range(2 * low.type.count)))


@intrinsic(prefer_literal=True)
def transpose(
    _: TypingContext,
    matrix: Any,
    rows: Any,
    column: Any,
    out: Any,
    stride: Any,
    lanes: Any,
    columns: Any,
) -> Any:
    """Copy some `columns` of as many listed rows as `lanes`, so that each becomes one vector.

    Column `column + j` lands at `out[j * stride]`. Those past the matrix's last hold any value.
    """

    def emit(
        context: Context, builder: ir.IRBuilder, signature: Signature, args: Values
    ) -> ir.Value:
        source, listed, first, target, step = args[:5]
        size = min(columns.literal_value, lanes.literal_value)
        vector = context.get_value_type(Lanes(matrix.dtype, size))
        _, length, width = cgutils.unpack_tuple(builder, source, 3)
        numbers = read(context, builder, listed, INDEX(0), ir.VectorType(LANE, lanes.literal_value))
        name = f"vector.reduce.umax.{suffix(numbers.type)}"
        below = builder.sub(length, builder.zext(call_llvm(builder, name, LANE, [numbers]), INDEX))
        room = builder.sub(builder.mul(below, width), first)

        def copy(count: Any) -> Any:
            pieces = []
            for lane in range(lanes.literal_value):
                row = read_one(context, builder, listed, LANE, INDEX(lane))
                offset = builder.add(builder.mul(builder.zext(row, INDEX), width), first)
                pieces.append(read(context, builder, source, offset, vector, count))
            vectors = [_joined(builder, pieces[i::size]) for i in range(size)]
            for j, value in enumerate(_transposed(builder, vectors)):
                write(context, builder, target, builder.mul(step, INDEX(j)), value)
            return context.get_dummy_value()

        return _whole_or_masked(builder, room, size, copy, builder.sub(width, first))

    return types.void(matrix, rows, types.int64, out, types.int64, lanes, columns), emit


@intrinsic(prefer_literal=True)
def load_rows(
    _: TypingContext, matrix: Any, rows: Any, column: Any, width: Any, clipped: Any
) -> Any:
    """The same columns of several rows, end to end; if `clipped`, with zeros past the last."""
    piece = Lanes(matrix.dtype, width_of(width))

    def emit(
        context: Context, builder: ir.IRBuilder, signature: Signature, args: Values
    ) -> ir.Value:
        source, first, vector = args[0], args[2], context.get_value_type(piece)
        stride = builder.extract_value(source, 2)
        count, pieces = builder.sub(stride, first) if clipped.literal_value else None, []
        for lane in map(LANE, range(rows.width)):
            row = builder.zext(builder.extract_element(args[1], lane), INDEX)
            offset = builder.add(builder.mul(row, stride), first)
            pieces.append(read(context, builder, source, offset, vector, count))
        return _joined(builder, pieces)

    joined = Lanes(matrix.dtype, piece.width * rows.width)
    return joined(matrix, rows, types.int64, width, clipped), emit


_SET_BITS = bytearray(
    position
    for byte in range(256)
    for position in ([bit for bit in range(8) if byte >> bit & 1] + [0] * 8)[:8]
)


@intrinsic
def append_lanes(_: TypingContext, out: Any, count: Any, first: Any, mask: Any) -> Any:
    """Append `first + i` for each set lane i to a list of `count` int32; return the new count.

    It may write up to eight elements past that count.
    """

    def emit(
        context: Context, builder: ir.IRBuilder, signature: Signature, args: Values
    ) -> ir.Value:
        target, filled, start, lanes = args
        byte, eight = ir.IntType(8), ir.VectorType(ir.IntType(8), 8)
        contents = cgutils.make_bytearray(_SET_BITS)
        table = context.insert_unique_const(builder.module, ".set_bits", contents)
        packed = builder.zext(builder.bitcast(lanes, ir.IntType(mask.width)), INDEX)
        for shift in range(0, mask.width, 8):
            index = builder.zext(builder.trunc(builder.lshr(packed, INDEX(shift)), byte), INDEX)
            entry = builder.gep(table, [index], source_etype=eight)
            positions = builder.load(entry, align=1, typ=eight)
            base = broadcast(builder, builder.trunc(builder.add(start, INDEX(shift)), LANE), 8)
            numbers = builder.add(builder.zext(positions, base.type), base)
            write(context, builder, target, filled, numbers)
            filled = builder.add(filled, builder.ctpop(index))
        return filled

    return types.int64(out, types.int64, types.int64, mask), emit


@intrinsic
def append_where(_: TypingContext, out: Any, count: Any, values: Any, mask: Any) -> Any:
    """Append the values of the set lanes to a list of `count`; return the new count.

    It may write up to a whole vector from the old count on.
    """

    def emit(
        context: Context, builder: ir.IRBuilder, signature: Signature, args: Values
    ) -> ir.Value:
        target, filled, lanes, tests = args
        # Only AVX-512 has an instruction for it, and LLVM gets it wrong for more than one register.
        size = 512 // out.dtype.bitwidth if VECTOR_BYTES == 64 else 1
        for first in range(0, mask.width, size):
            places = list(range(first, first + size))
            part, is_set = (shuffle(builder, whole, whole, places) for whole in (lanes, tests))
            if size > 1:
                name = f"experimental.vector.compress.{suffix(part.type)}"
                part = call_llvm(builder, name, part.type, [part, is_set, part.type(None)])
            write(context, builder, target, filled, part)
            set_bits = builder.zext(builder.bitcast(is_set, ir.IntType(size)), INDEX)
            filled = builder.add(filled, builder.ctpop(set_bits))
        return filled

    return types.int64(out, types.int64, Lanes(out.dtype, values.width), mask), emit


@intrinsic
def prefetch(_: TypingContext, span: Any, offset: Any) -> Any:
    """Ask for a cache line. It is a hint that never faults, so the offset is not checked."""

    def emit(
        context: Context, builder: ir.IRBuilder, signature: Signature, args: Values
    ) -> ir.Value:
        data, element = builder.extract_value(args[0], 0), context.get_value_type(span.dtype)
        pointer = builder.gep(data, [args[1]], source_etype=element)
        call_llvm(builder, "prefetch.p0", ir.VoidType(), [pointer, LANE(0), LANE(3), LANE(1)])
        return context.get_dummy_value()

    return types.void(span, types.int64), emit
