"""Runs a plugin's `term` on symbols, down every branch, to get a program that lanes can follow."""

import contextlib
import contextvars
import functools
import math
import operator
from collections.abc import Callable
from types import CodeType, FunctionType
from typing import Any

import numpy as np

from ..simd.programs import LEAVES, Program
from .capture import changes_types, has_handler, read_code, rebuild
from .expansion import VECTOR_FORMS, constant_at, expanded
from .symbols import NoVectorFormError, Symbol, Tape

_MOST_PATHS = 64
_MOST_STEPS = 5000


def _step(name: str, count: int = 1) -> Callable[..., Any]:
    def form(tape: Tape, *args: Any) -> Any:
        if len(args) != count:
            raise TypeError
        return tape.record(name, *args)

    return form


def _extreme(name: str) -> Callable[..., Any]:
    # Like Python's own, it keeps the earlier argument unless a later one beats it.
    return lambda tape, *args: functools.reduce(lambda a, b: tape.record(name, b, a), args)


def _extreme_or_nan(name: str) -> Callable[..., Any]:
    return lambda tape, a, b: tape.record("select", a != a, a, tape.record(name, a, b))


def _sign(tape: Tape, x: Any) -> Any:
    return tape.record("select", x != x, x, (x > 0) - (x < 0))


def _clip(tape: Tape, x: Any, low: Any, high: Any) -> Any:
    return tape.record("min", high, tape.record("max", low, x))


_SPELLINGS: list[tuple[Any, Any]] = [
    ((math.fabs, np.abs, np.fabs), _step("fabs")),
    ((math.sqrt, np.sqrt), _step("sqrt")),
    ((math.floor, np.floor), _step("floor")),
    ((math.ceil, np.ceil), _step("ceil")),
    ((math.trunc, np.trunc, int), _step("trunc")),
    ((np.rint, np.round, np.around), lambda tape, x: tape.record("rint", x)),
    ((math.copysign, np.copysign), _step("copysign", 2)),
    ((np.where,), _step("select", 3)),
    ((min,), _extreme("min")),
    ((max,), _extreme("max")),
    ((np.minimum,), _extreme_or_nan("min")),
    ((np.maximum,), _extreme_or_nan("max")),
    ((np.clip,), _clip),
    ((float, np.float64), Tape.number),
    ((np.square,), lambda tape, x: x * x),
    ((np.sign,), _sign),
    ((np.mod,), lambda tape, a, b: a % b),
    ((math.radians, np.radians, np.deg2rad), lambda tape, x: x * (math.pi / 180)),
    ((math.isnan, np.isnan), lambda tape, x: x != x),
    ((math.pow, np.power), _step("pow", 2)),
    ((math.exp, np.exp), _step("exp")),
    ((math.log, np.log), _step("log")),
    ((math.log2, np.log2), _step("log2")),
    ((math.log10, np.log10), _step("log10")),
    ((math.log1p, np.log1p), _step("log1p")),
    ((math.sin, np.sin), _step("sin")),
    ((math.cos, np.cos), _step("cos")),
    ((math.tan, np.tan), _step("tan")),
    ((math.asin, np.arcsin), _step("asin")),
    ((math.acos, np.arccos), _step("acos")),
    ((math.atan, np.arctan), _step("atan")),
    ((math.atan2, np.arctan2), _step("atan2", 2)),
    ((math.tanh, np.tanh), _step("tanh")),
    ((math.degrees, np.degrees, np.rad2deg), lambda tape, x: x * (180 / math.pi)),
    ((math.isinf, np.isinf), lambda tape, x: abs(x) == math.inf),
    ((math.isfinite, np.isfinite), lambda tape, x: abs(x) < math.inf),
]
_FORMS = {function: form for functions, form in _SPELLINGS for function in functions}

# These only apply operators. Any other function might look at a symbol's type, and be misled.
_TRANSPARENT = (
    *(abs, bool, divmod, pow, round, sum),
    *(getattr(operator, name) for name in ("add", "sub", "mul", "truediv", "floordiv", "mod")),
    *(getattr(operator, name) for name in ("pow", "neg", "abs")),
    *(getattr(operator, name) for name in ("lt", "le", "gt", "ge", "eq", "ne")),
)
_MAY_RAISE = frozenset({"div", "sqrt", *VECTOR_FORMS})


def symbolic(value: Any) -> Any:
    """Make a library function accept symbols, or say by name that it cannot."""
    if not callable(value):
        return value

    def function(*args: Any, **kwargs: Any) -> Any:
        symbol = next((arg for arg in (*args, *kwargs.values()) if isinstance(arg, Symbol)), None)
        if symbol is None:
            return value(*args, **kwargs)
        with contextlib.suppress(TypeError):  # as for arguments that the vector form lacks
            if value in _FORMS:
                return _FORMS[value](symbol.tape, *args, **kwargs)
            if any(value is known for known in _TRANSPARENT):
                return value(*args, **kwargs)
        if changes_types(value):
            raise NoVectorFormError(f"it calls {value.__name__}(), which declares its own types")
        name = getattr(value, "__name__", value)
        raise NoVectorFormError(f"it calls {name}(), which has no vector form")

    return function if _is_function(value) else value


