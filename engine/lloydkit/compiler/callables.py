"""Turns a partial, a method or a callable object into a plain function, which Numba can take."""

import collections
import dataclasses
import functools
import inspect
from collections.abc import Callable
from types import FunctionType, MethodType
from typing import Any

from .capture import source_of


def as_function(value: Any, count: int, *, frozen: bool = False) -> Any:
    """A function of `count` positional arguments that does what `value` does.

    With `frozen`, an object's place is taken by a named tuple of its present attributes.
    """
    if (source := source_of(value)) and not source.__code__.co_kwonlyargcount:
        return value
    inner, leading, keywords = value, tuple[Any, ...](), dict[str, Any]()
    if isinstance(value, functools.partial):
        inner, leading, keywords = value.func, value.args, value.keywords
    if not source_of(inner) and not isinstance(inner, MethodType):
        inner = inner.__call__
    if isinstance(inner, MethodType):
        owner = _attributes(inner.__self__) if frozen else inner.__self__
        inner, leading = inner.__func__, (owner, *leading)
    if not (source := source_of(inner)):
        return value
    bound = inspect.signature(source).bind(*leading, *[None] * count, **keywords)
    bound.apply_defaults()
    if source.__code__.co_flags & (inspect.CO_VARARGS | inspect.CO_VARKEYWORDS):
        return value
    trailing = tuple(bound.arguments.values())[len(leading) + count :]
    return _between(_positional(source) if bound.kwargs else inner, leading, trailing)


def _between(function: Any, leading: Any, trailing: Any) -> Callable[..., Any]:
    return lambda *arguments: function(*(leading + arguments + trailing))


def _positional(source: FunctionType) -> FunctionType:
    """The function with its keyword-only parameters made positional."""
    code = source.__code__
    code = code.replace(co_argcount=code.co_argcount + code.co_kwonlyargcount, co_kwonlyargcount=0)
    return FunctionType(code, source.__globals__, source.__name__, None, source.__closure__)


def _attributes(owner: Any) -> Any:
    if dataclasses.is_dataclass(owner):
        names = [field.name for field in dataclasses.fields(owner)]
    else:
        names = list(getattr(owner, "__dict__", ()))
    public = tuple(name for name in names if not name.startswith("_"))
    return _tuple_type(public)(*(getattr(owner, name) for name in public))


@functools.cache
def _tuple_type(names: tuple[str, ...]) -> Any:
    return collections.namedtuple("Attributes", names)
