"""Tells whether a function, with all that it reads, is one that has been compiled before."""

import hashlib
import sys
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from ..simd.internals import declaration_of
from .capture import attributes_of, globals_of, is_library, is_sealed, read_code, source_of

_PLAIN = (bool, int, float, complex, str, bytes, type(None), np.generic, np.dtype)


class UnknownValueError(Exception):
    """The function reads something whose changes cannot be detected."""


class _Object:
    """Compiled code, which cannot change but is known only as the object that it is."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Object) and other.value is self.value

    def __hash__(self) -> int:
        return id(self.value)


def outlasts_process(identity: Any) -> bool:
    if isinstance(identity, tuple):
        return all(map(outlasts_process, identity))
    return not isinstance(identity, _Object)


def identify(value: Any, names: tuple[str, ...] = (), seen: tuple[Any, ...] = ()) -> Any:
    """A hashable, printable form of a function's code and of all that it reads, at any depth."""
    if isinstance(value, _PLAIN):
        return repr(value), type(value).__name__
    if any(value is earlier for earlier in seen):
        return "again", [value is earlier for earlier in seen].index(True)
    if isinstance(value, tuple):
        return getattr(value, "_fields", ()), tuple(identify(v, names, seen) for v in value)
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        return str(value.dtype), value.shape, hashlib.sha256(value.tobytes()).digest()
    if source := source_of(value):
        return _identify_function(value, source, seen)
    if isinstance(value, ModuleType):
        if is_library(value.__name__):
            return value.__name__
        return identify(tuple(attributes_of(value, names).items()), names, (*seen, value))
    home = "numpy" if isinstance(value, np.ufunc) else str(getattr(value, "__module__", ""))
    name = str(getattr(value, "__name__", getattr(value, "name", "")))  # Numba's types have a name
    if home.startswith("numba."):
        home = "numba"
    if is_library(home) and getattr(sys.modules.get(home), name, None) is value:
        return home, name
    is_compiled = isinstance(value, np.ufunc) or home == "numba" or hasattr(value, "argtypes")
    if callable(value) and is_compiled:  # such as a `@cfunc`, or a function from ctypes
        return _Object(value)
    raise UnknownValueError


def _is_own_module(value: Any) -> bool:
    return isinstance(value, ModuleType) and not is_library(value.__name__)


def _identify_function(function: Any, source: FunctionType, seen: tuple[Any, ...]) -> Any:
    reading = read_code(source.__code__)
    outside = globals_of(source) if reading.loaded else {}
    for name, cell in zip(source.__code__.co_freevars, source.__closure__ or (), strict=True):
        outside[name] = cell.cell_contents
    if reading.form is None:
        raise UnknownValueError
    if outside and any(_is_own_module(outside.get(name)) for name in reading.passed_on):
        raise UnknownValueError
    defaults = source.__defaults__, tuple((source.__kwdefaults__ or {}).items())
    read = (*outside.values(), *filter(None, defaults))
    declared: Any = None
    if is_sealed(function):
        declared = _Object(function)
    elif function is not source and (declaration := declaration_of(function)):
        declared = repr((declaration.options, declaration.result))
    return reading.form, declared, read and identify(read, reading.names, (*seen, function))
