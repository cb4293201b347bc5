"""Sines, their relatives and their inverses, spelt in operations that lanes have.

Each is within a few units in the last place of float64. A rare argument, such as a vast angle, goes
to the C library instead.
"""

import math
from typing import Any

from .elementary import exp, polynomial

# Half of pi in three parts, so that what is left of an angle is right even near a multiple of it.
_HALF_PI = [
    float.fromhex(part)
    for part in ("0x1.921fb54442d18p+0", "0x1.1a62633145c07p-54", "-0x1.f1976b7ed8fbcp-110")
]
_LARGEST_ANGLE = 2.0**30


def _reduced(tape: Any, x: Any, quarters: Any) -> Any:
    """What is left of an angle after so many quarter turns."""
    for part in _HALF_PI:
        x = tape.record("fma", quarters, -part, x)
    return x


def _sine(tape: Any, x: Any, terms: int) -> Any:
    square = x * x
    series = [(-1) ** n / math.factorial(2 * n + 1) for n in range(1, terms)]
    return tape.record("fmuladd", x * square, polynomial(tape, square, series), x)


def _is_odd(whole: Any) -> Any:
    return math.floor(whole * 0.5) != whole * 0.5


def _unless_vast(tape: Any, name: str, x: Any, result: Any) -> Any:
    return tape.record("branch", abs(x) < _LARGEST_ANGLE, result, tape.record(name, x))


def _wave(tape: Any, rest: Any, half_turns: Any) -> Any:
    """The sine of so many half turns and a rest of at most a quarter turn."""
    size = tape.record("min", 1.0, tape.record("max", -1.0, _sine(tape, rest, 11)))
    return tape.record("select", _is_odd(half_turns), -size, size)


def sin(tape: Any, x: Any) -> Any:
    half_turns = round(x * (1 / math.pi))
    result = _wave(tape, _reduced(tape, x, half_turns + half_turns), half_turns)
    return _unless_vast(tape, "sin", x, result)


def cos(tape: Any, x: Any) -> Any:
    half_turns = math.ceil(x * (1 / math.pi))
    result = _wave(tape, _reduced(tape, x, tape.record("fma", half_turns, 2.0, -1.0)), half_turns)
    # Exactly 1 at zero, so that a term such as 1 - cos(x - c) vanishes where x is c.
    return _unless_vast(tape, "cos", x, tape.record("select", abs(x) < 1e-8, 1.0, result))


def tan(tape: Any, x: Any) -> Any:
    quarters = round(x * (2 / math.pi))
    rest, is_odd = _reduced(tape, x, quarters), _is_odd(quarters)
    series = [(-1) ** n / math.factorial(2 * n) for n in range(9)]
    sine, cosine = _sine(tape, rest, 9), polynomial(tape, rest * rest, series)
    above = tape.record("select", is_odd, -cosine, sine)
    return _unless_vast(tape, "tan", x, above / tape.record("select", is_odd, sine, cosine))


def atan2(tape: Any, y: Any, x: Any) -> Any:
    """Symmetries bring the angle within pi / 8 of zero, where the series converges."""
    y, x = tape.number(y), tape.number(x)
    small, large = tape.record("min", abs(y), abs(x)), tape.record("max", abs(y), abs(x))
    is_turned = small > large * math.tan(math.pi / 8)  # by an eighth of a circle
    above = tape.record("select", is_turned, small - large, small)
    ratio = above / tape.record("select", is_turned, small + large, large)
    square = ratio * ratio
    series = polynomial(tape, square, [(-1) ** n / (2 * n + 1) for n in range(1, 21)])
    angle = tape.record("fmuladd", ratio * square, series, ratio)
    angle = tape.record("select", is_turned, angle + math.pi / 4, angle)
    angle = tape.record("select", abs(y) > abs(x), math.pi / 2 - angle, angle)
    angle = tape.record("copysign", tape.record("select", x < 0.0, math.pi - angle, angle), y)
    is_ordinary = (abs(x) + abs(y) < 1e300) & (large > 1e-300)
    return tape.record("branch", is_ordinary, angle, tape.record("atan2", y, x))


def _other_side(tape: Any, x: Any) -> Any:
    return tape.record("sqrt", (1.0 - x) * (1.0 + x))


def asin(tape: Any, x: Any) -> Any:
    return atan2(tape, x, _other_side(tape, x))


def acos(tape: Any, x: Any) -> Any:
    return atan2(tape, _other_side(tape, x), x)


def atan(tape: Any, x: Any) -> Any:
    return atan2(tape, x, 1.0)


def tanh(tape: Any, x: Any) -> Any:
    """Near zero the form in exp would cancel, so there it comes from the series of sinh."""
    sinh = x * polynomial(tape, x * x, [1 / math.factorial(2 * n + 1) for n in range(10)])
    near = sinh / tape.record("sqrt", tape.record("fmuladd", sinh, sinh, 1.0))
    far = tape.record("copysign", 1.0 - 2.0 / (exp(tape, 2.0 * abs(x)) + 1.0), x)
    return tape.record("select", abs(x) < 1.0, near, far)
