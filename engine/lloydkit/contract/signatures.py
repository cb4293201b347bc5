"""Checks that a user's function can be called as it will be, before any work is done."""

import inspect
from collections.abc import Callable, Collection, Iterable, Sequence

from ..errors import PluginError


def require_arguments(
    role: str, function: object, names: Sequence[str], keywords: Sequence[str] = ()
) -> None:
    wanted = f"{role} must be a function of ({', '.join(names)})"
    if not callable(function):
        raise PluginError(f"{wanted}, not {function!r:.60}")
    try:
        signature = inspect.signature(function)
    except (TypeError, ValueError):  # some compiled functions have none
        return
    found = f"{getattr(function, '__name__', 'it')} takes ({', '.join(signature.parameters):.80})"
    try:
        bound = signature.bind(*names, **dict.fromkeys(keywords))
    except TypeError:
        raise PluginError(f"{wanted}, but {found}; if it is a factory, pass its result") from None
    if "axis" in bound.arguments and signature.parameters["axis"].default is None:
        raise PluginError(f"{wanted}, but {found}, and would read {names[-1]} as its axis")


def asked_for(function: object, operands: int, offered: Collection[str]) -> tuple[str, ...]:
    """Which of the offered names the function requires, after so many positional arguments."""
    try:
        parameters = list(inspect.signature(function).parameters.values())  # type: ignore[arg-type]
    except (TypeError, ValueError):
        return ()
    required = (
        parameter for parameter in parameters[operands:] if parameter.default is parameter.empty
    )
    return tuple(parameter.name for parameter in required if parameter.name in offered)


def _accepts(function: Callable[..., object], count: int) -> bool:
    """Whether it can be called with so many positional arguments."""
    try:
        inspect.signature(function).bind(*[None] * count)
    except TypeError:
        return False
    except ValueError:  # some compiled functions have no signature
        pass
    return True


def passed_to(
    function: Callable[..., float], names: list[str], asked_by_others: Iterable[Collection[str]]
) -> tuple[str, ...]:
    """The parameters that a function of (x, c) gets, in its own order if the names are its own."""
    if names and not _accepts(function, 2 + len(names)):
        named = asked_for(function, 2, names)
        others = {name for asked in asked_by_others for name in asked}
        names = [name for name in names if name in named or name not in others]
    code = getattr(inspect.unwrap(function), "__code__", None)
    own = code.co_varnames[2 : 2 + len(names)] if code else ()
    return tuple(own if set(own) == set(names) else names)
