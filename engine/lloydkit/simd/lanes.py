"""A SIMD value for Numba: ordinary arithmetic on it compiles to vector instructions.

No operation carries a fast-math flag, so a result never depends on the code around it. A number
that meets a vector is converted to the vector's type.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from .internals import Context, Signature, TypingContext, Values, cgutils

LANE = ir.IntType(32)


class Lanes(types.Type):
    def __init__(self, dtype: Any, width: int) -> None:
        self.dtype, self.width = dtype, width
        super().__init__(f"Lanes({dtype}, {width})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Lanes) -> None:
        element = manager.lookup(kind.dtype).get_value_type()
        super().__init__(manager, kind, ir.VectorType(element, kind.width))


def width_of(kind: Any) -> int:
    """A width is given as a constant, or as any lanes that have it."""
    return kind.width if isinstance(kind, Lanes) else kind.literal_value


@type_callable(len)
def _type_len(context: Context) -> Any:
    return lambda lanes: types.int64 if isinstance(lanes, Lanes) else None


@lower_builtin(len, Lanes)
def _len(context: Context, builder: ir.IRBuilder, signature: Signature, args: Any) -> Any:
    return context.get_constant(types.int64, signature.args[0].width)


def shuffle(builder: ir.IRBuilder, first: Any, second: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(LANE, len(order))(order))


def broadcast(builder: ir.IRBuilder, value: Any, width: int) -> Any:
    """Repeat a number, or a shorter vector, to fill the width."""
    if not isinstance(value.type, ir.VectorType):
        value = builder.insert_element(ir.VectorType(value.type, 1)(None), value, LANE(0))
    return shuffle(builder, value, value, [i % value.type.count for i in range(width)])


def suffix(kind: Any) -> str:
    """How LLVM spells a type in the name of an intrinsic."""
    if isinstance(kind, ir.VectorType):
        return f"v{kind.count}{suffix(kind.element)}"
    return kind.intrinsic_name


def call_llvm(builder: ir.IRBuilder, name: str, result: Any, args: Any) -> Any:
    kind = ir.FunctionType(result, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}"), args)


def math_call(builder: ir.IRBuilder, name: str, *args: Any) -> Any:
    return call_llvm(builder, f"{name}.{suffix(args[0].type)}", args[0].type, args)


def _is_float(value: Any) -> bool:
    return not isinstance(getattr(value.type, "element", value.type), ir.IntType)


def compare(builder: ir.IRBuilder, sign: str, a: Any, b: Any) -> Any:
    if not _is_float(a):
        return builder.icmp_signed(sign, a, b)
    return (builder.fcmp_unordered if sign == "!=" else builder.fcmp_ordered)(sign, a, b)


def pick(builder: ir.IRBuilder, sign: str, a: Any, b: Any) -> Any:
    """`a` where `a sign b` holds, else `b`; so a NaN on either side gives `b`."""
    return builder.select(compare(builder, sign, a, b), a, b)


def max_or_nan(builder: ir.IRBuilder, a: Any, b: Any) -> Any:
    return builder.select(compare(builder, "!=", a, a), a, pick(builder, ">", a, b))


def resize(builder: ir.IRBuilder, value: Any, element: Any) -> Any:
    """Convert a vector between float32 and float64."""
    if value.type.element == element:
        return value
    convert = builder.fpext if element == ir.DoubleType() else builder.fptrunc
    return convert(value, ir.VectorType(element, value.type.count))


def _widen(context: Context, builder: ir.IRBuilder, kinds: Any, args: Any, lanes: Any) -> list[Any]:
    """Broadcast the numbers among the arguments to match the vectors."""
    if not isinstance(lanes, Lanes):
        return list(args)
    return [
        arg
        if isinstance(kind, Lanes)
        else broadcast(builder, context.cast(builder, arg, kind, lanes.dtype), lanes.width)
        for kind, arg in zip(kinds, args, strict=True)
    ]


def _lanes_among(kinds: Any) -> Any:
    return next((kind for kind in kinds if isinstance(kind, Lanes)), None)


def _binary(function: Any, emit: Callable[..., Any], *, is_test: bool = False) -> None:
    def typer(a: Any, b: Any) -> Any:
        lanes = _lanes_among((a, b))
        return Lanes(types.boolean, lanes.width) if lanes and is_test else lanes

    def lower(
        context: Context, builder: ir.IRBuilder, signature: Signature, args: Values
    ) -> ir.Value:
        kinds = signature.args
        return emit(builder, *_widen(context, builder, kinds, args, _lanes_among(kinds)))

    type_callable(function)(lambda context: typer)
    for kinds in (Lanes, Lanes), (Lanes, types.Number), (types.Number, Lanes):
        lower_builtin(function, *kinds)(lower)


def _arithmetic(name: str) -> Callable[..., Any]:
    return lambda builder, a, b: getattr(builder, f"f{name}" if _is_float(a) else name)(a, b)


def _comparison(sign: str) -> Callable[..., Any]:
    return lambda builder, a, b: compare(builder, sign, a, b)


for _name in "add", "sub", "mul":
    _binary(getattr(operator, _name), _arithmetic(_name))
    _binary(getattr(operator, f"i{_name}"), _arithmetic(_name))
_binary(operator.truediv, _arithmetic("div"))
_binary(operator.and_, lambda builder, a, b: builder.and_(a, b))
for _name, _sign in dict(lt="<", le="<=", gt=">", ge=">=", eq="==", ne="!=").items():
    _binary(getattr(operator, _name), _comparison(_sign), is_test=True)


def _elementwise(emit: Callable[..., Any], *kinds: Any) -> Any:
    result = _lanes_among(kinds[::-1]) or kinds[0]

    def lower(
        context: Context, builder: ir.IRBuilder, signature: Signature, args: Values
    ) -> ir.Value:
        return emit(builder, *_widen(context, builder, kinds, args, result))

    return result(*kinds), lower


@intrinsic
def lesser(_: TypingContext, a: Any, b: Any) -> Any:
    return _elementwise(lambda builder, *args: pick(builder, "<", *args), a, b)


@intrinsic
def greater(_: TypingContext, a: Any, b: Any) -> Any:
    return _elementwise(lambda builder, *args: pick(builder, ">", *args), a, b)


@intrinsic
def where(_: TypingContext, mask: Any, a: Any, b: Any) -> Any:
    return _elementwise(lambda builder, *args: builder.select(*args), mask, a, b)


@intrinsic
def fma(_: TypingContext, a: Any, b: Any, c: Any) -> Any:
    """a * b + c, rounded once."""
    return _elementwise(lambda builder, *args: math_call(builder, "fma", *args), a, b, c)


def _unary(name: str) -> Any:
    @intrinsic
    def function(_: TypingContext, a: Any) -> Any:
        return _elementwise(lambda builder, value: math_call(builder, name, value), a)

    return function


sqrt, magnitude = _unary("sqrt"), _unary("fabs")


@intrinsic(prefer_literal=True)
def splat(_: TypingContext, value: Any, width: Any) -> Any:
    lanes = Lanes(types.unliteral(value), width.literal_value)
    return lanes(value, width), lambda c, builder, s, args: broadcast(builder, args[0], lanes.width)


@intrinsic(prefer_literal=True)
def repeat(_: TypingContext, value: Any, times: Any) -> Any:
    lanes = Lanes(value.dtype, value.width * times.literal_value)
    return lanes(value, times), lambda c, builder, s, args: broadcast(builder, args[0], lanes.width)


@intrinsic(prefer_literal=True)
def iota(_: TypingContext, width: Any) -> Any:
    """The int32 lanes 0, 1, 2, ..."""
    count = width_of(width)
    constant = ir.VectorType(LANE, count)(list(range(count)))
    return Lanes(types.int32, count)(width), lambda *_: constant


@intrinsic
def convert(_: TypingContext, value: Any, dtype: Any) -> Any:
    """Convert integer or float lanes to a float type, or to that of a span."""
    lanes = Lanes(dtype.dtype, value.width)

    def emit(
        context: Context, builder: ir.IRBuilder, signature: Signature, args: Values
    ) -> ir.Value:
        target = context.get_value_type(lanes)
        if _is_float(args[0]):
            return resize(builder, args[0], target.element)
        return (builder.sitofp if value.dtype.signed else builder.uitofp)(args[0], target)

    return lanes(value, dtype), emit


def _fold_runs(builder: ir.IRBuilder, combine: Callable[..., Any], value: Any, run: int) -> Any:
    """Fold each run of that many lanes to one, by halves."""
    while (run := run // 2) > 0:
        lanes = range(value.type.count)
        halves = ([i for i in lanes if i & run == half] for half in (0, run))
        value = combine(builder, *(shuffle(builder, value, value, half) for half in halves))
    return value


def _reductions(combine: Callable[..., Any]) -> tuple[Any, Any]:
    """Make `fold(lanes)`, which gives a number, and `fold(lanes, run)`, which gives lanes."""

    @intrinsic
    def whole(_: TypingContext, value: Any) -> Any:
        def emit(
            context: Context, builder: ir.IRBuilder, signature: Signature, args: Values
        ) -> ir.Value:
            folded = _fold_runs(builder, combine, args[0], value.width)
            return builder.extract_element(folded, LANE(0))

        return value.dtype(value), emit

    @intrinsic(prefer_literal=True)
    def by_runs(_: TypingContext, value: Any, run: Any) -> Any:
        def emit(
            context: Context, builder: ir.IRBuilder, signature: Signature, args: Values
        ) -> ir.Value:
            return _fold_runs(builder, combine, args[0], width_of(run))

        return Lanes(value.dtype, value.width // width_of(run))(value, run), emit

    return whole, by_runs


total, totals = _reductions(_arithmetic("add"))
largest, maxima = _reductions(max_or_nan)
smallest, _ = _reductions(lambda builder, a, b: pick(builder, "<", a, b))


@intrinsic
def bits(_: TypingContext, mask: Any) -> Any:
    """An integer whose bit i is lane i of the mask."""

    def emit(
        context: Context, builder: ir.IRBuilder, signature: Signature, args: Values
    ) -> ir.Value:
        return builder.zext(builder.bitcast(args[0], ir.IntType(mask.width)), ir.IntType(64))

    return types.int64(mask), emit


@intrinsic
def first_bit(_: TypingContext, value: Any) -> Any:
    """The position of the lowest set bit."""
    emit = lambda c, builder, s, args: builder.cttz(args[0], cgutils.true_bit)  # noqa: E731
    return types.int64(types.int64), emit
