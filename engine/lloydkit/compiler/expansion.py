"""Chooses a form for each logarithm, exponential, power and angle in a traced term.

The vector forms may be wrong in the last place. That is harmless unless the term then jumps:
`floor(log10(1000))` must be 3. So a value that is rounded or compared comes from the C library, one
lane at a time, as it does in Python.
"""

import math
from collections.abc import Callable
from typing import Any

from ..simd.programs import LEAVES, Program
from .elementary import exp, log, log1p, power
from .symbols import NoVectorFormError, Symbol, Tape
from .trigonometry import acos, asin, atan, atan2, cos, sin, tan, tanh

_JUMPS = frozenset({"floor", "ceil", "trunc", "rint", "fmod", "<", "<=", "==", "!="})
_EXACT_POWERS = (-1.0, 0.0, 0.5, 1.0, 2.0)  # one operation, so rounded as the C library rounds

VECTOR_FORMS: dict[str, Callable[..., Any]] = {
    "pow": power,
    "exp": exp,
    "log": log,
    "log1p": log1p,
    "log2": lambda tape, x: log(tape, x) * (1 / math.log(2)),
    "log10": lambda tape, x: log(tape, x) * (1 / math.log(10)),
    **{form.__name__: form for form in (sin, cos, tan, asin, acos, atan, atan2, tanh)},
}


def before_jumps(program: Program) -> set[int]:
    """The steps on whose last bit the result may turn."""
    found: set[int] = set()
    for at in reversed(range(len(program))):
        name, *operands = program[at]
        is_nan_test = name == "!=" and operands[0] == operands[1]
        if name not in LEAVES and (at in found or (name in _JUMPS and not is_nan_test)):
            found.update(operands)
    return found


def constant_at(program: Program, at: int) -> float | None:
    return float.fromhex(program[at][1]) if program[at][0] == "const" else None


def expanded(program: Program, *, is_before_jump: bool = False) -> Program:
    tape, values = Tape(), list[Symbol]()
    exact = range(len(program)) if is_before_jump else before_jumps(program)
    for at, (name, *operands) in enumerate(program):
        if name in LEAVES:
            values.append(tape.leaf(name, *operands))
            continue
        arguments: list[Any] = [values[operand] for operand in operands]
        exponent = constant_at(program, operands[1]) if name == "pow" else None
        if exponent is not None:
            arguments[1] = exponent
        if name in VECTOR_FORMS and (at not in exact or exponent in _EXACT_POWERS):
            values.append(VECTOR_FORMS[name](tape, *arguments))
        elif name == "log1p":
            raise NoVectorFormError("it rounds or compares the result of log1p()")
        else:
            values.append(tape.record(name, *arguments))
    return tape.program(values[-1])