def _is_function(value: Any) -> bool:
    """As opposed to an author's class or object, whose attributes the term may read."""
    is_builtin_type = isinstance(value, type) and value.__module__ in ("builtins", "numpy")
    return is_builtin_type or (not isinstance(value, type) and hasattr(value, "__name__"))


def _without_handlers(code: CodeType) -> CodeType:
    """Else an `except` would catch what a symbol cannot do, and pass for the term's own path."""
    if not has_handler(code):
        return code
    constants = (_without_handlers(c) if isinstance(c, CodeType) else c for c in code.co_consts)
    return code.replace(co_exceptiontable=b"", co_consts=tuple(constants))


def _nan_where_python_may_raise(tape: Tape, result: Symbol) -> Symbol:
    """Lanes raise nothing, so no handler would run. Python is asked again for each NaN."""
    steps = tuple(tape.steps)
    for step, value in list(tape.steps.items()):
        is_product = step[0] == "pow" and constant_at(steps, step[2]) in (1, 2, 3, 4)
        if step[0] in _MAY_RAISE and not is_product:
            result = result + 0.0 * value
    return result


class _BoundedTape(Tape):
    paths = 0

    def leaf(self, *step: Any) -> Symbol:
        if len(self.steps) > _MOST_STEPS or len(self.outcomes) + self.paths > _MOST_PATHS:
            raise NoVectorFormError(
                "it has too many branches, or loops for as long as a value says"
            )
        return super().leaf(*step)


def _explore(tape: _BoundedTape, run: Callable[[], Any], decided: dict[int, bool]) -> Symbol:
    """The result on all paths that begin with the decided outcomes, joined by selections."""
    tape.outcomes, tape.open_branches = dict(decided), []
    tape.paths += 1
    result, branches = tape.number(run()), tape.open_branches
    for depth in reversed(range(len(branches))):
        outcomes = {test.position: at < depth for at, test in enumerate(branches[: depth + 1])}
        otherwise = _explore(tape, run, decided | outcomes)
        result = tape.record("select", branches[depth], result, otherwise)
    return result


def trace(term: Callable[..., Any], n_params: int) -> Program:
    """Record `term(x, c, *params)`, or raise `NoVectorFormError`."""
    tape = _BoundedTape()
    inputs = [tape.leaf("x"), tape.leaf("c"), *(tape.leaf("param", i) for i in range(n_params))]
    catchers: list[FunctionType] = []

    def finish(copy: FunctionType, original: Any) -> FunctionType:
        reading = read_code(copy.__code__)
        if "MATCH_CLASS" in reading.instructions or "__class__" in reading.names:
            raise NoVectorFormError("it tests the type of a value")
        if has_handler(copy.__code__):
            catchers.append(copy)
            copy.__code__ = _without_handlers(copy.__code__)
        return copy

    function = rebuild(term, symbolic, finish, stop_at=changes_types, enter_libraries=True)
    try:
        # A `with` that has lost its handler may not be left, so it gets a context of its own.
        result = contextvars.copy_context().run(_explore, tape, lambda: function(*inputs), {})
        if catchers:
            result = _nan_where_python_may_raise(tape, result)
        return expanded(tape.program(result))
    except NoVectorFormError:
        raise
    except Exception as error:  # Numba gets the term next, and reports what is really wrong
        raise NoVectorFormError(f"it does not run on vectors ({error})") from error


def does_arithmetic(program: Program) -> bool:
    """Whether x or c enters anything but a test of equality."""
    return any(
        program[at][0] in ("x", "c")
        for name, *operands in program
        if name not in LEAVES and name not in ("==", "!=")
        for at in operands
    )


def counts_mismatches(program: Program) -> bool:
    """Whether it is 1 where x and c differ and else 0, which the mode provably minimises."""
    return program in (_mismatch(False), _mismatch(True))


@functools.cache
def _mismatch(is_turned: bool) -> Program:
    return trace(lambda x, c: c != x if is_turned else x != c, 0)


def degree(program: Program) -> int | None:
    """The p for which the program is a gain times `abs(x - c) ** p`, if there is one.

    Such a term cannot cancel, and the mean (p = 2) or the median (p = 1) provably minimises it.
    """
    # For each step: the power of (x - c) in it, and whether its sign follows that of (x - c).
    forms: list[tuple[int, bool] | None] = []
    for name, *operands in program:
        form: tuple[int, bool] | None = None
        if name in ("const", "param"):
            form = 0, False
        elif name == "sub" and {program[at][0] for at in operands} == {"x", "c"}:
            form = 1, True
        elif operands and all(known := [forms[at] for at in operands]):
            powers, signs = zip(*filter(None, known), strict=True)
            if name == "mul" or (name == "div" and powers[1] == 0):
                form = sum(powers), signs[0] != signs[1]
            elif name in ("fabs", "neg") or not any(powers):
                form = powers[0], signs[0] and name == "neg"
        forms.append(form)
    return forms[-1][0] if forms[-1] and forms[-1][0] and not forms[-1][1] else None
