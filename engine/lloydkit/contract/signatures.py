"""Checks that a user's function can be called as it will be, before any work is done."""

import inspect
from collections.abc import Callable, Sequence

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


def asks_for(function: Callable[..., object], name: str) -> bool:
    """Whether the function requires a keyword-only argument of this name."""
    try:
        parameter = inspect.signature(function).parameters.get(name)
    except (TypeError, ValueError):
        return False
    if parameter is None:
        return False
    return parameter.kind is parameter.KEYWORD_ONLY and parameter.default is parameter.empty
