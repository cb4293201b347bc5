"""What a function reads from outside itself: how to identify it, and how to replace it."""

import builtins
import dis
import functools
import sys
from collections.abc import Callable, Iterator
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
from numba.core.dispatcher import Dispatcher
from numba.np.ufunc.dufunc import DUFunc

# Their contents are taken to change only with their version.
_LIBRARIES = frozenset({"numpy", "numba", "scipy"}) | sys.stdlib_module_names
_PLAIN = (bool, int, float, complex, str, bytes, type(None), np.generic, np.dtype)
_MISSING = object()


class UnknownValueError(Exception):
    """The function reads something whose changes cannot be detected."""


def python_function(value: Any) -> FunctionType | None:
    """The Python source of a plain, `@njit` or `@vectorize` function outside the big libraries."""
    if isinstance(value, DUFunc):
        value = value._dispatcher.py_func
    elif isinstance(value, Dispatcher):
        value = value.py_func
    if isinstance(value, FunctionType) and not _from_library(value.__module__):
        return value
    return None


def fastmath(function: Any) -> Any:
    """The setting that the author gave to `@njit`, if any."""
    return getattr(function, "targetoptions", {}).get("fastmath", False)


def _from_library(module: str | None) -> bool:
    return module != "__main__" and (module or "").partition(".")[0] in _LIBRARIES


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


@functools.lru_cache(maxsize=1024)
def _read(code: CodeType) -> tuple[tuple[str, ...], tuple[str, ...], tuple[Any, ...] | None]:
    """The globals that the code loads, every name it mentions, and a form free of addresses."""
    steps = [step for part in _nested(code) for step in dis.get_instructions(part)]
    loaded = {step.argval for step in steps if step.opname == "LOAD_GLOBAL"}
    names = {name for part in _nested(code) for name in part.co_names}
    form = tuple(
        (
            part.co_code,
            part.co_names,
            part.co_varnames,
            part.co_argcount,
            [repr(value) for value in part.co_consts if not isinstance(value, CodeType)],
        )
        for part in _nested(code)
    )
    imports = any(s.opname == "IMPORT_NAME" and not _from_library(s.argval) for s in steps)
    return tuple(sorted(loaded)), tuple(sorted(names)), None if imports else (repr(form),)


def _globals(function: FunctionType) -> dict[str, Any]:
    scope = function.__globals__
    found = {
        name: scope.get(name, getattr(builtins, name, _MISSING))
        for name in _read(function.__code__)[0]
    }
    return {name: value for name, value in found.items() if value is not _MISSING}


def _attributes(module: ModuleType, names: tuple[str, ...]) -> dict[str, Any]:
    return {name: vars(module)[name] for name in names if name in vars(module)}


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
        _, names, form = _read(function.__code__)
        if form is None:
            raise UnknownValueError
        cells = [cell.cell_contents for cell in function.__closure__ or ()]
        defaults = function.__defaults__, tuple((function.__kwdefaults__ or {}).items())
        read = (*_globals(function).values(), *cells, defaults)
        return form, bool(fastmath(value)), identify(read, names, (*seen, value))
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
        names = _read(source.__code__)[1]
        scope.update({name: visit(value, names) for name, value in _globals(source).items()})
        for cell, old in zip(cells, source.__closure__ or (), strict=True):
            cell.cell_contents = visit(old.cell_contents, names)
        return copies[source]

    return visit(function, ())
