"""What a function reads from outside itself: how to identify it, and how to replace it."""

import builtins
import dis
import functools
import itertools
from collections.abc import Callable, Iterator
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from ..simd.internals import declaration_of

# What these offer is taken to change only with their version.
_LIBRARIES = {"numpy", "numba", "scipy", "math", "cmath", "operator", "_operator", "builtins"}
_PLAIN = (bool, int, float, complex, str, bytes, type(None), np.generic, np.dtype)
_MISSING = object()


class UnknownValueError(Exception):
    """The function reads something whose changes cannot be detected."""


def python_function(value: Any) -> FunctionType | None:
    """The Python source of a plain, `@njit` or `@vectorize` function outside the big libraries."""
    if declaration := declaration_of(value):
        value = declaration.source
    if isinstance(value, FunctionType) and not _from_library(value.__module__):
        return value
    return None


def fastmath(function: Any) -> Any:
    """The setting that the author gave to `@njit`, if any."""
    return getattr(function, "targetoptions", {}).get("fastmath", False)


def _from_library(module: str | None) -> bool:
    return (module or "").partition(".")[0] in _LIBRARIES


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


class _Reading(NamedTuple):
    loaded: tuple[str, ...]  # the globals that the code loads
    names: tuple[str, ...]  # every name that it mentions
    passed_on: frozenset[str]  # globals and captured names used whole, not just for an attribute
    form: str | None  # the code, free of addresses; None if it can reach values by other ways


@functools.lru_cache(maxsize=1024)
def _read(code: CodeType) -> _Reading:
    parts = list(_nested(code))
    steps = [step for part in parts for step in dis.get_instructions(part)]
    loaded = {step.argval for step in steps if step.opname == "LOAD_GLOBAL"}
    names = {name for part in parts for name in part.co_names}
    passed_on = frozenset(
        step.argval
        for step, after in itertools.pairwise(steps)
        if step.opname in ("LOAD_GLOBAL", "LOAD_DEREF")
        and after.opname not in ("LOAD_ATTR", "LOAD_METHOD")
    )
    form = [(p.co_code, p.co_names, p.co_varnames, p.co_argcount, _constants(p)) for p in parts]
    imports = any(s.opname == "IMPORT_NAME" and not _from_library(s.argval) for s in steps)
    is_opaque = imports or names & {"getattr", "globals", "vars", "eval", "open"}
    return _Reading(
        tuple(sorted(loaded)), tuple(sorted(names)), passed_on, None if is_opaque else repr(form)
    )


def _constants(code: CodeType) -> list[Any]:
    return [value for value in code.co_consts if not isinstance(value, CodeType)]


def _globals(function: FunctionType) -> dict[str, Any]:
    scope = function.__globals__
    found = {
        name: scope.get(name, getattr(builtins, name, _MISSING))
        for name in _read(function.__code__).loaded
    }
    return {name: value for name, value in found.items() if value is not _MISSING}


def _attributes(module: ModuleType, names: tuple[str, ...]) -> dict[str, Any]:
    return {name: vars(module)[name] for name in names if name in vars(module)}


def _is_own_module(value: Any) -> bool:
    return isinstance(value, ModuleType) and not _from_library(value.__name__)


def identify(value: Any, names: tuple[str, ...] = (), seen: tuple[Any, ...] = ()) -> Any:
    """A hashable, printable form of a function's code and of all that it reads, at any depth."""
    if isinstance(value, _PLAIN):
        return repr(value), type(value).__name__
    if any(value is earlier for earlier in seen):
        return "again", [value is earlier for earlier in seen].index(True)
    if isinstance(value, tuple):
        return getattr(value, "_fields", ()), tuple(identify(v, names, seen) for v in value)
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        return str(value.dtype), value.shape, value.tobytes()
    if function := python_function(value):
        _, names, passed_on, form = _read(function.__code__)
        cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
        outside = _globals(function) | {name: cell.cell_contents for name, cell in cells}
        if form is None or any(_is_own_module(outside.get(name)) for name in passed_on):
            raise UnknownValueError
        defaults = function.__defaults__, tuple((function.__kwdefaults__ or {}).items())
        read = (*outside.values(), *filter(None, defaults))
        return form, bool(fastmath(value)), read and identify(read, names, (*seen, value))
    if isinstance(value, ModuleType):
        if _from_library(value.__name__):
            return value.__name__
        return identify(tuple(_attributes(value, names).items()), names, (*seen, value))
    home = "numpy" if isinstance(value, np.ufunc) else getattr(value, "__module__", None)
    is_bound = not isinstance(getattr(value, "__self__", None), ModuleType | None)
    if callable(value) and _from_library(home) and hasattr(value, "__name__") and not is_bound:
        return home, value.__name__
    raise UnknownValueError


def rebuild(
    function: Any,
    replace: Callable[[Any], Any],
    finish: Callable[[FunctionType, Any], Any],
    done: dict[FunctionType, Any] | None = None,
    *,
    enter_libraries: bool = False,
) -> Any:
    """Copy a function and its helpers, with each other value that they read passed to `replace`.

    `finish(copy, original)` gives what a copy's callers will see. `done` remembers these.
    """
    copies = {} if done is None else done

    def visit(value: Any, names: tuple[str, ...], seen: tuple[ModuleType, ...] = ()) -> Any:
        if source := python_function(value):
            return copies[source] if source in copies else copy(source, value)
        if not isinstance(value, ModuleType) or value in seen:
            return replace(value)
        if _from_library(value.__name__) and not enter_libraries:
            return value
        module = ModuleType(value.__name__)
        vars(module)["__getattr__"] = functools.partial(getattr, value)
        for name, attribute in _attributes(value, names).items():
            setattr(module, name, visit(attribute, names, (*seen, value)))
        return module

    def copy(source: FunctionType, original: Any) -> Any:
        # Numba imports the module named here when it loads from its cache, so it must exist.
        scope: dict[str, Any] = {"__name__": __name__}
        cells = tuple(CellType() for _ in source.__closure__ or ())
        twin = FunctionType(source.__code__, scope, source.__name__, source.__defaults__, cells)
        twin.__kwdefaults__ = source.__kwdefaults__
        copies[source] = finish(twin, original)
        names = _read(source.__code__).names
        scope.update({name: visit(value, names) for name, value in _globals(source).items()})
        for cell, old in zip(cells, source.__closure__ or (), strict=True):
            cell.cell_contents = visit(old.cell_contents, names)
        return copies[source]

    return visit(function, ())
