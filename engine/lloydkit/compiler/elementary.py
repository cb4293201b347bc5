"""Logarithms, exponentials, powers and remainders, spelt in operations that lanes have.

The C library computes these one number at a time. Each function here takes the tape that records
it. `log` and `exp` are within a few units in the last place of float64.
"""

import math
import numbers
from typing import Any

# ln 2 in two parts, the first short enough that its product with an exponent is exact.
_LN2_HIGH = float.fromhex("0x1.62e42fee00000p-1")
_LN2_LOW = float.fromhex("0x1.a39ef35793c76p-33")


def polynomial(tape: Any, x: Any, coefficients: list[float]) -> Any:
    """By Estrin's scheme after the first term, as a chain of steps would wait on each other."""
    parts: list[Any] = list(coefficients[1:])
    power = x
    while len(parts) > 1:
        pairs = zip(parts[::2], parts[1::2], strict=False)
        odd_one = parts[-1:] if len(parts) % 2 else []
        parts = [*(tape.record("fmuladd", high, power, low) for low, high in pairs), *odd_one]
        power = power * power
    return tape.record("fmuladd", parts[0], x, coefficients[0])


def log(tape: Any, x: Any) -> Any:
    """With x = m 2**e and m near 1, log m = 2 atanh((m - 1) / (m + 1)), whose series is short."""
    x = tape.number(x)
    is_ordinary = (x > 1e-305) & (x < 1e305)  # the others are shifted to where exponents are valid
    shift = tape.record("branch", is_ordinary, 0.0, tape.record("select", x < 1.0, 64.0, -64.0))
    shifted = tape.record("branch", is_ordinary, x, x * tape.record("power_of_two", shift))
    exponent = tape.record("exponent", shifted * math.sqrt(2))
    mantissa = shifted * tape.record("power_of_two", -exponent)
    ratio = (mantissa - 1.0) / (mantissa + 1.0)
    series = polynomial(tape, ratio * ratio, [2 / (2 * n + 1) for n in range(10)])
    result = tape.record("fmuladd", exponent - shift, math.log(2), ratio * series)
    special = tape.record("select", x == 0.0, -math.inf, tape.record("select", x < 0, math.nan, x))
    checked = tape.record("select", (x > 0.0) & (x < math.inf), result, special)
    return tape.record("branch", is_ordinary, result, checked)


def log1p(tape: Any, x: Any) -> Any:
    rounded = 1.0 + x
    corrected = log(tape, rounded) * (x / (rounded - 1.0))  # undoes the rounding of 1 + x
    return tape.record("select", (rounded == 1.0) | (x == math.inf), x, corrected)


def exp(tape: Any, x: Any) -> Any:
    """With x = n ln 2 + r and r small, exp x = 2**n exp r."""
    x = tape.record("min", 710.0, tape.record("max", -746.0, x))
    whole = round(x * (1 / math.log(2)))
    rest = tape.record("fmuladd", whole, -_LN2_LOW, tape.record("fmuladd", whole, -_LN2_HIGH, x))
    series = polynomial(tape, rest, [1 / math.factorial(n) for n in range(14)])
    half = math.floor(whole * 0.5)  # 2**n alone may be out of range where the result is not
    return series * tape.record("power_of_two", half) * tape.record("power_of_two", whole - half)


def power(tape: Any, base: Any, exponent: Any) -> Any:
    base = tape.number(base)
    if isinstance(exponent, numbers.Real) and 2 * float(exponent) in range(-64, 65):
        return _small_power(tape, base, float(exponent))
    if isinstance(exponent, numbers.Real):
        return _power_by_logs(tape, base, tape.number(exponent))
    exponent = tape.number(exponent)
    is_simple = (2 * exponent == math.floor(2 * exponent)) & (exponent >= 0.0) & (exponent < 8.0)
    simple, general = _power_by_bits(tape, base, exponent), _power_by_logs(tape, base, exponent)
    return tape.record("branch", is_simple, simple, general)


def _power_by_bits(tape: Any, base: Any, exponent: Any) -> Any:
    """For a multiple of one half below 8 that is known only at run time, as a parameter is."""
    whole = math.floor(exponent)
    result = tape.record("branch", whole == exponent, 1.0, tape.record("sqrt", base))
    for bit in 4.0, 2.0, 1.0:
        result = result * tape.record("select", whole >= bit, _small_power(tape, base, bit), 1.0)
        whole = tape.record("select", whole >= bit, whole - bit, whole)
    return result


def _power_by_logs(tape: Any, base: Any, exponent: Any) -> Any:
    size = tape.record("select", exponent == 0.0, 1.0, exp(tape, exponent * log(tape, abs(base))))
    size = tape.record("select", abs(base) == 1.0, 1.0, size)  # whatever the exponent
    parity = exponent - 2.0 * math.floor(exponent / 2.0)
    sign = tape.record("select", parity == 1.0, -1.0, math.nan)
    return size * tape.record("select", (base >= 0.0) | (parity == 0.0), 1.0, sign)


def _small_power(tape: Any, base: Any, exponent: float) -> Any:
    """A power by a multiple of one half, from products and a square root."""
    if exponent < 0:
        return 1.0 / _small_power(tape, base, -exponent)
    if exponent <= 1:
        return {0: tape.number(1.0), 0.5: tape.record("sqrt", base), 1: base}[exponent]
    half = exponent // 2 or 1
    return _small_power(tape, base, half) * _small_power(tape, base, exponent - half)


def divide_whole(tape: Any, a: Any, b: Any) -> tuple[Any, Any]:
    """Python's `divmod`, which takes the floor of the exact quotient and not of the rounded one."""
    a, b = tape.number(a), tape.number(b)

    def is_opposed(rest: Any) -> Any:
        return ((rest < 0.0) & (b > 0.0)) | ((rest > 0.0) & (b < 0.0))

    # If the quotient was rounded up to a whole number, what is left has the wrong sign.
    whole = math.floor(a / b)
    whole = whole - is_opposed(tape.record("fma", -whole, b, a))
    rest = tape.record("copysign", tape.record("fma", -whole, b, a), b)

    # Where not even float32 can count to the quotient, the C library finds the remainder.
    is_small = (abs(a / b) < 2.0**23) & (abs(b) < math.inf)
    truncated = tape.record("fmod", a, b)
    large_whole = round((a - truncated) / b - is_opposed(truncated))
    large_rest = tape.record("select", is_opposed(truncated), truncated + b, truncated)
    return (
        tape.record("branch", is_small, whole, tape.record("select", b == 0.0, a / b, large_whole)),
        tape.record("branch", is_small, rest, tape.record("copysign", large_rest, b)),
    )
