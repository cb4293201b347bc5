"""Byte arithmetic, which does four multiplications in the place of one in float32."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from .cpu import HAS_VNNI, VECTOR_BYTES
from .internals import Context, Signature, TypingContext, Values
from .lanes import LANE, Lanes, broadcast, call_llvm, shuffle
from .memory import write


def _dot(builder: ir.IRBuilder, sums: Any, unsigned: Any, signed: Any) -> Any:
    count = sums.type.count
    if count > (VECTOR_BYTES // 4 if HAS_VNNI else 8):
        low, high = (
            _dot(builder, *(shuffle(builder, v, v, half) for v in (sums, unsigned, signed)))
            for half in (list(range(count // 2)), list(range(count // 2, count)))
        )
        return shuffle(builder, low, high, list(range(count)))
    if HAS_VNNI:
        # Newer LLVM takes bytes here, and upgrades this older form itself.
        name = f"x86.avx512.vpdpbusd.{32 * count}"
        return call_llvm(builder, name, sums.type, [sums, unsigned, signed])
    octets, shorts = ir.VectorType(ir.IntType(8), 32), ir.VectorType(ir.IntType(16), 16)
    factors = [builder.bitcast(v, octets) for v in (unsigned, signed)]
    pairs = call_llvm(builder, "x86.avx2.pmadd.ub.sw", shorts, factors)
    quads = call_llvm(builder, "x86.avx2.pmadd.wd", sums.type, [pairs, shorts([1] * 16)])
    return builder.add(sums, quads)


@intrinsic
def add_byte_products(
    _: TypingContext, sums: Any, unsigned: Any, signed: Any, table: Any, at: Any
) -> Any:
    """To each lane, add the dot product of its four unsigned bytes with four signed bytes.

    It has the signature of a metric's `accumulate`, whose last two arguments it ignores.
    """

    def emit(
        context: Context, builder: ir.IRBuilder, signature: Signature, args: Values
    ) -> ir.Value:
        return _dot(builder, args[0], args[1], broadcast(builder, args[2], sums.width))

    return sums(sums, unsigned, signed, table, at), emit


# Added to a small float32, this rounds it to a whole number and leaves that in the low bits.
ROUNDER = 1.5 * 2**23


@intrinsic
def store_low_bytes(_: TypingContext, span: Any, offset: Any, value: Any) -> Any:
    """Store the lowest byte of each float32 lane's bit pattern."""

    def emit(
        context: Context, builder: ir.IRBuilder, signature: Signature, args: Values
    ) -> ir.Value:
        words = builder.bitcast(args[2], ir.VectorType(LANE, value.width))
        octets = builder.trunc(words, ir.VectorType(ir.IntType(8), value.width))
        return write(context, builder, args[0], args[1], octets)

    return types.void(span, types.int64, value), emit


@intrinsic
def scrambled(_: TypingContext, words: Any) -> Any:
    """A one-to-one map of int32 lanes, in which each bit comes to affect many others."""

    def emit(
        context: Context, builder: ir.IRBuilder, signature: Signature, args: Values
    ) -> ir.Value:
        kind = args[0].type
        product = builder.mul(args[0], kind([0x2545F491] * kind.count))
        return builder.xor(product, builder.lshr(product, kind([15] * kind.count)))

    return words(words), emit


@intrinsic
def from_halves(_: TypingContext, halves: Lanes) -> Any:
    """float32 lanes from the bits of float16, which Numba lacks and not every CPU can convert."""

    def emit(
        context: Context, builder: ir.IRBuilder, signature: Signature, args: Values
    ) -> ir.Value:
        words, floats = (ir.VectorType(kind, halves.width) for kind in (LANE, ir.FloatType()))

        def each(value: int) -> ir.Constant:
            return words([value] * halves.width)

        def with_bias(added: int) -> ir.Value:
            return builder.bitcast(builder.add(size, each(added << 23)), floats)

        bits = builder.zext(args[0], words)
        size = builder.shl(builder.and_(bits, each(0x7FFF)), each(13))
        is_subnormal = builder.icmp_unsigned("<", size, each(1 << 23))
        is_finite = builder.icmp_unsigned("<", size, each(31 << 23))
        # A subnormal number is given a leading 1, whose value is then taken away.
        subnormal = builder.fsub(with_bias(113), floats([2.0**-14] * halves.width))
        value = builder.select(is_finite, with_bias(127 - 15), with_bias(255 - 31))
        value = builder.bitcast(builder.select(is_subnormal, subnormal, value), words)
        sign = builder.shl(builder.and_(bits, each(0x8000)), each(16))
        return builder.bitcast(builder.or_(value, sign), floats)

    return Lanes(types.float32, halves.width)(halves), emit
