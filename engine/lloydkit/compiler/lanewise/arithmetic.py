"""Operators and mathematical functions on numbers, in the types that Numba would use."""

import dataclasses
import functools
import math
import operator
from typing import Any

import numpy as np

from ...simd.emitter import COMPARISONS, WHOLE_OPERATIONS
from ...simd.programs import Program
from ...simd.values import Kind, Number, promoted
from ..expansion import VECTOR_FORMS, before_jumps, expanded
from ..symbols import Tape
from ..tracing import symbolic
from .context import Context

_LOGIC: dict[Any, str] = {
    **{function: function.__name__ for function in (operator.and_, operator.or_, operator.xor)},
    operator.invert: "not_",
    np.logical_and: "and_",
    np.logical_or: "or_",
    np.logical_not: "not_",
}
_CASTS: dict[Any, Kind] = {
    **dict.fromkeys((bool, np.bool_, operator.truth), "bool"),
    **dict.fromkeys((float, np.float64), "float64"),
    np.float32: "float32",
}
_GIVE_WHOLE = (int, round, math.floor, math.ceil, math.trunc)
_KEEP_WHOLE = (*WHOLE_OPERATIONS, "pow", "absolute", "minimum", "maximum", "where", "sign")
_MULTIPLY_ADD: Program = (("param", 0), ("param", 1), ("param", 2), ("fmuladd", 0, 1, 2))
_NEUTRAL = dict(add=0, sub=0, mul=1)
_FOLDED = ("_operator", "builtins")  # whose functions may be called on constants


def lift_number(context: Context, value: Any) -> Number:
    kinds: dict[str, Kind] = dict(b="bool", i="int", u="int", f="float64")
    dtype = np.asarray(value).dtype
    kind = "float32" if dtype == np.float32 else kinds[dtype.kind]
    return context.emitter.constant(np.asarray(value).item(), kind)


def _folded(context: Context, function: Any, operands: tuple[Number, ...]) -> Number | None:
    """Shapes and ranks must stay known, so arithmetic on whole constants is done at once."""
    is_known = all(n.constant is not None and n.kind in ("bool", "int") for n in operands)
    is_exact = function.__name__ in (*WHOLE_OPERATIONS, *COMPARISONS, "bool", "not_", "int")
    if not is_known or not is_exact or getattr(function, "__module__", "") not in _FOLDED:
        return None
    return lift_number(context, function(*(operand.constant for operand in operands)))


def _traced(function: Any, operands: tuple[Number, ...]) -> Program:
    tape = Tape()
    symbols: list[Any] = [tape.leaf("param", at) for at in range(len(operands))]
    if function.__name__ in ("pow", "power") and operands[1].constant is not None:
        symbols[1] = operands[1].constant
    result = symbolic(function)(*symbols)
    return tape.program(result if getattr(result, "is_test", False) else tape.number(result))


def calculate(context: Context, function: Any, *operands: Number) -> Number:
    emitter, name = context.emitter, function.__name__
    if folded := _folded(context, function, operands):
        return folded
    kind, varies = promoted(*(n.kind for n in operands)), any(n.varies for n in operands)
    if function in _CASTS:
        return emitter.convert(operands[0], _CASTS[function], varies)
    if function is operator.not_ or (function in _LOGIC and kind == "bool"):
        return emitter.logic(_LOGIC.get(function, "not_"), *operands)
    if kind in ("bool", "int") and not varies and name in (*WHOLE_OPERATIONS, *COMPARISONS):
        if len(operands) > 2:
            return functools.reduce(functools.partial(calculate, context, function), operands)
        if (
            name in _NEUTRAL
            and operands[1].constant == _NEUTRAL[name]
            and operands[0].kind == "int"
        ):
            return operands[0]
        return emitter.whole(name, *operands)
    if name in ("pow", "power") and operands[1].kind == "int":
        kind = operands[0].kind
    for product, other in (operands, operands[::-1]) if function is operator.add else ():
        if product.factors and product.kind == kind:  # a sum of products takes half the steps
            return _run(context, _MULTIPLY_ADD, (*product.factors, other), kind)
    program = _traced(function, operands)
    result = _run(context, program, operands, "float32" if kind == "float32" else "float64")
    if result.kind == kind and function is operator.mul:
        return dataclasses.replace(result, factors=operands)
    if result.kind == kind and name == "pow" and operands[1].constant == 2:
        return dataclasses.replace(result, factors=(operands[0], operands[0]))
    is_whole = function in _GIVE_WHOLE or (kind in ("bool", "int") and name in _KEEP_WHOLE)
    return emitter.convert(result, "int", varies) if is_whole and result.kind != "bool" else result


def _run(context: Context, program: Program, operands: tuple[Number, ...], kind: Kind) -> Number:
    """As in a term, a value that is later rounded or compared comes from the C library."""
    findings = context.findings
    sources = frozenset().union(*(operand.sources for operand in operands))
    if before_jumps(program):
        findings.extend(findings.calls["exact"], sources)
    if any(step[0] in VECTOR_FORMS for step in program):
        sources |= {context.site}
    program = expanded(program, is_before_jump=context.site in findings.calls["exact"])
    result = context.emitter.run(program, operands, kind)
    return result if result.kind == "bool" else dataclasses.replace(result, sources=sources)
