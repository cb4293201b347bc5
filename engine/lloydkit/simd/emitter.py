"""The instructions for a function that runs on many rows at once, one in each lane."""

import dataclasses
import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from .allocation import allocate_block, free_block
from .internals import POINTER, Context, Signature, TypingContext, Values, cgutils
from .lanes import LANE, broadcast, pick, resize
from .programs import Program, evaluate
from .spans import INDEX
from .values import WIDTH, Kind, Number, Status, Storage

MOST_SCRATCH = 1 << 24  # bytes that one call may allocate, in all its lanes together

_BIT = ir.IntType(1)
_ELEMENTS = {"bool": _BIT, "float32": ir.FloatType()}  # all else is float64 in a vector
_SPAN = ir.LiteralStructType([POINTER, INDEX, INDEX])


@functools.cache
def _type_of(kind: Kind, varies: bool) -> Any:
    """Floats and truths are always vectors, of one lane if they are the same for all rows."""
    if kind == "pointer" or (kind == "int" and not varies):
        return POINTER if kind == "pointer" else INDEX
    return ir.VectorType(_ELEMENTS.get(kind, ir.DoubleType()), WIDTH if varies else 1)


def _filled(kind: Any, value: float) -> Any:
    if not isinstance(kind, ir.VectorType):
        return kind(int(value))
    return kind([kind.element(int(value) if kind.element == _BIT else float(value))] * kind.count)


def _floor_division(builder: ir.IRBuilder, a: Any, b: Any) -> Any:
    """Python's, but 0 for a division by zero, as NumPy's is."""
    is_zero = builder.icmp_signed("==", b, INDEX(0))
    a, b = builder.select(is_zero, INDEX(0), a), builder.select(is_zero, INDEX(1), b)
    rest = builder.srem(a, b)
    is_opposed = builder.icmp_signed("<", builder.xor(rest, b), INDEX(0))
    is_rounded_up = builder.and_(is_opposed, builder.icmp_signed("!=", rest, INDEX(0)))
    return builder.sub(builder.sdiv(a, b), builder.zext(is_rounded_up, INDEX))


# By the names that Python gives these functions.
WHOLE_OPERATIONS: dict[str, Callable[..., Any]] = {
    **{name: getattr(ir.IRBuilder, name) for name in ("add", "sub", "mul", "neg", "and_", "or_")},
    "floordiv": _floor_division,
    "mod": lambda builder, a, b: builder.sub(a, builder.mul(_floor_division(builder, a, b), b)),
    "min": lambda builder, a, b: pick(builder, "<", a, b),
    "max": lambda builder, a, b: pick(builder, ">", a, b),
    "abs": lambda builder, a: pick(builder, ">", a, builder.neg(a)),
}
COMPARISONS = dict(lt="<", le="<=", gt=">", ge=">=", eq="==", ne="!=")


