"""What a function of two rows works with, when it runs on many rows at once.

A value is a `Number`, a `Static`, or a tuple of values. Two values are equal if they have the same
type, whatever they hold at run time.
"""

import dataclasses
import enum
from collections.abc import Callable, Iterator
from typing import Any, Literal, NamedTuple

from .cpu import VECTOR_BYTES

WIDTH = VECTOR_BYTES // 2  # rows at once: four registers of float64, which hide each other's delays

Kind = Literal["bool", "int", "float32", "float64", "pointer"]


@dataclasses.dataclass(frozen=True)
class Number:
    kind: Kind
    varies: bool = False  # whether each lane has its own; a whole number is then kept as a float64
    constant: float | None = None  # its value, if that is known while compiling
    sources: frozenset[Any] = frozenset()  # the calls of approximate functions that it depends on
    code: Any = dataclasses.field(default=None, compare=False)
    factors: tuple["Number", ...] = dataclasses.field(default=(), compare=False)  # of a product


@dataclasses.dataclass(frozen=True, eq=False)
class Static:
    """Any other Python object, such as a function, a module or None."""

    value: Any

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Static) or type(self.value) is not type(other.value):
            return False
        is_plain = isinstance(self.value, str | Storage)
        return self.value is other.value or (is_plain and self.value == other.value)


class Status(enum.IntEnum):
    """How a call ended."""

    DONE = 0
    OUT_OF_BOUNDS = 1
    OUT_OF_SCRATCH = 2


class Storage(NamedTuple):
    """How an array's elements lie in memory."""

    kind: Kind
    varies: bool = False
    is_writable: bool = False
    read_as: Kind | None = None  # if that is another kind
    is_matrix: bool = False  # for a span that is given to the function


def numbers_in(value: Any) -> Iterator[Number]:
    if isinstance(value, Number):
        yield value
    elif isinstance(value, tuple):
        for part in value:
            yield from numbers_in(part)


def map_numbers(function: Callable[[Number], Number], value: Any) -> Any:
    if isinstance(value, tuple):
        return like(value, [map_numbers(function, part) for part in value])
    return function(value) if isinstance(value, Number) else value


def like(original: tuple[Any, ...], parts: list[Any]) -> Any:
    """A tuple of the same class."""
    return getattr(original, "_make", tuple)(parts)


def promoted(*kinds: Kind) -> Kind:
    """The kind that holds them all, as Numba has it: a whole number makes a float32 a float64."""
    if {"int", "float32"} <= set(kinds):
        return "float64"
    return max(kinds, key=("bool", "int", "float32", "float64", "pointer").index)
