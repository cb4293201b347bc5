"""Stand-ins for numbers, which record what is done to them as a straight-line program."""

import numbers
from typing import Any

from ..simd.programs import LEAVES, Program
from .elementary import divide_whole

_TESTS = frozenset({"<", "<=", "==", "!=", "and", "or"})


class NoVectorFormError(Exception):
    """The term does something that lanes cannot; the message says what."""


class Tape:
    """The steps recorded so far, and the outcomes of the branches on the path being followed."""

    def __init__(self) -> None:
        self.steps: dict[tuple[Any, ...], Symbol] = {}
        self.outcomes: dict[int, bool] = {}
        self.open_branches: list[Symbol] = []

    def leaf(self, *step: Any) -> "Symbol":
        if step not in self.steps:
            self.steps[step] = Symbol(self, len(self.steps), step[0] in _TESTS)
        return self.steps[step]

    def record(self, name: str, *operands: Any) -> "Symbol":
        tests = {"select": 1, "branch": 1, "and": 2, "or": 2}.get(name, 0)
        symbols = [*map(self.test, operands[:tests]), *map(self.number, operands[tests:])]
        return self.leaf(name, *(symbol.position for symbol in symbols))

    def number(self, value: Any) -> "Symbol":
        if isinstance(value, Symbol):
            return self.record("select", value, 1.0, 0.0) if value.is_test else value
        if not isinstance(value, numbers.Real) and getattr(value, "shape", None) != ():
            raise NoVectorFormError(f"it uses a {type(value).__name__} where a number is needed")
        return self.leaf("const", float(value).hex())

    def test(self, value: Any) -> "Symbol":
        is_test = isinstance(value, Symbol) and value.is_test
        return value if is_test else self.record("!=", value, 0.0)

    def program(self, result: "Symbol") -> Program:
        """The steps that the result depends on."""
        steps, needed = list(self.steps), {result.position}
        for position in range(result.position, -1, -1):
            if position in needed and steps[position][0] not in LEAVES:
                needed.update(steps[position][1:])
        place = {old: new for new, old in enumerate(sorted(needed))}
        kept = (steps[old] for old in place)
        return tuple(s if s[0] in LEAVES else (s[0], *(place[at] for at in s[1:])) for s in kept)


def _method(name: str, *, swap: bool = False) -> Any:
    def method(self: "Symbol", *others: Any) -> "Symbol":
        return self.tape.record(name, *((*others, self) if swap else (self, *others)))

    return method


def _logical(name: str) -> Any:
    def method(self: "Symbol", other: Any) -> "Symbol":
        if not self.is_test or not (isinstance(other, bool) or getattr(other, "is_test", False)):
            raise NoVectorFormError("it uses the bits of a number")
        return self.tape.record(name, self, other)

    return method


class Symbol:
    __array_ufunc__ = None  # makes NumPy's scalars defer to the reflected methods below

    def __init__(self, tape: Tape, position: int, is_test: bool) -> None:
        self.tape, self.position, self.is_test = tape, position, is_test

    __add__, __radd__ = _method("add"), _method("add", swap=True)
    __sub__, __rsub__ = _method("sub"), _method("sub", swap=True)
    __mul__, __rmul__ = _method("mul"), _method("mul", swap=True)
    __truediv__, __rtruediv__ = _method("div"), _method("div", swap=True)
    __lt__, __gt__ = _method("<"), _method("<", swap=True)
    __le__, __ge__ = _method("<="), _method("<=", swap=True)
    __eq__, __ne__ = _method("=="), _method("!=")
    __and__ = __rand__ = _logical("and")
    __or__ = __ror__ = _logical("or")
    __neg__, __abs__ = _method("neg"), _method("fabs")
    __floor__, __ceil__, __trunc__ = _method("floor"), _method("ceil"), _method("trunc")

    def __round__(self) -> "Symbol":
        return self.tape.record("rint", self)

    def __pow__(self, other: Any) -> Any:
        return self.tape.record("pow", self, other)

    def __rpow__(self, other: Any) -> Any:
        return self.tape.record("pow", other, self)

    def __pos__(self) -> "Symbol":
        return self

    def __divmod__(self, other: Any) -> Any:
        return divide_whole(self.tape, self, other)

    def __rdivmod__(self, other: Any) -> Any:
        return divide_whole(self.tape, other, self)

    def __floordiv__(self, other: Any) -> Any:
        return divmod(self, other)[0]

    def __rfloordiv__(self, other: Any) -> Any:
        return self.__rdivmod__(other)[0]

    def __mod__(self, other: Any) -> Any:
        return divmod(self, other)[1]

    def __rmod__(self, other: Any) -> Any:
        return self.__rdivmod__(other)[1]

    def __format__(self, specification: str = "") -> str:
        raise NoVectorFormError("it turns a number into text")

    __str__ = __format__

    def __bool__(self) -> bool:
        test = self.tape.test(self)
        if test.position not in self.tape.outcomes:
            self.tape.outcomes[test.position] = True
            self.tape.open_branches.append(test)
        return self.tape.outcomes[test.position]