class Emitter:
    """Writes one function, which takes spans and returns a `Status`."""

    def __init__(self, n_spans: int, module: ir.Module = None) -> None:
        module = module or ir.Module()
        kind = ir.FunctionType(INDEX, [_SPAN] * n_spans)
        self.function = ir.Function(module, kind, module.get_unique_name("in_lanes"))
        self.function.linkage = "internal"
        self._allocas = ir.IRBuilder(self.new_block())  # the first block holds only these
        self._start = self.new_block()
        self._builder = ir.IRBuilder(self._start)
        self._cells: dict[Any, Any] = {}
        self._exit = self.new_block()
        self._status = self._variable(INDEX(Status.DONE))
        self._newest = self._variable(POINTER(None))  # allocation
        self._allocated = self._variable(INDEX(0))

    def _variable(self, first: Any) -> Any:
        cell = self._allocas.alloca(first.type)
        self._builder.store(first, cell)
        return cell

    def span(self, number: int) -> tuple[Number, Number, Number]:
        """That argument's data, length and width."""
        data, *shape = cgutils.unpack_tuple(self._builder, self.function.args[number], 3)
        length, width = (Number("int", code=extent) for extent in shape)
        return Number("pointer", code=data), length, width

    def finish(self) -> None:
        """Free every allocation, however the function ends."""
        builder, free, done = self._builder, self.new_block(), self.new_block()
        self._allocas.branch(self._start)
        self.jump(self._exit)
        self.enter(self._exit)
        newest = builder.load(self._newest)
        builder.cbranch(builder.icmp_unsigned("==", newest, POINTER(None)), done, free)
        self.enter(free)
        builder.store(builder.load(newest, typ=POINTER), self._newest)
        free_block(builder, newest)
        self.jump(self._exit)
        self.enter(done)
        builder.ret(builder.load(self._status))

    # Control.

    def new_block(self) -> Any:
        return self.function.append_basic_block()

    def enter(self, block: Any) -> None:
        self._builder.position_at_end(block)

    def jump(self, block: Any) -> None:
        self._builder.branch(block)

    def branch(self, test: Number, if_any: Any, if_none: Any) -> None:
        lanes = self._builder.bitcast(test.code, ir.IntType(test.code.type.count))
        self._builder.cbranch(
            self._builder.icmp_unsigned("!=", lanes, lanes.type(0)), if_any, if_none
        )

    def _require(self, holds: Any, status: Status) -> None:
        with self._builder.if_then(self._builder.not_(holds), likely=False):
            self._builder.store(INDEX(status), self._status)
            self.jump(self._exit)

    # Numbers.

    def constant(self, value: float, kind: Kind) -> Number:
        known = None if math.isnan(value) else value
        return Number(kind, constant=known, code=_filled(_type_of(kind, False), value))

    def convert(self, number: Number, kind: Kind, varies: bool) -> Number:
        """To a kind that can hold it, or to a truth; or from a whole float to a whole number."""
        builder, code, target = self._builder, number.code, _type_of(kind, varies)
        if number.constant is not None and kind == number.kind and code.type != target:
            code = _filled(target, number.constant)
        elif code.type != target:
            if code.type == INDEX:
                code = broadcast(builder, builder.sitofp(code, ir.DoubleType()), 1)
            element = getattr(target, "element", ir.DoubleType())
            if code.type.element == _BIT and element != _BIT:
                code = builder.uitofp(code, ir.VectorType(element, code.type.count))
            elif code.type.element != _BIT and element == _BIT:
                code = builder.fcmp_unordered("!=", code, _filled(code.type, 0))
            code = resize(builder, code, element)
            if target == INDEX:  # NaN and huge values are clamped, so that checks of bounds hold
                code = pick(builder, ">", code, _filled(code.type, -(2.0**62)))
                code = pick(builder, "<", code, _filled(code.type, 2.0**62))
                code = builder.fptosi(builder.extract_element(code, LANE(0)), INDEX)
            elif code.type.count != target.count:
                code = broadcast(builder, code, WIDTH)
        known = number.constant if kind == number.kind else None
        return Number(kind, varies, known, number.sources, code)

    def run(self, program: Program, operands: Sequence[Number], kind: Kind) -> Number:
        """Evaluate a program, whose parameters are these operands, in a kind of float."""
        varies = any(operand.varies for operand in operands)
        inputs = [self.convert(operand, kind, varies).code for operand in operands]
        code = evaluate(self._builder, program, inputs)
        if code.type.element == _BIT:
            return Number("bool", varies, code=code)
        return Number(kind, varies, code=resize(self._builder, code, inputs[0].type.element))

    def whole(self, name: str, *operands: Number) -> Number:
        """An operation on whole numbers that do not vary."""
        codes = [self.convert(operand, "int", False).code for operand in operands]
        if name in WHOLE_OPERATIONS:
            return Number("int", code=WHOLE_OPERATIONS[name](self._builder, *codes))
        test = self._builder.icmp_signed(COMPARISONS[name], *codes)
        return Number("bool", code=broadcast(self._builder, test, 1))

    def logic(self, name: str, *tests: Number) -> Number:
        """One of "and_", "or_", "xor" and "not_"."""
        varies = any(test.varies for test in tests)
        codes = [self.convert(test, "bool", varies).code for test in tests]
        if name == "not_":
            name, codes = "xor", [*codes, _filled(codes[0].type, 1)]
        return Number("bool", varies, code=getattr(self._builder, name)(*codes))

    # Variables, and the elements of arrays.

    def _cell(self, name: Any, number: Number) -> Any:
        key = name, number.kind, number.varies
        if key not in self._cells:
            self._cells[key] = self._allocas.alloca(_type_of(number.kind, number.varies))
        return self._cells[key]

    def recall(self, name: Any, like: Number) -> Number:
        if like.constant is not None and not like.varies:
            return self.constant(like.constant, like.kind)
        return dataclasses.replace(like, code=self._builder.load(self._cell(name, like)))

    def remember(self, name: Any, number: Number, mask: Number | None = None) -> None:
        """With a mask, the other lanes keep what they had."""
        cell, code = self._cell(name, number), number.code
        if mask is not None:
            code = self._builder.select(mask.code, code, self._builder.load(cell))
        self._builder.store(code, cell)

    def position(self, index: Number, extent: Number) -> Number:
        """The index, counted from the end if it is negative, and checked."""
        builder, code = self._builder, index.code
        is_negative = builder.icmp_signed("<", code, INDEX(0))
        code = builder.select(is_negative, builder.add(code, extent.code), code)
        self._require(builder.icmp_unsigned("<", code, extent.code), Status.OUT_OF_BOUNDS)
        return Number("int", code=code)

    def is_same(self, first: Number, second: Number) -> Number:
        test = self._builder.icmp_unsigned("==", first.code, second.code)
        return Number("bool", code=broadcast(self._builder, test, 1))

    def require(self, test: Number) -> None:
        self._require(self._builder.extract_element(test.code, LANE(0)), Status.OUT_OF_BOUNDS)

    def _address(self, data: Number, offset: Number, storage: Storage) -> tuple[Any, Kind]:
        kind: Kind = "float32" if storage.kind == "float32" else "float64"
        element = _type_of(kind, storage.varies)
        return self._builder.gep(data.code, [offset.code], source_etype=element), kind

    def load(self, data: Number, offset: Number, storage: Storage) -> Number:
        """Whole numbers and truths lie in memory as float64."""
        address, kind = self._address(data, offset, storage)
        code = self._builder.load(address, align=1, typ=_type_of(kind, storage.varies))
        stored = Number(kind, storage.varies, code=code)
        return self.convert(stored, storage.read_as or storage.kind, storage.varies)

    def store(
        self, data: Number, offset: Number, storage: Storage, number: Number, mask: Number | None
    ) -> None:
        address, kind = self._address(data, offset, storage)
        code = self.convert(number, kind, True).code
        if mask is not None:
            before = self._builder.load(address, align=1, typ=code.type)
            code = self._builder.select(mask.code, code, before)
        self._builder.store(code, address, align=1)

    def allocate(self, count: Number) -> Number:
        """Room for so many varying elements, until the function ends."""
        builder = self._builder
        self._require(
            builder.icmp_unsigned("<", count.code, INDEX(MOST_SCRATCH)), Status.OUT_OF_SCRATCH
        )
        size = builder.mul(count.code, INDEX(8 * WIDTH))
        total = builder.add(builder.load(self._allocated), size)
        self._require(builder.icmp_unsigned("<", total, INDEX(MOST_SCRATCH)), Status.OUT_OF_SCRATCH)
        block, data = allocate_block(builder, size)
        self._require(builder.icmp_unsigned("!=", block, POINTER(None)), Status.OUT_OF_SCRATCH)
        builder.store(builder.load(self._newest), block)
        builder.store(block, self._newest)
        builder.store(total, self._allocated)
        return Number("pointer", code=data)

    def embed(self, values: Any) -> Number:
        """Copy an array of floats into the code."""
        contents = cgutils.make_bytearray(np.ascontiguousarray(values).tobytes() + bytes(8))
        module = self.function.module
        variable = cgutils.global_constant(module, module.get_unique_name("captured"), contents)
        address = self._builder.ptrtoint(variable, INDEX)
        return Number("pointer", code=self._builder.inttoptr(address, POINTER))


def as_intrinsic(write: Callable[[Emitter], None]) -> Any:
    """Make `run(spans)`, which calls what `write` emits and gives its status."""

    @intrinsic
    def run(_: TypingContext, spans: Any) -> Any:
        def emit(
            context: Context, builder: ir.IRBuilder, signature: Signature, args: Values
        ) -> ir.Value:
            emitter = Emitter(len(spans), builder.module)
            write(emitter)
            return builder.call(emitter.function, cgutils.unpack_tuple(builder, args[0]))

        return types.int64(spans), emit

    return run
