"""What a function reads from outside itself, and how to copy it with those values replaced."""

import builtins
import dis
import functools
import itertools
from collections.abc import Callable, Iterator
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

from ..simd.internals import declaration_of, is_overloaded

# What these offer is taken to change only with their version.
_LIBRARIES = {"numpy", "numba", "scipy", "math", "cmath", "operator", "_operator", "builtins"}
_MISSING = object()


def is_library(module: str | None) -> bool:
    return (module or "").partition(".")[0] in _LIBRARIES


def source_of(value: Any) -> FunctionType | None:
    """The Python source of a plain, `@njit` or `@vectorize` function outside the big libraries."""
    if type(value) is not FunctionType and (declaration := declaration_of(value)):
        value = declaration.source
    if isinstance(value, FunctionType) and not is_library(value.__module__):
        return value
    return None


def is_sealed(function: Any) -> bool:
    """Whether Numba must be given this very function, as a copy of its source would differ."""
    if type(function) is FunctionType:
        return is_overloaded(function)
    declaration = declaration_of(function)
    return bool(declaration and declaration.is_sealed)


def changes_types(function: Any) -> bool:
    """Whether the function was declared to do other than its source does in Python."""
    declaration = declaration_of(function)
    return bool(declaration and declaration.changes_types)


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


class Reading(NamedTuple):
    loaded: tuple[str, ...]  # the globals that the code loads
    names: tuple[str, ...]  # every name that it mentions
    passed_on: frozenset[str]  # globals and captured names used whole, not just for an attribute
    form: str | None  # the code, free of addresses; None if it can reach values by other ways
    instructions: frozenset[str]


@functools.lru_cache(maxsize=1024)
def read_code(code: CodeType) -> Reading:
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
    form = [
        (p.co_code, p.co_exceptiontable, p.co_names, p.co_varnames, p.co_argcount, _constants(p))
        for p in parts
    ]
    imports = any(s.opname == "IMPORT_NAME" and not is_library(s.argval) for s in steps)
    is_opaque = imports or names & {"getattr", "globals", "vars", "eval", "open"}
    return Reading(
        tuple(sorted(loaded)),
        tuple(sorted(names)),
        passed_on,
        None if is_opaque else repr(form),
        frozenset(step.opname for step in steps),
    )


def _constants(code: CodeType) -> list[Any]:
    return [value for value in code.co_consts if not isinstance(value, CodeType)]


def globals_of(function: FunctionType) -> dict[str, Any]:
    scope = function.__globals__
    return {
        name: value
        for name in read_code(function.__code__).loaded
        if (value := scope.get(name, getattr(builtins, name, _MISSING))) is not _MISSING
    }


def attributes_of(module: ModuleType, names: tuple[str, ...]) -> dict[str, Any]:
    return {name: vars(module)[name] for name in names if name in vars(module)}


def rebuild(
    function: Any,
    replace: Callable[[Any], Any],
    finish: Callable[[FunctionType, Any], Any],
    done: dict[Any, Any] | None = None,
    *,
    stop_at: Callable[[Any], bool] = is_sealed,
    enter_libraries: bool = False,
) -> Any:
    """Copy a function and its helpers, with each other value that they read passed to `replace`.

    `finish(copy, original)` gives what a copy's callers will see. `done` remembers these. A helper
    for which `stop_at` holds is not copied, but passed to `replace` too.
    """
    copies = {} if done is None else done

    def visit(value: Any, names: tuple[str, ...], seen: tuple[ModuleType, ...] = ()) -> Any:
        if (source := source_of(value)) and not stop_at(value):
            return copies[value] if value in copies else copy(source, value)
        if not isinstance(value, ModuleType) or value in seen:
            return replace(value)
        if is_library(value.__name__) and not enter_libraries:
            return value
        module = ModuleType(value.__name__)
        vars(module)["__getattr__"] = functools.partial(getattr, value)
        for name, attribute in attributes_of(value, names).items():
            setattr(module, name, visit(attribute, names, (*seen, value)))
        return module

    def copy(source: FunctionType, original: Any) -> Any:
        # Numba imports the module named here when it loads from its cache, so it must exist.
        scope: dict[str, Any] = {"__name__": __name__}
        cells = tuple(CellType() for _ in source.__closure__ or ())
        twin = FunctionType(source.__code__, scope, source.__name__, source.__defaults__, cells)
        twin.__kwdefaults__ = source.__kwdefaults__
        copies[original] = finish(twin, original)
        names = read_code(source.__code__).names
        scope.update({name: visit(value, names) for name, value in globals_of(source).items()})
        for cell, old in zip(cells, source.__closure__ or (), strict=True):
            cell.cell_contents = visit(old.cell_contents, names)
        return copies[original]

    return visit(function, ())


def in_plain_python(function: Any) -> Any:
    """A copy whose `@njit` helpers run as Python, so that calling it compiles nothing."""
    return rebuild(function, lambda value: value, lambda copy, _: copy, stop_at=changes_types)


def has_handler(code: CodeType) -> bool:
    return "PUSH_EXC_INFO" in read_code(code).instructions


def catches_exceptions(function: Any) -> bool:
    """Whether the function, or any helper of it, has a `try` or a `with`."""
    copies: dict[Any, Any] = {}
    rebuild(function, lambda value: value, lambda copy, _: copy, copies, stop_at=changes_types)
    return any(has_handler(copy.__code__) for copy in copies.values())
