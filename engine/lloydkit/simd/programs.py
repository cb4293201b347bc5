"""Turns a traced term, a straight-line program over scalars, into vector instructions."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from ..aliases import Gaps
from .internals import Context, Signature, TypingContext, Values
from .lanes import broadcast, compare, math_call, max_or_nan, pick, resize
from .memory import read, write
from .spans import INDEX

# A step is an operation and the positions of earlier steps; the last step is the result. The leaves
# are ("x",), ("c",), ("param", number) and ("const", the float in hexadecimal).
Program = tuple[tuple[Any, ...], ...]
OF_X, OF_C = "of_x", "of_c"  # two more, for values that were worked out beforehand
LEAVES = frozenset({"x", "c", "param", "const", OF_X, OF_C})

_DOUBLE = ir.DoubleType()
_WHOLE = 2.0**52  # at this magnitude a float64's low bits are its integer part


def _constant(like: Any, value: float) -> Any:
    return like([like.element(value)] * like.count)


def _exponent(builder: ir.IRBuilder, value: Any) -> Any:
    """floor(log2(value)), for positive normal float64."""
    words = ir.VectorType(INDEX, value.type.count)
    biased = builder.lshr(builder.bitcast(value, words), _constant(words, 52))
    whole = builder.or_(biased, builder.bitcast(_constant(value.type, _WHOLE), words))
    return builder.fsub(builder.bitcast(whole, value.type), _constant(value.type, _WHOLE + 1023))


def _power_of_two(builder: ir.IRBuilder, value: Any) -> Any:
    """2 ** value, for whole float64 from -1022 to 1023."""
    words = ir.VectorType(INDEX, value.type.count)
    biased = builder.bitcast(builder.fadd(value, _constant(value.type, _WHOLE + 1023)), words)
    return builder.bitcast(builder.shl(biased, _constant(words, 52)), value.type)


def _through(function: Callable[..., Any], name: str) -> Callable[..., Any]:
    return lambda builder, *args: function(builder, name, *args)


_INSTRUCTIONS = ("fabs", "sqrt", "floor", "ceil", "trunc", "rint", "copysign", "fma", "fmuladd")
_FROM_C_LIBRARY = (
    *("pow", "exp", "log", "log2", "log10"),
    *("sin", "cos", "tan", "asin", "acos", "atan", "atan2", "tanh"),
)

_OPERATIONS: dict[str, Callable[..., Any]] = {
    **{name: getattr(ir.IRBuilder, f"f{name}") for name in ("add", "sub", "mul", "div", "neg")},
    **{name: getattr(ir.IRBuilder, f"{name}_") for name in ("and", "or")},
    **{sign: _through(compare, sign) for sign in ("<", "<=", "==", "!=")},
    **{name: _through(math_call, name) for name in (*_INSTRUCTIONS, *_FROM_C_LIBRARY)},
    "fmod": ir.IRBuilder.frem,
    "min": _through(pick, "<"),
    "max": _through(pick, ">"),
    "select": ir.IRBuilder.select,
    "exponent": _exponent,
    "power_of_two": _power_of_two,
}


class _Evaluation(dict[int, Any]):
    """The value of each step, emitted when it is first asked for."""

    def __init__(self, builder: ir.IRBuilder, program: Program, leaf: Callable[..., Any]) -> None:
        self.builder, self.program, self.leaf = builder, program, leaf

    def run(self, target: int) -> Any:
        """Emit what the target needs, in order. A "branch" leaves its two sides for later."""
        needed = {target}
        for at in range(target, -1, -1):
            name, *operands = self.program[at]
            if at in needed and at not in self and name not in LEAVES:
                needed.update(operands[:1] if name == "branch" else operands)
        for at in sorted(needed - self.keys()):
            name, *operands = self.program[at]
            if name in LEAVES:
                self[at] = self.leaf(name, *operands)
            elif name == "branch":
                self[at] = self._branch(*operands)
            else:
                self[at] = _OPERATIONS[name](self.builder, *(self[source] for source in operands))
        return self[target]

    def _branch(self, test: int, quick: int, slow: int) -> Any:
        """A selection that skips its slow side where the test holds in every lane."""
        builder, first, known = self.builder, self.run(quick), dict(self)
        lanes = builder.bitcast(self[test], ir.IntType(first.type.count))
        start = builder.block
        with builder.if_then(builder.icmp_signed("!=", lanes, lanes.type(-1))):
            mixed, end = builder.select(self[test], first, self.run(slow)), builder.block
        self.clear()
        self.update(known)
        result = builder.phi(first.type)
        result.add_incoming(first, start)
        result.add_incoming(mixed, end)
        return result


def is_wide(program: Program) -> bool:
    """Logarithms, exponentials and trigonometry make the whole program float64."""
    return any(step[0] in ("exponent", "power_of_two", *_FROM_C_LIBRARY) for step in program)


def _evaluate(builder: ir.IRBuilder, program: Program, like: Any, given: Callable[..., Any]) -> Any:
    """The value of every step, in the type of `like`. `given` reads a leaf that is no constant."""
    vector = ir.VectorType(_DOUBLE if is_wide(program) else like.type.element, like.type.count)

    def leaf(name: str, detail: Any = None) -> Any:
        if name == "const":
            return _constant(vector, float.fromhex(detail))
        return resize(builder, given(name, detail), vector.element)

    values = _Evaluation(builder, program, leaf)
    values.run(len(program) - 1)
    return values


def evaluate(builder: ir.IRBuilder, program: Program, params: list[Any]) -> Any:
    """The result of a program that has no x and no c."""
    return _evaluate(builder, program, params[0], lambda _, at: params[at])[len(program) - 1]


def _fold(builder: ir.IRBuilder, program: Program, fold: str, so_far: Any, values: Any) -> Any:
    (name, *operands), term = program[-1], values[len(program) - 1]
    if fold != "max" and name == "mul" and term.type == so_far.type:
        return math_call(builder, "fmuladd", *(values[at] for at in operands), so_far)
    term = resize(builder, term, so_far.type.element)
    return builder.fadd(so_far, term) if fold != "max" else max_or_nan(builder, term, so_far)


def accumulator(program: Program, fold: str, gaps: Gaps = "none") -> Any:
    """Make `accumulate(so_far, x, c, params, column)`, which folds one more term into each lane.

    The lanes hold one or more rows, each with as many consecutive columns as `c`, which is a
    vector or a number. `params` has a padded row for each parameter. If the program has the leaves
    `OF_X` and `OF_C`, `x` and `c` are each a pair, with that value second. With `gaps`, a lane
    whose cell is NaN keeps what it had.
    """

    @intrinsic
    def accumulate(_: TypingContext, so_far: Any, x: Any, c: Any, params: Any, column: Any) -> Any:
        x_kind, c_kind = (x[0], c[0]) if isinstance(x, types.BaseTuple) else (x, c)

        def param(context: Context, builder: ir.IRBuilder, table: Any, at: Any, number: int) -> Any:
            offset = builder.add(builder.mul(builder.extract_value(table, 2), INDEX(number)), at)
            columns = ir.VectorType(_DOUBLE, getattr(c_kind, "width", 1))
            return broadcast(builder, read(context, builder, table, offset, columns), x_kind.width)

        def emit(
            context: Context, builder: ir.IRBuilder, signature: Signature, args: Values
        ) -> ir.Value:
            points = dict(x=args[1], c=args[2])
            if x_kind is not x:
                parts = [builder.extract_value(pair, at) for at in (0, 1) for pair in args[1:3]]
                points = dict(zip(("x", "c", OF_X, OF_C), parts, strict=True))
            for name in sorted(points.keys() - {"x", OF_X}):
                points[name] = broadcast(builder, points[name], x_kind.width)

            def given(name: str, number: int) -> Any:
                if name in points:
                    return points[name]
                return param(context, builder, args[3], args[4], number)

            like = points["x"]
            if gaps == "none":
                values = _evaluate(builder, program, like, given)
                return _fold(builder, program, fold, args[0], values)
            is_gap = builder.fcmp_unordered("uno", like, points["c"] if gaps == "both" else like)
            if any(step[0] == "branch" for step in program):  # NaN would take the slow side
                points["x"] = builder.select(is_gap, _constant(like.type, 1.0), like)
            folded = _fold(
                builder, program, fold, args[0], _evaluate(builder, program, like, given)
            )
            return builder.select(is_gap, args[0], folded)

        return so_far(so_far, x, c, params, types.int64), emit

    return accumulate


def row_mapper(program: Program, results: tuple[int, ...]) -> Any:
    """Make `map_row(values, out)`: parameter j is `values[j]`, and `out` gets the listed steps."""

    @intrinsic
    def map_row(_: TypingContext, values: Any, out: Any) -> Any:
        def emit(
            context: Context, builder: ir.IRBuilder, signature: Signature, args: Values
        ) -> ir.Value:
            one = ir.VectorType(_DOUBLE, 1)

            def leaf(name: str, detail: Any) -> Any:
                if name == "const":
                    return _constant(one, float.fromhex(detail))
                return read(context, builder, args[0], INDEX(detail), one)

            steps: list[Any] = []
            for name, *operands in program:
                if name in LEAVES:
                    steps.append(leaf(name, *operands))
                else:
                    steps.append(_OPERATIONS[name](builder, *(steps[at] for at in operands)))
            for place, step in enumerate(results):
                write(context, builder, args[1], INDEX(place), steps[step])
            return context.get_dummy_value()

        return types.void(values, out), emit

    return map_row
