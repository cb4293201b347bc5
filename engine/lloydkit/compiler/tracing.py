"""Runs a plugin's `term` on symbols, down every branch, to get a program that lanes can follow."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ..simd.programs import Program
from .capture import rebuild
from .elementary import exp, log, power
from .symbols import NoVectorFormError, Symbol, Tape

_MOST_PATHS = 64
_MOST_STEPS = 5000


def _step(name: str) -> Callable[..., Any]:
    return lambda tape, *args: tape.record(name, *args)


def _extreme(name: str) -> Callable[..., Any]:
    # Like Python's own, it keeps the earlier argument unless a later one beats it.
    return lambda tape, *args: functools.reduce(lambda a, b: tape.record(name, b, a), args)


def _extreme_or_nan(name: str) -> Callable[..., Any]:
    return lambda tape, a, b: tape.record("select", a != a, a, tape.record(name, a, b))


def _log1p(tape: Tape, x: Any) -> Any:
    # The quotient undoes the rounding of 1 + x.
    rounded = 1.0 + x
    return tape.record("select", rounded == 1.0, x, log(tape, rounded) * (x / (rounded - 1.0)))


_SPELLINGS: list[tuple[Any, Any]] = [
    ((math.fabs, np.abs, np.fabs), _step("fabs")),
    ((math.sqrt, np.sqrt), _step("sqrt")),
    ((math.floor, np.floor), _step("floor")),
    ((math.ceil, np.ceil), _step("ceil")),
    ((math.trunc, np.trunc, int), _step("trunc")),
    ((np.rint, np.round, np.around), lambda tape, x: tape.record("rint", x)),
    ((math.copysign, np.copysign), _step("copysign")),
    ((np.where,), _step("select")),
    ((min,), _extreme("min")),
    ((max,), _extreme("max")),
    ((np.minimum,), _extreme_or_nan("min")),
    ((np.maximum,), _extreme_or_nan("max")),
    ((np.clip,), lambda t, x, low, high: t.record("min", high, t.record("max", low, x))),
    ((float, np.float32, np.float64), Tape.number),
    ((np.square,), lambda tape, x: x * x),
    ((np.sign,), lambda tape, x: (x > 0) - (x < 0)),
    ((np.mod,), lambda tape, a, b: a % b),
    ((math.radians, np.radians, np.deg2rad), lambda tape, x: x * (math.pi / 180)),
    ((math.isnan, np.isnan), lambda tape, x: x != x),
    ((math.pow, np.power), power),
    ((math.exp, np.exp), exp),
    ((math.log, np.log), log),
    ((math.log2, np.log2), lambda tape, x: log(tape, x) * (1 / math.log(2))),
    ((math.log10, np.log10), lambda tape, x: log(tape, x) * (1 / math.log(10))),
    ((math.log1p, np.log1p), _log1p),
]
_FORMS = {function: form for functions, form in _SPELLINGS for function in functions}


def _symbolic(value: Any) -> Any:
    """Make a library function accept symbols, or say by name that it cannot."""
    if not callable(value):
        return value
    if isinstance(value, type) and value not in (int, float, np.float32, np.float64):
        return value

    def function(*args: Any, **kwargs: Any) -> Any:
        symbol = next((arg for arg in args if isinstance(arg, Symbol)), None)
        if symbol is None:
            return value(*args, **kwargs)
        try:
            if value in _FORMS:
                return _FORMS[value](symbol.tape, *args, **kwargs)
            return value(*args, **kwargs)
        except TypeError:
            name = getattr(value, "__name__", value)
            raise NoVectorFormError(f"it calls {name}(), which has no vector form") from None

    return function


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
    function = rebuild(term, _symbolic, lambda copy, _: copy, enter_libraries=True)
    try:
        return tape.program(_explore(tape, lambda: function(*inputs), {}))
    except NoVectorFormError:
        raise
    except Exception as error:  # Numba gets the term next, and reports what is really wrong
        raise NoVectorFormError(f"it does not run on vectors ({error})") from error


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
